"""ASGI middleware for the Prefect server: a same-origin policy, and retries on a busy database."""

import asyncio
import ipaddress
import random
import time
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

_CONTENT_SECURITY_POLICY = (
    b"default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'none'"
)
_RETRY_TIMEOUT_SECONDS = 30
_MAX_RETRY_DELAY_SECONDS = 0.25


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host.lower() == "localhost"


@dataclass(frozen=True)
class SameOriginMiddleware:
    """Check the Origin and Host headers.

    CORS only hides responses: it does not block form POSTs, websockets or DNS rebinding.
    """

    app: ASGIApp
    has_password: bool

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [
                    *message["headers"],
                    (b"content-security-policy", _CONTENT_SECURITY_POLICY),
                ]
            await send(message)

        if scope["type"] == "lifespan" or not (
            reason := self._get_rejection_reason(Headers(scope=scope))
        ):
            await self.app(scope, receive, send_with_policy)
        elif scope["type"] == "websocket":
            await WebSocketClose()(scope, receive, send)
        else:
            await PlainTextResponse(reason, 403)(scope, receive, send)

    def _get_rejection_reason(self, headers: Headers) -> str | None:
        host, origin = headers.get("host", ""), headers.get("origin")
        # Browsers send Origin with every cross-origin request that can write or read a response.
        if origin is not None and origin not in (f"http://{host}", f"https://{host}"):
            return "Cross-origin requests are not allowed: Origin must match Host."
        # A DNS rebinding request is same-origin, so require a password or a loopback Host.
        with suppress(ValueError):
            if self.has_password or is_loopback(urlsplit(f"//{host}").hostname or ""):
                return None
        return "Without a password, the Host header must be localhost or 127.0.0.1."


@dataclass(frozen=True)
class RetryMiddleware:
    """Retry a request on HTTP status 503. Prefect's clients retry, but the Prefect UI does not.

    SQLite fails a read transaction immediately if it upgrades to a write during a concurrent write.
    Prefect rolls back the transaction and responds with 503.
    """

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        try:
            body = await Request(scope, receive).body()
        except ClientDisconnect:
            return
        deadline = time.monotonic() + _RETRY_TIMEOUT_SECONDS
        while not await self._attempt_request(scope, body, receive, send, deadline):
            await asyncio.sleep(random.uniform(0, _MAX_RETRY_DELAY_SECONDS))

    async def _attempt_request(
        self, scope: Scope, body: bytes, receive: Receive, send: Send, deadline: float
    ) -> bool:
        """Return whether a response was sent. A 503 response before `deadline` is discarded."""
        unread_messages, is_discarded = [{"type": "http.request", "body": body}], False

        async def replay_body() -> Message:
            return unread_messages.pop() if unread_messages else await receive()

        async def filter_response(message: Message) -> None:
            nonlocal is_discarded
            is_discarded |= message.get("status") == 503 and time.monotonic() < deadline
            if not is_discarded:
                await send(message)

        try:
            await self.app(dict(scope), replay_body, filter_response)
        except Exception:
            if not is_discarded:  # Starlette re-raises an error after sending the response
                raise
        return not is_discarded
