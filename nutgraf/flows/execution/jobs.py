"""Run the pipeline on one shard, in the coordinator or in a worker process."""

import logging
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from logging.handlers import BufferingHandler
from typing import Any, NamedTuple

from prefect.events.worker import EventsWorker

from nutgraf.config import Settings
from nutgraf.errors import NutgrafError, SettingsError
from nutgraf.flows.execution.task_runner import TaskRunner, TaskStatistics
from nutgraf.models.scoring.embedding import TFIDF
from nutgraf.storage.layout import MARKER_KEY
from nutgraf.storage.store import Store
from nutgraf.tasks.cache import CacheReference
from nutgraf.tasks.editions.publish import compute_stages_digest
from nutgraf.tasks.pipeline import run_pipeline
from nutgraf.tasks.stage import Stage

_EVENT_FLUSH_TIMEOUT_SECONDS = 10.0
WORKER_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "TOKENIZERS_PARALLELISM": "false",
    "DO_NOT_TRACK": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
}
"""Must not contain credentials: Ray exposes these variables to every client of the cluster."""


class WorkerLostError(NutgrafError):
    """A worker process or its machine died. The message gives the cause."""


@dataclass(frozen=True, eq=False)
class Job:
    label: str
    inputs: dict[str, CacheReference]
    store_url: str
    settings: Settings
    stages_digest: str  # computed by the coordinator; the worker's digest must match
    generate_thread_count: int
    use_stage_tasks: bool
    """Whether each stage is a Prefect task. False for many shards, to limit server load."""
    defers_generation: bool = False  # if True, the coordinator generates and resubmits the job
    stage_results: tuple[CacheReference, ...] = ()  # results of the completed stages, in order


class PausedJob(NamedTuple):
    """The state of a job that has reached the generate stage."""

    stage_results: tuple[CacheReference, ...]
    generate_inputs: dict[str, CacheReference]


class _GenerationDeferredError(Exception):
    def __init__(self, paused_job: PausedJob) -> None:
        self.paused_job = paused_job


class JobResult(NamedTuple):
    outcome: CacheReference | PausedJob  # the drafts, if the job is complete
    statistics: TaskStatistics
    warnings: list[str]


def run_job(task_runner: TaskRunner, job: Job) -> CacheReference:
    """Run the pipeline on `job.inputs`, and return a reference to the drafts, with its lineage."""
    results: list[CacheReference] = []
    path_by_stage: dict[str, str] = {}

    def run_stage(stage: Stage[Any], /, **inputs: CacheReference) -> CacheReference:
        has_run = len(results) < len(job.stage_results)
        results.append(job.stage_results[len(results)] if has_run else compute_stage(stage, inputs))
        path_by_stage[stage.name] = results[-1].path
        return results[-1]

    def compute_stage(stage: Stage[Any], inputs: dict[str, CacheReference]) -> CacheReference:
        if stage.name == "generate" and job.defers_generation:
            raise _GenerationDeferredError(PausedJob(tuple(results), inputs))
        # Floating-point sums vary with the thread count. Only generation may be nondeterministic.
        thread_count = job.generate_thread_count if stage.name == "generate" else 1
        with _limit_torch_threads(job.settings, thread_count):
            if job.use_stage_tasks:
                return task_runner.run_stage_task(job.label, job.settings, stage, **inputs)
            compute = partial(task_runner.compute_stage, job.settings, stage, **inputs)
            return task_runner.measure_call(stage.name, compute, lambda result: result.cached)

    inputs = job.inputs
    drafts = run_pipeline(
        run_stage,
        job.settings,
        inputs["articles"],
        inputs["queries"],
        inputs.get("prior_texts"),
    )
    return replace(drafts, lineage=tuple(path_by_stage.values()))


def run_job_in_worker(job: Job) -> JobResult:
    """Run `job` in a worker process, and return its statistics and log messages as well."""
    if (worker_digest := compute_stages_digest(job.settings)) != job.stages_digest:
        raise SettingsError(
            f"A worker's stages digest is {worker_digest}, expected {job.stages_digest}: its "
            "Nutgraf version, models or device type differ from the coordinator's. Install the "
            "same versions on each machine, and set embed.device if only some have a GPU."
        )
    blobs = Store(job.store_url, retry_initial_connection=True).blobs
    if blobs.read(MARKER_KEY) is None:
        raise SettingsError(
            f"A worker cannot access the store at {job.store_url}. Use an s3:// prefix, or a "
            "directory that is mounted at that path on every machine."
        )
    task_runner = TaskRunner(blobs)
    logger, log_handler = logging.getLogger("nutgraf"), BufferingHandler(sys.maxsize)
    logger.handlers, logger.propagate = [log_handler], False
    outcome: CacheReference | PausedJob
    try:
        outcome = run_job(task_runner, job)
        task_runner.statistics.record_tasks("shard", is_cache_hit=False)
    except _GenerationDeferredError as error:
        outcome = error.paused_job
    finally:
        _flush_events()  # workers are killed without flushing events
    warnings = [record.getMessage() for record in log_handler.buffer]
    return JobResult(outcome, task_runner.statistics, warnings)


def _flush_events() -> None:
    """Flush events with a timeout, since `wait_until_empty` hangs if its worker cannot connect."""
    thread = threading.Thread(target=EventsWorker.instance().wait_until_empty, daemon=True)
    thread.start()
    thread.join(_EVENT_FLUSH_TIMEOUT_SECONDS)


@contextmanager
def _limit_torch_threads(settings: Settings, thread_count: int) -> Iterator[None]:
    if settings.embed.model == TFIDF and not settings.generate.generator:
        yield
        return
    import torch

    previous_count = torch.get_num_threads()
    torch.set_num_threads(thread_count)
    try:
        yield
    finally:
        torch.set_num_threads(previous_count)
