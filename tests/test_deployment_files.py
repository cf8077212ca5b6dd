"""Static checks of `deployments/`. No test builds the image or starts a container."""

import re
from pathlib import Path

import yaml

DEPLOYMENTS_DIRECTORY = Path(__file__).parents[1] / "deployments"


def test_dockerfile_installs_cpu_build_of_torch():
    dockerfile = (DEPLOYMENTS_DIRECTORY / "Dockerfile").read_text().replace("\\\n", "")
    assert "ARG TORCH_BACKEND=cpu\n" in dockerfile
    assert re.search(r'uv pip install .*--torch-backend "\$TORCH_BACKEND".* \. ', dockerfile)


def test_compose_file_connects_services_and_publishes_only_on_loopback():
    services = yaml.safe_load((DEPLOYMENTS_DIRECTORY / "compose.yaml").read_text())["services"]
    worker_environment, s3_script = (
        services["worker"]["environment"],
        services["s3"]["entrypoint"][-1],
    )
    port = re.search(r"-s3\.port=(\d+)", s3_script)[1]
    bucket = re.search(r"bucket\.create -name (\S+)", s3_script)[1]
    assert worker_environment["AWS_ENDPOINT_URL"] == f"http://s3:{port}"
    assert worker_environment["NUTGRAF_STORE"].startswith(f"s3://{bucket}/")
    for name in ("s3", "monitor"):
        assert services[name]["environment"].items() <= worker_environment.items()
    for service in services.values():
        assert all(port.startswith("127.0.0.1:") for port in service.get("ports", []))
