"""Steps shared by the flows that publish: ingest articles, publish editions, record a report."""

import datetime
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass
from functools import partial

from nutgraf.config import Settings
from nutgraf.errors import InputError
from nutgraf.flows.execution.artifacts import (
    open_progress_artifact,
    show_articles,
    show_editions,
    show_stages,
)
from nutgraf.flows.execution.scheduler import PublicationResult, publish_days
from nutgraf.flows.execution.task_runner import TaskRunner
from nutgraf.sources.files import SourceFile
from nutgraf.sources.options import InputOptions
from nutgraf.storage.batches import Batches
from nutgraf.storage.editions import Editions
from nutgraf.storage.store import Store
from nutgraf.tasks.editions.history import History
from nutgraf.tasks.editions.publish import (
    DueEditions,
    PublishedEdition,
    compute_stages_digest,
    find_due_editions,
)
from nutgraf.tasks.ingestion.ingest import ingest_files
from nutgraf.tasks.ingestion.validation import IngestionCounts
from nutgraf.tasks.retrieval.search import update_index

_FAILED_TOPICS_MESSAGE = "some topics could not be summarized; the others were published."


@dataclass(frozen=True)
class Report:
    """The result of a run or a backfill. The field names are keys in the store's run records."""

    ingested: IngestionCounts
    editions: list[PublishedEdition]
    relinked: list[datetime.date]
    outdated: list[datetime.date]  # outdated editions that a run did not recompute
    finished_before: int  # count of up-to-date days that a backfill skipped
    failed: dict[str, str]  # error message by ISO date
    computed: dict[str, int]  # task count by stage
    cached: dict[str, int]  # cache hit count by stage
    seconds: dict[str, float]  # duration by stage, summed over the workers

    def format_outcome(self) -> str:
        written_count = sum(edition.written for edition in self.editions) + len(self.relinked)
        if not written_count:
            return f"Nothing to do: no edition has changed. New articles: {self.ingested.stored}."
        return f"Editions published: {written_count}. New articles: {self.ingested.stored}."


@dataclass(frozen=True)
class Run:
    """The state of a run between ingestion and publication."""

    store: Store
    settings: Settings
    name: str | None
    task_runner: TaskRunner
    ingestion_counts: IngestionCounts
    batches: Batches
    history: History
    worker_count: int | None

    def find_due_editions(
        self,
        first_day: datetime.date = datetime.date.min,
        last_day: datetime.date = datetime.date.max,
    ) -> DueEditions:
        return find_due_editions(self.batches, self.history, self.settings, first_day, last_day)

    def publish_day(self, day: datetime.date, *, adopt_settings: bool = False) -> Report:
        window_days = self.settings.days
        if self.batches.select_window(day, window_days).empty and day not in self.history.dates:
            period = f"in the {window_days} days up to {day}" if window_days > 1 else day
            message = f"No article is dated {period}, so nothing was published."
            if stored_days := self.batches.list_dates():
                message += (
                    f" The store's articles run from {stored_days[0]} to {stored_days[-1]}: "
                    "pass a --date in that range, or increase --days."
                )
            raise InputError(message)
        return self.publish_editions([day], relink_from=day, adopt_settings=adopt_settings)

    def publish_editions(
        self,
        days: Collection[datetime.date],
        outdated_days: Sequence[datetime.date] = (),
        *,
        relink_from: datetime.date = datetime.date.min,
        adopt_settings: bool = False,
    ) -> Report:
        """Publish `days` with local workers. The `outdated_days` are only reported."""
        if self.name is None:
            self.store.record_settings(self.settings, adopt=adopt_settings)
        try:
            with open_progress_artifact():
                published_editions, relinked_days = publish_days(
                    self.task_runner,
                    self.batches,
                    self.history,
                    set(days),
                    self.settings,
                    relink_from,
                    self.worker_count,
                )
        finally:
            show_stages(self.task_runner)
        return self.record_report(
            PublicationResult(published_editions, relinked_days), outdated_days=outdated_days
        )

    def record_report(
        self,
        result: PublicationResult,
        *,
        outdated_days: Sequence[datetime.date] = (),
        finished_before: int = 0,
    ) -> Report:
        """Write the report to the store, and create the artifact for the published editions."""
        failures = {
            edition.date: _FAILED_TOPICS_MESSAGE for edition in result.published if edition.failed
        } | result.failures
        statistics = self.task_runner.statistics
        report = Report(
            ingested=self.ingestion_counts,
            editions=result.published,
            relinked=result.relinked,
            outdated=list(outdated_days),
            finished_before=finished_before,
            failed={str(day): message for day, message in sorted(failures.items())},
            computed=dict(statistics.computed),
            cached=dict(statistics.cached),
            seconds=dict(statistics.seconds),
        )
        settings = self.settings.to_json_dict()
        self.store.record_run(name=self.name, settings=settings, **asdict(report))
        show_editions(self.history.editions, result.published, self.name)
        return report


def ingest_and_index(
    files: Sequence[SourceFile] | None,
    store: Store,
    settings: Settings,
    options: InputOptions,
    day: datetime.date | None,
    name: str | None = None,
    workers: int | None = None,
    *,
    task_runner: TaskRunner | None = None,
    is_backfill: bool = False,
) -> Run:
    """Ingest the new articles in `files`, if `files` is not None, and update the search index.

    An undated article is assigned to `day` or, with `is_backfill`, rejected.
    """
    compute_stages_digest(settings)  # fail on an unavailable model before anything is stored
    task_runner, editions = task_runner or TaskRunner(store.blobs), Editions(store, name)
    counts = IngestionCounts()
    if files is not None:
        ingest = partial(
            ingest_files,
            store,
            files,
            settings.timezone,
            day,
            options,
            is_trial=bool(name),
            is_backfill=is_backfill,
        )
        counts = task_runner.run_task(
            "ingest", "new articles", ingest, lambda counts: not counts.read
        )
        show_articles(counts)
    batches = Batches(store)
    task_runner.run_task(
        "index",
        "new articles",
        partial(update_index, store, batches),
        lambda has_changed: not has_changed,
    )
    history = History(editions, settings.threads)
    return Run(store, settings, name, task_runner, counts, batches, history, workers)
