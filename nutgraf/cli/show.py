"""`nutgraf show`."""

from datetime import date

import click

from nutgraf.cli.options import (
    edition_format_option,
    make_date_option,
    print_message,
    print_rows,
    store_option,
)


@click.command(epilog="Example: nutgraf show --store store/ --format html > edition.html")
@store_option
@make_date_option("The edition to print.  [default: the latest]")
@click.option("--name", help="Print this ad-hoc result.")
@edition_format_option
@click.option("--title", default="Nutgraf", show_default=True, help="Title of the page or feed.")
def show(store: str, day: date | None, name: str | None, output_format: str, title: str) -> None:
    """Print an edition.

    The html format is a self-contained page that shows each sentence in its source article.
    """
    from nutgraf.storage.editions import Editions
    from nutgraf.storage.store import Store

    opened_store = Store.open_existing(store)
    editions = Editions(opened_store, name)
    day = day or editions.find_latest_date()
    rows = editions.read(day)
    assert day is not None  # `read` raises if there is no edition
    if not len(rows):
        print_message(
            "The edition is empty: its articles have moved to other dates. Use another --date."
        )
    if output_format == "html":
        from nutgraf.rendering.edition_context import count_daily_coverage, read_cited_texts
        from nutgraf.rendering.page import render_page

        topics, provenance = rows.to_pylist(), editions.read_provenance(day)
        days = provenance.days if provenance else 1
        texts = read_cited_texts(opened_store, topics, day, days)
        page = render_page(
            topics, day, days, title, texts, count_daily_coverage(editions, topics, day, days)
        )
        click.echo(page.encode(errors="replace"))
    elif output_format == "atom":
        from nutgraf.rendering.edition_context import read_publication_time
        from nutgraf.rendering.feed import render_feed

        feed = render_feed(
            rows.to_pylist(), day, read_publication_time(opened_store, editions, day), title, name
        )
        click.echo(feed.encode(errors="replace"))
    else:
        print_rows(rows, output_format)
