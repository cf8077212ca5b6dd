"""`nutgraf summarize`."""

import click

from nutgraf.cli.inputs import add_input_options
from nutgraf.cli.options import add_settings_options, format_option, min_articles_option, print_rows


@click.command(epilog='Example: nutgraf summarize articles.csv --query "the rescue" --words 60')
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@click.option("--query", metavar="TEXT", help="Focus the summaries on this query.")
@click.option("--query-description", metavar="TEXT", help="A longer description of the query.")
@click.option("--topics", metavar="FILE", help="Queries by topic_id: JSON Lines, DUC or TAC.")
@click.option(
    "--group/--no-group",
    default=None,
    help="Group articles without a topic_id by event, or treat them as one topic.  "
    "[default: group, unless there is a query]",
)
@click.option(
    "--explain",
    is_flag=True,
    help="Show the scores of the selected and the best rejected sentences.",
)
@min_articles_option
@format_option
@add_input_options
@add_settings_options
def summarize(
    paths: tuple[str, ...],
    query: str | None,
    query_description: str | None,
    topics: str | None,
    group: bool | None,
    explain: bool,
    output_format: str,
    columns: dict[str, str],
    day_order: str | None,
    encoding: str | None,
    config: str | None,
    **options: object,
) -> None:
    """Summarize files or directories of articles, without a store or server."""
    from nutgraf.api.summarizing import summarize_to_table
    from nutgraf.config import Settings, read_overrides
    from nutgraf.progress import show_progress_bars
    from nutgraf.sources.options import InputOptions

    settings = Settings.from_overrides(read_overrides(config, **options))
    read_options = InputOptions.from_arguments(columns, day_order, encoding)
    with show_progress_bars():
        rows = summarize_to_table(
            paths, settings, query, query_description, topics, read_options, group, explain
        )
    print_rows(rows, output_format)
