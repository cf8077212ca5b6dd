"""Merge the topics of concurrent calls of a batched stage, so that one batch can span shards."""

import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, TypeVar

import pyarrow as pa

from nutgraf.progress import raise_if_cancelled
from nutgraf.tasks.stage import Stage
from nutgraf.tasks.stages.generate import GENERATE

T = TypeVar("T")
_Topics = Sequence[Mapping[str, pa.Table]]
_MAX_BATCH_TOPICS = 512  # larger batches add latency without increasing GPU utilization


@dataclass(frozen=True, eq=False)
class _Request:
    parameters: object
    topics: _Topics
    future: Future[Sequence[object]] = field(default_factory=Future)


class StageBatcher:
    """Computes one batch at a time. Calls queued during a batch form the next batch."""

    def __init__(self, stage: Stage[Any], max_batch_topics: int = _MAX_BATCH_TOPICS) -> None:
        self.stage = replace(stage, compute=self._compute_topics)
        """Has the cache keys of the original stage, and may be called from many threads."""
        self._compute, self._max_batch_topics = stage.compute, max_batch_topics
        self._queue: list[_Request] = []
        self._lock, self._executor = threading.Lock(), ThreadPoolExecutor(1)

    def _compute_topics(self, parameters: object, topics: _Topics) -> Sequence[object]:
        request = _Request(parameters, topics)
        with self._lock:
            self._queue.append(request)
        self._executor.submit(lambda: self._compute_batch(self._dequeue_batch()))
        try:
            return wait_for_future(request.future)
        finally:
            request.future.cancel()  # has an effect only if the request is still queued

    def _dequeue_batch(self) -> list[_Request]:
        """Dequeue the oldest requests with equal `parameters`, up to `_max_batch_topics` topics."""
        batch: list[_Request] = []
        topic_count = 0
        with self._lock:
            for request in list(self._queue):
                is_within_limit = topic_count + len(request.topics) <= self._max_batch_topics
                if not batch or (is_within_limit and request.parameters == batch[0].parameters):
                    self._queue.remove(request)
                    if request.future.set_running_or_notify_cancel():
                        batch.append(request)
                        topic_count += len(request.topics)
        return batch

    def _compute_batch(self, batch: Sequence[_Request]) -> None:
        if not batch:
            return
        topics = [topic for request in batch for topic in request.topics]
        try:
            outputs = iter(self._compute(batch[0].parameters, topics))
        except BaseException as error:
            if len(batch) == 1:
                batch[0].future.set_exception(error)
                return
        else:
            for request in batch:
                request.future.set_result([*islice(outputs, len(request.topics))])
            return
        for request in batch:  # retry each request separately to isolate the failure
            self._compute_batch([request])


def wait_for_future(future: Future[T]) -> T:
    """Return the result of `future`, or raise `RunCancelledError` if the run is cancelled."""
    while not wait([future], timeout=0.5).done:
        raise_if_cancelled()
    return future.result()


SHARED_GENERATE = StageBatcher(GENERATE).stage
"""The generate stage, batched across all threads of this process."""
