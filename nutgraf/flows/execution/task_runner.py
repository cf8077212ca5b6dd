"""Run pipeline stages and other steps as Prefect tasks."""

import os
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any, ParamSpec, Self, TypeVar

import httpx
from prefect import Task, get_client
from prefect.cache_policies import NO_CACHE
from prefect.deployments import run_deployment
from prefect.exceptions import ObjectNotFound
from prefect.states import Cancelling, Completed

from nutgraf.config import Settings
from nutgraf.errors import NutgrafError, SettingsError, StoreUnavailableError, WorkerTimeoutError
from nutgraf.progress import raise_if_cancelled
from nutgraf.storage.backends.base import BlobBackend
from nutgraf.tasks.cache import Cache, CacheReference
from nutgraf.tasks.stage import Stage

P = ParamSpec("P")
T = TypeVar("T")
_RETRY_DELAYS_SECONDS = [2.0, 8.0, 30.0]
_GENERATE_DEPLOYMENT_VARIABLE = "NUTGRAF_GENERATE_DEPLOYMENT"
_GENERATE_TIMEOUT_VARIABLE = "NUTGRAF_GENERATE_TIMEOUT_SECONDS"
_DEFAULT_GENERATE_TIMEOUT_SECONDS = 3600
_POLL_INTERVAL_SECONDS = 1.0


@dataclass(frozen=True)
class GenerateDeployment:
    """The deployment that runs the generate stage on another machine."""

    name: str
    timeout_seconds: int  # for one shard, including its time in the queue

    @classmethod
    def from_environment(cls) -> Self | None:
        if not (name := os.environ.get(_GENERATE_DEPLOYMENT_VARIABLE)):
            return None
        text = os.environ.get(_GENERATE_TIMEOUT_VARIABLE) or str(_DEFAULT_GENERATE_TIMEOUT_SECONDS)
        if not text.isdecimal() or not int(text):
            raise SettingsError(
                f"Invalid {_GENERATE_TIMEOUT_VARIABLE}={text!r}: expected a positive integer."
            )
        return cls(name, int(text))


@dataclass
class TaskStatistics:
    """Counts and durations by task name. A task's duration excludes that of nested tasks."""

    computed: Counter[str] = field(default_factory=Counter)
    cached: Counter[str] = field(default_factory=Counter)
    seconds: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))

    def record_tasks(
        self, name: str, *, is_cache_hit: bool, task_count: int = 1, seconds: float = 0
    ) -> None:
        (self.cached if is_cache_hit else self.computed)[name] += task_count
        self.seconds[name] += seconds

    def merge_statistics(self, statistics: "TaskStatistics") -> None:
        self.computed.update(statistics.computed)
        self.cached.update(statistics.cached)
        for name, seconds in statistics.seconds.items():
            self.seconds[name] += seconds


class TaskRunner:
    """Runs functions as Prefect tasks, and records their durations and cache hits."""

    def __init__(self, blobs: BlobBackend) -> None:
        self.cache = Cache(blobs)
        self.generate_deployment = GenerateDeployment.from_environment()
        self.statistics = TaskStatistics()

    def run_task(
        self,
        name: str,
        label: str,
        function: Callable[..., T],
        is_cache_hit: Callable[[T], bool],
        inputs: Mapping[str, CacheReference] | None = None,
        *,
        retry: bool = True,
    ) -> T:
        """Call `function(**inputs)` in a task, whose state is `Cached` if `is_cache_hit` holds."""
        results: list[T] = []

        def call_function(**references: CacheReference) -> Any:
            result = self.measure_call(name, partial(function, **references), is_cache_hit)
            results.append(result)
            # Prefect retains a task's return value until the flow ends, so return only references.
            task_value = result if isinstance(result, CacheReference) else None
            return Completed(name="Cached", data=task_value) if is_cache_hit(result) else task_value

        create_task(name, label, call_function, retry=retry)(**inputs or {})
        return results[-1]

    def measure_call(
        self, name: str, function: Callable[[], T], is_cache_hit: Callable[[T], bool]
    ) -> T:
        """Call `function` and record its statistics, without the overhead of a Prefect task."""
        raise_if_cancelled()
        start_time, recorded_seconds = time.perf_counter(), sum(self.statistics.seconds.values())
        result = function()
        nested_seconds = sum(self.statistics.seconds.values()) - recorded_seconds
        seconds = time.perf_counter() - start_time - nested_seconds
        self.statistics.record_tasks(name, is_cache_hit=is_cache_hit(result), seconds=seconds)
        return result

    def run_stage_task(
        self, label: str, settings: Settings, stage: Stage[Any], /, **inputs: CacheReference
    ) -> CacheReference:
        compute = partial(self.compute_stage, settings, stage)
        return self.run_task(stage.name, label, compute, lambda result: result.cached, inputs)

    def compute_stage(
        self, settings: Settings, stage: Stage[Any], /, **inputs: CacheReference
    ) -> CacheReference:
        if stage.name == "generate" and self.generate_deployment:
            return self._run_remote_stage(self.generate_deployment, stage, settings, inputs)
        return self.cache.run_stage(stage, settings, inputs)

    def _run_remote_stage(
        self,
        deployment: GenerateDeployment,
        stage: Stage[Any],
        settings: Settings,
        inputs: dict[str, CacheReference],
    ) -> CacheReference:
        """On a cache miss, run `deployment`, which writes the stage's result to the cache."""
        key = self.cache.compute_key(stage, settings, inputs)
        if reference := self.cache.find_reference(stage.name, key):
            return reference
        parameters = {
            "store": self.cache.url,
            "settings": settings.to_json_dict(),
            "key": key,
            "inputs": {name: asdict(reference) for name, reference in inputs.items()},
        }
        try:
            flow_run: Any = run_deployment(deployment.name, parameters=parameters, timeout=0)
        except (ObjectNotFound, ValueError):
            raise SettingsError(
                f"Invalid {_GENERATE_DEPLOYMENT_VARIABLE}={deployment.name!r}: expected FLOW/NAME, "
                "a deployment on this Prefect server."
            ) from None
        flow_run = _wait_for_flow_run(flow_run, deployment.timeout_seconds)
        if not flow_run.state.is_final():
            raise WorkerTimeoutError(
                f"Flow run {flow_run.name} of {deployment.name} is still {flow_run.state.name} "
                f"after {deployment.timeout_seconds} s. Check that its worker is running, or "
                f"increase {_GENERATE_TIMEOUT_VARIABLE}."
            )
        if flow_run.state.is_completed() and (
            reference := self.cache.find_reference(stage.name, key, allow_failures=True)
        ):
            return reference
        raise NutgrafError(
            f"Flow run {flow_run.name} of {deployment.name} wrote no result: "
            f"{flow_run.state.message}"
        )


def _wait_for_flow_run(flow_run: Any, timeout_seconds: float) -> Any:
    """Return the latest `flow_run`. Cancel it on a timeout, or if the calling run is cancelled."""
    deadline = time.monotonic() + timeout_seconds
    with get_client(sync_client=True) as client:
        try:
            while not flow_run.state.is_final() and time.monotonic() < deadline:
                raise_if_cancelled()
                time.sleep(_POLL_INTERVAL_SECONDS)
                flow_run = client.read_flow_run(flow_run.id)
        finally:
            if not flow_run.state.is_final():
                client.set_flow_run_state(flow_run.id, Cancelling())
    return flow_run


def create_task(name: str, label: str, function: Callable[P, T], *, retry: bool) -> Task[P, T]:
    """Wrap `function` in a task. With `retry`, an unreachable store or server is retried."""
    return Task(
        function,
        name=name,
        task_run_name=lambda: f"{name} {label}",
        # The store is the cache. Prefect's cache would pickle results and miss deleted files.
        cache_policy=NO_CACHE,
        persist_result=False,
        retries=len(_RETRY_DELAYS_SECONDS) if retry else 0,
        retry_delay_seconds=_RETRY_DELAYS_SECONDS,
        retry_condition_fn=_is_transient_failure,
    )


def _is_transient_failure(task: Any, task_run: Any, state: Any) -> bool:
    return isinstance(state.data, StoreUnavailableError | httpx.TransportError)
