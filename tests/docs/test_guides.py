"""The guides and the quick start print what they say. The team's is in team/test_stack.py."""

import os

import pytest
from docs.reader import ROOT, Reader, agrees, fetch_tables, steps

from benchmarks.processes import Home

GUIDES = sorted(page for page in ROOT.glob("docs/guides/*.md") if page.stem != "team")


@pytest.fixture(scope="module")
def served_home(tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("guides") / "home")
    with home.ui(), pytest.MonkeyPatch.context() as patch:
        patch.setenv("EIGENFLOW_HOME", str(home.path))
        yield


@pytest.mark.slow
@pytest.mark.usefixtures("served_home")
@pytest.mark.parametrize("page", GUIDES, ids=lambda page: page.stem)
def test_a_guide_prints_what_it_quotes(page, data, tmp_path):
    fetch_tables(text := page.read_text(), data, tmp_path)
    with Reader(tmp_path, dict(os.environ)) as reader:
        reader.follow(steps(text))


@pytest.mark.slow
@pytest.mark.usefixtures("served_home")
def test_the_quick_start_prints_what_the_readme_quotes(tmp_path):
    with Reader(tmp_path, dict(os.environ)) as reader:
        reader.follow(steps((ROOT / "README.md").read_text())[:1])


@pytest.mark.parametrize(
    ("printed", "expected"),
    [
        ("k 24,\n   gain -0.003: no-gain. Run 3f2a", True),
        ("k 23, gain -0.001: hurts. Run 3f2a", False),
        ("k 12, gain -0.001: no-gain. Run 3f2a", False),
        ("k 23, gain +0.020: no-gain. Run 3f2a", False),
        ("Check: k 23, gain -0.001: no-gain.", False),
    ],
)
def test_only_last_digits_and_what_is_left_out_may_differ(printed, expected):
    assert agrees("k 23, gain -0.001: no-gain.\n...\n", printed) is expected
