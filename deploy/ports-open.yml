# The published ports with TEAM_HOST and without TLS.
x-chosen: ${TEAM_PLAIN_HTTP:?run `eigenflow team init` for TLS, or add --plain-http to do without}

services:
  mlflow:
    ports: ["${TEAM_BIND:-0.0.0.0}:${TEAM_MLFLOW_PORT:-5000}:5000"]
  prefect:
    ports: ["${TEAM_BIND:-0.0.0.0}:${TEAM_PREFECT_PORT:-4200}:4200"]
  proxy:
    scale: 0
