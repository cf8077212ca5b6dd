"""Query and prune Nutgraf's runs and artifacts in the shared Prefect database."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from typing import TypeVar

from prefect import get_client
from prefect.client.schemas.filters import ArtifactFilter, FlowFilter, FlowRunFilter
from prefect.client.schemas.objects import TERMINAL_STATES, Artifact, FlowRun
from prefect.client.schemas.sorting import FlowRunSort
from prefect.exceptions import ObjectNotFound
from prefect.settings import get_current_settings

T = TypeVar("T")
FLOW_NAMES = [
    f"nutgraf-{name}"
    for name in ("adhoc", "ask", "backfill", "evaluate", "forget", "generate", "nightly", "run")
]
_MAX_PRUNED_RUNS = 200  # per call, to bound the latency that pruning adds to a run


def read_runs(run_filter: Mapping[str, object], limit: int | None = None) -> list[FlowRun]:
    """Return the runs of Nutgraf's flows that match `run_filter`, latest scheduled first."""
    with get_client(sync_client=True) as client:
        read_page = partial(
            client.read_flow_runs,
            flow_filter=FlowFilter.model_validate({"name": {"any_": FLOW_NAMES}}),
            flow_run_filter=FlowRunFilter.model_validate(run_filter),
            sort=FlowRunSort.EXPECTED_START_TIME_DESC,
        )
        return read_page(limit=limit) if limit else list(_iter_pages(read_page))


def prune_old_runs() -> None:
    """Delete the runs that ended before the retention period, with their tasks and artifacts.

    Prefect's own vacuum service would also delete the runs of the user's other flows.
    """
    retention_period = get_current_settings().server.services.db_vacuum.retention_period
    cutoff_time = datetime.now(UTC) - retention_period
    run_filter = {
        "state": {"type": {"any_": list(TERMINAL_STATES)}},
        "expected_start_time": {"before_": cutoff_time},
    }
    with get_client(sync_client=True) as client:
        for run in read_runs(run_filter, _MAX_PRUNED_RUNS):
            if run.end_time and run.end_time > cutoff_time:
                continue
            with suppress(ObjectNotFound):  # a concurrent run is pruning too
                for artifact in list(_iter_artifacts({"flow_run_id": {"any_": [run.id]}})):
                    client.delete_artifact(artifact.id)
                client.delete_flow_run(run.id)


def delete_matching_artifacts(has_match: Callable[[str], bool]) -> int:
    """Delete the Markdown artifacts that `has_match` accepts, and return their count.

    Artifacts of deleted runs are included, because their flow name is no longer available.
    """
    with get_client(sync_client=True) as client:

        def is_from_other_flow(artifact: Artifact) -> bool:
            if artifact.flow_run_id is None:
                return True
            with suppress(ObjectNotFound):
                flow_id = client.read_flow_run(artifact.flow_run_id).flow_id
                return client.read_flow(flow_id).name not in FLOW_NAMES
            return False

        artifact_ids = {
            artifact.id
            for artifact in _iter_artifacts({"type": {"any_": ["markdown"]}})
            if has_match(str(artifact.data)) and not is_from_other_flow(artifact)
        }
        for artifact_id in artifact_ids:
            with suppress(ObjectNotFound):
                client.delete_artifact(artifact_id)
    return len(artifact_ids)


def _iter_artifacts(artifact_filter: Mapping[str, object]) -> Iterator[Artifact]:
    with get_client(sync_client=True) as client:
        parsed_filter = ArtifactFilter.model_validate(artifact_filter)
        yield from _iter_pages(partial(client.read_artifacts, artifact_filter=parsed_filter))


def _iter_pages(read_page: Callable[..., list[T]]) -> Iterator[T]:
    offset = 0
    while page := read_page(offset=offset):
        yield from page
        offset += len(page)
