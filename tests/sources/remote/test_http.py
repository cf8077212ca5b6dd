import gzip
import io
import json
import tarfile
import threading
import zipfile
from datetime import UTC, date, datetime, timedelta
from email.utils import format_datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote, quote_plus

import pytest

from nutgraf.sources import limits
from nutgraf.sources.remote import http as http_source
from nutgraf.storage.records import RejectCode

TOKEN = "swordfish123"
TEXT = "Snow fell."


def build_feed(link="https://bugle.example/story", text=TEXT):
    item = f"<item><link>{link}</link><description>{text}</description></item>"
    return f"<rss><channel>{item}</channel></rss>".encode()


def encode_utf16(feed):
    return f'<?xml version="1.0" encoding="utf-16"?>{feed.decode()}'.encode("utf-16")


def build_json_feed(text, next_url=None):
    feed = {"version": "https://jsonfeed.org/version/1.1", "title": "Bugle", "next_url": next_url}
    return json.dumps(feed | {"items": [{"id": text, "content_text": text}]}).encode()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, self.headers["Authorization"]))
        status, headers, body = self.server.responses.pop(0)
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    """Sends the queued responses in order, and records each request's path and credentials."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.responses, self.requests = [], []
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.secret_url = f"http://me:{TOKEN}@127.0.0.1:{self.server_port}/feed?token={TOKEN}"
        threading.Thread(target=self.serve_forever, args=(0.005,)).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def queue_response(self, body=b"", status=200, **headers):
        self.responses.append((status, headers, body))


@pytest.fixture(autouse=True)
def delays(monkeypatch):
    recorded_delays = []
    monkeypatch.setattr(http_source, "sleep", recorded_delays.append)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return recorded_delays


@pytest.fixture
def server():
    with Server() as running_server:
        yield running_server


@pytest.fixture
def other_server():
    with Server() as running_server:
        yield running_server


def test_download_retries_and_follows_same_site_redirect(server, read_source, caplog):
    caplog.set_level("INFO")
    server.queue_response(status=503)
    server.queue_response(status=301, Location="/moved")
    server.queue_response(build_feed(f"/story?token={TOKEN}"))
    result = read_source(server.secret_url)
    assert (result.texts, server.requests[-1]) == ([TEXT], ("/moved", server.requests[0][1]))
    assert TOKEN not in repr(result) + caplog.text


def test_download_follows_cross_site_redirect_without_credentials(
    server, other_server, read_source
):
    server.queue_response(status=301, Location=f"{other_server.url}/new?token={TOKEN}&format=rss")
    other_server.queue_response(build_feed())
    assert read_source(server.secret_url).texts == [TEXT]
    assert server.requests[0][1].startswith("Basic ")
    assert other_server.requests == [("/new?format=rss", None)]


@pytest.mark.parametrize(
    ("responses", "message"),
    [
        ([{"status": 404}], "404 Not Found"),
        ([{"status": 500}] * 3, "500"),
        ([{"status": 429, "Retry_After": "86400"}], "Retry-After of 86,400 seconds"),
        ([{"status": 302, "Location": "/again"}] * 6, "more than 5 times"),
        (
            [{"status": 302, "Location": f"ftp://127.0.0.1/new/feed?t={TOKEN}"}],
            "ftp://127.0.0.1/new/feed?t=REDACTED",
        ),
        ([{"body": b"x" * 101}], "larger than the limit"),
    ],
)
def test_download_error_is_one_reject_without_token(
    server, read_source, monkeypatch, responses, message
):
    monkeypatch.setattr(limits, "MAX_DOCUMENT_BYTES", 100)
    for response in responses:
        server.queue_response(**response)
    (reject,) = read_source(server.secret_url).rejects
    assert (message in reject.reason, reject.code) == (True, RejectCode.OPEN_FAILED)
    assert (server.responses, TOKEN in repr(reject)) == ([], False)


def test_download_fails_after_timeout(server, read_source, monkeypatch):
    clock_values = iter([0, limits.DOWNLOAD_TIMEOUT_SECONDS + 1])
    monkeypatch.setattr(http_source, "monotonic", lambda: next(clock_values))
    server.queue_response(build_feed())
    assert "exceeded the timeout" in read_source(server.url).reasons


@pytest.mark.parametrize(
    ("retry_after", "expected_seconds"), [("10", 10), ("90", 90), ("soon", 1), (None, 100)]
)
def test_download_waits_for_retry_after(
    server, read_source, delays, monkeypatch, retry_after, expected_seconds
):
    monkeypatch.setattr(http_source, "monotonic", lambda: sum(delays))
    retry_date = format_datetime(datetime.now(UTC) + timedelta(seconds=100), usegmt=True)
    server.queue_response(status=429, Retry_After=retry_after or retry_date)
    server.queue_response(build_feed())
    assert read_source(server.url).texts == [TEXT]
    assert delays == [pytest.approx(expected_seconds, rel=0 if retry_after else 0.5)]


@pytest.mark.parametrize("name", ["keywords", "author", "design", "q", "sort_key", "turkey"])
def test_download_keeps_text_that_repeats_non_secret_parameter(server, read_source, name):
    server.queue_response(build_feed(text="An earthquake shook Dunmore."))
    assert read_source(f"{server.url}/?{name}=earthquake").texts == ["An earthquake shook Dunmore."]


@pytest.mark.parametrize("encode", [bytes, gzip.compress, encode_utf16])
@pytest.mark.parametrize(
    ("source_path", "link_token"),
    [
        ("/feed.xml.gz?key=Zq7v+Lm2x/Wd9", "Zq7v+Lm2x/Wd9"),
        ("/feed?key=Zq7v%2BLm2x%2FWd9", "Zq7v%2bLm2x%2fWd9"),
        ("/feed?apiKey=Zq7v%2bLm2xWd9", quote(quote_plus("Zq7v+Lm2xWd9"))),
        ("/feed?auth=Zq7v%2bLm2xWd9", "Zq7v&#43;Lm2xWd9"),
        ("/private/Zq7vLm2xWd9T4/feed", "Zq7vLm2xWd9T4"),
        ("/Zq7vLm2xWd9T4.rss", "Zq7vLm2xWd9T4"),
    ],
)
def test_download_redacts_token_in_links(server, read_source, source_path, link_token, encode):
    server.queue_response(encode(build_feed(f"https://bugle.example/a?t={link_token}")))
    result = read_source(server.url + source_path)
    assert [article.url for article in result.articles] == ["https://bugle.example/a?t=REDACTED"]
    assert "Lm2x" not in repr(result)


def test_download_redacts_token_in_extra_and_rejects(server, read_source):
    lines = [
        {"text": TEXT, "media": [{"src": f"/a.jpg?token={TOKEN}"}]},
        {"text": TEXT, "date": TOKEN},
        {"status": "error", "message": f"{TOKEN} has expired"},
    ]
    server.queue_response("\n".join([*map(json.dumps, lines), f"{{{TOKEN}"]).encode())
    result = read_source(f"{server.url}/a.jsonl?token={TOKEN}")
    assert (result.texts, len(result.rejects), TOKEN in repr(result)) == ([TEXT], 3, False)


def test_download_keeps_random_id_in_permalink_of_page(server, read_source):
    link = "https://bugle.example/news/c4g7k2m9x1po"
    body = "<p>A storm closed the pier at Dunmore on Monday, the harbour master said.</p>" * 9
    head = f'<link rel="canonical" href="{link}"><meta property="og:type" content="article">'
    page = f"<!-- cached --><html><head>{head}</head><body><article>{body}</article></body></html>"
    server.queue_response(page.encode())
    assert read_source(f"{server.url}/news/c4g7k2m9x1po").articles[0].url == link


@pytest.mark.parametrize(
    ("path", "content"),
    [("/feed", build_feed(text="Wałęsa spoke.").decode()), ("/a.csv", "id,text\n1,Wałęsa spoke.")],
)
def test_download_uses_charset_of_header(server, read_source, path, content):
    server.queue_response(content.encode("iso-8859-2"), Content_Type="text/xml; charset=ISO-8859-2")
    assert read_source(server.url + path).texts == ["Wałęsa spoke."]


def test_download_resolves_relative_links_against_final_url(server, read_source):
    entries = "".join(
        f'<entry {base}><link href="{link}"/><summary>{TEXT}</summary></entry>'
        for base, link in [("", "a"), ("", "/b"), ('xml:base="/archive/"', "c")]
    )
    server.queue_response(status=301, Location="/news/feed")
    server.queue_response(f'<feed xmlns="http://www.w3.org/2005/Atom">{entries}</feed>'.encode())
    urls = [article.url for article in read_source(server.secret_url).articles]
    assert urls == [f"{server.url}/{path}" for path in ("news/a", "b", "archive/c")]


def build_archive(suffix):
    stream = io.BytesIO()
    if suffix == ".zip":
        with zipfile.ZipFile(stream, "w") as archive:
            archive.writestr("a.txt", TEXT)
    else:
        with tarfile.open(fileobj=stream, mode="w:gz") as archive:
            member = tarfile.TarInfo("a.txt")
            member.size = len(TEXT)
            archive.addfile(member, io.BytesIO(TEXT.encode()))
    return stream.getvalue()


@pytest.mark.parametrize(
    ("path", "body", "headers"),
    [
        ("/a.zip", build_archive(".zip"), {}),
        ("/export?id=7", build_archive(".zip"), {}),
        ("/a.tgz", build_archive(".tgz"), {}),
        ("/a.tar.gz", build_archive(".tgz"), {"Content_Encoding": "gzip"}),
        ("/a.xml.gz", gzip.compress(build_feed()), {}),
        ("/a.xml.gz", gzip.compress(build_feed()), {"Content_Encoding": "gzip"}),
        ("/a.xml.gz", gzip.compress(gzip.compress(build_feed())), {"Content_Encoding": "gzip"}),
        ("/feed", gzip.compress(build_feed()), {"Content_Encoding": "x-gzip"}),
    ],
    ids=lambda value: "body" if isinstance(value, bytes) else None,
)
def test_download_reads_archives_and_compressed_files(server, read_source, path, body, headers):
    server.queue_response(body, **headers)
    result = read_source(server.url + path)
    assert (result.texts, result.rejects) == ([TEXT], [])


def test_download_follows_next_url_and_stops_at_cycle(server, other_server, read_source):
    server.queue_response(build_json_feed("One.", f"?page=2&token={TOKEN}"))
    server.queue_response(build_json_feed("Two.", f"{other_server.url}/3?token={TOKEN}"))
    other_server.queue_response(build_json_feed("Three.", f"?page=2&token={TOKEN}"))
    result = read_source(server.secret_url)
    assert (result.texts, result.rejects) == (["One.", "Two.", "Three."], [])
    assert server.requests[1] == (f"/feed?page=2&token={TOKEN}", server.requests[0][1])
    assert other_server.requests == [("/3", None)]


@pytest.mark.parametrize(("status", "message"), [(200, "limit of 2"), (404, "404")])
def test_download_reports_unread_pages(server, read_source, monkeypatch, status, message):
    monkeypatch.setattr(limits, "MAX_DOWNLOAD_PAGES", 2)
    server.queue_response(build_json_feed("One.", "/2"))
    server.queue_response(build_json_feed("Two.", "/3"), status)
    result = read_source(server.url)
    assert (result.texts[0], len(result.rejects), message in result.reasons) == ("One.", 1, True)


def test_download_rejects_only_missing_day(server, read_source):
    days = [date(2020, 1, 14), date(2020, 1, 15), date(2020, 1, 16)]
    for status in (200, 404, 200):
        server.queue_response(build_feed(), status)
    result = read_source(server.url + "/{date}.xml", days=days)
    assert [article.date for article in result.articles] == days[::2]
    assert list(map(str, result.rejects)) == [
        f"{server.url}/… (2020-01-15): download failed: HTTP status 404 Not Found."
    ]


def test_summarize_command_fails_if_only_download_fails(server, cli):
    server.queue_response(status=403)
    result = cli("summarize", server.secret_url, "--method", "quick")
    assert (result.exit_code != 0, "403 Forbidden" in result.stderr) == (True, True)


def test_run_command_omits_token_from_prefect_and_store(server, cli, prefect, tmp_path):
    import pyarrow.parquet as pq
    from prefect import get_client

    server.queue_response(gzip.compress(build_feed(f"https://bugle.example/a?token={TOKEN}")))
    result = cli("run", server.secret_url, "--store", tmp_path / "store", "--method", "quick")
    assert (result.exit_code, "1 stored" in result.stderr) == (0, True)
    with get_client(sync_client=True) as client:
        recorded_parameters = repr([run.parameters for run in client.read_flow_runs()])
        recorded_parameters += repr([artifact.data for artifact in client.read_artifacts()])
    assert str(tmp_path) in recorded_parameters
    stored_text = "".join(
        repr(
            pq.ParquetFile(path).read().to_pylist()
            if path.suffix == ".parquet"
            else path.read_bytes()
        )
        for path in tmp_path.rglob("*")
        if path.is_file()
    )
    assert "token=REDACTED" in stored_text
    assert TOKEN not in recorded_parameters + stored_text + result.stderr
