"""The generate stage as a separate flow, and a worker that executes its runs concurrently."""

import logging
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from datetime import UTC, datetime
from uuid import UUID

import httpx
from prefect import flow, get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.responses import SetStateStatus
from prefect.exceptions import Abort, ObjectNotFound
from prefect.flow_engine import run_flow
from prefect.states import Pending

from nutgraf.config import Settings
from nutgraf.errors import SettingsError
from nutgraf.flows.execution.batching import SHARED_GENERATE
from nutgraf.storage.store import Store
from nutgraf.tasks.cache import Cache, CacheReference

_POLL_INTERVAL_SECONDS = 0.5
log = logging.getLogger(__name__)


@flow(name="nutgraf-generate", persist_result=False)
def generate(
    store: str, settings: dict[str, object], inputs: dict[str, CacheReference], key: str
) -> None:
    """Generate one shard's summaries, and write them to the cache for the calling run.

    Args:
        store: A directory or an s3:// prefix that both machines can access.
        settings: The calling run's complete settings.
        inputs: References to the results of the earlier stages.
        key: The cache key under which the caller expects the result.
    """
    cache, parsed_settings = Cache(Store(store).blobs), Settings.from_overrides(settings)
    worker_key = cache.compute_key(SHARED_GENERATE, parsed_settings, inputs)
    if worker_key != key:
        raise SettingsError(
            f"This worker's Nutgraf or generator differs from its caller's: expected key={key!r}, "
            f"computed {worker_key!r}. Install the same versions on both machines."
        )
    cache.run_stage(SHARED_GENERATE, parsed_settings, inputs)


def execute_generate_runs(deployment_name: str, max_runs: int, stop_event: threading.Event) -> None:
    """Execute the deployment's runs in threads, which share one generator and its batches.

    After `stop_event` is set, finish the runs that have started, and return.
    """
    with get_client(sync_client=True) as client, ThreadPoolExecutor(max_runs) as executor:
        deployment_id = _find_deployment_id(client, deployment_name)
        log.info("Executing the runs of %s. Ctrl-C stops it.", deployment_name)
        futures: dict[UUID, Future[None]] = {}
        while not stop_event.wait(_POLL_INTERVAL_SECONDS):
            futures = {run_id: future for run_id, future in futures.items() if not future.done()}
            if len(futures) == max_runs:
                continue
            try:
                for run in client.get_scheduled_flow_runs_for_deployments(
                    [deployment_id], datetime.now(UTC), limit=max_runs - len(futures)
                ):
                    # The server accepts this transition from only one worker.
                    if client.set_flow_run_state(run.id, Pending()).status == SetStateStatus.ACCEPT:
                        futures[run.id] = executor.submit(copy_context().run, _execute_run, run.id)
            except (httpx.HTTPError, ObjectNotFound) as error:
                log.warning("Cannot claim runs (%s); retrying.", type(error).__name__)


def _find_deployment_id(client: SyncPrefectClient, deployment_name: str) -> UUID:
    try:
        if deployment_name.startswith(f"{generate.name}/"):
            return client.read_deployment_by_name(deployment_name).id
    except (ObjectNotFound, ValueError):
        pass
    raise SettingsError(
        f"Invalid deployment {deployment_name!r}: expected {generate.name}/NAME, a deployment on "
        "this Prefect server."
    )


def _execute_run(run_id: UUID) -> None:
    """Execute run `run_id` with Prefect's engine, which records states and sends heartbeats."""
    try:
        run_flow(generate, flow_run=get_client(sync_client=True).read_flow_run(run_id))
    except (Exception, Abort) as error:
        log.warning("Run %s failed: %s", run_id, error)
