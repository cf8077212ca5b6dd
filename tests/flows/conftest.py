import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from prefect import get_client
from prefect.client.schemas.sorting import ArtifactSort
from prefect.context import SyncClientContext


@pytest.fixture
def read_artifact():
    """Return a function that reads the newest artifact with a given description prefix.

    Artifacts that quote articles have no key to look up.
    """

    def read_newest_artifact(description_prefix):
        artifacts = get_client(sync_client=True).read_artifacts(sort=ArtifactSort.CREATED_DESC)
        return next(
            artifact.data
            for artifact in artifacts
            if artifact.description.startswith(description_prefix)
        )

    return read_newest_artifact


@pytest.fixture
def webhook_payloads(monkeypatch):
    """Set NUTGRAF_WEBHOOK to a server on loopback, and yield the payloads that it receives."""
    payloads = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            payloads.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(204)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("NUTGRAF_WEBHOOK", f"http://127.0.0.1:{server.server_port}")
        yield payloads
        server.shutdown()


@pytest.fixture
def client(prefect):
    """A Prefect client that `get_client` reuses, since client construction is slow."""
    with SyncClientContext.get_or_create() as context:
        yield context.client
