from dataclasses import replace

import numpy as np
import pytest
from populations import earlier, grown, sample, studied
from sklearn.dummy import DummyClassifier

from eigenflow.config import Config
from eigenflow.monitoring.contest import contest, hold_out


@pytest.fixture(scope="module")
def decide():
    champion = earlier(sample(), predicting=True)

    def against(frame, **options):
        return contest(champion, studied(frame, **options)[0])

    return against


def test_a_challenger_that_learned_a_changed_rule_wins(decide):
    decision = decide(sample(seed=1, relabelled=True))
    assert decision.promote
    assert "on 90 rows that neither was trained on" in decision.reason


def test_more_of_the_same_is_no_win(decide):
    decision = decide(grown(sample(), sample(seed=1)))
    assert not decision.promote
    assert "no clear win" in decision.reason


def test_to_compress_fewer_columns_win_if_the_loss_is_shown_to_be_within_the_margin():
    frame = sample(1000, seed=1)
    full = earlier(sample(), predicting=True)
    assert "pca" not in full.pipeline.named_steps
    result = studied(frame, goal="compress", margin=0.05)[0]
    decision = contest(full, result)
    assert decision.promote
    assert "takes 2 columns in place of 9, and its loss is within the margin" in decision.reason

    strict = replace(result, comparison=replace(result.comparison, margin=0.001))
    assert "its loss is not shown to be within" in contest(full, strict).reason
    as_small = earlier(sample(), predicting=True, goal="compress", margin=0.2)
    assert "no clear win" in contest(as_small, result).reason


def test_memorising_the_new_rows_is_no_win(decide):
    noise = sample(seed=1).assign(y=sample(seed=2)["y"])
    assert not decide(noise, models="tree").promote


def test_the_rows_that_judge_the_challenger_have_no_say_in_its_choice():
    champion, frame = earlier(sample(), predicting=True), sample(seed=1, relabelled=True)
    options = {"models": ["linear", "tree"], "components": "1-3"}
    result = studied(frame, **options)[0]
    arms = result.pipelines.arms
    arms.update({key: replace(arm, k=1, estimator=DummyClassifier()) for key, arm in arms.items()})
    assert contest(champion, result).promote  # What was chosen on all rows was not asked.


@pytest.mark.parametrize("options", [{"cv": [(range(200), range(200, 300))]}, {"stream": True}])
def test_a_challenger_is_chosen_again_whatever_tied_its_study_to_all_rows(decide, options, save):
    frame = sample(seed=1, relabelled=True)
    assert decide(save(frame.to_csv(index=False)), sample_rows=300, **options).promote


@pytest.mark.parametrize(
    ("frame", "reason"),
    [
        (grown(sample(), sample(30, seed=1)), "too few rows are new"),
        (grown(sample(), sample(relabelled=True)), "and 0 can be spared"),
        (sample(seed=1).drop(columns="c"), "without its columns 'c'"),
        (sample(seed=1).assign(y=np.arange(300) % 2), "another target"),
    ],
)
def test_the_champion_stays_where_there_is_no_fair_test(decide, frame, reason):
    decision = decide(frame)
    assert not decision.promote
    assert reason in decision.reason


def test_held_out_groups_are_whole_and_unseen():
    frame = sample().assign(patient=[f"p{row % 100}" for row in range(300)])
    table = studied(frame, group="patient")[0].table
    held = hold_out(table, seen=np.arange(300) < 50, method=Config())
    assert len(held.test) == 75
    assert (held.test % 100 >= 50).all()
    assert not set(held.test % 100) & set(held.train % 100)


def test_twins_of_held_out_rows_are_not_trained_on():
    held = hold_out(
        studied(grown(sample(), sample()))[0].table, seen=np.zeros(600, bool), method=Config()
    )
    assert len(held.test) == 180
    assert not set(held.test % 300) & set(held.train % 300)


def test_with_a_time_the_latest_rows_are_held_out():
    table = studied(sample().assign(day=np.arange(300)), time="day")[0].table
    held = hold_out(table, seen=np.arange(300) < 200, method=Config())
    assert (held.train.max(), held.test.tolist()) == (249, list(range(250, 300)))


def test_the_same_rows_in_another_spelling_are_not_new(decide):
    frame = sample()
    decision = decide(frame.assign(shop=frame["shop"].str.upper(), y=frame["y"].str.title()))
    assert "and 0 can be spared" in decision.reason


def test_a_champion_knows_its_own_rows_without_their_rare_labels():
    frame = sample()
    frame.loc[:29, "shop"] = [f"kiosk {row}" for row in range(30)]
    champion, table = earlier(frame, predicting=True), studied(frame)[0].table
    assert champion.schema.levels["shop"] == ("east", "north", "south")
    assert champion.memory.rows.seen(champion.respelled(table)).all()
    changed = grown(frame, sample(900, seed=1, relabelled=True))
    assert contest(champion, studied(changed)[0]).promote
