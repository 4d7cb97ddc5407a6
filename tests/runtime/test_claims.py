import pytest

from eigenflow.runtime.claims import abandoned, any_live, claim


def test_only_a_claim_left_behind_is_abandoned(tmp_path):
    with pytest.raises(RuntimeError), claim(tmp_path, "failed"):
        raise RuntimeError
    with claim(tmp_path, "live"):
        assert list(abandoned(tmp_path)) == ["failed"]
        assert any_live(tmp_path)
    assert not any_live(tmp_path)


def test_a_claim_stays_until_it_is_dealt_with(tmp_path):
    (tmp_path / "dead").touch()
    sweep = abandoned(tmp_path)
    next(sweep)
    sweep.close()
    assert list(abandoned(tmp_path)) == ["dead"]
