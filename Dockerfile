FROM caddy:2.11.2 AS caddy

# One image for the MLflow server, the Prefect server, the TLS proxy, the workers and Dask.
FROM python:3.11.13-slim-bookworm

ENV DO_NOT_TRACK=1 \
    MLFLOW_DISABLE_TELEMETRY=true \
    PREFECT_SERVER_ANALYTICS_ENABLED=false \
    PYTHONUNBUFFERED=1 \
    EIGENFLOW_HOME=/var/lib/eigenflow

# `install` drops the file's capability to bind low ports, with which it would not start under cap_drop.
RUN --mount=from=caddy,source=/usr/bin,target=/caddy install /caddy/caddy /usr/local/bin/caddy

COPY . /source
RUN pip install --no-cache-dir --constraint /source/constraints.txt '/source[dask,s3,server]' \
    && rm -r /source

# A new named volume takes the owner of the folder that it covers.
RUN useradd --uid 1000 --create-home eigenflow \
    && install -d -o eigenflow -g eigenflow /var/lib/eigenflow /var/lib/artifacts
USER eigenflow
WORKDIR /home/eigenflow

CMD ["eigenflow", "--help"]
