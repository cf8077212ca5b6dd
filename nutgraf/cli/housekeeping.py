"""`nutgraf verify`, `migrate`, `gc` and `forget`."""

from collections import defaultdict
from typing import TYPE_CHECKING

import click

from nutgraf.cli.editions import workers_option
from nutgraf.cli.options import open_flow_runtime, print_message, silence_prefect, store_option
from nutgraf.errors import NutgrafError, StoreError

if TYPE_CHECKING:
    from nutgraf.tasks.maintenance.forget import TakedownTargets


@click.command(epilog="Example: nutgraf verify --store store/")
@store_option
def verify(store: str) -> None:
    """Check every file and citation, and print how to repair each problem."""
    from nutgraf.progress import show_progress_bars
    from nutgraf.rendering.safety import strip_control_characters
    from nutgraf.tasks.maintenance.verify import Verifier

    verifier, issue_count = Verifier(store), 0
    with show_progress_bars():
        for issue in verifier.find_issues():
            issue_count += 1
            click.echo(strip_control_characters(str(issue)))
    checked_summary = (
        f"Files checked: {verifier.file_count}. Citations checked: {verifier.citation_count}."
    )
    if issue_count:
        raise StoreError(f"Problems in {verifier.url}: {issue_count}. {checked_summary}")
    print_message(f"{verifier.url} is intact. {checked_summary}")


@click.command(epilog="Example: nutgraf migrate --store store/")
@store_option
def migrate(store: str) -> None:
    """Convert a store to the current format now, instead of at its next write."""
    from nutgraf.progress import show_progress_bars
    from nutgraf.storage.schemas import FORMAT_VERSION
    from nutgraf.storage.store import Store
    from nutgraf.tasks.migration import migrate_store

    opened_store = Store.open_existing(store)
    with show_progress_bars():
        migrate_store(opened_store, force=True)
    print_message(f"{opened_store.url} has format version {FORMAT_VERSION}.")


@click.command(epilog="Example: nutgraf gc --store store/ --older-than 7")
@store_option
@click.option(
    "--older-than",
    "days",
    type=click.FloatRange(min=0),
    default=14,
    show_default=True,
    metavar="DAYS",
    help="Remove only results older than this.",
)
def gc(store: str, days: float) -> None:
    """Remove old intermediate results. Articles and editions are kept."""
    from nutgraf.storage.leases import LEASE_TIMEOUT_SECONDS
    from nutgraf.storage.store import Store
    from nutgraf.tasks.maintenance.gc import collect_garbage

    gc_result = collect_garbage(Store.open_existing(store), days)
    print_message(
        f"Intermediates removed: {gc_result.removed_count}. "
        f"Kept as recent: {gc_result.recent_count}."
    )
    if gc_result.in_use_count:
        print_message(
            f"Kept as in use: {gc_result.in_use_count}. A run is using the store, "
            f"or was killed less than {LEASE_TIMEOUT_SECONDS // 60} minutes ago."
        )


@click.command(epilog="Example: nutgraf forget https://example.org/news/1 --store store/")
@click.argument("identifiers", metavar="ID_OR_URL...", nargs=-1)
@store_option
@click.option(
    "--source", metavar="NAME", help="The source of the ids, if several sources use them."
)
@click.option("--dry-run", is_flag=True, help="List the matching articles without erasing.")
@workers_option
def forget(
    identifiers: tuple[str, ...], store: str, source: str | None, dry_run: bool, workers: int | None
) -> None:
    """Permanently erase articles and all text derived from them, then republish.

    Without an id or URL, complete any interrupted takedowns.
    """
    from nutgraf.storage.store import Store
    from nutgraf.tasks.maintenance.forget import find_takedown_targets
    from nutgraf.tasks.migration import migrate_store

    opened_store = Store.open_existing(store)
    if not identifiers and not opened_store.takedowns.started_count:
        raise click.UsageError("Missing argument ID_OR_URL: expected an article's id or URL.")
    if not dry_run:
        migrate_store(opened_store)  # Format 1 treats unrelated stories with one id as versions.
    targets = find_takedown_targets(opened_store, identifiers, source)
    if dry_run:
        _print_targets(targets, "Would erase", with_titles=True)
        return

    silence_prefect()
    from nutgraf.flows.forget import erase_articles_and_artifacts, republish_editions

    with open_flow_runtime():
        artifact_count = erase_articles_and_artifacts(opened_store, targets)
        _print_targets(targets, "Erased")
        try:
            report = republish_editions(store, workers)
        except NutgrafError as error:
            raise NutgrafError(
                f"{error}\nThe text is erased. `nutgraf forget --store {store}` republishes."
            ) from error
    print_message(f"Prefect artifacts deleted: {artifact_count}.")
    print_message(f"Editions published again: {', '.join(map(str, report.editions)) or 'none'}.")
    if report.relinked:
        print_message(f"Later editions whose threads were linked again: {len(report.relinked)}.")


def _print_targets(targets: "TakedownTargets", verb: str, *, with_titles: bool = False) -> None:
    titles_by_article = defaultdict[tuple[str, str | None], list[str | None]](list)
    for row in targets.versions:
        titles_by_article[row["article_id"], row["source"]].append(row["title"])
    for (article_id, source), titles in titles_by_article.items():
        origin, version_count = f" of {source}" * bool(source), len(titles)
        print_message(
            f"{verb} {article_id}{origin}: {version_count} version{'s' * (version_count != 1)}."
        )
        if with_titles and titles[-1]:
            print_message(f"  {' '.join(titles[-1].split())}")
    for identifier in targets.rejected_identifiers:
        print_message(f"{verb} {identifier}, which occurs only in rejected records.")
    for identifier in targets.erased_identifiers:
        print_message(f"{identifier} was taken down before.")
