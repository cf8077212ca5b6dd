"""Options and output shared by commands. Imports are deferred to keep startup fast."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    import pyarrow as pa

CommandT = TypeVar("CommandT", bound=Callable[..., Any])

store_option = click.option(
    "--store", required=True, metavar="URL", help="A directory or an s3://bucket/prefix."
)
_FORMATS = ("text", "markdown", "jsonl")
format_option, edition_format_option = (
    click.option("--format", "output_format", type=click.Choice(names), default="text")
    for names in (_FORMATS, (*_FORMATS, "html", "atom"))
)
words_option = click.option("--words", type=int, help="Maximum words in a summary.  [default: 100]")
min_articles_option = click.option(
    "--min-articles", type=int, help="Do not summarize topics with fewer articles.  [default: 1]"
)
config_option = click.option("--config", metavar="FILE", help="A TOML file of settings.")


def add_settings_options(command: CommandT) -> CommandT:
    method_option = click.option(
        "--method", metavar="NAME", help="brief (the default), quick, fuzzy or pgmmr."
    )
    generator_option = click.option(
        "--generator",
        metavar="NAME",
        help="For pgmmr: pointer, or a Hugging Face name or directory.",
    )
    return method_option(generator_option(words_option(config_option(command))))


def make_date_option(
    description: str, flag: str = "--date", name: str = "day"
) -> Callable[[CommandT], CommandT]:
    def parse_date(
        context: click.Context, option: click.Parameter, value: str | None
    ) -> date | None:
        try:
            return None if value is None else date.fromisoformat(value)
        except ValueError:
            raise click.BadParameter(f"{value!r} is not a date such as 2020-01-15.") from None

    return click.option(flag, name, metavar="YYYY-MM-DD", callback=parse_date, help=description)


def print_rows(rows: "pa.Table", output_format: str) -> None:
    from nutgraf.rendering.text import TEXT_RENDERERS

    # File formats are always UTF-8. Text uses the terminal's encoding, with "?" for unsupported
    # characters.
    encoding = sys.stdout.encoding if output_format == "text" else "utf-8"
    lines = TEXT_RENDERERS[output_format](rows.to_pylist())
    click.echo("".join(f"{line}\n" for line in lines).encode(encoding, "replace"), nl=False)


def print_message(message: str) -> None:
    from nutgraf.rendering.safety import strip_control_characters

    click.echo("\n".join(map(strip_control_characters, message.split("\n"))), err=True)


def silence_prefect() -> None:
    """Disable Prefect's telemetry and console logging. Call before importing Prefect."""
    os.environ["DO_NOT_TRACK"] = "1"
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")


@contextmanager
def open_flow_runtime() -> Iterator[None]:
    from nutgraf.flows.serving.server import ensure_prefect_server
    from nutgraf.progress import show_progress_bars

    with ensure_prefect_server(), show_progress_bars():
        yield
