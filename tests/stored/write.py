"""Write what an Eigenflow stores, for later ones to open. Run it with that Eigenflow's Python.

    python write.py format-1            # commit 32b1d97 on scikit-learn 1.9: a home and an archive
    python write.py format-2            # commit f1fc6ba on scikit-learn 1.9: the same
    python write.py sklearn-1.10 models # only the models' folders

Never write a kept file anew: add one for each new format and each new scikit-learn.
"""

import json
import os
import shutil
import subprocess
import sys
import tarfile
import time
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd

EIGENFLOW = [sys.executable, "-m", "eigenflow"]
SMALL = {"forest": {"n_estimators": 3}, "boosting": {"max_iter": 3}}
QUICK = {"data": "table.csv", "components": 2, "folds": 2, "repeats": 1, "workers": 1}
MODELS = ["linear", "knn", "svm", "tree", "forest", "boosting"]
STUDIES = {
    "plan": {"target": "plan", "models": [*MODELS, "naive-bayes"], "register": "plans"},
    "income": {"target": "income", "models": MODELS, "drop": ["plan"]},
}
SCHEDULE = QUICK | {
    "name": "nightly",
    "target": "plan",
    "models": ["forest"],
    "hyperparameters": {"forest": SMALL["forest"]},
    "register": "nightly",
}


def made_up(rows, seed):
    rng = np.random.default_rng(seed)
    income = rng.normal(50, 10, rows).round(2)
    spend = (income + rng.normal(0, 9, rows)).round(2)
    return pd.DataFrame(
        {
            "income": income,
            "spend": np.where(rng.random(rows) < 0.1, np.nan, spend),
            "visits": rng.integers(0, 30, rows),
            "city": rng.choice(np.array(["Oslo", "Lima", "Pune", None]), rows),
            "plan": np.where(income + rng.normal(0, 4, rows) > 50, "plus", "basic"),
        }
    )


def command(*arguments):
    line = [*EIGENFLOW, *arguments]
    return subprocess.run(line, check=True, stdout=subprocess.PIPE, text=True).stdout


def inflate(path):
    """The same entries without compression, so that xz finds what the files have in common."""
    with ZipFile(path) as file:
        entries = {name: file.read(name) for name in file.namelist()}
    with ZipFile(path, "w") as file:
        for name, content in entries.items():
            file.writestr(name, content)


def anonymous(entry):
    entry.uname = entry.gname = ""
    return entry


def main(name, only_models):
    kept, folder = Path(__file__).resolve().with_name(f"{name}.tar.xz"), f"/tmp/eigenflow-{name}"
    Path(folder).mkdir()
    os.chdir(folder)
    os.environ.update(EIGENFLOW_HOME=f"{folder}/home", USER="analyst", LOGNAME="analyst")
    import eigenflow

    made_up(80, 0).to_csv("table.csv", index=False)
    made_up(12, 1).replace("Pune", "Bern").to_csv("new.csv", index=False)
    runs, answers = {}, {}
    for study, settings in STUDIES.items():
        tracked = eigenflow.run("table.csv", **QUICK, **settings, hyperparameters=SMALL).tracked
        runs[study] = tracked.run_id
        answers[tracked.pca_uri] = eigenflow.transform(tracked.pca_uri, "new.csv").to_dict("list")
        for arms in tracked.model_uris.values():
            for uri in [arms["with_pca"]] if only_models else arms.values():
                answers[uri] = eigenflow.predict(uri, "new.csv").to_dict("list")
    members = ["table.csv", "new.csv", "answers.json"]
    if only_models:
        for uri in answers:
            (found,) = Path("home").rglob(uri.removeprefix("models:/"))
            members.append(shutil.copytree(found / "artifacts", found.name))
    else:
        Path("nightly.yaml").write_text(json.dumps(SCHEDULE))
        line = [*EIGENFLOW, "schedule", "nightly.yaml", "--cron", "0 0 1 7 *"]
        with subprocess.Popen(line) as serving:
            try:
                while serving.poll() is None and "nightly" not in command("schedules", "list"):
                    time.sleep(1)
                command("schedules", "trigger", "nightly")
            finally:
                serving.terminate()
        command("export", "latest", "-o", "nightly.zip")
        answers["nightly"] = eigenflow.predict("nightly", "new.csv").to_dict("list")
        members += ["nightly.zip", "home/mlflow.db", "home/mlflow.json", "home/artifacts"]
        members += Path().glob("home/training-rows")
    Path("answers.json").write_text(json.dumps({"runs": runs, "answers": answers}))
    for run_id in runs.values():  # The bulk of a study. The schedule's keeps them.
        for pattern in ("*.png", "report.html"):
            for path in list(Path("home").glob(f"artifacts/**/{run_id}/**/{pattern}")):
                path.unlink()
    for path in [*Path().rglob("*.skops"), *Path().glob("*.zip")]:
        inflate(path)
    with tarfile.open(kept, "x:xz", preset=9) as file:
        for member in members:
            file.add(member, filter=anonymous)


if __name__ == "__main__":
    main(sys.argv[1], only_models=sys.argv[2:] == ["models"])
