"""Takedown: erase articles from Prefect's artifacts and the store, then republish editions."""

import datetime
from dataclasses import dataclass

from prefect import flow
from pydantic import PositiveInt

from nutgraf.flows.execution.scheduler import publish_days
from nutgraf.flows.execution.task_runner import TaskRunner
from nutgraf.flows.run_history import delete_matching_artifacts
from nutgraf.storage.batches import Batches
from nutgraf.storage.editions import Editions
from nutgraf.storage.store import Store
from nutgraf.storage.takedown.text_matching import QuotationMatcher
from nutgraf.tasks.editions.history import History
from nutgraf.tasks.maintenance.forget import TakedownTargets, erase_targets, list_redacted_dates
from nutgraf.tasks.migration import migrate_store
from nutgraf.tasks.retrieval.search import update_index


@dataclass(frozen=True)
class RepublishReport:
    editions: list[datetime.date]
    relinked: list[datetime.date]


def erase_articles_and_artifacts(store: Store, targets: TakedownTargets) -> int:
    """Erase `targets` and return the number of Prefect artifacts deleted.

    This is not a flow, because Prefect would record `targets` as a parameter.
    """
    matcher = QuotationMatcher(targets.versions)
    # Delete artifacts first, because a retry after a crash would lack the article text to match.
    deleted_count = delete_matching_artifacts(matcher.has_match)
    erase_targets(store, targets)
    # A concurrent run may have created more artifacts during the erasure.
    return deleted_count + delete_matching_artifacts(matcher.has_match)


@flow(name="nutgraf-forget", flow_run_name="republish after a takedown", persist_result=False)
def republish_editions(store: str, workers: PositiveInt | None = None) -> RepublishReport:
    """Republish the redacted editions, and relink the threads of later editions.

    Args:
        store: A directory or an s3:// prefix.
        workers: The number of worker processes; by default, one for each core.
    """
    opened_store = Store.open_existing(store)
    migrate_store(opened_store)
    settings = opened_store.resolve_settings({}, allow_changes=True)
    task_runner, editions = TaskRunner(opened_store.blobs), Editions(opened_store)
    batches = Batches(opened_store)
    task_runner.run_task(
        "index",
        "takedown",
        lambda: update_index(opened_store, batches),
        lambda has_changed: not has_changed,
    )
    history = History(editions, settings.threads)
    redacted_dates = set(list_redacted_dates(history))
    published_editions, relinked_days = publish_days(
        task_runner, batches, history, redacted_dates, settings, worker_count=workers
    )
    return RepublishReport([edition.date for edition in published_editions], relinked_days)
