"""`nutgraf ask`."""

from datetime import date

import click

from nutgraf.cli.options import (
    add_settings_options,
    format_option,
    make_date_option,
    open_flow_runtime,
    print_message,
    print_rows,
    silence_prefect,
    store_option,
)


@click.command(epilog='Example: nutgraf ask "What did Samoa do about measles?" --store store/')
@click.argument("question")
@store_option
@make_date_option("The first day to search.", "--from", "start")
@make_date_option("The last day to search.", "--to", "end")
@click.option("--keep", is_flag=True, help="Run as a flow, and save the answer in the store.")
@format_option
@add_settings_options
def ask(
    question: str,
    store: str,
    start: date | None,
    end: date | None,
    keep: bool,
    output_format: str,
    config: str | None,
    **options: object,
) -> None:
    """Answer a question from a store's articles, with citations."""
    from nutgraf.config import read_overrides
    from nutgraf.progress import show_progress_bars
    from nutgraf.storage.store import Store
    from nutgraf.tasks.retrieval.answer import Question, answer_question, find_articles

    # Validate before starting the Prefect server, to fail fast.
    parsed_question, opened_store = (
        Question.from_text(question, start, end),
        Store.open_existing(store),
    )
    overrides = read_overrides(config, **options)
    settings = opened_store.resolve_settings(overrides, allow_changes=True)
    if keep:
        silence_prefect()
        from nutgraf.flows.ask import ask as ask_flow

        with open_flow_runtime():
            saved_answer = ask_flow(parsed_question.text, store, start, end, settings=overrides)
        print_message(f"Kept in {saved_answer.url}")
        row = saved_answer.row
    else:
        with show_progress_bars():
            row = answer_question(
                parsed_question,
                find_articles(opened_store, parsed_question, settings.embed),
                settings,
            )
    print_rows(row, output_format)
