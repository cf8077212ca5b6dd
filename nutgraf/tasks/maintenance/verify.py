"""Verify a store's checksums, required files and citations."""

from collections import defaultdict
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from nutgraf.config import compute_digest
from nutgraf.errors import StoreError
from nutgraf.progress import track_progress
from nutgraf.storage import layout
from nutgraf.storage.backends.factory import open_backend
from nutgraf.storage.batch_log import list_snapshot_versions
from nutgraf.storage.parquet import (
    CorruptFileError,
    StoredTable,
    try_deserialize_table,
    verify_checksum,
)
from nutgraf.storage.publications import read_publications_table
from nutgraf.storage.rows import Citation, SummaryRow, SummarySentence, TimelineEntry
from nutgraf.storage.store import has_current_format, read_marker
from nutgraf.storage.takedown.registry import IDENTITY_COLUMNS, TakedownRegistry
from nutgraf.tasks.migration import SCHEMAS_BY_DIRECTORY

_COMMITTED_DIRECTORIES = (
    layout.BATCHES_DIRECTORY,
    layout.ARTICLES_DIRECTORY,
    layout.REJECTS_DIRECTORY,
)
# The tables in these directories are parsed. For all other files only the checksum is verified.
_PARSED_DIRECTORIES = (
    layout.BATCHES_DIRECTORY,
    layout.ARTICLES_DIRECTORY,
    layout.PENDING_DIRECTORY,
    layout.SUMMARIES_DIRECTORY,
    layout.ADHOC_DIRECTORY,
    layout.ANSWERS_DIRECTORY,
)


class IssueReason(Enum):
    MISSING_FILE = auto()
    CORRUPT_FILE = auto()
    OUTDATED_FORMAT = auto()
    SNAPSHOT_MISMATCH = auto()
    PENDING_TAKEDOWN = auto()
    BLOCKED_ARTICLE = auto()
    MISSING_CITED_VERSION = auto()
    CITATION_MISMATCH = auto()


_DESCRIPTIONS = {
    IssueReason.MISSING_FILE: "is missing",
    IssueReason.CORRUPT_FILE: "is damaged",
    IssueReason.OUTDATED_FORMAT: "has the columns of an earlier format",
    IssueReason.SNAPSHOT_MISMATCH: "does not match the batches that it copies",
    IssueReason.PENDING_TAKEDOWN: "has an incomplete takedown",
    IssueReason.BLOCKED_ARTICLE: "has an article that was taken down",
    IssueReason.MISSING_CITED_VERSION: "cites a version of {article_id!r} that is in no valid file",
    IssueReason.CITATION_MISMATCH: "has a citation that does not match the text of {article_id!r}",
}


class IntegrityIssue(NamedTuple):
    key: str
    reason: IssueReason
    repair_instructions: str
    article_id: str | None = None  # set for citation issues

    def __str__(self) -> str:
        description = _DESCRIPTIONS[self.reason].format(article_id=self.article_id)
        return f"{self.key} {description}. {self.repair_instructions}"


class _CitedSpan(NamedTuple):
    citation: Citation
    expected_text: str | None  # set only for the first citation of a copied sentence


class Verifier:
    """A read-only integrity check, which also works on a store that `Store` cannot open."""

    def __init__(self, url: str) -> None:
        self._blobs = open_backend(url)
        self.url = self._blobs.url
        self.file_count = self.citation_count = 0
        self._valid_keys: set[str] = set()
        self._expected_keys = {layout.MARKER_KEY, layout.TAKEDOWNS_KEY}
        self._pending_keys: dict[str, str] = {}  # final key -> key before the move
        self._keys_by_version: dict[str, str] = {}
        self._last_batch = 0
        self._is_migrated = False
        self._digests_by_batch: dict[int | None, str] = {}  # digest of each batch's version list
        self._takedowns = TakedownRegistry()

    def find_issues(self) -> Iterator[IntegrityIssue]:
        blobs = self._blobs
        try:
            marker = read_marker(blobs)
            self._is_migrated = marker is not None and has_current_format(marker)
            if marker is None and not blobs.list_keys(layout.BATCHES_DIRECTORY):
                raise StoreError(f"There is no store at {self.url}. `nutgraf run` creates one.")
            self._takedowns = TakedownRegistry.read(blobs)
        except CorruptFileError:
            pass  # `_check_file` reports it
        if self._takedowns.is_pending:
            yield self._build_issue(layout.TAKEDOWNS_KEY, IssueReason.PENDING_TAKEDOWN)
            return
        for entry in layout.ENTRIES:
            if entry.repair is None:
                continue
            if entry.is_directory:
                for key in track_progress(blobs.list_keys(entry.name), entry.name):
                    yield from self._check_file(key)
            else:
                yield from self._check_file(entry.name)
        yield from self._find_missing_files()

    def _find_missing_files(self) -> Iterator[IntegrityIssue]:
        self._expected_keys.update(map(layout.build_batch_key, range(1, self._last_batch + 1)))
        edition_dates = read_publications_table(self._blobs)["date"].to_pylist()
        self._expected_keys.update(map(layout.build_edition_key, edition_dates))
        for key in sorted(self._expected_keys - self._valid_keys):
            if not any(map(self._blobs.has_key, (self._pending_keys.get(key, key), key))):
                yield self._build_issue(key, IssueReason.MISSING_FILE)

    def _check_file(self, key: str) -> Iterator[IntegrityIssue]:
        if (data := self._blobs.read(key)) is None:
            return
        self.file_count += 1
        if verify_checksum(data) is None:
            yield self._build_issue(key, IssueReason.CORRUPT_FILE)
            return
        self._valid_keys.add(key)
        directory = layout.get_entry_name(key)
        if directory in _COMMITTED_DIRECTORIES:
            self._last_batch = max(self._last_batch, layout.parse_batch_number(key) or 0)
        is_parsed = directory in _PARSED_DIRECTORIES or layout.parse_batch_range(key)
        if is_parsed and (stored_table := try_deserialize_table(data)):
            yield from self._check_table(key, stored_table)

    def _check_table(self, key: str, stored_table: StoredTable) -> Iterator[IntegrityIssue]:
        directory, (table, metadata) = layout.get_entry_name(key), stored_table
        if self._is_migrated and table.schema != SCHEMAS_BY_DIRECTORY.get(directory, table.schema):
            yield self._build_issue(key, IssueReason.OUTDATED_FORMAT)
        if directory == layout.BATCHES_DIRECTORY:
            for pending_key, final_key in metadata["moves"].items():
                self._pending_keys[final_key] = pending_key
                self._expected_keys.add(final_key)
            versions = table["version"].to_pylist()
            self._digests_by_batch[layout.parse_batch_number(key)] = compute_digest(versions)
        elif batch_range := layout.parse_batch_range(key):
            digests = map(compute_digest, list_snapshot_versions(table))
            if any(
                self._digests_by_batch.get(batch_number, digest) != digest
                for batch_number, digest in zip(batch_range, digests, strict=False)
            ):
                yield self._build_issue(key, IssueReason.SNAPSHOT_MISMATCH)
        elif "text" in table.column_names:
            self._keys_by_version |= dict.fromkeys(table["version"].to_pylist(), key)
            identities = table.select(IDENTITY_COLUMNS).to_pylist()
            if any(map(self._takedowns.is_row_blocked, identities)):
                yield self._build_issue(key, IssueReason.BLOCKED_ARTICLE)
        elif "sentences" in table.column_names:
            # An answer has `last_batch` at the top level of its metadata.
            last_batch = metadata.get("provenance", metadata).get("last_batch", 0)
            if not self._is_committed_concurrently(last_batch):
                yield from self._check_summaries(key, table.to_pylist())
        if directory == layout.SUMMARIES_DIRECTORY:
            self._expected_keys.update((layout.SETTINGS_KEY, layout.PUBLICATIONS_KEY))
            self._last_batch = max(self._last_batch, metadata["provenance"]["last_batch"])
            if metadata["provenance"]["merges"] and (day := layout.parse_edition_date(key)):
                self._expected_keys.add(layout.build_merges_key(day))

    def _is_committed_concurrently(self, batch_number: int) -> bool:
        """Return whether a batch was committed after this verifier checked the batches."""
        key = layout.build_batch_key(batch_number)
        if key in self._valid_keys:
            return False
        return verify_checksum(self._blobs.read(key) or b"") is not None

    def _check_summaries(self, key: str, rows: list[SummaryRow]) -> Iterator[IntegrityIssue]:
        articles = (article for row in rows for article in row["articles"])
        if any(map(self._takedowns.is_row_blocked, articles)):
            yield self._build_issue(key, IssueReason.BLOCKED_ARTICLE)
            return
        spans_by_key = defaultdict[str, list[_CitedSpan]](list)
        missing_ids, mismatched_ids = [], []
        for span in _iter_cited_spans(rows):
            if articles_key := self._keys_by_version.get(span.citation["version"]):
                spans_by_key[articles_key].append(span)
            else:
                missing_ids.append(span.citation["article_id"])
        for articles_key, spans in spans_by_key.items():
            self.citation_count += len(spans)
            if texts := self._read_article_texts(articles_key):
                mismatched_ids += [
                    span.citation["article_id"] for span in spans if not _is_valid_span(span, texts)
                ]
        if missing_ids:
            yield self._build_issue(key, IssueReason.MISSING_CITED_VERSION, missing_ids[0])
        if mismatched_ids:
            yield self._build_issue(key, IssueReason.CITATION_MISMATCH, mismatched_ids[0])

    def _read_article_texts(self, key: str) -> dict[str, str]:
        """Return the texts by version; empty if `key` was a pending file that has since moved."""
        stored_table = try_deserialize_table(self._blobs.read(key))
        rows = stored_table.table.select(["version", "text"]).to_pylist() if stored_table else []
        return {row["version"]: row["text"] for row in rows}

    def _build_issue(
        self, key: str, reason: IssueReason, article_id: str | None = None
    ) -> IntegrityIssue:
        return IntegrityIssue(key, reason, self._format_repair(key, reason), article_id)

    def _format_repair(self, key: str, reason: IssueReason) -> str:
        if reason in (IssueReason.PENDING_TAKEDOWN, IssueReason.BLOCKED_ARTICLE):
            return f"`nutgraf forget --store {self.url}` completes the erasure."
        if reason is IssueReason.OUTDATED_FORMAT:
            return f"`nutgraf migrate --store {self.url}` converts it."
        if reason is IssueReason.MISSING_CITED_VERSION:
            return f"Restore the missing or damaged file in `{layout.ARTICLES_DIRECTORY}`."
        policy = layout.ENTRIES_BY_NAME[layout.get_entry_name(key)].repair
        assert policy is not None  # transient files are not verified
        day = layout.parse_partition_date(key)
        instructions = policy.instructions.format(store=self.url, day=day)
        if reason is IssueReason.MISSING_FILE or policy.requires_backup:
            return instructions
        return f"Delete it. {instructions}"


def _iter_cited_spans(rows: list[SummaryRow]) -> Iterator[_CitedSpan]:
    for row in rows:
        # A row of format 1 has no `timeline` or `disputes`.
        for dispute in row.get("disputes") or ():
            for claim in dispute["claims"]:
                yield from (_CitedSpan(citation, None) for citation in claim["citations"])
        sentences: list[SummarySentence | TimelineEntry] = [
            *row["sentences"],
            *(row["whats_new_sentences"] or ()),
            *(row.get("timeline") or ()),
        ]
        for sentence in sentences:
            for index, citation in enumerate(sentence["citations"]):
                is_verbatim = sentence["kind"] == "copied" and index == 0
                yield _CitedSpan(citation, sentence["text"] if is_verbatim else None)


def _is_valid_span(span: _CitedSpan, texts_by_version: dict[str, str]) -> bool:
    text = texts_by_version.get(span.citation["version"], "")
    start, end = span.citation["start"], span.citation["end"]
    cited_text = " ".join(text[start:end].split())
    return 0 <= start < end <= len(text) and span.expected_text in (None, cited_text)
