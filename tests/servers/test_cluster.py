import copy
import socket
import sys

import pytest
from distributed import LocalCluster
from distributed.versions import get_versions

from eigenflow.errors import EigenflowError, InputError
from eigenflow.servers import cluster


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(cluster, "WAIT_SECONDS", 1)


def connect(address):
    with cluster.connected(address):
        pass


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "prefect_dask", None)
    with pytest.raises(InputError, match=r"eigenflow\[dask\]"):
        connect("tcp://127.0.0.1:1")


def test_a_scheduler_that_does_not_answer():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="does not answer"):
            connect(f"tcp://127.0.0.1:{reserved.getsockname()[1]}")


def test_a_scheduler_without_workers():
    with (
        LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0") as empty,
        pytest.raises(EigenflowError, match="has no workers"),
    ):
        connect(empty.scheduler_address)


@pytest.mark.parametrize(
    ("version", "fault"), [(None, "lacks eigenflow"), ("0.0", "eigenflow 0.0,")]
)
def test_a_worker_with_another_eigenflow_is_named(version, fault):
    ours = get_versions(["eigenflow", "sklearn"])
    theirs = copy.deepcopy(ours)
    theirs["packages"]["eigenflow"] = version
    with pytest.raises(EigenflowError, match=f"worker tcp://w .*{fault}"):
        cluster.require_same_versions(
            {"client": ours, "scheduler": ours, "workers": {"tcp://v": ours, "tcp://w": theirs}}
        )
