"""Dispatch shards to the current process, to local worker processes or to a Ray cluster."""

import logging
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from contextvars import copy_context
from dataclasses import replace
from functools import partial
from typing import Self

from joblib import cpu_count
from prefect.settings import PREFECT_CLIENT_SERVER_VERSION_CHECK_ENABLED, temporary_settings

from nutgraf.config import Settings
from nutgraf.flows.execution.batching import SHARED_GENERATE, wait_for_future
from nutgraf.flows.execution.jobs import (
    Job,
    JobResult,
    PausedJob,
    WorkerLostError,
    run_job,
    run_job_in_worker,
)
from nutgraf.flows.execution.process_pool import ProcessPool
from nutgraf.flows.execution.ray_pool import RayPool, connect_to_ray
from nutgraf.flows.execution.task_runner import TaskRunner, create_task
from nutgraf.models.scoring.embedding import TFIDF
from nutgraf.progress import cancel_on_event
from nutgraf.tasks.cache import CacheReference
from nutgraf.tasks.editions import shards
from nutgraf.tasks.editions.publish import compute_stages_digest
from nutgraf.tasks.editions.shard_io import Shard

_MAX_SHARD_ATTEMPTS = 3  # a shard is resubmitted only if its worker dies
_MAX_WORKERS_PER_GPU = 4  # each worker uses about 1 GB of GPU memory
_MAX_GENERATING_SHARDS = 16  # shards queued for the shared generator, in addition to one per worker
log = logging.getLogger(__name__)


class WorkerPool:
    """Runs shards in submission order.

    Local processes start only after more than `MAX_SHARD_ARTICLES` articles have been submitted.
    Until then, jobs stay queued, and `wait_for_drafts` runs them in the current process.

    If the generator is a deployment or this machine's GPU, a worker pauses its job at the generate
    stage. A thread of this process runs that stage, and resubmits the job for the remaining stages.
    """

    def __init__(
        self,
        task_runner: TaskRunner,
        settings: Settings,
        worker_count: int | None = None,
        ray_address: str | None = None,
    ) -> None:
        self.stages_digest = compute_stages_digest(settings)
        self._task_runner, self._settings, self._generate_thread_count = task_runner, settings, 1
        self._defers_generation = bool(settings.generate.generator) and (
            bool(task_runner.generate_deployment)
            or (not ray_address and _is_cuda(settings.generate.device))
        )
        is_generator_local = settings.generate.generator and not self._defers_generation
        self._backend: RayPool | ProcessPool
        self._exit_stack = ExitStack()
        if ray_address:
            ray_runner = self._exit_stack.enter_context(connect_to_ray(ray_address))
            self._backend = RayPool(ray_runner, worker_count)
        else:
            worker_count = worker_count or (
                1 if is_generator_local else _get_default_worker_count(settings)
            )
            self._backend = ProcessPool(worker_count)
            if is_generator_local:
                import torch

                self._generate_thread_count = max(torch.get_num_threads() // worker_count, 1)
        worker_count = self._backend.worker_count
        self.parallelism = worker_count if ray_address or worker_count > 1 else 0
        """The number of shards that can run concurrently with the current process."""
        if self.parallelism and self._defers_generation:
            self.parallelism += _MAX_GENERATING_SHARDS
        self._is_started, self._submitted_article_count = bool(ray_address), 0
        self._executor = ThreadPoolExecutor(self.parallelism or 1)  # one thread for each shard
        self._idle_workers, self._stop_event = threading.Semaphore(worker_count), threading.Event()
        self._queued_jobs: list[Job] = []
        self._futures: dict[Job, Future[list[JobResult]]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop_event.set()
        self._executor.shutdown(wait=False, cancel_futures=True)
        self._backend.cancel_tasks()
        self._executor.shutdown()
        self._exit_stack.close()

    def submit_shards(self, new_shards: Sequence[Shard], *, use_stage_tasks: bool) -> list[Job]:
        """Return a job for each of `new_shards`, to pass to `wait_for_drafts`."""
        jobs = [
            Job(
                label=shard.label,
                inputs=shard.inputs,
                store_url=self._task_runner.cache.url,
                settings=self._settings,
                stages_digest=self.stages_digest,
                generate_thread_count=self._generate_thread_count,
                use_stage_tasks=use_stage_tasks,
            )
            for shard in new_shards
        ]
        self._queued_jobs += jobs
        self._submitted_article_count += sum(shard.article_count for shard in new_shards)
        if self.parallelism and len(self._queued_jobs) > 1:
            self._is_started |= self._submitted_article_count > shards.MAX_SHARD_ARTICLES
        while self._is_started and self._queued_jobs:
            job = self._queued_jobs.pop(0)
            self._futures[job] = self._executor.submit(copy_context().run, self._run_phases, job)
        return jobs

    def wait_for_drafts(self, job: Job) -> CacheReference:
        if job in self._queued_jobs:
            self._queued_jobs.remove(job)
            run_locally = partial(run_job, self._task_runner, job)
            return self._task_runner.run_task(
                "shard", job.label, run_locally, lambda _: False, retry=not job.use_stage_tasks
            )
        results = wait_for_future(self._futures.pop(job))
        for result in results:
            self._task_runner.statistics.merge_statistics(result.statistics)
            for message in result.warnings:
                log.warning("%s", message)
        drafts = results[-1].outcome
        assert isinstance(drafts, CacheReference)
        return drafts

    def _run_phases(self, job: Job) -> list[JobResult]:
        result = self._run_on_worker(replace(job, defers_generation=self._defers_generation))
        if not isinstance(paused_job := result.outcome, PausedJob):
            return [result]
        task_runner = TaskRunner(self._task_runner.cache.blobs)  # statistics are not thread-safe
        with cancel_on_event(self._stop_event):
            generated = task_runner.run_stage_task(
                job.label, job.settings, SHARED_GENERATE, **paused_job.generate_inputs
            )
        result.statistics.merge_statistics(task_runner.statistics)
        resumed_job = replace(job, stage_results=(*paused_job.stage_results, generated))
        return [result, self._run_on_worker(resumed_job)]

    def _run_on_worker(self, job: Job) -> JobResult:
        task = create_task("shard", job.label, _bind_job(job), retry=not job.use_stage_tasks)
        # The server version is already checked, and the check in a worker would not be retried.
        with (
            self._idle_workers,
            temporary_settings({PREFECT_CLIENT_SERVER_VERSION_CHECK_ENABLED: False}),
        ):
            for _ in range(_MAX_SHARD_ATTEMPTS):
                try:
                    return self._backend.run_task(task)
                except WorkerLostError as error:
                    cause = str(error)
        raise WorkerLostError(
            f"{_MAX_SHARD_ATTEMPTS} workers died while computing the same shard. {cause}"
        )


def _bind_job(job: Job) -> Callable[[], JobResult]:
    """Capture `job` in a closure, because Prefect traverses and copies task arguments."""
    return lambda: run_job_in_worker(job)


def _get_default_worker_count(settings: Settings) -> int:
    core_count: int = cpu_count()  # respects container quotas and the CPU affinity mask
    if settings.embed.model != TFIDF and _is_cuda(settings.embed.device):
        return min(core_count, _MAX_WORKERS_PER_GPU)
    return core_count


def _is_cuda(device: str) -> bool:
    from nutgraf.models.runtime.devices import choose_device

    return choose_device(device).type == "cuda"
