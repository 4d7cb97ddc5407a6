"""Take turns with other machines, through the tags of an experiment. MLflow has no locks.

This is the one-bit algorithm of Burns and Lamport. Each sets a tag of its own, and goes ahead only
if it then sees no other. Of two that see each other, the one with the higher key steps back.
"""

import itertools
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from mlflow.exceptions import MlflowException

from eigenflow.runtime.progress import announce
from eigenflow.tracking.store import Store

TURN = "eigenflow.turn."
"""Starts the keys. The holder keeps changing its tag's value, as a sign of life."""
BEAT_SECONDS = 2.0
DEAD_SECONDS = 30.0
_POLL_SECONDS = 0.5


@contextmanager
def turn(store: Store, experiment_id: str) -> Iterator[None]:
    flag, done = _Flag(store, experiment_id), threading.Event()
    heart = threading.Thread(target=flag.beat, args=[done], daemon=True)
    try:
        flag.wait()
        heart.start()
        try:
            yield
        finally:
            done.set()
            heart.join()
    finally:
        flag.remove(flag.key)


class _Flag:
    def __init__(self, store: Store, experiment_id: str) -> None:
        self.client, self.experiment_id = store.client, experiment_id
        self.key, self.beats = f"{TURN}{uuid.uuid4().hex}", itertools.count()
        self.first_seen: dict[tuple[str, str], float] = {}

    def wait(self) -> None:
        """Return once this flag has been up while no other was."""
        others: list[str] = []
        while True:
            stepping_back = any(key < self.key for key in others)
            if stepping_back:
                self.remove(self.key)
            else:
                self.show()
            if not (others := self._others()) and not stepping_back:
                return
            announce("Waiting for another import")
            time.sleep(_POLL_SECONDS)

    def beat(self, done: threading.Event) -> None:
        while not done.wait(BEAT_SECONDS):
            with suppress(MlflowException):  # The next beat may get through.
                self.show()

    def show(self) -> None:
        self.client.set_experiment_tag(self.experiment_id, self.key, str(next(self.beats)))

    def remove(self, key: str) -> None:
        with suppress(MlflowException):  # It is gone already, or will be taken for dead.
            self.client.delete_experiment_tag(self.experiment_id, key)

    def _others(self) -> list[str]:
        """The keys of the others that are alive, by this machine's clock alone."""
        alive, now = [], time.monotonic()
        for key, beat in self.client.get_experiment(self.experiment_id).tags.items():
            if key.startswith(TURN) and key != self.key:
                if now - self.first_seen.setdefault((key, beat), now) < DEAD_SECONDS:
                    alive.append(key)
                else:
                    self.remove(key)
        return alive
