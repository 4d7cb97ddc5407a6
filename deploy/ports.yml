# The published ports without TEAM_HOST. Compose has no "else", so docker-compose.yml picks one of
# the three files in this folder.
services:
  mlflow:
    ports: ["127.0.0.1:${TEAM_MLFLOW_PORT:-5000}:5000"]
  prefect:
    ports: ["127.0.0.1:${TEAM_PREFECT_PORT:-4200}:4200"]
  proxy:
    scale: 0
