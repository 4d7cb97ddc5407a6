"""Real commands that are killed, crowded, cut off or short of disk."""

import json
import signal
import socket
import subprocess
import time

import pytest

pytestmark = pytest.mark.slow

STUDY = ("run", "sklearn:iris", "--target", "target", "--models", "linear", "--repeats", "1")
LONG = ("run", "digits", "--models", "boosting", "--components", "1-40")


def until(process, step):
    assert any(line.startswith(step) for line in process.stderr)


def eventually(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def flow_runs(home):
    sql = "SELECT state_type FROM flow_run ORDER BY created"
    return [state for (state,) in home.query("prefect/prefect.db", sql)]


def test_eight_first_runs_at_once_all_succeed(home):
    processes = [home.start(*STUDY, "--json") for _ in range(8)]
    outputs = [process.communicate() for process in processes]
    assert [process.returncode for process in processes] == [0] * 8, outputs
    assert len({json.loads(stdout)["run_id"] for stdout, _ in outputs}) == 8
    assert home.lingering() == []
    assert (home.studies(), home.faults()) == ({"FINISHED": 8}, [])
    assert [path.name for path in home.path.parent.iterdir()] == ["home"]


def test_signals_at_every_stage_leave_the_store_whole(home):
    with home.start(*STUDY) as creating:
        eventually(lambda: any(home.path.glob(".draft-*mlflow.db")))
        time.sleep(0.3)
        creating.kill()
    assert home.lingering(10) == []

    with home.ui(), home.start(*LONG, "--workers", 1) as live:
        until(live, "Scoring")
        live.send_signal(signal.SIGSTOP)  # Alive, and out of the others' way.
        try:
            for stop in (signal.SIGINT, signal.SIGTERM):
                with home.start(*LONG) as scoring:
                    until(scoring, "Scoring")
                    time.sleep(1)
                    scoring.send_signal(stop)
                    try:
                        assert "Traceback" not in scoring.communicate(timeout=30)[1]
                    finally:
                        scoring.kill()
                assert scoring.returncode == 130
            with home.start(*STUDY) as recording:
                eventually(home.studies)
                recording.kill()
            assert home.run(*STUDY).returncode == 0
            assert flow_runs(home) == ["RUNNING", "CRASHED", "CRASHED", "CRASHED", "COMPLETED"]
            assert home.studies() == {"KILLED": 1, "FINISHED": 1}
        finally:
            live.kill()


@pytest.mark.parametrize("listening", [False, True], ids=["refusing", "silent"])
def test_an_unreachable_mlflow_stops_the_run_before_it_starts(home, listening):
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if listening:
            port.listen()
        done = home.run(
            *STUDY, MLFLOW_TRACKING_URI=f"http://ada:hunter2@127.0.0.1:{port.getsockname()[1]}"
        )
    assert done.returncode == 1
    assert "is unreachable" in done.stderr
    assert not any(word in done.stderr for word in ("Traceback", "hunter2", "Reading the table"))


def test_a_full_or_read_only_disk_is_named_and_harms_no_study(home):
    home.path.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", home.path]).returncode:
        pytest.skip("only root can mount a small disk")
    try:
        assert home.run(*STUDY).returncode == 0
        with pytest.raises(OSError, match="No space"):
            (home.path / "filler").write_bytes(bytes(64 << 20))
        full = home.run(*STUDY)
        assert home.lingering(10) == []
        (home.path / "filler").unlink()
        subprocess.run(["mount", "-o", "remount,ro", home.path], check=True)
        read_only = home.run(*STUDY)
        subprocess.run(["mount", "-o", "remount,rw", home.path], check=True)
        for done, cause in ((full, "disk is full"), (read_only, "Read-only")):
            assert (done.returncode, cause in done.stderr) == (1, True), done.stderr
            assert "Traceback" not in done.stderr
        assert (home.studies(), home.faults()) == ({"FINISHED": 1}, [])
    finally:
        subprocess.run(["umount", "--lazy", home.path], check=True)
