"""Kill a nightly run at random times, and check that no row is lost or duplicated.

    python benchmarks/soak.py [--kills 100] [--seed 0] [--under s3://bucket/prefix]

Each round starts from a store with two editions, and executes a run that corrects the first,
relinks the second and adds a third. The round samples a phase and one of its writes, and sends
SIGKILL at a random time between the start of that write and the next. For the phase "migrating",
the store is the tests' store of format 1. The round then checks that:

- every edition is either the old or the new revision, and no article is duplicated;
- the next run rewrites no completed result;
- that run produces the rows, revisions and rejects of an uninterrupted run, and `verify` passes.

Runs are forked from this process to avoid repeating imports and model loading.
"""

import argparse
import gc
import io
import itertools
import json
import os
import random
import signal
import sys
import tempfile
import threading
import time
import traceback
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

import pyarrow.parquet as pq

from nutgraf.cli.options import silence_prefect

silence_prefect()

from prefect.events.worker import EventsWorker  # noqa: E402
from prefect.logging.handlers import APILogWorker  # noqa: E402

from nutgraf.config import DATA_DIRECTORY  # noqa: E402
from nutgraf.flows.nightly import nightly  # noqa: E402
from nutgraf.flows.serving.server import ensure_prefect_server  # noqa: E402
from nutgraf.storage import batch_log, editions, layout  # noqa: E402
from nutgraf.storage.backends.disk import DiskBackend  # noqa: E402
from nutgraf.storage.backends.factory import open_backend  # noqa: E402
from nutgraf.storage.backends.s3 import S3Backend  # noqa: E402
from nutgraf.tasks.ingestion import ingest  # noqa: E402
from nutgraf.tasks.maintenance.verify import Verifier  # noqa: E402

SAMPLE_PATH = DATA_DIRECTORY / "wikinews" / "five_stories.jsonl"
FORMAT_1_PATH = Path(__file__).parents[1] / "tests" / "storage" / "format-1" / "store"
TOP_LEVEL_KEYS = [entry.name for entry in layout.ENTRIES if not entry.is_directory]
RESULT_DIRECTORIES = (
    layout.ARTICLES_DIRECTORY,
    layout.REJECTS_DIRECTORY,
    layout.BATCHES_DIRECTORY,
    layout.SEARCH_DIRECTORY,
    layout.SNAPSHOTS_DIRECTORY,
    layout.INTERMEDIATES_DIRECTORY,
    layout.SUMMARIES_DIRECTORY,
    layout.ADHOC_DIRECTORY,
    layout.ANSWERS_DIRECTORY,
)
PUBLISHED_ENTRIES = (
    layout.ADHOC_DIRECTORY,
    layout.ANSWERS_DIRECTORY,
    layout.SUMMARIES_DIRECTORY,
    layout.ARTICLES_DIRECTORY,
    layout.REJECTS_DIRECTORY,
    layout.MERGES_DIRECTORY,
    layout.PUBLICATIONS_KEY,
)
PHASES_BY_ENTRY = {
    layout.PENDING_DIRECTORY: "ingest: staging",
    layout.BATCHES_DIRECTORY: "ingest: committing",
    layout.ARTICLES_DIRECTORY: "ingest: moving",
    layout.REJECTS_DIRECTORY: "ingest: moving",
    layout.SEARCH_DIRECTORY: "indexing",
    layout.SNAPSHOTS_DIRECTORY: "compacting",
    layout.INTERMEDIATES_DIRECTORY: "summarizing",
    layout.SUMMARIES_DIRECTORY: "publishing",
    layout.MERGES_DIRECTORY: "listing editions",
    layout.PUBLICATIONS_KEY: "listing editions",
}
MIGRATION_PHASE = "migrating"
END_KEY = "end"  # logged after the last write of a run that was not killed


class WriteEvent(NamedTuple):
    key: str
    start_time: float


class Scenario(NamedTuple):
    """An initial store, and the writes and rows of an uninterrupted run on it."""

    initial_files: dict[str, bytes]
    reference_writes: list[WriteEvent]
    final_rows: dict[str, list[str]]


def write_source_files(directory):
    """Distribute each topic's articles over three days. One topic has no ids, to test grouping."""
    records = [json.loads(line) for line in SAMPLE_PATH.read_text().splitlines()]
    article_counts, first_records, second_records = Counter(), [], ["not a record"]
    for record in records:
        day = 13 + article_counts[record["topic_id"]] % 3
        article_counts[record["topic_id"]] += 1
        record |= {"published": f"2020-01-{day}", "text": record["text"][:600]}
        if record["topic_id"] == records[-1]["topic_id"]:
            record = record | {"topic_id": None}
        (second_records if day == 15 else first_records).append(record)
    original_record = first_records[0]
    correction = original_record | {"text": original_record["text"][:400], "updated": "2020-01-15"}
    second_records += [correction, "also not a record"]
    for name, file_records in (("first", first_records), ("second", second_records)):
        lines = (json.dumps(record) + "\n" for record in file_records)
        (directory / f"{name}.jsonl").write_text("".join(lines))


def run_nightly_flow(source_path, store_url):
    ingest._BATCH_CHARACTERS = 5000  # split each source file into several batches
    batch_log.MIN_SNAPSHOT_BATCHES = editions._MIN_SNAPSHOT_CHANGES = 1
    editions._MODIFIED_TIME_RESOLUTION_SECONDS = 0
    nightly(str(source_path), store_url, settings={"method": "quick"}, workers=1)


def run_in_subprocess(source_path, store_url, kill_write_index=None, delay_seconds=0):
    """Run the flow in a forked child. Return whether it was killed, and its write events."""
    with tempfile.TemporaryFile("a+", buffering=1) as log_file:
        if not (child_pid := os.fork()):
            try:
                os.setsid()
                instrument_writes(log_file, kill_write_index, delay_seconds)
                run_nightly_flow(source_path, store_url)
                print(END_KEY, time.monotonic(), file=log_file)
                os._exit(0)
            except BaseException:
                traceback.print_exc()
                os._exit(1)
        exit_code = os.waitstatus_to_exitcode(os.waitpid(child_pid, 0)[1])
        if exit_code not in (0, -signal.SIGKILL):
            sys.exit(f"The run on {store_url} failed with exit code {exit_code}.")
        log_file.seek(0)
        writes = [WriteEvent(key, float(timestamp)) for key, timestamp in map(str.split, log_file)]
    return writes[-1].key != END_KEY, writes


def instrument_writes(log_file, kill_write_index, delay_seconds):
    """Log each write, and send SIGKILL `delay_seconds` after write `kill_write_index` starts."""
    write_indices = itertools.count()

    def wrap_write(original_write):
        def log_and_write(self, key, *args, **kwargs):
            print(key, time.monotonic(), file=log_file)
            if next(write_indices) == kill_write_index:
                threading.Timer(delay_seconds, os.killpg, (0, signal.SIGKILL)).start()
            original_write(self, key, *args, **kwargs)

        return log_and_write

    DiskBackend.write = wrap_write(DiskBackend.write)
    S3Backend._put_object = wrap_write(S3Backend._put_object)


def read_store_files(store_url):
    blobs = open_backend(store_url)
    directories = (*RESULT_DIRECTORIES, layout.MERGES_DIRECTORY, layout.PENDING_DIRECTORY)
    keys = [*TOP_LEVEL_KEYS, *(key for name in directories for key in blobs.list_keys(name))]
    return {key: data for key in keys if (data := blobs.read(key)) is not None}


def parse_published_rows(files):
    """Return the published rows as parsed by PyArrow alone, keyed by edition key or table name."""
    rows_by_table = defaultdict(list)
    for key, data in files.items():
        if (entry_name := layout.get_entry_name(key)) in PUBLISHED_ENTRIES:
            table_name = key if entry_name == layout.SUMMARIES_DIRECTORY else entry_name
            for row in pq.ParquetFile(io.BytesIO(data)).read(use_threads=False).to_pylist():
                row.pop("published_at", None)
                rows_by_table[table_name].append(repr(drop_nulls(row)))
    return {table_name: sorted(rows) for table_name, rows in rows_by_table.items()}


def drop_nulls(value):
    """Remove null fields, so that a format 1 row equals its migrated form."""
    if isinstance(value, dict):
        return {name: drop_nulls(item) for name, item in value.items() if item is not None}
    return list(map(drop_nulls, value)) if isinstance(value, list) else value


def find_errors_after_kill(actual_rows, initial_rows, final_rows):
    for name in {*actual_rows, *initial_rows}:
        is_edition = name.startswith(layout.SUMMARIES_DIRECTORY)
        if is_edition and actual_rows.get(name) not in (initial_rows.get(name), final_rows[name]):
            yield f"{name} is neither the old nor the new revision"
    actual_articles = Counter(actual_rows[layout.ARTICLES_DIRECTORY])
    if Counter(initial_rows[layout.ARTICLES_DIRECTORY]) - actual_articles:
        yield "an article is missing"
    if actual_articles - Counter(final_rows[layout.ARTICLES_DIRECTORY]):
        yield "an article is duplicated"


def find_errors_after_resume(store_url, files_after_kill, resume_writes, final_rows):
    files, rows_after_kill = read_store_files(store_url), parse_published_rows(files_after_kill)
    actual_rows = parse_published_rows(files)
    for name in {*actual_rows, *final_rows}:
        if actual_rows.get(name) != final_rows.get(name):
            yield f"{name} differs from the uninterrupted run"
    for key, _ in resume_writes:
        is_edition = key.startswith(layout.SUMMARIES_DIRECTORY)
        was_outdated = is_edition and rows_after_kill.get(key) != final_rows[key]
        # Compare bytes, because an edition with correct rows may still need new provenance.
        is_unchanged = key in files_after_kill and files.get(key) == files_after_kill[key]
        if key.startswith(RESULT_DIRECTORIES) and not was_outdated and is_unchanged:
            yield f"{key} was rewritten with identical content"
    yield from (f"{key} was not moved" for key in files if key.startswith(layout.PENDING_DIRECTORY))
    yield from map(str, Verifier(store_url).find_issues())


def get_phase(writes, write_index):
    # A migration starts and ends with a write of the marker, which is otherwise never written.
    key = writes[write_index].key
    marker_count = sum(write.key == layout.MARKER_KEY for write in writes[:write_index])
    if key == layout.MARKER_KEY or marker_count == 1:
        return MIGRATION_PHASE
    return PHASES_BY_ENTRY.get(layout.get_entry_name(key), "starting and ending")


def write_store_files(store_url, files):
    blobs = open_backend(store_url)
    for key, data in files.items():
        blobs.write(key, data)


def record_scenario(initial_url, source_path, reference_url):
    initial_files = read_store_files(initial_url)
    write_store_files(reference_url, initial_files)
    _, writes = run_in_subprocess(source_path, reference_url)
    return Scenario(initial_files, writes, parse_published_rows(read_store_files(reference_url)))


def run_soak_test(scratch_directory, base_url, kill_count, rng):
    """Run rounds until `kill_count` runs were killed, and return the number of errors."""
    write_source_files(scratch_directory)
    source_path = scratch_directory / "second.jsonl"
    # This run also loads the modules and models that the forked children need.
    run_nightly_flow(scratch_directory / "first.jsonl", f"{base_url}/first")
    APILogWorker.drain_all()  # forking is unsafe while a background thread is active
    EventsWorker.drain_all()
    gc.freeze()
    current_scenario = record_scenario(f"{base_url}/first", source_path, f"{base_url}/reference")
    format_1_scenario = record_scenario(str(FORMAT_1_PATH), source_path, f"{base_url}/migrated")
    indices_by_phase = defaultdict(list)
    for scenario in (format_1_scenario, current_scenario):
        for write_index in range(len(scenario.reference_writes) - 1):
            phase = get_phase(scenario.reference_writes, write_index)
            if (phase == MIGRATION_PHASE) == (scenario is format_1_scenario):
                indices_by_phase[phase].append(write_index)

    kills_by_phase, kill_positions, error_count, round_number = Counter(), set(), 0, 0
    while kills_by_phase.total() < kill_count:
        round_number += 1
        phase = min(indices_by_phase, key=lambda name: (kills_by_phase[name], rng.random()))
        scenario = format_1_scenario if phase == MIGRATION_PHASE else current_scenario
        initial_files, reference_writes, final_rows = scenario
        write_index = rng.choice(indices_by_phase[phase])
        write, next_write = reference_writes[write_index : write_index + 2]
        delay_seconds = rng.uniform(0, next_write.start_time - write.start_time)
        store_url = f"{base_url}/{round_number}"
        write_store_files(store_url, initial_files)
        was_killed, writes = run_in_subprocess(source_path, store_url, write_index, delay_seconds)
        if not was_killed:
            continue
        kills_by_phase[get_phase(writes, -1)] += 1
        kill_positions.add((scenario is format_1_scenario, len(writes)))
        files_after_kill = read_store_files(store_url)
        rows_after_kill = parse_published_rows(files_after_kill)
        initial_rows = parse_published_rows(initial_files)
        errors = list(find_errors_after_kill(rows_after_kill, initial_rows, final_rows))
        _, resume_writes = run_in_subprocess(source_path, store_url)
        errors += find_errors_after_resume(store_url, files_after_kill, resume_writes, final_rows)
        error_count += len(errors)
        for error in errors:
            print(f"Round {round_number}, killed at {writes[-1].key}: {error}", flush=True)
    for phase in indices_by_phase:
        print(f"{kills_by_phase[phase]:4} kills in {phase}")
    print(
        f"{kill_count} kills at {len(kill_positions)} distinct positions among "
        f"{sum(map(len, indices_by_phase.values()))} writes: {error_count} errors."
    )
    return error_count


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--under", help="an empty directory or s3:// prefix for the stores")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch_directory, ensure_prefect_server():
        error_count = run_soak_test(
            Path(scratch_directory),
            arguments.under or scratch_directory,
            arguments.kills,
            random.Random(arguments.seed),
        )
        sys.exit(bool(error_count))


if __name__ == "__main__":
    main()
