from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from evaluation.studies import codes, make_table, planned, signal, study

from eigenflow.errors import InputError
from eigenflow.evaluation.budget import Search
from eigenflow.evaluation.conclude import conclude
from eigenflow.evaluation.scoring import ArmScores, FoldScores, ModelScores

WOBBLE = np.array([-2, -1, 0, 1, 2]) / 100
"""As differences, these give a half-width of 0.029 alone, and 0.042 among three models."""


def concluded(rivals=(), **scores):
    """A study in which each model scores (without PCA, with PCA, with each rival) on average."""
    options = {"models": list(scores), "reducers": list(rivals), "components": 2, "tune": False}
    table = make_table(*signal(), repeats=1, **options)
    names = ["with_pca", *(f"with_{rival}" for rival in rivals)]
    plan = replace(planned(table), searches=dict.fromkeys(product(scores, names), Search(())))

    def arm(score):
        return ArmScores({"accuracy": score}, np.eye(2))

    folds = []
    for index, wobble in enumerate(WOBBLE):
        models = {
            name: ModelScores(
                {"without_pca": arm(a)} | dict(zip(names, map(arm, b + wobble), strict=True)), 5
            )
            for name, (a, *b) in scores.items()
        }
        folds.append(FoldScores(index, [0.5], models, {}))
    return conclude(table, plan, folds)


def test_pca_is_recommended_where_it_makes_the_best_pipeline():
    comparison = concluded(linear=(0.8, 0.8), knn=(0.7, 0.9))
    assert (comparison.verdict, comparison.recommended) == ("helps", ("knn", "with_pca"))
    assert comparison.headline == (
        "PCA helps the best model, knn: accuracy is 0.900 with PCA and 0.700 without."
    )
    assert comparison.advice.startswith("Ship knn with 2 components: it gains 0.200")


def test_rescuing_a_weak_model_is_no_reason_to_ship_it():
    comparison = concluded(linear=(0.9, 0.8), knn=(0.6, 0.8))
    assert (comparison.verdict, comparison.recommended) == ("hurts", ("linear", "without_pca"))
    assert comparison.headline.endswith("It helps knn, but not enough to beat linear.")


def test_the_headline_allows_for_the_number_of_models():
    assert concluded(linear=(0.8, 0.835)).verdict == "helps"
    crowded = concluded(linear=(0.8, 0.835), knn=(0.7, 0.7), tree=(0.7, 0.7))
    assert crowded.models["linear"].gain.verdict == "helps"
    assert (crowded.verdict, crowded.recommended) == ("inconclusive", ("linear", "without_pca"))
    assert "rows would settle it" in crowded.advice
    assert "among 3 models that may be luck" in crowded.advice


def test_a_rival_must_win_among_all_comparisons():
    assert concluded(["pls"], linear=(0.8, 0.8, 0.84)).recommended == ("linear", "with_pls")
    crowded = concluded(["pls", "select", "random"], linear=(0.8, 0.8, 0.84, 0.8, 0.8))
    assert crowded.models["linear"].gains["with_pls"].verdict == "helps"
    assert crowded.recommended == ("linear", "without_pca")
    assert "With PLS, linear did better (0.840), but that gain may be luck." in crowded.advice


def test_where_pca_helps_a_rival_must_lead_it_by_the_margin():
    assert concluded(["pls"], linear=(0.7, 0.8, 0.805)).recommended == ("linear", "with_pca")
    assert concluded(["pls"], linear=(0.7, 0.8, 0.82)).headline.endswith("PLS does better: 0.820.")


def test_an_uncertain_rival_with_pca_is_mentioned():
    comparison = concluded(linear=(0.8, 0.8), knn=(0.795, 0.82))
    assert comparison.recommended == ("linear", "without_pca")
    assert "With PCA, knn did better (0.820)" in comparison.advice


def test_nothing_is_shipped_that_a_constant_matches():
    comparison = concluded(linear=(0.5, 0.5))
    assert comparison.advice.startswith("Ship none of these")
    assert codes(comparison) == {"no-better-than-constant"}


@pytest.mark.parametrize("metric", ["r2", "rmse"])
def test_a_loss_is_below_zero_whichever_way_the_metric_runs(metric):
    X, y = signal(classes=None)
    _, comparison = study(make_table(X, y, models="linear", components=1, metric=metric, repeats=1))
    model = comparison.models["linear"]
    assert model.gain.verdict == "hurts"
    assert model.curve[1] == pytest.approx(model.arms["with_pca"].scores[metric])
    assert model.fewest_components == 5
    assert model.arms["with_pca"].predictions["actual"].tolist() == y.tolist()


def test_class_tables_use_the_labels_and_count_each_row_once():
    X, y = signal()
    labels = np.array(["cat", "dog"])[y]
    _, comparison = study(make_table(X, labels, models="tree", components=2, repeats=2))
    model = comparison.models["tree"]
    arm, counts = model.arms["with_pca"], {"cat": (y == 0).sum(), "dog": (y == 1).sum()}
    assert arm.confusion.sum(axis=1).to_dict() == arm.per_class["support"].to_dict() == counts
    assert model.curve.index.tolist() == [2]


def test_one_failing_model_leaves_the_others_and_all_failing_is_an_error():
    settings = {"hyperparameters": {"knn": {"n_neighbors": 500}}, "repeats": 1, "components": 2}
    _, comparison = study(make_table(*signal(), models="knn,linear", **settings))
    assert (list(comparison.models), list(comparison.failed)) == (["linear"], ["knn"])
    assert "model-failed" in codes(comparison)
    with pytest.raises(InputError, match=r"(?s)No model could be fitted.*knn: .*n_neighbors"):
        study(make_table(*signal(), models="knn", **settings))


def test_tiny_classes_and_more_columns_than_rows_give_finite_scores():
    y = np.repeat([0, 1, 2, 3], [14, 13, 2, 1])
    plan, comparison = study(
        make_table(signal(30, 80)[0], y, repeats=1, controls=True, models="linear,naive-bayes,tree")
    )
    assert "small-classes" in codes(plan)
    assert not comparison.failed
    for model in comparison.models.values():
        assert np.isfinite([*model.curve, *model.gain.interval]).all()
        assert all(arm.folds.notna().all(axis=None) for arm in model.arms.values())


def test_a_gain_that_is_ruled_out_is_said_to_be():
    comparison = concluded(linear=(0.8, 0.775))
    assert comparison.verdict == "no-gain"
    assert "a gain of 0.01 or more is ruled out" in comparison.advice


def test_an_open_question_says_what_is_ruled_out_and_what_would_settle_it():
    comparison = concluded(linear=(0.8, 0.8))
    assert (
        "A gain above 0.029 is ruled out at 95%, and so is a loss above 0.029" in comparison.advice
    )
    # The half-width has to shrink from 0.029 to the margin.
    assert comparison.models["linear"].rows_to_settle == pytest.approx(120 * 2.94**2, rel=0.05)


def test_an_interval_stays_within_the_metrics_range():
    assert concluded(linear=(0.98, 0.98)).models["linear"].gain.interval[1] == pytest.approx(0.02)


def test_rising_to_the_level_of_a_constant_is_no_help():
    comparison = concluded(linear=(0.3, 0.5))
    assert comparison.verdict == comparison.models["linear"].gain.verdict == "inconclusive"
    assert not comparison.worth_shipping


def test_a_weak_model_that_is_not_recommended_is_nothing_to_check():
    (finding,) = concluded(linear=(0.9, 0.8), tree=(0.5, 0.5)).findings
    assert (finding.code, finding.attention) == ("no-better-than-constant", False)
