"""`nutgraf run` and `demo`."""

import tempfile
from collections.abc import Mapping
from datetime import date
from typing import TYPE_CHECKING

import click

from nutgraf.cli.inputs import MAX_PREVIEW_REJECTS, add_input_options, format_preview
from nutgraf.cli.options import (
    add_settings_options,
    edition_format_option,
    make_date_option,
    min_articles_option,
    open_flow_runtime,
    print_message,
    silence_prefect,
)
from nutgraf.cli.show import show

if TYPE_CHECKING:
    from nutgraf.flows.execution.run import Report
    from nutgraf.tasks.ingestion.validation import IngestionCounts

workers_option = click.option(
    "--workers",
    type=click.IntRange(1),
    help="Number of worker processes.  [default: one per CPU core]",
)


@click.command(epilog="Example: nutgraf run inbox/ --store s3://news/nutgraf --date 2020-01-15")
@click.argument("source")
@click.option("--store", metavar="URL", help="A directory or an s3://bucket/prefix.  [required]")
@make_date_option("The edition to publish.  [default: every stale one]")
@click.option("--days", type=int, help="Number of days that an edition covers.  [default: 1]")
@click.option("--name", help="Save the results under this name, separately from the editions.")
@click.option("--adopt-settings", is_flag=True, help="Save these settings in the store.")
@click.option("--dry-run", is_flag=True, help="Show how SOURCE is parsed, without writing.")
@workers_option
@min_articles_option
@add_input_options
@add_settings_options
def run(
    source: str,
    store: str | None,
    day: date | None = None,
    name: str | None = None,
    adopt_settings: bool = False,
    dry_run: bool = False,
    workers: int | None = None,
    columns: dict[str, str] | None = None,
    day_order: str | None = None,
    encoding: str | None = None,
    config: str | None = None,
    **options: object,
) -> None:
    """Ingest the new articles in SOURCE, then publish editions.

    SOURCE is a file, a directory, a glob, an s3:// prefix or a feed URL, and may contain {date}.
    """
    if store is None and not dry_run:
        raise click.UsageError("Missing option '--store'.")

    from nutgraf.config import Settings, read_overrides
    from nutgraf.rendering.safety import strip_control_characters
    from nutgraf.sources.options import InputOptions
    from nutgraf.tasks.ingestion.ingest import find_run_files, prepare_run
    from nutgraf.tasks.ingestion.validation import preview_source, read_files

    overrides = read_overrides(config, **options)
    read_options = InputOptions.from_arguments(columns, day_order, encoding)
    if store is None:
        settings = Settings.from_overrides(overrides)
        files = find_run_files(source, day, settings)
    else:
        files, _, settings = prepare_run(source, store, day, overrides, name, adopt_settings)
    if store is None or dry_run:
        source_preview = preview_source(
            read_files(files, settings.timezone, read_options), read_options, MAX_PREVIEW_REJECTS
        )
        click.echo("\n".join(map(strip_control_characters, format_preview(source_preview))))
        return

    silence_prefect()
    from nutgraf.flows.nightly import mask_source, nightly

    with open_flow_runtime():
        report = nightly(
            mask_source(source),
            store,
            day,
            overrides,
            name,
            adopt_settings,
            columns,
            day_order,
            encoding,
            workers,
        )
    _print_report(report)


@click.command(epilog="Example: nutgraf demo --store demo-store/")
@click.option(
    "--store", metavar="URL", help="Location of the store.  [default: a temporary directory]"
)
@edition_format_option
@add_settings_options
@click.pass_context
def demo(
    context: click.Context, /, store: str | None, output_format: str, **options: object
) -> None:
    """Run the nightly flow on a sample of Wikinews, and show the edition."""
    from nutgraf.config import DATA_DIRECTORY

    # Wikinews publishes about one article every two days, so an edition must span weeks. Over that
    # span, the default threshold would merge distinct events of the same type.
    day = date(2020, 1, 15)
    edition_settings = {"days": 45, "min_articles": 2, "group": {"threshold": 0.6}}
    with tempfile.TemporaryDirectory() as temporary_directory:
        is_persistent, store = bool(store), store or temporary_directory
        source = str(DATA_DIRECTORY / "wikinews" / "articles.csv")
        context.invoke(
            run, source=source, store=store, day=day, columns=None, **edition_settings, **options
        )
        print_message("")
        context.invoke(show, store=store, day=day, output_format=output_format)
    if not is_persistent:
        print_message("The store was temporary. Run `nutgraf demo --store DIRECTORY` to keep it.")
    print_message("Articles by Wikinews contributors (https://en.wikinews.org), CC BY 2.5.")


def print_work_summary(
    counts: "IngestionCounts | None",
    computed_counts: Mapping[str, int],
    cached_counts: Mapping[str, int],
) -> None:
    if counts:
        optional_counts = {
            "Corrections": counts.corrections,
            "Not in English": counts.not_english,
            "Unchanged files": counts.unchanged_files,
        }
        details = "".join(
            f" {label}: {count}." for label, count in optional_counts.items() if count
        )
        print_message(
            f"Records read: {counts.read} ({counts.stored} stored, {counts.already_stored} already "
            f"stored, {counts.rejected} rejected).{details}"
        )
        for reject in counts.sample_rejects:
            print_message(f"  Rejected {reject}")
    print_message(
        f"Tasks: {sum(computed_counts.values())} computed, {sum(cached_counts.values())} cached."
    )


def _print_report(report: "Report") -> None:
    print_work_summary(report.ingested, report.computed, report.cached)
    for edition in report.editions:
        skipped_text = f" ({edition.skipped} skipped)" * bool(edition.skipped)
        outcome = "Published" if edition.written else "Up to date:"
        topic_count_text = f"{edition.topics} topic{'s' * (edition.topics != 1)}"
        print_message(
            f"{outcome} {edition.date}, {topic_count_text}{skipped_text}, in {edition.url}"
        )
    if relinked_dates := report.relinked:
        print_message(
            f"Later editions whose threads were linked again: {len(relinked_dates)}, "
            f"up to {relinked_dates[-1]}."
        )
    elif not report.editions:
        print_message("No edition is stale.")
    if report.outdated:
        print_message(
            f"Editions built with other settings or stage versions: {len(report.outdated)}, from "
            f"{report.outdated[0]} to {report.outdated[-1]}. `nutgraf backfill` rebuilds them."
        )
