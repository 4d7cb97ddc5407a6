import numpy as np

A, B, C = np.random.default_rng(0).normal(size=(3, 80))


def test_the_target_in_another_unit_is_no_feature(load):
    table = load({"a": A, "fahrenheit": B * 1.8 + 32, "close": B + A / 100, "y": B}, target="y")
    assert table.dropped == {"fahrenheit": "relabels the target"}


def test_the_thresholded_target_in_words_is_no_feature(load):
    table = load({"a": A, "good": np.where(B >= 0, "yes", "no"), "y": B}, target="y", threshold=0)
    assert table.dropped == {"good": "relabels the target"}


def test_parts_of_the_target_are_flagged_and_kept(load, codes):
    table = load({"a": A, "b": B, "c": C, "y": A + C}, target="y")
    assert (codes(table)["target-sum"], table.dropped) == (("a", "c"), {})
    assert "target-sum" not in codes(load({"a": A, "c": C, "y": A + C + B / 99}, target="y"))


def test_features_whose_combinations_are_the_classes(load, codes):
    soil, wet = np.where(A > 0, "sand", "clay"), (B > 0).astype(int)
    y = np.char.add(soil, wet.astype(str))
    columns = {"c": C, "soil": soil, "other": C > 0, "wet": wet}
    assert codes(load(columns | {"y": y}, target="y")) == {"target-spelled": ("soil", "wet")}
    assert codes(load(columns | {"y": np.where(C > 1, "clay0", y)}, target="y")) == {}
