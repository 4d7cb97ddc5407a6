# The only published ports. Compose has no "else", so docker-compose.yml picks one of each pair:
# loopback while TEAM_HOST is empty, and `-open` once it names the team's host.
services:
  mlflow:
    ports: ["127.0.0.1:${TEAM_MLFLOW_PORT:-5000}:5000"]
  mlflow-open:
    ports: ["${TEAM_BIND:-0.0.0.0}:${TEAM_MLFLOW_PORT:-5000}:5000"]
  prefect:
    ports: ["127.0.0.1:${TEAM_PREFECT_PORT:-4200}:4200"]
  prefect-open:
    ports: ["${TEAM_BIND:-0.0.0.0}:${TEAM_PREFECT_PORT:-4200}:4200"]
