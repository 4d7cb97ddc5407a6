# A team's MLflow, Prefect and workers. `eigenflow team init` writes the .env that this needs.
# docs/team.md lists the TEAM_* settings.
name: eigenflow

x-eigenflow: &eigenflow
  build: .
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: &logging
    driver: local

x-timing: &timing
  interval: 15s
  timeout: 15s
  retries: 4
  start_period: 3m

x-values:
  - &mlflow-url ${TEAM_MLFLOW_URL:-http${TEAM_HOST:+${TEAM_TLS:+s}}://${TEAM_HOST:-localhost}:${TEAM_MLFLOW_PORT:-5000}}
  - &prefect-url ${TEAM_PREFECT_URL:-http${TEAM_HOST:+${TEAM_TLS:+s}}://${TEAM_HOST:-localhost}:${TEAM_PREFECT_PORT:-4200}}
  - &mlflow-db-password ${TEAM_MLFLOW_DB_PASSWORD:?run `eigenflow team init`}
  - &prefect-db-password ${TEAM_PREFECT_DB_PASSWORD:?run `eigenflow team init`}
  - &admin-password ${TEAM_ADMIN_PASSWORD:?run `eigenflow team init`}
  - &worker-password ${TEAM_WORKER_PASSWORD:?run `eigenflow team init`}
  - &prefect-auth team:${TEAM_PREFECT_PASSWORD:?run `eigenflow team init`}
  - &ports deploy/ports${TEAM_HOST:+-open${TEAM_TLS:+-tls}}.yml
  - &tables {type: bind, source: "${TEAM_TABLES:-./tables}", target: /tables, read_only: true}

x-prefect-client: &prefect-client
  PREFECT_API_URL: http://prefect:4200/api
  PREFECT_API_AUTH_STRING: *prefect-auth
  PREFECT_UI_URL: *prefect-url
  EIGENFLOW_NO_PROXY: mlflow,prefect

services:
  postgres:
    image: postgres:17.6-bookworm
    user: postgres
    restart: unless-stopped
    logging: *logging
    command: [postgres]
    environment:
      POSTGRES_PASSWORD: ${TEAM_POSTGRES_PASSWORD:?run `eigenflow team init`}
      MLFLOW_DB_PASSWORD: *mlflow-db-password
      PREFECT_DB_PASSWORD: *prefect-db-password
    volumes:
      - databases:/var/lib/postgresql/data
    configs: [{source: databases, target: /docker-entrypoint-initdb.d/databases.sql}]
    networks: [database]
    healthcheck:
      <<: *timing
      test: >-
        PGPASSWORD="$$PREFECT_DB_PASSWORD"
        psql postgresql://prefect@postgres:5432/prefect --no-password --command "SELECT 1"

  mlflow:
    <<: *eigenflow
    extends: {file: *ports, service: mlflow}
    command: >-
      python -m eigenflow.team.launch
      mlflow server --app-name basic-auth --host 0.0.0.0 --port 5000 --workers 1
    environment:
      # Both of MLflow's databases are reached through these, so no address holds a password.
      PGHOST: postgres
      PGPORT: "5432"
      PGUSER: mlflow
      PGPASSWORD: *mlflow-db-password
      MLFLOW_BACKEND_STORE_URI: postgresql+psycopg2:///mlflow
      MLFLOW_ARTIFACTS_DESTINATION: ${TEAM_ARTIFACTS:-/var/lib/artifacts}
      MLFLOW_AUTH_CONFIG_PATH: /etc/mlflow-auth.ini
      MLFLOW_AUTH_ADMIN_PASSWORD: *admin-password
      MLFLOW_FLASK_SERVER_SECRET_KEY: ${TEAM_SESSION_KEY:?run `eigenflow team init`}
      MLFLOW_SERVER_ALLOWED_HOSTS: mlflow:*,localhost:*,127.0.0.1:*${TEAM_HOST:+,${TEAM_HOST},${TEAM_HOST}:*}
      MLFLOW_SERVER_CORS_ALLOWED_ORIGINS: *mlflow-url
      MLFLOW_SERVER_ENABLE_JOB_EXECUTION: "false"
    env_file: [{path: .env.artifacts, required: false}]
    volumes:
      - artifacts:/var/lib/artifacts
    configs: [{source: mlflow-auth, target: /etc/mlflow-auth.ini}]
    networks: [default, database]
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck:
      <<: *timing
      test: >-
        MLFLOW_TRACKING_URI=http://mlflow:5000 MLFLOW_TRACKING_USERNAME=admin
        MLFLOW_TRACKING_PASSWORD="$$MLFLOW_AUTH_ADMIN_PASSWORD"
        python -m eigenflow.team.health mlflow

  prefect:
    <<: *eigenflow
    extends: {file: *ports, service: prefect}
    command: python -m eigenflow.team.launch prefect server start --host 0.0.0.0 --port 4200
    environment:
      PREFECT_SERVER_DATABASE_DRIVER: postgresql+asyncpg
      PREFECT_SERVER_DATABASE_HOST: postgres
      PREFECT_SERVER_DATABASE_PORT: "5432"
      PREFECT_SERVER_DATABASE_NAME: prefect
      PREFECT_SERVER_DATABASE_USER: prefect
      PREFECT_SERVER_DATABASE_PASSWORD: *prefect-db-password
      PREFECT_SERVER_API_AUTH_STRING: *prefect-auth
      PREFECT_SERVER_CORS_ALLOWED_ORIGINS: *prefect-url
      PREFECT_SERVER_UI_API_URL: /api  # Relative, so it is right under any name and behind TLS.
      PREFECT_SERVER_UI_STATIC_DIRECTORY: /var/lib/eigenflow/prefect-ui
      PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT: "false"
      # So that its redirects keep the proxy's https. Not for MLflow, which trusts "local" callers.
      FORWARDED_ALLOW_IPS: "*"
      PREFECT_UI_URL: *prefect-url
    networks: [default, database, cluster]
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck:
      <<: *timing
      test: >-
        PREFECT_API_URL=http://prefect:4200/api
        PREFECT_API_AUTH_STRING="$$PREFECT_SERVER_API_AUTH_STRING"
        python -m eigenflow.team.health prefect

  # Runs only with TEAM_HOST and TEAM_TLS, and is then the only service that other machines reach.
  proxy:
    <<: *eigenflow
    extends: {file: *ports, service: proxy}
    command: python -m eigenflow.team.proxy 0.0.0.0 8500 http://mlflow:5000 8420 http://prefect:4200
    environment:
      TEAM_HOST: ${TEAM_HOST:-}
      TEAM_TLS: ${TEAM_TLS:-}
      TEAM_TLS_CERTIFICATE: ${TEAM_TLS_CERTIFICATE:-}
      TEAM_TLS_KEY: ${TEAM_TLS_KEY:-}
      TEAM_TLS_AUTHORITY: ${TEAM_TLS_AUTHORITY:-}
    depends_on:
      mlflow: {condition: service_healthy}
      prefect: {condition: service_healthy}
    healthcheck:
      <<: *timing
      test: >-
        python -m eigenflow.team.health
        https://proxy:8500/health https://proxy:8420/api/health

  # Runs once and ends. Members' code runs on the workers, so they never get the admin's password.
  worker-account:
    <<: *eigenflow
    restart: on-failure:3
    command: python -m eigenflow.team.worker_account
    environment:
      MLFLOW_TRACKING_URI: http://mlflow:5000
      TEAM_ADMIN_PASSWORD: *admin-password
      TEAM_WORKER_PASSWORD: *worker-password
    depends_on:
      mlflow: {condition: service_healthy}

  worker:
    <<: *eigenflow
    command: >-
      python -m eigenflow.team.launch
      prefect worker start --pool eigenflow --type process --limit 1
      --install-policy never --with-healthcheck
    scale: ${TEAM_WORKERS:-1}
    environment:
      <<: *prefect-client
      PREFECT_WORKER_WEBSERVER_HOST: 127.0.0.1
      PREFECT_WORKER_WEBSERVER_PORT: "8080"
      MLFLOW_TRACKING_URI: http://mlflow:5000
      MLFLOW_TRACKING_USERNAME: worker
      MLFLOW_TRACKING_PASSWORD: *worker-password
      EIGENFLOW_MLFLOW_UI_URL: *mlflow-url
    env_file: &table-credentials [{path: .env.tables, required: false}]
    volumes:
      - workers:/var/lib/eigenflow
      - *tables
    networks: [default, cluster]
    depends_on:
      prefect: {condition: service_healthy}
      worker-account: {condition: service_completed_successfully}
    healthcheck:
      <<: *timing
      test: python -m eigenflow.team.health http://127.0.0.1:8080/health prefect mlflow

  # Dask runs whatever it is sent and asks for no password: it must never publish a port.
  dask-scheduler:
    <<: *eigenflow
    profiles: [dask]
    command: dask scheduler --host 0.0.0.0 --port 8786 --no-dashboard --dashboard-address 127.0.0.1:8787
    networks: [cluster]
    healthcheck:
      <<: *timing
      test: python -m eigenflow.team.health http://127.0.0.1:8787/health

  dask-worker:
    <<: *eigenflow
    profiles: [dask]
    command: >-
      python -m eigenflow.team.launch
      dask worker tcp://dask-scheduler:8786 --no-dashboard --dashboard-address 127.0.0.1:8788
    scale: ${TEAM_DASK_WORKERS:-2}
    environment: *prefect-client
    env_file: *table-credentials
    volumes: [*tables]
    networks: [cluster]
    depends_on:
      dask-scheduler: {condition: service_healthy}
      prefect: {condition: service_healthy}
    healthcheck:
      <<: *timing
      test: python -m eigenflow.team.health http://127.0.0.1:8788/health prefect

# Here and not in mounted files, which a checkout made with umask 077 hides from the containers' users.
configs:
  databases:
    content: |
      -- Run by the PostgreSQL image when its volume is empty. Each server reaches only its own databases.
      \getenv mlflow_password MLFLOW_DB_PASSWORD
      \getenv prefect_password PREFECT_DB_PASSWORD

      -- A failed statement would be logged with its password.
      SET log_min_error_statement = panic;

      CREATE ROLE mlflow LOGIN PASSWORD :'mlflow_password';
      CREATE ROLE prefect LOGIN PASSWORD :'prefect_password';

      CREATE DATABASE mlflow OWNER mlflow;
      CREATE DATABASE mlflow_users OWNER mlflow;
      CREATE DATABASE prefect OWNER prefect;

      REVOKE CONNECT ON DATABASE mlflow, mlflow_users, prefect FROM PUBLIC;
  mlflow-auth:
    content: |
      [mlflow]
      # Members read and add to each other's experiments. Only an experiment's creator deletes from it.
      default_permission = EDIT
      # The host, user and password come from the PG* variables.
      database_uri = postgresql+psycopg2:///mlflow_users
      admin_username = admin
      # Without the cache, every request pays for hashing the password.
      auth_cache_ttl_seconds = 60

networks:
  database: {internal: true}
  cluster: {internal: true}

volumes:
  databases:
  artifacts:
  workers:
