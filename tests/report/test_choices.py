from eigenflow.report.choices import by_rule, by_score


def test_each_rules_flag_gives_a_study_with_its_k(study, frame):
    features = frame.drop(columns="y")
    for choice in by_rule(study(features)):
        assert study(features, components=choice.flag.split()[1]).components == choice.k


def test_the_best_k_of_an_error_is_its_lowest(study, frame):
    frame["y"] = frame["a"] + frame["c"] ** 3 + frame["e"]
    result = study(frame, models=["linear"], metric="mae", components="1-5")
    (best,) = by_score(result)
    assert best.k == result.comparison.models["linear"].curve.idxmin()
