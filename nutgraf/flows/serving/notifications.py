"""Report the end of a served run: in its state message, on standard error and to a webhook."""

import html
import logging
import os
import re
import sys
from collections.abc import Callable, Container
from datetime import UTC, datetime
from functools import wraps
from inspect import signature
from typing import Any, ParamSpec

import httpx
from prefect import Flow, State
from prefect.client.schemas.objects import FlowRun
from prefect.logging.handlers import APILogHandler
from prefect.logging.loggers import flow_run_logger
from prefect.settings import get_current_settings
from prefect.states import Cancelled, Completed, Failed

from nutgraf.errors import NutgrafError, SettingsError
from nutgraf.flows.serving.server import strip_credentials
from nutgraf.rendering.safety import strip_control_characters

P = ParamSpec("P")
WEBHOOK_VARIABLE = "NUTGRAF_WEBHOOK"
FlowOutcome = State[Any] | str | None
"""A served flow's final state, or the message of its `Completed` state."""
_FIELDS_BY_OPTION = {"from": "start", "to": "end"}  # other fields are named after their option
_COMMAND_OR_OPTION = re.compile(r"`[^`]*`|(?<!\S)--([a-z][a-z-]*)")


def define_served_flow(name: str) -> Callable[[Callable[P, FlowOutcome]], Flow[P, State[Any]]]:
    """Return a flow decorator that sends logs to the Prefect UI and reports the final state."""

    def decorate_function(function: Callable[P, FlowOutcome]) -> Flow[P, State[Any]]:
        @wraps(function)
        def run_flow(*args: P.args, **kwargs: P.kwargs) -> State[Any]:
            log, api_handler = logging.getLogger("nutgraf"), APILogHandler()
            log.addHandler(api_handler)
            try:
                outcome = function(*args, **kwargs)
            except NutgrafError as error:
                message = _replace_options(str(error), signature(function).parameters)
                return Failed(message=message, data=error)
            finally:
                log.removeHandler(api_handler)
            return outcome if isinstance(outcome, State) else Completed(message=outcome)

        hooks: list[Any] = [_handle_run_end]
        return Flow(
            run_flow,
            name=name,
            persist_result=False,
            on_completion=hooks,
            on_failure=hooks,
            on_crashed=hooks,
            on_cancellation=hooks,
        )

    return decorate_function


def notify_run_state(run: FlowRun, state: State[Any]) -> None:
    """Log `state`, and send it to the webhook unless the run has completed."""
    message = state.message or ""
    line = strip_control_characters(f"{run.name}: {state.name}. {message}").strip()
    print(f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ} {line}", file=sys.stderr, flush=True)
    if state.is_completed() or not (webhook_url := os.environ.get(WEBHOOK_VARIABLE)):
        return
    payload = {
        "text": html.escape(f"Nutgraf, {line}", quote=False),  # Slack parses <...> as a command
        "run": run.name,
        "state": state.name,
        "message": message,
        "url": f"{get_ui_url()}/runs/flow-run/{run.id}",
    }
    if cause := _post_webhook(webhook_url, payload):
        flow_run_logger(run).error("The webhook request failed: %s.", cause)
        print(f"The webhook request failed: {cause}.", file=sys.stderr, flush=True)


def set_webhook_url(webhook_url: str) -> None:
    """Validate `webhook_url`, and set it for this process and its children."""
    try:
        url = httpx.URL(webhook_url)
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise SettingsError("Invalid --webhook: expected an http:// or https:// URL.")
    os.environ[WEBHOOK_VARIABLE] = webhook_url


def get_ui_url() -> str:
    return strip_credentials(get_current_settings().ui_url or "")


def _handle_run_end(flow: object, flow_run: FlowRun, state: State[Any]) -> None:
    # Prefect calls this hook after killing a cancelled run, but before setting `Cancelled`.
    notify_run_state(flow_run, Cancelled(message=state.message) if state.is_cancelling() else state)


def _replace_options(message: str, field_names: Container[str]) -> str:
    """Replace the command-line options in `message` with form fields, except in quoted commands."""

    def replace_option(match: re.Match[str]) -> str:
        option = match[1] or ""
        field_name = _FIELDS_BY_OPTION.get(option, option.replace("-", "_"))
        return f'"{field_name}"' if field_name in field_names else match[0]

    return _COMMAND_OR_OPTION.sub(replace_option, message)


def _post_webhook(webhook_url: str, payload: object) -> str | None:
    """POST `payload`, and return the error or None. The error omits the URL, which is secret."""
    logging.getLogger("httpx").setLevel(logging.WARNING)  # httpx logs request URLs at INFO level
    try:
        response = httpx.post(webhook_url, json=payload, timeout=10)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        return type(error).__name__
    return None if response.is_success else f"HTTP status {response.status_code}"
