import pytest
from hypothesis import given
from hypothesis import strategies as st

from eigenflow.config import Config
from eigenflow.config.files import examples, load_config
from eigenflow.errors import InputError
from eigenflow.study.provenance import study_key


@pytest.mark.parametrize(
    ("given_as", "meaning"),
    [(6, [6]), ("1-3, 8", [1, 2, 3, 8]), (range(2, 4), [2, 3]), ("Kaiser", "kaiser")],
)
def test_components_are_read_however_they_are_given(given_as, meaning):
    assert Config.parse({"components": given_as}).components == meaning


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"components": 0.85}, "set variance"),
        ({"components": "9-2"}, "no count of components"),
        ({"components": 3, "variance": 0.9}, "not both"),
        ({"monitor": {"notfy": "x"}}, "Did you mean 'notify'"),
        ({"threshold": 6}, "need a target"),
        ({"version": 3}, "Upgrade Eigenflow"),
    ],
)
def test_mistakes_are_explained(settings, message):
    with pytest.raises(InputError, match=message):
        Config.parse(settings)


@pytest.mark.parametrize("name", examples())
def test_a_stored_config_reads_back(name):
    config = load_config(name, register="model")
    assert Config.parse(config.to_dict()) == config


def test_flags_override_yaml_and_paths_follow_the_file(tmp_path):
    (tmp_path / "a.yaml").write_text("data: t.csv\nvariance: 0.9\nfolds: 4")
    config = load_config(tmp_path / "a.yaml", components="3", folds=None)
    assert (config.data, config.variance, config.folds) == (str(tmp_path / "t.csv"), None, 4)


@given(st.text("ab:/@?#&=%+", max_size=6))
def test_no_dump_shows_a_password_or_token(around):
    config = Config(data=f"https://ada:x{around}SECRET@example.org/t.csv?sig={around}SECRET")
    assert "SECRET" not in f"{config!r} {config} {config.to_dict()}"


def test_only_what_changes_the_numbers_changes_the_key():
    key = study_key("digest", Config())
    assert study_key("digest", Config(name="other", workers=1)) == key
    assert key not in (study_key("other", Config()), study_key("digest", Config(seed=1)))
