"""Progress bars and cancellation for long loops.

Bars are shown on standard error, only inside `show_progress_bars` and on a terminal.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, TypeVar

from nutgraf.errors import RunCancelledError

if TYPE_CHECKING:
    from threading import Event

    from rich.progress import Progress

T = TypeVar("T")
_active_display: ContextVar[Progress | None] = ContextVar("active_display", default=None)
_cancel_event: ContextVar[Event | None] = ContextVar("cancel_event", default=None)


@contextmanager
def cancel_on_event(event: Event) -> Iterator[None]:
    """Make `raise_if_cancelled` and `track_progress` raise in the block once `event` is set."""
    token = _cancel_event.set(event)
    try:
        yield
    finally:
        _cancel_event.reset(token)


def raise_if_cancelled() -> None:
    if (event := _cancel_event.get()) and event.is_set():
        raise RunCancelledError("The run was cancelled. A new run reuses its completed work.")


@contextmanager
def show_progress_bars() -> Iterator[None]:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    is_disabled = not console.is_terminal
    with Progress(
        *columns, console=console, transient=True, disable=is_disabled, redirect_stdout=False
    ) as display:
        token = _active_display.set(display)
        try:
            yield
        finally:
            _active_display.reset(token)


def track_progress(items: Collection[T], description: str) -> Iterator[T]:
    if (display := _active_display.get()) is None:
        for item in items:
            raise_if_cancelled()
            yield item
        return
    task_id = display.add_task(description, total=len(items))
    for item in items:
        raise_if_cancelled()
        yield item
        display.advance(task_id)
    display.remove_task(task_id)
