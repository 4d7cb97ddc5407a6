import numpy as np
import pandas as pd
import pytest

import eigenflow

QUICK = {"models": ["naive-bayes"], "folds": 3, "repeats": 1, "components": 2, "workers": 1}


@pytest.fixture(scope="session")
def study():
    """Run a cheap study of a DataFrame: on its column `y`, or PCA alone if it has none."""

    def run(frame, **options):
        if "y" not in frame:
            return eigenflow.compare(frame, **options)
        return eigenflow.compare(frame, target="y", **QUICK | options)

    return run


@pytest.fixture
def frame():
    """120 rows of five features. `a` decides the class, and `b` follows `a`."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(120, 5)), columns=list("abcde"))
    frame["b"] += 2 * frame["a"]
    return frame.assign(y=np.where(frame["a"] > 0.3, "high", "low"))


@pytest.fixture
def awkward(frame):
    """The same table, with names that markup, maths and fonts could trip over."""
    names = ["<b>x</b>", "$x^{$", "_x a/b (%) {{ 7*7 }}", '"><img src=x> ' + "long" * 80, "酸度"]
    labels = {"high": "<script>alert(1)</script>", "low": "_低 $\\frac$"}
    return frame.set_axis([*names, "y"], axis=1).assign(y=frame["y"].map(labels))


@pytest.fixture
def spectra():
    """40 rows at 50 falling wavenumbers. The height of a peak at 1400 is the target."""
    rng, x = np.random.default_rng(0), np.arange(1600, 1100, -10)
    heights = rng.uniform(1, 2, (40, 2))
    peaks = np.exp(-np.square((x - np.array([[1400], [1250]])) / 40))
    values = heights @ peaks + rng.normal(0, 0.01, (40, 50))
    frame = pd.DataFrame(values, columns=[f"{one} cm-1" for one in x])
    return frame.assign(y=np.where(heights[:, 0] > 1.5, "rich", "poor"))
