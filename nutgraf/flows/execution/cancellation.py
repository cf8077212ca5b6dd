"""Stop a flow run that is cancelled in the UI. Prefect only stops the runs of a deployment."""

import threading
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import ParamSpec, TypeVar, cast

import httpx
from prefect import get_client
from prefect.context import FlowRunContext
from prefect.exceptions import ObjectNotFound
from prefect.states import Cancelled

from nutgraf.errors import RunCancelledError
from nutgraf.progress import cancel_on_event

P = ParamSpec("P")
T = TypeVar("T")
_POLL_INTERVAL_SECONDS = 2.0


def stop_on_cancellation(function: Callable[P, T]) -> Callable[P, T]:
    """Decorate a flow's function, so that a cancelled run raises `RunCancelledError`."""

    @wraps(function)
    def run_flow(*args: P.args, **kwargs: P.kwargs) -> T:
        context = FlowRunContext.get()
        assert context and context.flow_run
        if context.flow_run.deployment_id:
            return function(*args, **kwargs)
        client, run_id = get_client(sync_client=True), context.flow_run.id
        cancel_event, stop_event = threading.Event(), threading.Event()

        def poll_state() -> None:
            while not stop_event.wait(_POLL_INTERVAL_SECONDS):
                # The client raises RuntimeError if the flow closes the client during a retry.
                with suppress(httpx.HTTPError, ObjectNotFound, RuntimeError):
                    state = client.read_flow_run(run_id).state
                    if state and (state.is_cancelling() or state.is_cancelled()):
                        cancel_event.set()

        threading.Thread(target=poll_state, daemon=True).start()
        try:
            with cancel_on_event(cancel_event):
                return function(*args, **kwargs)
        except RunCancelledError as error:
            # Prefect records a returned state, and raises its `data` in the flow's caller.
            return cast(T, Cancelled(message=str(error), data=error))
        finally:
            stop_event.set()

    return run_flow
