"""`nutgraf serve`, `monitor` and `generate-worker`."""

import signal
import threading
from contextlib import ExitStack

import click

from nutgraf.cli.inputs import add_input_options
from nutgraf.cli.options import (
    add_settings_options,
    min_articles_option,
    silence_prefect,
    store_option,
)

_webhook_option = click.option(
    "--webhook",
    metavar="URL",
    envvar="NUTGRAF_WEBHOOK",
    help="URL that receives a POST when a run does not complete.",
)


@click.command(epilog="Example: nutgraf serve inbox/ --store store/ --timezone Europe/Paris")
@click.argument("source", envvar="NUTGRAF_SOURCE")
@store_option
@click.option("--cron", default="0 2 * * *", show_default=True, help="Schedule of the nightly run.")
@click.option(
    "--timezone",
    metavar="ZONE",
    help="Time zone of --cron and of a new store.  [default: the store's]",
)
@_webhook_option
@click.option(
    "--gc-days",
    type=click.IntRange(min=0),
    default=14,
    show_default=True,
    help="Each night, remove intermediate results older than this many days.",
)
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    help="Host of the UI; a non-loopback host requires a password.",
)
@click.option(
    "--port", type=click.IntRange(0, 65535), default=4200, show_default=True, help="Port of the UI."
)
@click.option(
    "--workers",
    type=click.IntRange(min=1),
    help="Worker processes per run.  [default: one per CPU core]",
)
@click.option("--ray-address", metavar="ADDRESS", help="Run backfills on this Ray cluster.")
@click.option("--days", type=int, help="Number of days that an edition covers.  [default: 1]")
@click.option("--adopt-settings", is_flag=True, help="Save these settings in the store.")
@min_articles_option
@add_input_options
@add_settings_options
def serve(
    source: str,
    store: str,
    cron: str,
    timezone: str | None,
    webhook: str | None,
    gc_days: int,
    host: str,
    port: int,
    workers: int | None,
    ray_address: str | None,
    adopt_settings: bool,
    columns: dict[str, str],
    day_order: str | None,
    encoding: str | None,
    config: str | None,
    **options: object,
) -> None:
    """Publish editions from SOURCE every night, and execute runs started in the Prefect UI.

    Starts a Prefect server, or connects to the one at PREFECT_API_URL. Other local users can read
    command lines, so pass a URL that contains a token in NUTGRAF_SOURCE or NUTGRAF_WEBHOOK.
    """
    from nutgraf.config import Settings, read_overrides
    from nutgraf.sources.options import InputOptions
    from nutgraf.storage.layout import MARKER_KEY
    from nutgraf.storage.leases import hold_serve_lease
    from nutgraf.storage.store import Store

    InputOptions.from_arguments(columns, day_order, encoding)
    overrides, opened_store = read_overrides(config, **options), Store(store)
    opened_store.validate_location()
    is_new_store = opened_store.blobs.read(MARKER_KEY) is None
    if timezone is not None:
        Settings.from_overrides({"timezone": timezone})
        if is_new_store:
            overrides.setdefault("timezone", timezone)
    settings = opened_store.resolve_settings(overrides, allow_changes=adopt_settings)

    silence_prefect()
    from pydantic import SecretStr

    from nutgraf.flows.deployment import (
        build_nightly_schedule,
        serve_flows,
        warn_if_source_unreadable,
    )
    from nutgraf.flows.serving.environment import DeploymentSettings
    from nutgraf.flows.serving.notifications import set_webhook_url
    from nutgraf.flows.serving.server import ListenAddress, ensure_prefect_server
    from nutgraf.tasks.migration import migrate_store

    schedule = build_nightly_schedule(cron, timezone or settings.timezone)
    if webhook:
        set_webhook_url(webhook)
    deployment = DeploymentSettings(
        source=SecretStr(source),
        store=opened_store.url,
        config=None,
        settings=overrides,
        columns=columns,
        day_order=day_order,
        encoding=encoding,
        gc_days=gc_days,
        workers=workers,
        ray_address=ray_address,
    )
    warn_if_source_unreadable(deployment, settings)
    with ExitStack() as stack:
        # Acquire the lease before binding `port`, which another `serve` of this store may hold.
        # A new store is created only after the server has accepted its options.
        if not is_new_store:
            stack.enter_context(hold_serve_lease(opened_store.blobs))
        stack.enter_context(ensure_prefect_server(ListenAddress(host, port)))
        opened_store.create(settings.timezone)
        if is_new_store:
            stack.enter_context(hold_serve_lease(opened_store.blobs))
        if adopt_settings:
            migrate_store(opened_store)
            opened_store.record_settings(settings, adopt=True)
        serve_flows(deployment, schedule)


@click.command(epilog="Example: nutgraf monitor")
@_webhook_option
def monitor(webhook: str | None) -> None:
    """Report the runs on work pools whose worker has died, or that no worker starts.

    Polls the Prefect server at PREFECT_API_URL until it is stopped. `serve` does not need it.
    """
    silence_prefect()
    from nutgraf.flows.serving.notifications import set_webhook_url
    from nutgraf.flows.serving.recovery import monitor_work_pools

    if webhook:
        set_webhook_url(webhook)
    monitor_work_pools()


@click.command("generate-worker", epilog="Example: nutgraf generate-worker nutgraf-generate/gpu")
@click.argument("deployment", default="nutgraf-generate/gpu", envvar="NUTGRAF_GENERATE_DEPLOYMENT")
@click.option(
    "--max-runs",
    type=click.IntRange(min=1),
    default=32,
    show_default=True,
    help="Maximum number of runs, each one shard, to execute at once.",
)
def generate_worker(deployment: str, max_runs: int) -> None:
    """Execute the runs of DEPLOYMENT with one generator, in batches that span shards.

    Polls the Prefect server at PREFECT_API_URL. After Ctrl-C or SIGTERM, it finishes the runs that
    it has started.
    """
    silence_prefect()
    from nutgraf.flows.generate import execute_generate_runs
    from nutgraf.flows.serving.server import connect_to_work_pool_server

    stop_event = threading.Event()
    with connect_to_work_pool_server():
        for signal_number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(signal_number, lambda *_: stop_event.set())
        execute_generate_runs(deployment, max_runs, stop_event)
