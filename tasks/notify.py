"""Tell people what a scheduled run has found."""

from eigenflow.schedules.notifications import send
from eigenflow.tasks.policy import step

notify = step("notify")(send)
