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
