# The published ports with TEAM_HOST and TLS.
services:
  mlflow:
    # For `eigenflow team`, on a machine that may not reach itself by its public name.
    ports: ["127.0.0.1:${TEAM_ADMIN_PORT:-5443}:5000"]
  prefect: {}
  proxy:
    ports:
      - ${TEAM_BIND:-0.0.0.0}:${TEAM_MLFLOW_PORT:-5000}:8500
      - ${TEAM_BIND:-0.0.0.0}:${TEAM_PREFECT_PORT:-4200}:8420
