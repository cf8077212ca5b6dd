"""`nutgraf backfill`."""

from datetime import date
from typing import TYPE_CHECKING

import click

from nutgraf.cli.editions import print_work_summary, workers_option
from nutgraf.cli.inputs import add_input_options
from nutgraf.cli.options import (
    add_settings_options,
    make_date_option,
    min_articles_option,
    open_flow_runtime,
    print_message,
    silence_prefect,
    store_option,
)

if TYPE_CHECKING:
    from nutgraf.flows.execution.run import Report


@click.command(epilog="Example: nutgraf backfill archive/ --store store/ --from 2019-01-01")
@click.argument("source", required=False)
@store_option
@make_date_option("The first day to publish.  [default: the store's first]", "--from", "start")
@make_date_option("The last day to publish.  [default: the store's last]", "--to", "end")
@click.option("--days", type=int, help="Number of days that an edition covers.  [default: 1]")
@click.option("--adopt-settings", is_flag=True, help="Save these settings in the store.")
@workers_option
@click.option("--ray-address", metavar="HOST:PORT", help="Run on this Ray cluster.")
@min_articles_option
@add_input_options
@add_settings_options
def backfill(
    source: str | None,
    store: str,
    start: date | None,
    end: date | None,
    adopt_settings: bool,
    workers: int | None,
    ray_address: str | None,
    columns: dict[str, str],
    day_order: str | None,
    encoding: str | None,
    config: str | None,
    **options: object,
) -> None:
    """Publish the editions of a range of days, in parallel.

    New articles in SOURCE are ingested first. Finished days are skipped, so repeating the command
    resumes an interrupted run. Editions built with other settings or stage versions are rebuilt.
    """
    silence_prefect()
    from pydantic import SecretStr

    from nutgraf.config import read_overrides
    from nutgraf.flows import backfill as backfill_module
    from nutgraf.flows.execution.ray_pool import validate_ray_address
    from nutgraf.sources.discovery import is_http_url

    overrides = read_overrides(config, **options)
    backfill_module.prepare_backfill(store, source, start, end, overrides, adopt_settings)
    if ray_address is not None:
        validate_ray_address(ray_address)
    try:
        with open_flow_runtime():
            report = backfill_module.backfill(
                store,
                SecretStr(source) if source and is_http_url(source) else source,
                start,
                end,
                settings=overrides,
                adopt_settings=adopt_settings,
                workers=workers,
                ray_address=ray_address,
                columns=columns,
                day_order=day_order,
                encoding=encoding,
            )
    except backfill_module.BackfillError as error:
        if error.report:
            _print_report(error.report, source)
        raise
    _print_report(report, source)


def _print_report(report: "Report", source: str | None) -> None:
    print_work_summary(report.ingested if source else None, report.computed, report.cached)
    complete_editions = [edition for edition in report.editions if not edition.failed]
    print_message(
        f"Days: {len(complete_editions)} published, {report.finished_before} finished before, "
        f"{len(report.failed)} failed."
    )
    if editions := report.editions:
        topic_count, skipped_count = (
            sum(edition.topics for edition in editions),
            sum(edition.skipped for edition in editions),
        )
        print_message(
            f"Topics from {editions[0].date} to {editions[-1].date}: {topic_count}, "
            f"{skipped_count} skipped."
        )
    if relinked_dates := report.relinked:
        print_message(
            f"Other editions whose threads were linked again: {len(relinked_dates)}, "
            f"up to {relinked_dates[-1]}."
        )
