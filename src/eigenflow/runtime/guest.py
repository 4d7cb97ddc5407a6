"""Work in the caller's process with telemetry and autologging off, and leave it as it was."""

import logging
import logging.config
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from eigenflow.runtime.addresses import is_own
from eigenflow.runtime.holding import Shared, environment, overriding, put_back
from eigenflow.runtime.proxies import direct_to_own_servers
from eigenflow.runtime.secret import secret_for

NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
}
"""The libraries read these as they are imported, and again before each event."""

# Importing scikit-learn would set these for good. On macOS, where a second OpenMP library aborts
# the process without them, it may.
_OPENMP = {"KMP_DUPLICATE_LIB_OK": "True", "KMP_INIT_AT_FORK": "FALSE"}
_ALLOCATOR = "_RJEM_MALLOC_CONF"
"""polars sets and reads it as it is imported, which MLflow does wherever polars is installed."""

_visit, _autologging, _signed_in = Shared(), Shared(), Shared()


@contextmanager
def as_guest() -> Iterator[None]:
    """Around each way into Eigenflow. Also a decorator; threads and nested calls share one stay."""
    with _visit.hold(_restored), direct_to_own_servers(), ExitStack() as stack:
        # MLflow's client has one account for both, so a registry elsewhere would get the secret.
        registry = os.environ.get("MLFLOW_REGISTRY_URI", "")
        elsewhere = registry.startswith("http") and not is_own(registry)
        if not elsewhere and (secret := secret_for(os.environ.get("MLFLOW_TRACKING_URI"))):
            account = {"MLFLOW_TRACKING_TOKEN": secret, "MLFLOW_TRACKING_PASSWORD": secret}
            stack.enter_context(_signed_in.hold(lambda: overriding(account)))
        # MLflow's autologging would make a run of every fit in every fold.
        module = sys.modules.get("mlflow.utils.autologging_utils")
        if disable := getattr(module, "disable_autologging", None):
            stack.enter_context(_autologging.hold(disable))
        yield


@contextmanager
def _restored() -> Iterator[None]:
    settings = NO_TELEMETRY | ({} if sys.platform == "darwin" else _OPENMP)
    with environment(settings), warnings.catch_warnings(), ExitStack() as stack:
        if pending := {name for name in ("prefect.main", "mlflow") if name not in sys.modules}:
            stack.enter_context(_loggers_kept(pending))
        if "polars" not in sys.modules:
            stack.callback(put_back, _ALLOCATOR, os.environ.get(_ALLOCATOR))
        if "prefect.main" in pending:
            stack.enter_context(_handlers_kept_open())
        yield


@contextmanager
def _loggers_kept(modules: set[str]) -> Iterator[None]:
    """Importing Prefect or MLflow configures their own loggers, which stays, and other people's."""
    root = logging.root
    others = [
        logger
        for name, logger in list(root.manager.loggerDict.items())
        if isinstance(logger, logging.Logger) and not name.startswith(("prefect", "mlflow"))
    ]
    before = [(x, x.level, x.handlers[:], x.propagate, x.disabled) for x in (root, *others)]
    known = root.handlers[:]
    try:
        yield
    finally:
        for handler in root.handlers:
            if handler not in known and type(handler).__module__.startswith("prefect"):
                logging.getLogger("prefect").addHandler(handler)  # For the caller's own flows.
        imported = any(name in sys.modules for name in modules)  # Else any change is the caller's.
        for logger, level, handlers, propagate, disabled in before if imported else ():
            logger.handlers, logger.propagate, logger.disabled = handlers, propagate, disabled
            if logger.level != level:
                logger.setLevel(level)


@contextmanager
def _handlers_kept_open() -> Iterator[None]:
    """Prefect's `dictConfig` would close every handler, and a log file of mode "w" stays closed."""
    names = vars(logging.config)
    close_all, names["_clearExistingHandlers"] = names["_clearExistingHandlers"], lambda: None
    try:
        yield
    finally:
        names["_clearExistingHandlers"] = close_all
