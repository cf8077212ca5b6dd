"""JSON files with an embedded checksum, computed as for the store's Parquet files."""

import json
from collections.abc import Mapping
from typing import Any

from nutgraf.storage.parquet import (
    CHECKSUM_PLACEHOLDER,
    CorruptFileError,
    embed_checksum,
    verify_checksum,
)

_CHECKSUM_FIELD = "seal"


def serialize_json(values: Mapping[str, object]) -> bytes:
    """Return `values` as JSON. The checksum is last, so reading the tail detects any change."""
    document = {**values, _CHECKSUM_FIELD: CHECKSUM_PLACEHOLDER.decode()}
    return embed_checksum(json.dumps(document, indent=2, default=str).encode() + b"\n")


def deserialize_json(data: bytes, url: str) -> Any:
    """Return the JSON object in `data` without its checksum field."""
    if verify_checksum(data) is None:
        raise CorruptFileError(
            f"{url} is damaged or was edited. Run `nutgraf verify` for repair instructions."
        )
    return {name: value for name, value in json.loads(data).items() if name != _CHECKSUM_FIELD}
