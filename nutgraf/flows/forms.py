"""Flows started from the Prefect UI, which renders their signatures as forms."""

import datetime
from typing import Annotated, Literal

from pydantic import Field

from nutgraf.flows import ask as ask_module
from nutgraf.flows import backfill as backfill_module
from nutgraf.flows.execution.artifacts import set_run_name
from nutgraf.flows.execution.run import ingest_and_index
from nutgraf.flows.serving.environment import DeploymentSettings
from nutgraf.flows.serving.notifications import define_served_flow
from nutgraf.tasks.ingestion.ingest import prepare_run

Method = Literal["brief", "quick", "fuzzy", "pgmmr"]
PositiveCount = Annotated[int, Field(ge=1)]


@define_served_flow("nutgraf-adhoc")
def adhoc(
    name: str = "adhoc",
    date: datetime.date | None = None,
    days: PositiveCount | None = None,
    method: Method | None = None,
    words: PositiveCount | None = None,
    min_articles: PositiveCount | None = None,
) -> str:
    """Ingest new articles, then summarize one day with custom settings. No edition is changed.

    Args:
        name: The name of the result, for `nutgraf show --name`: letters, digits, dots, hyphens
            and underscores.
        date: The day to summarize; by default, the latest that has articles.
        days: The number of days to cover, ending on `date`; by default, as in the editions.
        method: The summarization method; by default, as in the editions.
        words: The maximum number of words in a summary; by default, as in the editions.
        min_articles: Do not summarize topics with fewer articles; by default, as in the editions.
    """
    set_run_name(f"{name} {date or ''}")
    deployment = DeploymentSettings.from_environment()
    overrides = deployment.build_overrides(
        days=days, method=method, words=words, min_articles=min_articles
    )
    source = deployment.source.get_secret_value()
    files, store, settings = prepare_run(source, deployment.store, date, overrides, name, False)
    run = ingest_and_index(
        files, store, settings, deployment.build_input_options(), date, name, deployment.workers
    )
    day = date or max(run.batches.list_dates(), default=datetime.date.today())
    set_run_name(f"{name} {day}, {settings.method}, {settings.words} words")
    return run.publish_day(day).format_outcome()


@define_served_flow("nutgraf-ask")
def ask(
    question: str,
    start: datetime.date | None = None,
    end: datetime.date | None = None,
    method: Method | None = None,
    words: PositiveCount | None = None,
) -> None:
    """Answer a question from the stored articles, with citations. No edition is changed.

    Args:
        question: The question, in English. Name the people, locations and things it is about.
        start: The first day to search; by default, the store's first.
        end: The last day to search; by default, the store's last.
        method: The summarization method; by default, as in the editions.
        words: The maximum number of words in the answer; by default, as in the editions.
    """
    deployment = DeploymentSettings.from_environment()
    overrides = deployment.build_overrides(method=method, words=words)
    ask_module.ask.fn(question, deployment.store, start, end, settings=overrides)


@define_served_flow("nutgraf-backfill")
def backfill(
    start: datetime.date | None = None,
    end: datetime.date | None = None,
    read_source: bool = True,
    workers: PositiveCount | None = None,
) -> str:
    """Publish the editions of a range of days that are missing, stale or outdated.

    Args:
        start: The first day to publish; by default, the store's first.
        end: The last day to publish; by default, the store's last.
        read_source: First ingest the new articles in the source, regardless of their dates.
        workers: The number of worker processes; by default, one per CPU core.
    """
    deployment = DeploymentSettings.from_environment()
    report = backfill_module.backfill.fn(
        deployment.store,
        source=deployment.source if read_source else None,
        start=start,
        end=end,
        settings=deployment.build_overrides(),
        workers=workers or deployment.workers,
        ray_address=deployment.ray_address,
        columns=deployment.columns,
        day_order=deployment.day_order,
        encoding=deployment.encoding,
    )
    return report.format_outcome()
