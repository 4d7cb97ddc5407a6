"""What is going on right now, for whoever shows it. The command line does."""

import logging

logger = logging.getLogger("eigenflow.progress")
logger.propagate = False
logger.setLevel(logging.INFO)


def announce(step: str) -> None:
    logger.info("%s", step)
