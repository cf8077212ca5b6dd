"""Worker processes on the local machine.

Prefect's process pool re-executes the caller's main script in each process, and fails every task
when one process crashes. Here each worker has a separate single-process executor.
"""

import os
import signal
import threading
import time
from concurrent.futures import CancelledError, Future
from concurrent.futures.process import BrokenProcessPool
from queue import LifoQueue

from joblib.externals.loky import ProcessPoolExecutor
from prefect import Task
from prefect.context import serialize_context
from prefect.task_engine import run_task_sync

from nutgraf.flows.execution.jobs import (
    WORKER_ENVIRONMENT,
    JobResult,
    WorkerLostError,
)


class ProcessPool:
    """Starts processes lazily and reuses them, so that each process loads the models once."""

    def __init__(self, worker_count: int) -> None:
        self.worker_count = worker_count
        self._executors: dict[int, ProcessPoolExecutor] = {}
        self._idle_slots = LifoQueue[int]()
        self._lock, self._is_cancelled = threading.Lock(), False
        for slot in range(worker_count):
            self._idle_slots.put(slot)

    def run_task(self, task: Task[[], JobResult]) -> JobResult:
        slot = self._idle_slots.get()
        try:
            return self._submit_task(slot, task).result()
        except BrokenProcessPool:
            with self._lock:
                self._executors.pop(slot).shutdown(wait=False)
            raise WorkerLostError(
                "The worker process was killed. If it ran out of memory, reduce --workers."
            ) from None
        finally:
            self._idle_slots.put(slot)

    def cancel_tasks(self) -> None:
        with self._lock:
            self._is_cancelled, executors = True, list(self._executors.values())
        for executor in executors:
            executor.shutdown(kill_workers=True)

    def _submit_task(self, slot: int, task: Task[[], JobResult]) -> Future[JobResult]:
        with self._lock:
            if self._is_cancelled:
                raise CancelledError
            if slot not in self._executors:
                self._executors[slot] = ProcessPoolExecutor(
                    1,
                    initializer=_initialize_worker,
                    initargs=(os.getpid(),),
                    env=WORKER_ENVIRONMENT,
                )
            future: Future[JobResult] = self._executors[slot].submit(
                run_task_sync, task, context=serialize_context()
            )
            return future


def _initialize_worker(parent_pid: int) -> None:
    """Ignore SIGINT, which the parent handles, and exit when process `parent_pid` terminates."""

    def monitor_parent() -> None:
        while os.getppid() == parent_pid:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=monitor_parent, daemon=True).start()
