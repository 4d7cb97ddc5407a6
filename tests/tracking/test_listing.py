import json
import time

import pytest
from shipped import invoke

from eigenflow.errors import InputError
from eigenflow.tracking import tags
from eigenflow.tracking.store import connect

AWKWARD = 'l\'été `50%` "[b]"'


@pytest.fixture(scope="module", autouse=True)
def listed():
    with connect() as store:
        experiment = store.experiment_id("it's listed")
        for days, name, user, verdict, models, status, complete in [
            (30, "wine", "ann", "hurts", "linear,knn", "FINISHED", "true"),
            (3, AWKWARD, "anna", "helps", "tree", "FINISHED", "false"),
            (0, "wine 2", "ann", None, None, "KILLED", "true"),
        ]:
            labels = {tags.KIND: "study", tags.NAME: name, tags.COMPLETE: complete}
            labels |= {"mlflow.user": user} | ({tags.VERDICT: verdict} if verdict else {})
            start = int((time.time() - days * 86400) * 1000)
            run_id = store.client.create_run(experiment, start, labels).info.run_id
            store.client.log_param(run_id, "models", models)
            store.client.set_terminated(run_id, status)


def runs(*flags):
    return invoke("runs", "--experiment", "it's listed", *flags)


@pytest.mark.parametrize(
    ("flags", "names"),
    [
        ([], ["wine 2", AWKWARD, "wine"]),
        (["--limit", "1"], ["wine 2"]),
        (["--name", "WINE"], ["wine 2", "wine"]),
        (["--name", AWKWARD.upper()], [AWKWARD]),
        (["--name", "%", "--limit", "1"], [AWKWARD]),
        (["--name", "w_ne"], []),
        (["--author", "ann"], ["wine 2", "wine"]),
        (["--verdict", "helps"], [AWKWARD]),
        (["--model", "knn"], ["wine"]),
        (["--since", "1w"], ["wine 2", AWKWARD]),
        (["--since", "2999-01-01"], []),
    ],
)
def test_filters(flags, names):
    assert [study["name"] for study in json.loads(runs("--json", *flags).stdout)] == names


def test_unfinished_studies_show_as_such():
    _, _, killed, incomplete, _ = runs().stdout.splitlines()
    assert "(killed)" in killed
    assert "helps (incomplete)" in incomplete
    assert AWKWARD in incomplete
    assert "--limit 0" in runs("--limit", "2").stderr


def test_a_study_is_listed_with_its_result(study):
    listing = json.loads(invoke("runs", "--json", "--experiment", "shipping").stdout)
    (line,) = [line for line in listing if line["run_id"] == study.tracked.run_id]
    assert (line["models"], line["components"], line["status"]) == (["linear"], 2, "finished")
    assert line["gain"] == study.comparison.models["linear"].gain.mean


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--verdict", "help"], "Did you mean 'helps'"),
        (["--experiment", "its listed"], "There is no experiment 'its listed'. Did you mean"),
        (["--since", "yesterday"], "no date such as"),
    ],
)
def test_mistakes(flags, message):
    with pytest.raises(InputError, match=message):
        invoke("runs", *flags)
