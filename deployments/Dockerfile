# Build from the repository root: docker build -f deployments/Dockerfile -t nutgraf .
FROM python:3.11-slim

ENV DO_NOT_TRACK=1 \
    HF_HUB_DISABLE_TELEMETRY=1 \
    PREFECT_SERVER_ANALYTICS_ENABLED=false \
    PYTHONUNBUFFERED=1

WORKDIR /opt/nutgraf
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY nutgraf nutgraf
# The default build of torch for Linux installs several gigabytes of CUDA libraries.
# For a GPU worker, pass a CUDA version, as in --build-arg TORCH_BACKEND=cu130.
ARG TORCH_BACKEND=cpu
RUN pip install --no-cache-dir uv==0.13.8 \
    && uv pip install --system --no-cache --compile-bytecode --torch-backend "$TORCH_BACKEND" \
        --constraints constraints.txt . \
    && useradd --create-home nutgraf
COPY deployments/prefect.yaml deployments/settings.toml deployments/start-worker.sh deployments/

USER nutgraf
WORKDIR /home/nutgraf
RUN nutgraf fetch-models --config /opt/nutgraf/deployments/settings.toml

CMD ["nutgraf", "--help"]
