import pyarrow as pa

from nutgraf.storage.parquet import (
    deserialize_table,
    read_footer_metadata,
    serialize_table,
    verify_checksum,
)

TABLE = pa.table({"text": ["sha256:" + "0" * 64, "b"]})


def test_serialize_table_round_trips_table_and_footer_metadata():
    metadata = {"long": "x" * 50_000}
    data = serialize_table(TABLE, metadata)
    assert deserialize_table(data, "file") == (TABLE, metadata)
    assert read_footer_metadata(lambda size: data[-size:]) == metadata


def test_verify_checksum_detects_any_bit_flip_or_truncation():
    data = serialize_table(TABLE)
    assert verify_checksum(data)
    for offset in range(len(data)):
        corrupt_data = data[:offset] + bytes([data[offset] ^ 1]) + data[offset + 1 :]
        assert verify_checksum(corrupt_data) is None
        assert verify_checksum(data[:offset]) is None
