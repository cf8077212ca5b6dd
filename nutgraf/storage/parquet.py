"""Standard Parquet files whose footer also contains a SHA-256 checksum and JSON metadata."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from typing import IO, Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from nutgraf.errors import StoreError

_CHECKSUM_PREFIX = b"sha256:"
CHECKSUM_PLACEHOLDER = _CHECKSUM_PREFIX + b"0" * 64
_INITIAL_FOOTER_BYTES = 32_768


class CorruptFileError(StoreError):
    """A file's content differs from what was written."""


class StoredTable(NamedTuple):
    table: pa.Table
    footer_metadata: dict[str, Any]


def serialize_table(table: pa.Table, footer_metadata: Mapping[str, object] | None = None) -> bytes:
    """Return `table` as a Parquet file with `footer_metadata` and a checksum in its footer."""
    sink = pa.BufferOutputStream()
    with pq.ParquetWriter(
        sink, table.schema, compression="zstd", write_page_checksum=True
    ) as writer:
        writer.write_table(table)
        writer.add_key_value_metadata(
            {
                "nutgraf": json.dumps(footer_metadata or {}, sort_keys=True),
                "nutgraf.seal": CHECKSUM_PLACEHOLDER,
            }
        )
    return embed_checksum(sink.getvalue().to_pybytes())


def embed_checksum(data: bytes) -> bytes:
    """Replace the last checksum placeholder in `data` with the SHA-256 of `data`."""
    head, _, tail = data.rpartition(CHECKSUM_PLACEHOLDER)
    return head + _CHECKSUM_PREFIX + hashlib.sha256(data).hexdigest().encode() + tail


def verify_checksum(data: bytes) -> str | None:
    """Return the checksum embedded in `data`, or None if it does not match the content."""
    head, _, tail = data.rpartition(_CHECKSUM_PREFIX)
    actual_checksum = hashlib.sha256(head + CHECKSUM_PLACEHOLDER + tail[64:]).hexdigest()
    return actual_checksum if tail[:64] == actual_checksum.encode() else None


def deserialize_table(data: bytes, url: str) -> StoredTable:
    if (stored_table := try_deserialize_table(data)) is None:
        raise CorruptFileError(f"{url} is damaged: its checksum does not match.")
    return stored_table


def try_deserialize_table(data: bytes | None) -> StoredTable | None:
    """Return None if `data` is None or its checksum does not match."""
    if data is None or verify_checksum(data) is None:
        return None
    file = pq.ParquetFile(pa.BufferReader(data))
    return StoredTable(
        file.read().replace_schema_metadata(), json.loads(file.metadata.metadata[b"nutgraf"])
    )


def read_columns(file: IO[bytes], columns: Sequence[str], url: str) -> pa.Table:
    """Read only `columns`, verifying their page checksums instead of the file checksum."""
    try:
        parquet_file = pq.ParquetFile(file, page_checksum_verification=True)
        table = parquet_file.read(list(columns), use_threads=False)
        # `replace_schema_metadata` resets the row count of a table that has no columns.
        return table.replace_schema_metadata() if table.num_columns else table
    except (OSError, ValueError, pa.ArrowException) as error:
        raise CorruptFileError(f"{url} is damaged: {str(error).strip()}") from error


def read_footer_metadata(read_tail: Callable[[int], bytes]) -> dict[str, Any] | None:
    """Return a file's footer metadata, or None if it is unreadable.

    `read_tail(size)` must return the last `size` bytes of the file.
    """
    data = read_tail(_INITIAL_FOOTER_BYTES)
    footer_size = int.from_bytes(data[-8:-4], "little") + 8
    if footer_size > len(data):
        data = read_tail(footer_size)
    try:
        return dict(json.loads(pq.read_metadata(pa.BufferReader(data)).metadata[b"nutgraf"]))
    except (OSError, ValueError, KeyError, TypeError):
        return None
