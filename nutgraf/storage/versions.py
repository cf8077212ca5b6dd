"""Index the stored versions of articles, and select the current version of each."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

# `has_text` is first because an empty text or a teaser is not a correction.
_PRECEDENCE_COLUMNS = ["has_text", "updated", "file_modified_ns"]
_SELECTION_COLUMNS = [
    *("key", "version", "topic_id", "date", "row", "place", "stored_in_batch"),
    *_PRECEDENCE_COLUMNS,
]


class DigestIndex:
    """A map from digests to integer pairs. An entry takes 24 bytes, as there may be millions."""

    def __init__(self) -> None:
        self._sorted_digests: NDArray[np.bytes_] = np.empty(0, "S16")
        self._values: NDArray[np.int32] = np.empty((0, 2), np.int32)

    def add_entries(self, digests: NDArray[np.bytes_], values: NDArray[np.int32]) -> None:
        """Insert each new digest with the value of its first occurrence."""
        unique_digests, first_indices = np.unique(digests, return_index=True)
        positions, is_present = self._find_positions(unique_digests)
        is_new = ~is_present
        self._sorted_digests = np.insert(
            self._sorted_digests, positions[is_new], unique_digests[is_new]
        )
        self._values = np.insert(
            self._values, positions[is_new], values[first_indices[is_new]], axis=0
        )

    def get_values(self, digests: list[str]) -> dict[str, list[int]]:
        """Return the value of each of `digests` that is in the index."""
        positions, is_present = self._find_positions(pack_digests(digests))
        present_digests = (digests[index] for index in np.flatnonzero(is_present).tolist())
        return dict(zip(present_digests, self._values[positions[is_present]].tolist(), strict=True))

    def _find_positions(
        self, digests: NDArray[np.bytes_]
    ) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
        """Return the insertion position of each digest, and whether it is already present."""
        positions = np.searchsorted(self._sorted_digests, digests)
        return positions, np.searchsorted(self._sorted_digests, digests, "right") > positions


def pack_digests(hex_digests: list[str]) -> NDArray[np.bytes_]:
    return np.frombuffer(bytes.fromhex("".join(hex_digests)), "S16")


def build_table_from_attributes(
    items: Iterable[object], schema: pa.Schema, **column_overrides: object
) -> pa.Table:
    """Fill each column of `schema` from `column_overrides`, or else from that item attribute."""
    items = list(items)
    attribute_columns = {
        name: [getattr(item, name) for item in items]
        for name in schema.names
        if name not in column_overrides
    }
    return pa.table({**attribute_columns, **column_overrides}, schema=schema)


def select_current_versions(version_records: pa.Table) -> pd.DataFrame:
    """Return one version record for each article and each topic that it currently belongs to.

    The current version has the latest `updated`; ties are broken by rank, then by row
    number. An article belongs to every topic recorded for its current version or, if there is
    none, for its latest version that has a topic. If one file has different texts for one id under
    different topics, each topic keeps its version. Of the records with the same `place`, only
    the last is used.
    """
    version_records = version_records.select(_SELECTION_COLUMNS)
    records: pd.DataFrame = version_records.drop_columns("place").to_pandas()
    row_ids = pd.Series(version_records["place"].fill_null(-1).to_numpy())
    records = records[(row_ids < 0) | ~row_ids.duplicated(keep="last")]
    records = records.sort_values([*_PRECEDENCE_COLUMNS, "row", "version"], na_position="first")
    precedence = records.groupby(_PRECEDENCE_COLUMNS, dropna=False, sort=False).ngroup()
    newest_records = records[precedence == precedence.groupby(records["key"]).transform("max")]
    current_versions = newest_records.drop_duplicates(["key", "topic_id"], keep="last")["version"]
    is_current = _is_in(records["version"], current_versions)
    has_topic = records["topic_id"].notna()

    assigned_records = records[is_current & has_topic].drop_duplicates(
        ["key", "topic_id"], keep="last"
    )
    unassigned_records = records[is_current & ~_is_in(records["key"], assigned_records["key"])]
    unassigned_records = unassigned_records.drop_duplicates("key", keep="last")

    superseded_records = records[has_topic & _is_in(records["key"], unassigned_records["key"])]
    latest_versions = superseded_records.drop_duplicates("key", keep="last")["version"]
    is_latest = _is_in(superseded_records["version"], latest_versions)
    inherited_topics = superseded_records.loc[is_latest, ["key", "topic_id"]].drop_duplicates()
    unassigned_records = unassigned_records.drop(columns="topic_id").merge(
        inherited_topics, "left", "key"
    )
    return pd.concat([assigned_records, unassigned_records], ignore_index=True)


def _is_in(strings: "pd.Series[str]", candidates: "pd.Series[str]") -> NDArray[np.bool_]:
    """Return a membership mask, without the slow object conversion of `Series.isin`."""
    arrays = (pa.array(series, pa.large_string()) for series in (strings, candidates))
    return np.asarray(pc.is_in(*arrays), np.bool_)
