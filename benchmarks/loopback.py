"""Local Prefect, MinIO and Ray servers that listen and connect only on loopback."""

import os
import secrets
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from unittest.mock import patch

MINIO_PACKAGE = (
    "linux-64/minio-server-2025.01.20.14.49.07-hbcca054_1.conda",
    "64ec235861580506d91aea596e7459afe2587322567246a35b247318606db43b",
)


@contextmanager
def start_prefect_server() -> Iterator[None]:
    """Start a Prefect server with a temporary database. Call this before importing Prefect."""
    from nutgraf.cli.options import silence_prefect
    from nutgraf.flows.serving.server import ensure_prefect_server

    with (
        tempfile.TemporaryDirectory() as home_directory,
        _replace_environment("PREFECT_", PREFECT_HOME=home_directory),
    ):
        silence_prefect()
        with ensure_prefect_server():
            yield


@contextmanager
def start_minio() -> Iterator[str]:
    """Start MinIO with the bucket `news`, set boto3's environment variables and yield the URL."""
    import boto3
    import httpx

    from nutgraf.models.runtime.downloads import fetch_conda_package

    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    url, user, password = f"http://{address}", "nutgraf", secrets.token_hex()
    client_environment = {
        "AWS_ENDPOINT_URL": url,
        "AWS_ACCESS_KEY_ID": user,
        "AWS_SECRET_ACCESS_KEY": password,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    server_environment = {"MINIO_ROOT_USER": user, "MINIO_ROOT_PASSWORD": password}
    server_environment |= dict.fromkeys(
        ("MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"), "off"
    )
    command = [
        fetch_conda_package(*MINIO_PACKAGE) / "bin" / "minio",
        "server",
        "--quiet",
        "--address",
        address,
    ]
    with (
        tempfile.TemporaryDirectory() as directory,
        subprocess.Popen(
            [*command, f"{directory}/data"], env=server_environment | {"HOME": directory}
        ) as server,
        _replace_environment("AWS_", **client_environment),
    ):
        try:
            while server.poll() is None:
                with suppress(httpx.TransportError):
                    if httpx.get(f"{url}/minio/health/cluster", trust_env=False).is_success:
                        break
                time.sleep(0.1)
            boto3.session.Session().client("s3").create_bucket(Bucket="news")
            yield url
        finally:
            server.kill()


@contextmanager
def start_ray_cluster(
    node_count: int, cores_per_node: int = 1, memory_usage_threshold: float = 0.95
) -> Iterator[str]:
    """Start a Ray cluster and yield its address. Call this before importing Ray."""
    environment = {
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # restricts Ray to loopback on every OS
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(),
        "RAY_memory_usage_threshold": str(memory_usage_threshold),
    }
    with (
        tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as directory,
        _replace_environment("RAY_", **environment, RAY_TMPDIR=directory),
        # Even with usage statistics disabled, the API server queries cloud metadata services
        # and sends one report to Ray.
        patch("ray._private.node.Node.start_api_server"),
    ):
        from ray._private import ray_constants
        from ray.cluster_utils import Cluster

        assert not ray_constants.ENABLE_RAY_CLUSTER, (
            "Ray was imported before its environment was set"
        )
        cluster = Cluster()
        try:
            for _ in range(node_count):
                cluster.add_node(
                    num_cpus=cores_per_node, no_monitor=True, dashboard_agent_listen_port=0
                )
            yield cluster.address
        finally:
            cluster.shutdown()


@contextmanager
def _replace_environment(prefix: str, **values: str) -> Iterator[None]:
    """Temporarily replace all environment variables that start with `prefix` with `values`."""
    retained_variables = {
        name: value for name, value in os.environ.items() if not name.startswith(prefix)
    }
    with patch.dict(os.environ, retained_variables | values, clear=True):
        yield
