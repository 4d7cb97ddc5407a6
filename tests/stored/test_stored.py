"""What earlier releases and other libraries stored still opens. `write.py` wrote the files."""

import json
import tarfile
import time
from pathlib import Path

import mlflow.pyfunc
import pandas as pd
import pytest
from shipped import invoke
from sklearn.base import clone
from stored.write import SCHEDULE, made_up

import eigenflow
from eigenflow.tracking.loading import load
from eigenflow.tracking.store import connect
from eigenflow.tracking.views import saved_views

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.InconsistentVersionWarning")


def unpack(name, folder):
    with tarfile.open(Path(__file__).with_name(f"{name}.tar.xz")) as file:
        file.extractall(folder, filter="data")
    return json.loads((folder / "answers.json").read_text())


@pytest.fixture(params=["format-1", pytest.param("format-2", marks=pytest.mark.slow)])
def stored(request, tmp_path, monkeypatch):
    """An earlier release's home, in the place of the `home` fixture's."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EIGENFLOW_HOME", str(tmp_path / "home"))
    return unpack(request.param, tmp_path)


def assert_answers(model, expected):
    job = "predict" if "prediction" in expected else "transform"
    answered = getattr(eigenflow, job)(model, "new.csv")
    pd.testing.assert_frame_equal(answered, pd.DataFrame(expected), rtol=1e-9, check_dtype=False)
    with connect(sweep=False) as store:
        pipeline = load(store, model, job).pipeline
    assert repr(clone(pipeline)) == repr(pipeline)


def test_a_home_is_listed_reported_and_predicted(stored):
    listed = json.loads(invoke("runs", "--json").stdout)
    assert [study["run_id"] for study in listed[:0:-1]] == list(stored["runs"].values())
    assert (listed[0]["name"], listed[0]["author"]) == ("nightly", "analyst")
    page = Path(invoke("report", "latest", "--no-open").stdout.strip())
    assert "nightly" in page.read_text(encoding="utf-8")
    plan = stored["runs"]["plan"]
    assert [study["label"] for study in listed] == ["nightly", "table", "table"]
    assert "models:/plans/1" in invoke("show", plan).stdout
    invoke("diff", "nightly", *stored["runs"].values())
    invoke("delete", plan)
    invoke("restore", plan)
    with connect() as store:
        labels = store.client.get_experiment(store.experiment_id(None)).tags
    assert saved_views().items() <= labels.items()
    assert len(stored["answers"]) == 2 * (7 + 6) + 3
    for model, expected in stored["answers"].items():
        assert_answers(model, expected)
    registered = eigenflow.predict("plans", "new.csv")
    assert registered.equals(eigenflow.predict(stored["runs"]["plan"], "new.csv"))


def test_an_archive_is_imported(stored, tmp_path, monkeypatch):
    monkeypatch.setenv("EIGENFLOW_HOME", str(tmp_path / "another"))
    invoke("import", "nightly.zip")
    assert_answers("latest", stored["answers"]["nightly"])
    assert Path(invoke("report", "latest", "--no-open").stdout.strip()).is_file()


def test_models_of_the_newest_scikit_learn_predict_alike(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    answers = unpack("sklearn-1.10", tmp_path)["answers"]
    assert len(answers) == 7 + 6 + 2
    for uri, expected in answers.items():
        assert_answers(uri.removeprefix("models:/"), expected)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("stored", "study"),
    [("format-1", "plan"), ("format-1", "income"), ("format-2", "plan")],
    indirect=["stored"],
)
def test_a_rerun_gives_the_same_numbers_and_models_that_keep_rows_apart(stored, home, study):
    rerun = ["rerun", stored["runs"][study], "--data", "table.csv", "--register", "afresh"]
    done = home.run(*rerun, "--json")
    assert done.stdout, done.stderr
    document = json.loads(done.stdout)
    assert document["reproduced"], document["difference"]
    assert set(document["difference"]["config"]) <= {"data", "register", "workers"}

    rows = pd.read_csv("table.csv").sample(frac=1, random_state=0)
    with connect(sweep=False) as store:
        served = mlflow.pyfunc.load_model(store.client.get_model_version("afresh", "1").source)
    expected = eigenflow.predict("afresh", rows)["prediction"].tolist()
    assert served.predict(rows).tolist() == pytest.approx(expected)
    assert served.predict(rows[:9]).tolist() == pytest.approx(expected[:9])


@pytest.mark.slow
def test_a_schedule_tests_its_old_champion_and_measures_drift(stored, home):
    pd.concat([made_up(80, 0), made_up(300, 2)]).to_csv("table.csv", index=False)
    Path("nightly.yaml").write_text(json.dumps(SCHEDULE))
    (first, *_) = json.loads(home.run("runs", "--json").stdout)
    with home.start("schedule", "nightly.yaml", "--cron", "0 0 1 7 *") as serving:
        try:
            while serving.poll() is None and "nightly" not in home.run("schedules", "list").stdout:
                time.sleep(1)
            done = home.run("schedules", "trigger", "nightly")
        finally:
            serving.terminate()
    said = " ".join(done.stdout.split())
    assert done.returncode == 0, done.stderr
    assert f"study {first['run_id'][:8]}" in said
    assert "version 1" in said
    assert "rows that neither was trained on" in said
