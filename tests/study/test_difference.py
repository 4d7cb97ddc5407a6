import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from shipped import invoke

from eigenflow.config import Config
from eigenflow.study.difference import Recorded, difference
from eigenflow.study.outcome import Outcome


def with_vectors(vectors, names):
    document = {
        "data": {"digest": "", "rows": 9, "numeric": list(names), "categorical": [], "missing": {}},
        "pca": {"components": 1, "eigenvalues": [2.0, 1.0]},
        "name": "t",
        "headline": "",
    }
    return Recorded(
        "id", Outcome(**document), {"data": "t"}, {}, pd.DataFrame(vectors, list(names))
    )


def test_the_angle_matches_columns_by_name_and_ignores_signs_and_the_others():
    turn = np.radians(30)
    a = with_vectors([1.0, 0.0], "xy")
    b = with_vectors([0.8, -0.6 * np.sin(turn), -0.6 * np.cos(turn)], "zyx")
    changed = difference(a, b)
    assert (changed.subspace.angle, changed.columns_added) == (pytest.approx(30), ["z"])


def test_components_that_lie_outside_the_shared_columns():
    a = with_vectors([1.0, 0.0], "xy")
    assert difference(a, with_vectors([0.0, 0.0, 1.0], "xyz")).subspace.angle == 90
    assert difference(a, with_vectors([1.0, 0.0], "uv")).subspace is None


def test_a_setting_that_an_older_study_lacks_had_its_default():
    old = replace(with_vectors([1.0, 0.0], "xy"), settings={"version": 1, "data": "t"})
    assert difference(old, replace(old, settings=Config(data="t").to_dict())).config == {}
    new = replace(old, settings=Config(data="t", steps="log").to_dict())
    assert difference(old, new).config == {"steps": ([], ["log"])}


def test_a_study_equals_itself(study):
    changed = json.loads(invoke("diff", *[study.tracked.run_id] * 2, "--json").stdout)
    assert (changed["same_data"], changed["same_result"], changed["config"]) == (True, True, {})
    assert changed["subspace"]["angle"] == pytest.approx(0, abs=1e-9)


def test_a_comparison_against_pca_alone_on_fewer_columns(study, pca_study):
    text = invoke("diff", study.tracked.run_id, pca_study.tracked.run_id).stdout
    for line in ("features removed: tier", "target: plan -> none", "linear: only in the first"):
        assert line in text
    assert "on 8 shared columns" in text
