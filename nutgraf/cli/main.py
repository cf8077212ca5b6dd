"""The entry point: commands, logging, and errors without tracebacks."""

import atexit
import gc as garbage_collector
import logging
import os
import sys

import click

from nutgraf.cli.ask import ask
from nutgraf.cli.backfill import backfill
from nutgraf.cli.editions import demo, run
from nutgraf.cli.evaluate import evaluate
from nutgraf.cli.fetch_models import fetch_models
from nutgraf.cli.housekeeping import forget, gc, migrate, verify
from nutgraf.cli.options import print_message
from nutgraf.cli.serve import generate_worker, monitor, serve
from nutgraf.cli.show import show
from nutgraf.cli.summarize import summarize
from nutgraf.cli.train import train
from nutgraf.errors import NutgrafError


@click.group(
    commands=[
        *(demo, summarize, run, backfill, ask, show, serve, monitor, generate_worker),
        *(evaluate, train, fetch_models, verify, migrate, gc, forget),
    ],
    context_settings={"max_content_width": 100},
)
@click.version_option(package_name="nutgraf")
def nutgraf() -> None:
    """One short, cited summary per news topic."""
    from nutgraf.flows.proxy import bypass_proxy

    bypass_proxy()


class _TerminalLogHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print_message(record.getMessage())


def main(arguments: list[str] | None = None) -> None:
    # PyTorch and spaCy allocate about a million long-lived objects. Collect less often, and freeze
    # them at exit, so that the garbage collector does not scan them repeatedly.
    garbage_collector.set_threshold(100_000)
    atexit.register(garbage_collector.freeze)
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    logger = logging.getLogger("nutgraf")
    logger.handlers, logger.propagate = [_TerminalLogHandler()], False
    logger.setLevel(logging.INFO)
    try:
        nutgraf(arguments)
    except NutgrafError as error:
        print_message(f"Error: {error}")
        sys.exit(1)
