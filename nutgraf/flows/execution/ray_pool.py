"""Workers on a Ray cluster that is already running."""

import os
import re
import socket
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from importlib.util import find_spec
from typing import Any
from urllib.parse import urlsplit

from prefect import State, Task
from prefect.settings import get_current_settings
from prefect.task_runners import TaskRunner

from nutgraf.errors import InputError, NutgrafError, SettingsError
from nutgraf.flows.execution.jobs import (
    WORKER_ENVIRONMENT,
    JobResult,
    WorkerLostError,
)
from nutgraf.flows.proxy import LOOPBACK_HOSTS

_ADDRESS_PATTERN = re.compile(r"(?:ray://)?(?:([\w.-]+)|\[([0-9a-fA-F:]+)\]):(\d{1,5})")
_CONNECT_TIMEOUT_SECONDS = 10


def validate_ray_address(address: str) -> None:
    """Fail fast on an invalid or unreachable `address`, which Ray would retry for minutes.

    A malformed `address` is omitted from the error message, because it may contain a secret.
    """
    if not find_spec("prefect_ray"):
        raise SettingsError("--ray-address requires the Ray extra: pip install 'nutgraf[ray]'")
    if address == "auto":
        return
    if not (match := _ADDRESS_PATTERN.fullmatch(address)) or int(match[3]) > 65535:
        raise InputError(
            "Invalid --ray-address: expected HOST:PORT, ray://HOST:PORT or auto, without "
            "credentials. Ray reads its token from RAY_AUTH_TOKEN."
        )
    host, port = match[1] or match[2], int(match[3])
    try:
        socket.create_connection((host, port), _CONNECT_TIMEOUT_SECONDS).close()
    except OSError as error:
        raise SettingsError(
            f"No Ray cluster accepts connections at {address}: {error.strerror or error}. "
            "Start one with `ray start --head`, or omit --ray-address to use this machine."
        ) from None


@contextmanager
def connect_to_ray(address: str) -> Iterator[TaskRunner[Any]]:
    validate_ray_address(address)
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    import ray
    from prefect_ray import RayTaskRunner

    # Pass `address` in `init_kwargs`: otherwise prefect-ray starts a cluster for "auto".
    options = {"address": address, "runtime_env": {"env_vars": WORKER_ENVIRONMENT}}
    logging_options = {"log_to_driver": False, "logging_level": "ERROR"}
    with ExitStack() as stack:
        try:
            runner = stack.enter_context(RayTaskRunner[Any](init_kwargs=options | logging_options))
        except (OSError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
            raise SettingsError(
                f"Cannot connect to the Ray cluster at {address}: {error}\n"
                "On a machine that is not a cluster node, use --ray-address ray://HOST:10001."
            ) from None
        hosts = {node["NodeManagerAddress"] for node in ray.nodes() if node["Alive"]}
        api_host = urlsplit(get_current_settings().api.url or "").hostname
        if len(hosts) > 1 and api_host in LOOPBACK_HOSTS:
            raise SettingsError(
                f"PREFECT_API_URL has the loopback host {api_host}, which other Ray nodes cannot "
                "reach. Set it to a server that every node can reach."
            )
        yield runner


class RayPool:
    """Runs each task on one CPU of the cluster."""

    def __init__(self, runner: TaskRunner[Any], worker_count: int | None) -> None:
        import ray

        self._runner, self._is_cancelled = runner, False
        # Two tasks per CPU prevent idle time between shards and signal demand to the autoscaler.
        self.worker_count = worker_count or max(2 * int(ray.cluster_resources().get("CPU", 0)), 2)

    def run_task(self, task: Task[[], JobResult]) -> JobResult:
        import ray
        from prefect_ray.context import remote_options

        # With any other `max_retries`, Ray retries out-of-memory kills indefinitely.
        with remote_options(num_cpus=1, max_retries=0):
            future = self._runner.submit(task, {})
        try:
            while not self._is_cancelled:
                with suppress(TimeoutError):
                    state: State[JobResult] = ray.get(future.wrapped_future, timeout=1)
                    break
            else:
                raise CancelledError
        except ray.exceptions.RayError as error:
            raise _convert_ray_error(error) from None
        return state.result()

    def cancel_tasks(self) -> None:
        """Unblock `run_task`, because Ray must not shut down while a thread is in `ray.get`."""
        self._is_cancelled = True


def _convert_ray_error(error: Exception) -> NutgrafError:
    from ray import exceptions

    match error:
        case exceptions.OutOfMemoryError():
            return WorkerLostError(
                "Ray killed the worker because its node ran out of memory. Reduce --workers, or "
                "use nodes with more memory per core."
            )
        case exceptions.WorkerCrashedError():
            return WorkerLostError("The Ray worker process crashed or was killed.")
        case (
            exceptions.NodeDiedError()
            | exceptions.LocalRayletDiedError()
            | exceptions.ObjectLostError()
        ):
            return WorkerLostError("The worker's Ray node died or became unreachable.")
    cause = error.cause if isinstance(error, exceptions.RayTaskError) else error
    last_line = str(cause).strip().rpartition("\n")[2]
    message = f"Ray could not run a shard: {type(cause).__name__}: {last_line}"
    # Ray reports a task that a node cannot unpickle as a RaySystemError.
    if isinstance(cause, ImportError | exceptions.RaySystemError):
        message += "\nCheck that each node has this version of Nutgraf."
    return SettingsError(message)
