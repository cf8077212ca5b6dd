"""Record which cached stage results produced each published edition, and read their rows.

The cache is addressed by content, so it can hold several results for one topic and date: from
earlier revisions, from other settings, and in shards that span days. The lineage identifies the
published result. It is written after its edition, and is valid only for its recorded `revision`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from datetime import date
from typing import Any, NoReturn

import pyarrow as pa
import pyarrow.compute as pc

from nutgraf.config import compute_digest
from nutgraf.errors import StoreError
from nutgraf.storage import layout
from nutgraf.storage.editions import Editions, Provenance
from nutgraf.storage.parquet import serialize_table, try_deserialize_table
from nutgraf.storage.publications import EditionMetadata, fetch_footer_metadata
from nutgraf.storage.schemas import LINEAGE
from nutgraf.tasks.cache import Cache
from nutgraf.tasks.stage import Pass, build_lookup

StagePathsByTopic = Mapping[str, Sequence[str]]
"""The store keys of the stage results that contain each topic."""

_SUMMARY_INPUT_FIELDS = ("articles_digest", "settings_digest", "stages_digest")


def write_lineage(
    cache: Cache,
    editions: Editions,
    day: date,
    provenance: Provenance,
    summary_paths: StagePathsByTopic | None,
    whats_new_paths: StagePathsByTopic,
) -> None:
    """Write the lineage of the edition of `day`, unless its stored `provenance` differs.

    `summary_paths` is None for a relinked edition, which keeps its summaries' lineage.
    """
    footer_metadata = {"summary_inputs": _compute_summary_inputs_digest(asdict(provenance))}

    # Read the edition's footer inside the atomic update, so the last writer reads the latest.
    def update_lineage(current_data: bytes | None) -> bytes | None:
        edition = _fetch_edition_footer(cache, editions, day)
        if not edition or compute_digest(edition["provenance"]) != compute_digest(
            asdict(provenance)
        ):
            return None
        stored = try_deserialize_table(current_data)
        if summary_paths is not None:
            summary_rows = _build_rows(Pass.SUMMARY, summary_paths)
        elif stored and stored.footer_metadata == footer_metadata:
            summary_rows = _select_pass(stored.table, Pass.SUMMARY).drop_columns("revision")
        else:
            return None
        rows = pa.concat_tables([summary_rows, _build_rows(Pass.WHATS_NEW, whats_new_paths)])
        revisions = pa.repeat(edition["publication"]["revision"], len(rows))
        return serialize_table(rows.add_column(0, "revision", revisions), footer_metadata)

    cache.blobs.update(layout.build_lineage_key(day, editions.adhoc_name), update_lineage)


class EditionStages:
    """Reads the stage results of one pass of a published edition."""

    def __init__(self, cache: Cache, editions: Editions, day: date, pass_name: Pass) -> None:
        self._cache, self._editions, self._day = cache, editions, day
        key = layout.build_lineage_key(day, editions.adhoc_name)
        stored = try_deserialize_table(cache.blobs.read(key))
        edition = _fetch_edition_footer(cache, editions, day)
        if not (
            stored
            and edition
            and stored.footer_metadata["summary_inputs"]
            == _compute_summary_inputs_digest(edition["provenance"])
            and set(stored.table["revision"].to_pylist()) <= {edition["publication"]["revision"]}
        ):
            self._raise_missing_file(key)
        self._lineage = _select_pass(stored.table, pass_name)

    def read_stage(self, stage_name: str) -> pa.Table | None:
        """Return the edition's rows of `stage_name`, or None if the pass did not run that stage."""
        files = (
            self._lineage.filter(pc.field("stage") == stage_name)
            .group_by("cache_key", use_threads=False)
            .aggregate([("topic_id", "list")])
        )
        tables = []
        for cache_key, topic_ids in build_lookup(files, "cache_key", "topic_id_list").items():
            key = layout.build_intermediate_key(stage_name, cache_key)
            if (stored := try_deserialize_table(self._cache.blobs.read(key))) is None:
                self._raise_missing_file(key)
            is_in_edition = (pc.field("date") == self._day) & pc.field("topic_id").isin(topic_ids)
            tables.append(stored.table.filter(is_in_edition))
        return pa.concat_tables(tables) if tables else None

    def _raise_missing_file(self, key: str) -> NoReturn:
        name = self._editions.adhoc_name
        name_option = f" --name {name}" if name else ""
        raise StoreError(
            f"The intermediates of the edition of {self._day} are not stored: "
            f"{self._cache.url}/{key} is missing, damaged or outdated. `gc` and `forget` delete "
            f"intermediates. Read other dates, or recompute them with `nutgraf run SOURCE --store "
            f"{self._cache.url} --date {self._day}{name_option}`."
        )


def _fetch_edition_footer(cache: Cache, editions: Editions, day: date) -> EditionMetadata | None:
    return fetch_footer_metadata(cache.blobs, layout.build_edition_key(day, editions.adhoc_name))


def _compute_summary_inputs_digest(provenance: Mapping[str, Any]) -> str:
    return compute_digest([provenance[name] for name in _SUMMARY_INPUT_FIELDS])


def _build_rows(pass_name: Pass, paths_by_topic: StagePathsByTopic) -> pa.Table:
    schema = LINEAGE.remove(0)  # without `revision`
    rows = [
        (topic_id, pass_name.value, *layout.parse_intermediate_key(path))
        for topic_id, paths in sorted(paths_by_topic.items())
        for path in paths
    ]
    return pa.table(list(zip(*rows, strict=True)), schema=schema) if rows else schema.empty_table()


def _select_pass(lineage: pa.Table, pass_name: Pass) -> pa.Table:
    return lineage.filter(pc.field("pass") == pass_name.value)
