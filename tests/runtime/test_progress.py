import logging
import re
import sys

import pexpect
import pytest
from jupyter_client.manager import start_new_kernel

from eigenflow.runtime import progress

SLOW_STUDY = """
import time, eigenflow
from sklearn.naive_bayes import GaussianNB
class Slow(GaussianNB):
    def fit(self, X, y):
        time.sleep(0.4)
        return super().fit(X, y)
options = {"models": Slow(), "components": 2, "repeats": 1, "workers": 1}
result = eigenflow.compare("sklearn:iris", target="target", **options)
print("the end")
"""
BAR = re.compile(r"Scoring the folds █+░+ \d of 5, about \d+ s left")


def test_the_time_left_counts_rounds_of_folds_that_run_at_once(monkeypatch):
    counts, clock = [], iter([0, 10, 11, 20])
    handler = logging.Handler()
    handler.emit = lambda record: counts.append(record.count)
    monkeypatch.setattr(progress.logger, "handlers", [handler])
    monkeypatch.setattr(progress, "time", type("Clock", (), {"monotonic": clock.__next__}))
    assert list(progress.counted("Scoring", "abc", 6, at_once=2, seconds=50)) == ["a", "b", "c"]
    assert [(count.done, count.ends) for count in counts] == [(0, 50), (1, 30), (2, 33), (3, 30)]


@pytest.mark.slow
def test_a_long_study_shows_a_bar_in_a_terminal(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    shown = pexpect.run(f"{sys.executable} -c '{SLOW_STUDY}'", timeout=200, encoding="utf-8")
    assert BAR.search(shown)
    assert shown.rstrip().endswith("\x1b[2Kthe end")


@pytest.mark.slow
def test_a_long_study_shows_a_bar_in_a_notebook_and_clears_it(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    kernel, client = start_new_kernel(startup_timeout=200)
    try:
        sent = []
        client.execute_interactive(SLOW_STUDY, output_hook=sent.append, timeout=200)
    finally:
        client.stop_channels()
        kernel.shutdown_kernel(now=True)
    lines = [m["content"]["data"]["text/plain"] for m in sent if "display_data" in m["msg_type"]]
    assert any(map(BAR.fullmatch, lines))
    assert lines[-1] == ""
