"""Read WARC archives. Response and resource records become rows; other types are skipped."""

import io
import sys
import zlib
from collections.abc import Iterator
from typing import Any

import brotli
from w3lib.encoding import http_content_type_encoding
from warcio.archiveiterator import WARCIterator
from warcio.bufferedreaders import ChunkedDataReader

from nutgraf.sources import limits
from nutgraf.sources.files import FileContent
from nutgraf.sources.readers.pages import read_page
from nutgraf.sources.readers.rows import RawRow
from nutgraf.sources.text.encodings import detect_encoding

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_READ_LIMIT_BYTES = limits.MAX_DOCUMENT_BYTES + 1


def read_rows(content: FileContent) -> Iterator[RawRow]:
    with content.open_stream() as stream:
        for row_number, record in enumerate(WARCIterator(stream), 1):
            if record.rec_type in ("response", "resource"):
                yield _parse_record(row_number, record, content.options.encoding)


def _parse_record(row_number: int, record: Any, encoding: str | None) -> RawRow:
    url, http_headers = record.rec_headers.get_header("WARC-Target-URI"), record.http_headers
    headers = http_headers or record.rec_headers
    content_type = headers.get_header("Content-Type", "").lower()

    def build_error_row(message: str) -> RawRow:
        return RawRow(row_number, error=message, raw_text=url or "")

    if http_headers and http_headers.get_statuscode() != "200":
        return build_error_row(f"response has HTTP status {http_headers.get_statuscode()}")
    if "html" not in content_type:
        media_type = content_type.partition(";")[0] or "missing"
        return build_error_row(f"Content-Type is {media_type}; expected HTML")
    data = record.raw_stream.read(_READ_LIMIT_BYTES)
    if len(data) > limits.MAX_DOCUMENT_BYTES:
        return build_error_row(limits.DOCUMENT_SIZE_MESSAGE)
    if record.rec_headers.get_header("WARC-Truncated") or getattr(record.raw_stream, "limit", 0):
        return build_error_row("WARC record is truncated")
    if "chunked" in headers.get_header("Transfer-Encoding", "").lower():
        data = ChunkedDataReader(io.BytesIO(data)).read()
    content_encoding = headers.get_header("Content-Encoding", "")
    for coding in reversed(content_encoding.lower().replace(",", " ").split()):
        try:
            data = _decompress_body(data, coding)
        except (EOFError, zlib.error, brotli.error, zstd.ZstdError):
            if not data[:100].lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
                return build_error_row(f"body with Content-Encoding {coding} is corrupt")
            break  # Some crawlers store the decompressed body under the original header.
        if len(data) > limits.MAX_DOCUMENT_BYTES:
            return build_error_row(limits.DOCUMENT_SIZE_MESSAGE)
    encoding = encoding or detect_encoding(data, http_content_type_encoding(content_type))
    row = read_page(row_number, data.decode(encoding, "replace"), url)
    # Defaulting `updated_time` to the capture time makes the latest capture the current version.
    updated_time = row.values.get("updated") or record.rec_headers.get_header("WARC-Date")
    return row._replace(values={**row.values, "updated": updated_time})


def _decompress_body(data: bytes, coding: str) -> bytes:
    """Decompress `data` up to about `_READ_LIMIT_BYTES`; warcio lacks a size limit and zstd."""
    if coding == "zstd":
        return zstd.ZstdFile(io.BytesIO(data)).read(_READ_LIMIT_BYTES)
    if coding == "br":
        brotli_decompressor = brotli.Decompressor()
        body: bytes = brotli_decompressor.process(data, output_buffer_limit=_READ_LIMIT_BYTES)
        is_complete = brotli_decompressor.is_finished()
    elif coding in ("gzip", "x-gzip", "deflate"):
        # Servers send "deflate" with or without the zlib header; wbits + 32 detects gzip or zlib.
        is_raw = coding == "deflate" and int.from_bytes(data[:2]) % 31 != 0
        decompressor = zlib.decompressobj(-zlib.MAX_WBITS if is_raw else 32 + zlib.MAX_WBITS)
        body = decompressor.decompress(data, _READ_LIMIT_BYTES)
        is_complete = decompressor.eof
    else:
        return data  # "identity" or a mislabelled value; `read_page` rejects binary data.
    if not is_complete and len(body) < _READ_LIMIT_BYTES:
        raise EOFError
    return body
