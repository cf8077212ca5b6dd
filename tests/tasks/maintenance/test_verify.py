import random
import shutil
from datetime import date
from pathlib import Path

import pyarrow as pa
import pytest

from nutgraf.errors import StoreError
from nutgraf.storage.editions import Editions
from nutgraf.storage.layout import LOCK_KEY, MARKER_KEY
from nutgraf.storage.schemas import SUMMARIES
from nutgraf.storage.store import Store
from nutgraf.tasks.cache import Cache
from nutgraf.tasks.maintenance.verify import IssueReason, Verifier
from nutgraf.tasks.stage import StageResult

DAY = date(2020, 1, 15)
EDITION_KEY = f"summaries/date={DAY}/summaries.parquet"


@pytest.fixture
def store_path(tmp_path):
    return shutil.copytree(Path(__file__).parents[2] / "storage/format-1/store", tmp_path / "store")


def list_store_files(store_path):
    paths = [path for path in store_path.rglob("*") if path.is_file() and path.name != LOCK_KEY]
    return {path.relative_to(store_path).as_posix(): path for path in sorted(paths)}


def find_issue_reasons(store_path):
    return {(issue.key, issue.reason) for issue in Verifier(str(store_path)).find_issues()}


def test_find_issues_detects_bit_flip_in_any_file(store_path):
    result = StageResult(pa.table({"topic_id": ["t"]}))
    Cache(Store(store_path).blobs).write_result("stage", "key", result)
    rng = random.Random(0)
    for key, path in list_store_files(store_path).items():
        original_data = path.read_bytes()
        corrupt_data = bytearray(original_data)
        corrupt_data[rng.randrange(len(original_data))] ^= 1 << rng.randrange(8)
        path.write_bytes(corrupt_data)
        assert (key, IssueReason.CORRUPT_FILE) in find_issue_reasons(store_path)
        path.write_bytes(original_data)
    assert not find_issue_reasons(store_path)


def test_find_issues_reports_missing_file_unless_optional(store_path):
    for key, path in list_store_files(store_path).items():
        backup_path = path.rename(store_path.parent / "backup")
        if key.startswith(("adhoc", "answers", "runs", "search")):
            assert not find_issue_reasons(store_path)
        else:
            assert (key, IssueReason.MISSING_FILE) in find_issue_reasons(store_path)
        backup_path.rename(path)


@pytest.mark.parametrize(
    ("citation_overrides", "expected_reason"),
    [
        ({"version": "0" * 32}, IssueReason.MISSING_CITED_VERSION),
        ({"end": 10**6}, IssueReason.CITATION_MISMATCH),
        ({"start": -1}, IssueReason.CITATION_MISMATCH),
    ],
)
def test_find_issues_reports_invalid_citation(store_path, citation_overrides, expected_reason):
    editions = Editions(Store(store_path))
    rows = editions.read(DAY).to_pylist()
    citation = rows[0]["sentences"][0]["citations"][0]
    citation |= citation_overrides
    editions.publish(DAY, pa.Table.from_pylist(rows, SUMMARIES), editions.read_provenance(DAY))
    [issue] = Verifier(str(store_path)).find_issues()
    assert (issue.key, issue.reason) == (EDITION_KEY, expected_reason)
    assert repr(citation["article_id"]) in str(issue)


def test_find_issues_reports_copied_sentence_that_differs_from_cited_span(store_path):
    editions = Editions(Store(store_path))
    rows = editions.read(DAY).to_pylist()
    rows[0]["sentences"][0] |= {"kind": "copied", "text": "Something else."}
    editions.publish(DAY, pa.Table.from_pylist(rows, SUMMARIES), editions.read_provenance(DAY))
    assert find_issue_reasons(store_path) == {(EDITION_KEY, IssueReason.CITATION_MISMATCH)}


def test_verify_prints_command_that_repairs_edition(prefect, store_path, cli):
    edition_path = store_path / EDITION_KEY
    edition_path.write_bytes(edition_path.read_bytes()[1:])
    result = cli("verify", "--store", store_path)
    assert result.exit_code == 1 and "is damaged. Delete it." in result.stdout
    edition_path.unlink()
    repair_arguments = result.stdout.split("`")[1].split()[1:]
    assert cli(*repair_arguments).exit_code == 0
    result = cli("verify", "--store", store_path)
    assert (result.exit_code, result.stdout, "is intact" in result.stderr) == (0, "", True)


def test_find_issues_rejects_missing_store_and_newer_format(store_path, tmp_path):
    with pytest.raises(StoreError, match="There is no store"):
        find_issue_reasons(tmp_path / "missing")
    (store_path / MARKER_KEY).write_text('{"format_version": 99}')
    with pytest.raises(StoreError, match="format version 99"):
        find_issue_reasons(store_path)
