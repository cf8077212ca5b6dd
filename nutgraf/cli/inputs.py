"""Options that control input parsing, and the output of a dry run."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from nutgraf.cli.options import CommandT
from nutgraf.sources.options import DAY_ORDERS

if TYPE_CHECKING:
    from nutgraf.tasks.ingestion.validation import SourcePreview

MAX_PREVIEW_REJECTS = 50


def add_input_options(command: CommandT) -> CommandT:
    """Add the `columns`, `day_order` and `encoding` options to `command`."""
    column_option = click.option(
        "--column",
        "columns",
        multiple=True,
        metavar="FIELD=NAME",
        callback=_parse_column_overrides,
        help="Map a field to an input column, such as text=story_body.",
    )
    day_order_option = click.option(
        "--day-order", type=click.Choice(DAY_ORDERS), help="How to read a date such as 03/04/2020."
    )
    encoding_option = click.option(
        "--encoding",
        metavar="NAME",
        help="Encoding of text files.  [default: UTF-8, UTF-16 or cp1252]",
    )
    return column_option(day_order_option(encoding_option(command)))


def format_preview(preview: "SourcePreview") -> Iterator[str]:
    for columns, count in preview.mapping_counts.most_common():
        names_by_field: dict[str, list[str]] = {}
        for field, name in columns:
            names_by_field.setdefault(field, []).append(name)
        yield f"Columns, in {count} record{'s' * (count != 1)}:"
        yield from (
            f"  {field:<12}{', else '.join(column_names)}"
            for field, column_names in names_by_field.items()
        )
    yield "Articles by day:"
    for day in sorted(preview.day_counts, key=str):
        yield f"  {day or 'undated'!s:<12}{preview.day_counts[day]}"
    counts = preview.counts
    if counts.rejected:
        yield "Rejects:"
        for reject, count in preview.reject_counts.items():
            similar_text = f" ({count - 1} more like it)" * (count > 1)
            yield from (f"  {line}" for line in f"{reject}{similar_text}".split("\n"))
        if omitted_count := counts.rejected - sum(preview.reject_counts.values()):
            yield f"  and {omitted_count} more"
    non_english_text = f" Not in English: {counts.not_english}." * bool(counts.not_english)
    yield (
        f"Records read: {counts.read} ({counts.read - counts.rejected} usable, "
        f"{counts.rejected} rejected).{non_english_text} Nothing was written."
    )


def _parse_column_overrides(
    context: click.Context, option: click.Parameter, values: list[str]
) -> dict[str, str]:
    overrides: dict[str, str] = {}
    for pair in values:
        field, separator, name = map(str.strip, pair.partition("="))
        if not separator:
            raise click.BadParameter(f"{pair!r} is not FIELD=NAME, such as text=story_body.")
        if overrides.setdefault(field.lower(), name) != name:
            raise click.BadParameter(f"Field {field!r} is mapped to more than one column.")
    return overrides
