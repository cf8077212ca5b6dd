"""Schedule the steps of each edition: summarize, link threads, compute `whats_new`, publish.

Workers run the first and third steps. Only linking depends on earlier days, and only on their
summaries, so the coordinator links and publishes in date order while the workers run ahead.
The unit of scheduling is a span: one large day, or several adjacent small days.
"""

from collections import deque
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from datetime import date
from functools import partial
from itertools import dropwhile, islice
from typing import Generic, TypeVar

from prefect import get_run_logger

from nutgraf.config import Settings
from nutgraf.errors import (
    NutgrafError,
    RunCancelledError,
    SettingsError,
    StoreUnavailableError,
    TakedownError,
    WorkerTimeoutError,
)
from nutgraf.flows.execution.artifacts import track_run_progress
from nutgraf.flows.execution.jobs import Job
from nutgraf.flows.execution.task_runner import TaskRunner
from nutgraf.flows.execution.workers import WorkerPool
from nutgraf.storage.batches import Batches
from nutgraf.tasks.editions.history import History
from nutgraf.tasks.editions.publish import (
    EditionPlan,
    LinkedEdition,
    PublishedEdition,
    SummarizedEdition,
    assemble_edition,
    link_edition,
    plan_edition,
    publish_edition,
)
from nutgraf.tasks.editions.shard_io import (
    DraftInputsByDay,
    Drafts,
    Shard,
    collect_shard_drafts,
    format_date_range,
    prepare_shards,
)
from nutgraf.tasks.editions.shards import partition_days

T = TypeVar("T")
# These errors are not specific to one day, so they abort the run.
_FATAL_ERRORS = (
    RunCancelledError,
    SettingsError,
    StoreUnavailableError,
    TakedownError,
    WorkerTimeoutError,
)
_LOOKAHEAD_SHARDS_PER_WORKER = 2


@dataclass
class PublicationResult:
    published: list[PublishedEdition] = field(default_factory=list)
    relinked: list[date] = field(default_factory=list)
    failures: dict[date, str] = field(default_factory=dict)  # error message by day


@dataclass
class _DraftRequest:
    """Topics that were submitted to the worker pool together."""

    inputs_by_day: DraftInputsByDay
    label_suffix: str
    shards: list[Shard] = field(default_factory=list)
    jobs: list[Job] = field(default_factory=list)  # one for each shard with no cached drafts
    submission_error: Exception | None = None

    @property
    def label(self) -> str:
        return format_date_range(self.inputs_by_day) + self.label_suffix


@dataclass
class _PendingSpan(Generic[T]):
    """A span whose editions are waiting for the drafts of `request`."""

    days: list[date]
    editions: dict[date, T]
    request: _DraftRequest


def publish_days(
    task_runner: TaskRunner,
    batches: Batches,
    history: History,
    days: Collection[date],
    settings: Settings,
    relink_from: date = date.min,
    worker_count: int | None = None,
) -> tuple[list[PublishedEdition], list[date]]:
    """Publish `days` with local workers, and return the published editions and relinked days.

    If any day fails, raise `NutgrafError` after the remaining days are published.
    """
    with WorkerPool(task_runner, settings, worker_count) as worker_pool:
        scheduler = EditionScheduler(task_runner, worker_pool, batches, history, settings, days)
        result = scheduler.publish_editions(relink_from)
    if result.failures:
        raise NutgrafError(format_failures(result.failures))
    return result.published, result.relinked


def format_failures(failures: Mapping[date, str] | Mapping[str, str]) -> str:
    """Return one line for each distinct error message, with the days that it applies to."""
    days_by_message: dict[str, list[str]] = {}
    for day, message in sorted(failures.items()):
        days_by_message.setdefault(message, []).append(str(day))
    return "\n".join(
        f"{', '.join(days)} failed: {message}" for message, days in days_by_message.items()
    )


@dataclass
class EditionScheduler:
    task_runner: TaskRunner
    worker_pool: WorkerPool
    batches: Batches
    history: History
    settings: Settings
    due_days: Collection[date]
    _result: PublicationResult = field(default_factory=PublicationResult, init=False)
    _has_single_due_span: bool = field(default=True, init=False)

    def publish_editions(self, relink_from: date = date.min) -> PublicationResult:
        """Publish `due_days`, and relink editions from `relink_from` whose history has changed."""
        relinkable_days = {day for day in self.history.dates if day >= relink_from}
        days = self._drop_leading_current_days(sorted(relinkable_days.union(self.due_days)))
        unsubmitted_spans = deque(self._split_into_spans(set(days)))
        span_starts = {span[0] for span in unsubmitted_spans}
        due_span_count = sum(
            any(day in self.due_days for day in span) for span in unsubmitted_spans
        )
        self._has_single_due_span = due_span_count <= 1

        summarizing_spans = deque[_PendingSpan[EditionPlan]]()
        linked_spans = deque[_PendingSpan[LinkedEdition]]()
        with self.task_runner.cache.hold_lease():
            for day in track_run_progress(days, "days"):
                if day not in span_starts:
                    continue  # already published with the first day of its span
                while (unsubmitted_spans or summarizing_spans) and not self._is_queue_full(
                    linked_spans
                ):
                    while unsubmitted_spans and not self._is_queue_full(summarizing_spans):
                        summarizing_spans.append(self._plan_span(unsubmitted_spans.popleft()))
                    linked_spans.append(self._link_span(summarizing_spans.popleft()))
                self._publish_span(linked_spans.popleft())
        return self._result

    def _drop_leading_current_days(self, days: list[date]) -> list[date]:
        """Return `days`, starting at the first day that is due or needs relinking."""
        return list(
            dropwhile(
                lambda day: day not in self.due_days and not self.history.needs_relinking(day), days
            )
        )

    def _split_into_spans(self, days: Collection[date]) -> list[list[date]]:
        """Partition all stored days, then filter to `days`, so shards are stable on resume."""
        stored_days = self.history.dates.union(self.batches.list_dates(), days)
        article_counts = {
            day: len(self.batches.select_window(day, self.settings.days)) for day in stored_days
        }
        spans = ([day for day in span if day in days] for span in partition_days(article_counts))
        return [span for span in spans if span]

    def _is_queue_full(self, queue: deque[_PendingSpan[T]]) -> bool:
        """Return whether the spans after the first have enough shards to occupy every worker."""
        shard_count = sum(len(span.request.jobs) or 1 for span in islice(queue, 1, None))
        max_shard_count = _LOOKAHEAD_SHARDS_PER_WORKER * self.worker_pool.parallelism
        return bool(queue) and shard_count >= max_shard_count

    def _plan_span(self, days: list[date]) -> _PendingSpan[EditionPlan]:
        """Determine the topics of the due days among `days`, and submit their summaries."""
        due_days = [day for day in days if day in self.due_days]
        plan_day = partial(
            plan_edition, self.task_runner.cache, self.batches, self.history, settings=self.settings
        )
        windows = (self.batches.select_window(day, self.settings.days) for day in due_days)
        plans: dict[date, EditionPlan] = {}
        if any(window["topic_id"].hasnans for window in windows):
            plans = self._run_span_task("group", due_days, plan_day, lambda plan: plan.is_cached)
        else:
            self._process_days(due_days, plan_day, plans)
        request = self._submit_drafts({day: plan.draft_inputs for day, plan in plans.items()}, "")
        return _PendingSpan(days, plans, request)

    def _link_span(self, span: _PendingSpan[EditionPlan]) -> _PendingSpan[LinkedEdition]:
        """Wait for the summaries of `span`, link its threads, and submit its `whats_new`."""
        batches, history, settings = self.batches, self.history, self.settings
        drafts_by_day = self._wait_for_drafts(span.request)

        def link_day(day: date) -> LinkedEdition | None:
            if day in drafts_by_day:
                plan, drafts = span.editions[day], drafts_by_day[day]
                stages_digest = self.worker_pool.stages_digest
                edition = assemble_edition(batches, day, plan, drafts, settings, stages_digest)
            elif history.needs_relinking(day) and (provenance := history.read_provenance(day)):
                edition = SummarizedEdition(history.read_rows(day), provenance, {})
            else:
                return None
            return link_edition(self.task_runner.cache, batches, history, day, edition, settings)

        days = self._drop_leading_current_days(span.days)
        results = self._run_span_task(
            "threads", days, link_day, lambda edition: not edition or edition.is_cached
        )
        editions = {day: edition for day, edition in results.items() if edition}
        inputs_by_day = {day: edition.whats_new_inputs for day, edition in editions.items()}
        return _PendingSpan(days, editions, self._submit_drafts(inputs_by_day, ", what's new"))

    def _publish_span(self, span: _PendingSpan[LinkedEdition]) -> None:
        """Wait for the `whats_new` drafts of `span`, and write its editions."""
        drafts = self._wait_for_drafts(span.request)

        def publish_day(day: date) -> PublishedEdition:
            cache, editions = self.task_runner.cache, self.history.editions
            return publish_edition(cache, editions, day, span.editions[day], drafts[day])

        published = self._run_span_task(
            "publish", list(drafts), publish_day, lambda edition: not edition.written
        )
        for day, edition in published.items():
            if day in self.due_days:
                self._result.published.append(edition)
            else:
                self._result.relinked.append(day)

    def _submit_drafts(self, inputs_by_day: DraftInputsByDay, label_suffix: str) -> _DraftRequest:
        """Submit the shards with no cached drafts. `_wait_for_drafts` handles non-fatal errors."""
        request = _DraftRequest(inputs_by_day, label_suffix)
        if not any(inputs_by_day.values()):
            return request
        cache, stages_digest = self.task_runner.cache, self.worker_pool.stages_digest
        try:
            request.shards = self.task_runner.run_task(
                "gather",
                request.label,
                partial(prepare_shards, cache, self.batches, inputs_by_day, stages_digest),
                lambda shards: all(shard.cached_drafts for shard in shards),
            )
        except _FATAL_ERRORS:
            raise
        except Exception as error:
            request.submission_error = error
            return request
        uncached_shards = [shard for shard in request.shards if not shard.cached_drafts]
        if cached_count := len(request.shards) - len(uncached_shards):
            statistics = self.task_runner.statistics
            statistics.record_tasks("shard", is_cache_hit=True, task_count=cached_count)
        use_stage_tasks = self._has_single_due_span and len(uncached_shards) == 1
        request.jobs = self.worker_pool.submit_shards(
            uncached_shards, use_stage_tasks=use_stage_tasks
        )
        return request

    def _wait_for_drafts(self, request: _DraftRequest) -> dict[date, Drafts]:
        """Return the drafts of the days that succeed.

        If a request for several days fails, resubmit each day separately to isolate the failure.
        """
        try:
            return self._collect_drafts(request)
        except _FATAL_ERRORS:
            raise
        except Exception as error:
            if len(request.inputs_by_day) == 1:
                self._record_failure(next(iter(request.inputs_by_day)), error)
                return {}
        retries = [
            self._submit_drafts({day: draft_inputs}, request.label_suffix)
            for day, draft_inputs in request.inputs_by_day.items()
        ]
        return {
            day: drafts for retry in retries for day, drafts in self._wait_for_drafts(retry).items()
        }

    def _collect_drafts(self, request: _DraftRequest) -> dict[date, Drafts]:
        if request.submission_error:
            raise request.submission_error
        if not request.shards:
            return {day: Drafts() for day in request.inputs_by_day}
        jobs = track_run_progress(request.jobs, f"{request.label}: shards")
        computed_drafts = iter([self.worker_pool.wait_for_drafts(job) for job in jobs])
        shard_results = [
            (shard, shard.cached_drafts or next(computed_drafts)) for shard in request.shards
        ]
        collect = partial(collect_shard_drafts, self.task_runner.cache, shard_results)
        drafts = self.task_runner.measure_call("collect", collect, lambda _: not request.jobs)
        return {day: drafts.get(day, Drafts()) for day in request.inputs_by_day}

    def _run_span_task(
        self,
        name: str,
        days: list[date],
        process_day: Callable[[date], T],
        is_cache_hit: Callable[[T], bool],
    ) -> dict[date, T]:
        """Call `process_day` for each of `days` in one task. A retry skips the completed days."""
        results: dict[date, T] = {}
        if days:
            self.task_runner.run_task(
                name,
                format_date_range(days),
                partial(self._process_days, days, process_day, results),
                lambda _: len(results) == len(days) and all(map(is_cache_hit, results.values())),
            )
        return results

    def _process_days(
        self, days: list[date], process_day: Callable[[date], T], results: dict[date, T]
    ) -> None:
        """Add the missing `days` to `results`. A non-fatal error fails only its day."""
        for day in days:
            if day not in results and day not in self._result.failures:
                try:
                    results[day] = process_day(day)
                except _FATAL_ERRORS:
                    raise
                except Exception as error:
                    self._record_failure(day, error)

    def _record_failure(self, day: date, error: Exception) -> None:
        is_expected = isinstance(error, NutgrafError)
        message = str(error) if is_expected else f"{type(error).__name__}: {error}"
        self._result.failures[day] = message
        get_run_logger().error("%s failed: %s", day, error, exc_info=None if is_expected else error)
