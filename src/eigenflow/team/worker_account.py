"""Give the workers their MLflow account. docker-compose.yml runs this before it starts them."""

import os

from eigenflow.team.settings import ADMIN, WORKER
from eigenflow.tracking.members import Members

if __name__ == "__main__":
    admin = (ADMIN, os.environ["TEAM_ADMIN_PASSWORD"])
    members = Members(os.environ["MLFLOW_TRACKING_URI"], admin)
    members.set_password(WORKER, os.environ["TEAM_WORKER_PASSWORD"])
