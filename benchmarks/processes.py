"""Real `eigenflow` commands on a home of their own, and what they leave behind."""

import os
import sqlite3
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil


@dataclass(frozen=True)
class Home:
    path: Path

    def start(self, *arguments: object, **environment: str) -> "subprocess.Popen[str]":
        return subprocess.Popen(
            [sys.executable, "-m", "eigenflow", *map(str, arguments)],
            env=os.environ | {"EIGENFLOW_HOME": str(self.path)} | environment,
            cwd=self.path.parent,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def run(self, *arguments: object, **environment: str) -> "subprocess.CompletedProcess[str]":
        with self.start(*arguments, **environment) as process:
            stdout, stderr = process.communicate()
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    @contextmanager
    def ui(self) -> Iterator[str]:
        """Keep `eigenflow ui` up. Yields the link that signs in to its MLflow."""
        with self.start("ui") as process:
            try:
                assert process.stdout
                yield process.stdout.readline().split()[1]
            finally:
                process.terminate()

    def lingering(self, seconds: float = 0) -> list[str]:
        """The processes on this home that are still there after `seconds`."""
        deadline = time.monotonic() + seconds
        while True:
            found = []
            for process in psutil.process_iter():
                with suppress(psutil.Error):
                    if process.environ().get("EIGENFLOW_HOME") == str(self.path):
                        found.append(" ".join(process.cmdline()))
            if not found or time.monotonic() >= deadline:
                return found
            time.sleep(0.1)

    def query(self, database: str, sql: str) -> list[tuple]:
        with closing(sqlite3.connect(self.path / database, timeout=20)) as connection:
            return connection.execute(sql).fetchall()

    def studies(self) -> Counter[str]:
        """How many studies MLflow holds with each status."""
        sql = """SELECT status FROM runs JOIN tags USING (run_uuid)
            WHERE key = 'eigenflow.part' AND value = 'study'"""
        return Counter(status for (status,) in self.query("mlflow.db", sql))

    def faults(self) -> list[str]:
        """Whatever is damaged, still open, doubled or missing in the two databases."""
        found = []
        for (database, fault), sql in _FAULTS.items():
            found += [f"{fault}: {row}" for row in self.query(database, sql)]
        return found


_DAMAGE = "SELECT * FROM pragma_integrity_check WHERE integrity_check != 'ok'"
_FAULTS = {
    ("mlflow.db", "damage"): _DAMAGE,
    ("prefect/prefect.db", "damage"): _DAMAGE,
    ("mlflow.db", "open run"): "SELECT run_uuid FROM runs WHERE status = 'RUNNING'",
    ("mlflow.db", "doubled point"): """
        SELECT run_uuid, key, step FROM metrics GROUP BY 1, 2, 3 HAVING count(*) > 1""",
    ("mlflow.db", "doubled run"): """
        SELECT flow.value, part.value FROM tags flow JOIN tags part USING (run_uuid)
        WHERE flow.key = 'prefect.flow_run_id' AND part.key = 'eigenflow.part'
        GROUP BY 1, 2 HAVING count(*) > 1""",
    ("mlflow.db", "finished run without exactly one ready model"): """
        SELECT run_uuid FROM runs WHERE status = 'FINISHED' AND 1 != (
            SELECT count(*) FROM logged_models WHERE source_run_id = run_uuid AND status = 2)""",
    ("prefect/prefect.db", "open flow run"): """
        SELECT id FROM flow_run WHERE state_type IN ('PENDING', 'RUNNING')""",
    ("prefect/prefect.db", "open task run"): """
        SELECT name FROM task_run WHERE state_type IN ('PENDING', 'RUNNING')""",
}
