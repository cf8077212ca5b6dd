"""Run names and artifacts for the Prefect UI. External text is escaped for Markdown."""

import textwrap
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TypeVar, cast
from uuid import UUID

import pyarrow as pa
from prefect import get_client, get_run_logger
from prefect.artifacts import (
    create_markdown_artifact,
    create_progress_artifact,
    update_progress_artifact,
)
from prefect.context import FlowRunContext

from nutgraf.flows.execution.task_runner import TaskRunner
from nutgraf.progress import track_progress
from nutgraf.rendering.safety import escape_markdown, strip_control_characters
from nutgraf.rendering.text import render_markdown
from nutgraf.storage.editions import Editions
from nutgraf.tasks.editions.publish import PublishedEdition
from nutgraf.tasks.ingestion.validation import IngestionCounts

T = TypeVar("T")
_MAX_LISTED_SUMMARIES = 10
_MAX_LISTED_ADHOC_SUMMARIES = 1000
_SUMMARIES_PER_PAGE = 100
_MAX_LISTED_EDITIONS = 31
_MAX_RUN_NAME_LENGTH = 100


def set_run_name(name: str) -> None:
    """Rename the current flow run. Unlike `flow_run_name`, `name` can depend on the store."""
    context = FlowRunContext.get()
    assert context and context.flow_run
    context.flow_run.name = textwrap.shorten(
        strip_control_characters(name), _MAX_RUN_NAME_LENGTH, placeholder="…"
    )
    get_client(sync_client=True).set_flow_run_name(context.flow_run.id, context.flow_run.name)


def show_articles(counts: IngestionCounts) -> None:
    """Create an artifact with the ingestion counts and a sample of the reject reasons."""
    rows = {
        "Records read": counts.read,
        "In: stored": counts.stored,
        "In: of those, corrections": counts.corrections,
        "Out: already stored": counts.already_stored,
        "Out: rejected": counts.rejected,
        "Kept but not summarized: not in English": counts.not_english,
        "Files unchanged since they were read": counts.unchanged_files,
    }
    sections = [_format_table(("Articles", "Count"), rows.items())]
    if counts.sample_rejects:
        reasons = [(reason,) for reason in counts.sample_rejects]
        sections.append(_format_table(("Reasons for rejects",), reasons))
        sections.append("The store's `rejects/` directory lists every rejected record.")
    _create_unkeyed_artifact("Articles in and out", *sections)


def show_editions(
    editions: Editions, published: Sequence[PublishedEdition], name: str | None
) -> None:
    """Create an artifact with the newest edition's top summaries, and counts for each edition.

    If `name` is set (an ad-hoc run), additional artifacts list the remaining summaries.
    """
    if not published:
        return
    newest_first = sorted(published, key=lambda edition: edition.date, reverse=True)
    day = newest_first[0].date
    rows = editions.read(day)
    summary_rows = rows.filter(rows["summary"].is_valid()).sort_by("rank")
    listed_rows = summary_rows[: _MAX_LISTED_ADHOC_SUMMARIES if name else _MAX_LISTED_SUMMARIES]
    for start in range(_MAX_LISTED_SUMMARIES, len(listed_rows), _SUMMARIES_PER_PAGE):
        page_rows = listed_rows[start : start + _SUMMARIES_PER_PAGE].to_pylist()
        description = f"Summaries {start + 1} to {start + len(page_rows)}"
        _create_unkeyed_artifact(description, *render_markdown(page_rows))
    top_rows = listed_rows[:_MAX_LISTED_SUMMARIES]
    sections = [f"# {day}: the top {len(top_rows)} of {len(rows)}"]
    sections += render_markdown(top_rows.to_pylist())
    if len(listed_rows) > len(top_rows):
        sections.append("This run's other artifacts list the next summaries.\n")
    if len(summary_rows) > len(listed_rows):
        name_option = f" --name {name}" if name else ""
        sections.append(f"`nutgraf show --date {day}{name_option}` lists every summary.\n")
    if reason_counts := Counter(rows["skipped_reason"].drop_null().to_pylist()):
        top_reasons = reason_counts.most_common(_MAX_LISTED_SUMMARIES)
        sections.append(_format_table(("Skipped", "Topics"), top_reasons))
    edition_rows = [
        (edition.date, edition.topics, edition.skipped, edition.failed)
        for edition in newest_first[:_MAX_LISTED_EDITIONS]
    ]
    header = ("Edition", "Topics", "Skipped", "Of those, failed")
    sections.append(_format_table(header, edition_rows))
    if omitted_count := len(published) - len(edition_rows):
        sections.append(f"Earlier editions: {omitted_count}.")
    _create_unkeyed_artifact("The top summaries", *sections)


def show_answer(row: pa.Table) -> None:
    _create_unkeyed_artifact("The answer, with its sources", *render_markdown(row.to_pylist()))


def show_stages(task_runner: TaskRunner) -> None:
    statistics = task_runner.statistics
    rows = [
        (stage, statistics.computed[stage], statistics.cached[stage], f"{seconds:.1f}")
        for stage, seconds in statistics.seconds.items()
    ]
    header = ("Stage", "Tasks computed", "Cache hits", "Seconds")
    create_markdown_artifact(
        _format_table(header, rows), key="stages", description="Time and cache hits by stage"
    )


@dataclass
class _ProgressBar:
    artifact_id: UUID
    # The interval of the bar that corresponds to the current item of the innermost loop.
    start_percent: float = 0
    width_percent: float = 100
    reported_percent: int = 0

    def report_progress(self, percent: float, description: str) -> None:
        if int(percent) > self.reported_percent:
            self.reported_percent = int(percent)
            # The UI streams a run's log, but loads its artifacts only once.
            get_run_logger().info("Progress: %d%% (%s)", self.reported_percent, description)
            update_progress_artifact(self.artifact_id, self.reported_percent)


_current_bar: ContextVar[_ProgressBar | None] = ContextVar("progress_bar", default=None)


@contextmanager
def open_progress_artifact() -> Iterator[None]:
    """Create a progress bar for `track_run_progress`. An error leaves its value unchanged."""
    artifact_id = create_progress_artifact(0, key="progress", description="Editions published")
    bar = _ProgressBar(cast(UUID, artifact_id))
    token = _current_bar.set(bar)
    try:
        yield
        bar.report_progress(100, "finished")
    finally:
        _current_bar.reset(token)


def track_run_progress(items: Collection[T], description: str) -> Iterator[T]:
    """Yield `items` and report progress on the terminal and in the UI. Calls can be nested."""
    if (bar := _current_bar.get()) is None:
        yield from track_progress(items, description)
        return
    start, width = bar.start_percent, bar.width_percent
    for index, item in enumerate(track_progress(items, description)):
        bar.start_percent = start + width * index / len(items)
        bar.width_percent = width / len(items)
        yield item
        percent = min(start + width * (index + 1) / len(items), 99)
        bar.report_progress(percent, f"{description}: {index + 1} of {len(items)}")
    bar.start_percent, bar.width_percent = start, width


def _create_unkeyed_artifact(description: str, *sections: str) -> None:
    """Create an artifact without a key: `forget` cannot delete a keyed artifact's events."""
    create_markdown_artifact("\n".join(sections), description=description)


def _format_table(header: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    escaped_rows = [[escape_markdown(str(cell)) for cell in row] for row in rows]
    lines = [header, ["---"] * len(header), *escaped_rows]
    return "\n" + "".join(f"| {' | '.join(cells)} |\n" for cells in lines)
