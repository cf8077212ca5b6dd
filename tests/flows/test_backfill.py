import json
import os
import signal
import socket
import uuid
from datetime import date, timedelta
from pathlib import Path

import pandas as pd
import pytest
from prefect import get_client
from prefect.runtime import flow_run
from prefect.settings import PREFECT_API_URL, temporary_settings
from prefect.states import Cancelling

import nutgraf
from benchmarks.loopback import start_ray_cluster
from nutgraf import progress
from nutgraf.errors import NutgrafError, StoreError, StoreUnavailableError
from nutgraf.flows.backfill import BackfillError, backfill
from nutgraf.flows.execution import cancellation, jobs, ray_pool, scheduler, task_runner, workers
from nutgraf.flows.execution.process_pool import ProcessPool
from nutgraf.flows.nightly import nightly
from nutgraf.storage.backends.disk import DiskBackend
from nutgraf.storage.editions import Editions
from nutgraf.storage.store import Store
from nutgraf.tasks.editions import shards

pytestmark = pytest.mark.usefixtures("prefect")
EVENTS = Path(__file__).parents[1] / "tasks" / "editions" / "events.jsonl"
ARTICLES = {
    article["article_id"]: article for article in map(json.loads, EVENTS.read_text().splitlines())
}
DAYS = [date(2020, 1, 12) + timedelta(offset) for offset in (0, 1, 2, 4)]
ARTICLE_NAMES_BY_DAY = [
    ["chile-1"],
    ["chile-1"],
    ["chile-1", "japan-1", "rates"],
    ["chile-1", "japan-1"],
]
ARCHIVE_RECORDS = [
    ARTICLES[name]
    | {"article_id": f"{name} {day}", "published": str(day)}
    | {"text": ARTICLES[name]["text"].replace("five", str(day.day))}
    for day, names in zip(DAYS, ARTICLE_NAMES_BY_DAY, strict=True)
    for name in names
]


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    path = tmp_path_factory.mktemp("archive") / "news.jsonl"
    path.write_text("\n".join(map(json.dumps, ARCHIVE_RECORDS)))
    return str(path)


@pytest.fixture(scope="module")
def nightly_rows(prefect, archive, tmp_path_factory):
    """The summary rows from running the nightly flow on each day in order."""
    store = str(tmp_path_factory.mktemp("nightly"))
    for day in DAYS:
        nightly(archive, store, day, {"method": "quick"})
    rows = nutgraf.read_summaries(store)
    assert rows["whats_new"].str.contains("At least 1[346] people").sum() == 3
    return rows


@pytest.fixture
def store(tmp_path):
    return str(tmp_path / "store")


@pytest.fixture
def small_shards(monkeypatch):
    """Lower the shard size, so that days 1 and 2 share a shard and day 3 has several."""
    monkeypatch.setattr(shards, "MAX_SHARD_ARTICLES", 2)


@pytest.fixture
def worker_crash(small_shards, tmp_path, monkeypatch):
    """Kill the first worker that reaches the rank stage.

    Return a function that reads OMP_NUM_THREADS by pid for the processes that ran a stage.
    """
    pid_log, crash_marker = tmp_path / "pids", tmp_path / "died"

    def bind_job(job):
        def run_job():
            from nutgraf.flows.execution.task_runner import TaskRunner

            original_method = TaskRunner.compute_stage

            def compute_or_crash(self, settings, stage, /, **inputs):
                with pid_log.open("a") as file:
                    print(os.getpid(), os.environ["OMP_NUM_THREADS"], file=file)
                if stage.name == "rank":
                    try:
                        crash_marker.touch(exist_ok=False)
                    except FileExistsError:
                        pass
                    else:
                        os.kill(os.getpid(), signal.SIGKILL)
                return original_method(self, settings, stage, **inputs)

            TaskRunner.compute_stage = compute_or_crash
            try:
                return jobs.run_job_in_worker(job)
            finally:
                TaskRunner.compute_stage = original_method

        return run_job

    def read_thread_counts():
        assert crash_marker.exists()
        return dict(map(int, line.split()) for line in pid_log.read_text().splitlines())

    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    monkeypatch.setattr(workers, "_bind_job", bind_job)
    return read_thread_counts


def test_backfill_matches_nightly_rows_in_single_process(archive, nightly_rows, store):
    report = backfill(store, archive, method="quick")
    pd.testing.assert_frame_equal(nutgraf.read_summaries(store), nightly_rows)
    assert [edition.date for edition in report.editions] == DAYS
    # One shard computes the summaries, and one computes `whats_new`.
    assert (report.computed["shard"], report.computed["segment"]) == (2, 2)

    rerun = backfill(store)
    assert (rerun.editions, rerun.finished_before, rerun.computed) == ([], 4, {})
    shorter_report = backfill(store, end=DAYS[0], words=20, adopt_settings=True)
    assert ([edition.date for edition in shorter_report.editions], shorter_report.relinked) == (
        DAYS[:1],
        DAYS[1:],
    )


def test_backfill_matches_nightly_rows_after_worker_crash(
    archive, nightly_rows, store, worker_crash
):
    report = backfill(store, archive, method="quick", workers=2)
    pd.testing.assert_frame_equal(nutgraf.read_summaries(store), nightly_rows)
    thread_counts = worker_crash()
    assert len(thread_counts) == 3 and os.getpid() not in thread_counts
    assert set(thread_counts.values()) == {1}
    assert report.cached["segment"] >= 1  # the killed worker's completed stages
    assert not any(Path(f"/proc/{pid}").exists() for pid in thread_counts)


def test_backfill_matches_nightly_rows_on_ray_and_s3_after_worker_crash(
    archive, nightly_rows, minio, worker_crash
):
    store = f"s3://news/{uuid.uuid4().hex}"
    with start_ray_cluster(node_count=2) as address:
        backfill(store, archive, method="quick", ray_address=address)
    pd.testing.assert_frame_equal(nutgraf.read_summaries(store), nightly_rows)
    thread_counts = worker_crash()
    assert len(thread_counts) >= 2 and os.getpid() not in thread_counts
    assert set(thread_counts.values()) == {1}


def test_backfill_fails_day_when_shard_crashes_every_worker(
    archive, store, small_shards, monkeypatch
):
    monkeypatch.setattr(workers, "_bind_job", lambda job: lambda: os._exit(1))
    monkeypatch.setattr(workers, "_MAX_SHARD_ATTEMPTS", 1)
    with pytest.raises(BackfillError, match=f"{DAYS[2]} failed: . workers died"):
        backfill(store, archive, DAYS[2], DAYS[2], method="quick", workers=2)


def test_backfill_on_ray_limits_retries_and_reports_out_of_memory(archive, store, monkeypatch):
    original_method, attempts = ray_pool.RayPool.run_task, []
    monkeypatch.setattr(
        ray_pool.RayPool, "run_task", lambda *args: attempts.append(1) or original_method(*args)
    )
    monkeypatch.setattr(workers, "_MAX_SHARD_ATTEMPTS", 2)
    with (
        # With this threshold, Ray's memory monitor kills every task.
        start_ray_cluster(node_count=1, memory_usage_threshold=0.001) as address,
        pytest.raises(BackfillError, match=r"2 workers died .* its node ran out of memory"),
    ):
        backfill(store, archive, DAYS[0], DAYS[0], method="quick", ray_address=address)
    assert len(attempts) == 2


def test_convert_ray_error_reports_version_mismatch_only_for_import_error(monkeypatch):
    # Ray reads this variable on import, and `start_ray_cluster` requires the value 0.
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    from ray import exceptions

    for error in (exceptions.NodeDiedError(""), exceptions.LocalRayletDiedError()):
        converted_error = ray_pool._convert_ray_error(error)
        assert isinstance(converted_error, jobs.WorkerLostError)
        assert "node died" in str(converted_error)
    for cause in (ImportError("no nutgraf"), OSError("no space")):
        message = str(ray_pool._convert_ray_error(exceptions.RayTaskError("f", "", cause)))
        assert str(cause) in message and ("version" in message) == isinstance(cause, ImportError)


def test_backfill_publishes_when_workers_cannot_reach_prefect(
    archive, store, small_shards, monkeypatch
):
    def bind_job(job):
        def run_job():
            jobs._EVENT_FLUSH_TIMEOUT_SECONDS = 0.1
            return jobs.run_job_in_worker(job)

        return run_job

    def run_task_during_outage(_, task):
        with temporary_settings({PREFECT_API_URL: unreachable_url}):
            return original_method(process_pool, task)

    original_method, process_pool = ProcessPool.run_task, ProcessPool(1)
    monkeypatch.setattr(workers, "_bind_job", bind_job)
    monkeypatch.setattr(ProcessPool, "run_task", run_task_during_outage)
    with socket.socket() as non_listening_socket:
        non_listening_socket.bind(("127.0.0.1", 0))
        unreachable_url = f"http://127.0.0.1:{non_listening_socket.getsockname()[1]}/api"
        try:
            report = backfill(store, archive, DAYS[2], DAYS[2], method="quick", workers=2)
            assert process_pool._executors
        finally:
            process_pool.cancel_tasks()
    assert [edition.date for edition in report.editions] == [DAYS[2]]


def test_backfill_stops_when_cancelled_in_prefect(archive, store, small_shards, cli, monkeypatch):
    original_function, run_ids = scheduler.publish_edition, []

    def cancel_and_publish(*arguments):
        run_ids.append(flow_run.id)
        get_client(sync_client=True).set_flow_run_state(flow_run.id, Cancelling())
        assert progress._cancel_event.get().wait(60)
        return original_function(*arguments)

    monkeypatch.setattr(cancellation, "_POLL_INTERVAL_SECONDS", 0.2)
    monkeypatch.setattr(scheduler, "publish_edition", cancel_and_publish)
    result = cli("backfill", archive, "--store", store, "--method", "quick", "--workers", 1)
    assert result.exit_code == 1 and "Error: The run was cancelled." in result.stderr
    assert Editions(Store(store)).list_dates() == DAYS[:2]  # the days of the first task
    assert get_client(sync_client=True).read_flow_run(run_ids[0]).state_name == "Cancelled"


def test_backfill_reports_failed_day_and_publishes_rest_of_shard(archive, nightly_rows, store, cli):
    backfill(store, archive, DAYS[0], DAYS[0], method="quick")
    (path,) = Path(store, f"articles/date={DAYS[1]}").iterdir()
    original_bytes = path.read_bytes()
    path.write_bytes(b"?" + original_bytes[1:])
    exit_code, stdout, stderr = cli("backfill", "--store", store)
    assert (exit_code, stdout) == (1, "")
    assert f"{DAYS[1]} failed: {path} is damaged" in stderr
    assert "Days: 2 published, 1 finished before, 1 failed." in stderr
    record = json.loads(max(Path(store, "runs").iterdir()).read_text())
    assert list(record["failed"]) == [str(DAYS[1])]

    path.write_bytes(original_bytes)
    repaired_report = backfill(store)
    assert ([edition.date for edition in repaired_report.editions], repaired_report.relinked) == (
        [DAYS[1]],
        DAYS[2:],
    )
    pd.testing.assert_frame_equal(nutgraf.read_summaries(store), nightly_rows)


@pytest.mark.parametrize(
    ("error_type", "expected_attempt_count", "published_count"),
    [(StoreUnavailableError, 4, 1), (StoreError, 1, 3)],
)
def test_backfill_retries_only_transient_errors_and_resumes(
    archive, nightly_rows, store, monkeypatch, error_type, expected_attempt_count, published_count
):
    original_method, attempted_keys = DiskBackend.update, []

    def fail_update(self, key, *arguments):
        if key.startswith(f"summaries/date={DAYS[1]}"):
            attempted_keys.append(key)
            raise error_type("injected error")
        return original_method(self, key, *arguments)

    with monkeypatch.context() as patch, pytest.raises(NutgrafError):
        patch.setattr(DiskBackend, "update", fail_update)
        patch.setattr(task_runner, "_RETRY_DELAYS_SECONDS", [0.0] * 3)
        backfill(store, archive, method="quick")
    assert len(attempted_keys) == expected_attempt_count
    assert backfill(store).finished_before == published_count
    pd.testing.assert_frame_equal(nutgraf.read_summaries(store), nightly_rows)


def test_backfill_rejects_undated_article(jsonl, store, cli):
    source = jsonl(
        [ARCHIVE_RECORDS[0], {"text": "A storm closed the port of Alby for three days."}]
    )
    exit_code, _, stderr = cli("backfill", source, "--store", store, "--method", "quick")
    assert exit_code == 0
    assert "1 stored, 0 already stored, 1 rejected" in stderr
    assert "date" in pd.read_parquet(f"{store}/rejects")["reason"][0]
    exit_code, _, stderr = cli("backfill", "--store", store, "--from", "2021-01-01")
    assert exit_code == 1 and f"run from {DAYS[0]} to {DAYS[0]}" in stderr


def test_backfill_rejects_invalid_arguments_before_writing(archive, store, cli, monkeypatch):
    def run_invalid_command(*arguments):
        exit_code, _, stderr = cli("backfill", "--store", store, *arguments)
        assert exit_code == 1 and not Path(store).exists()
        return stderr

    assert "no store" in run_invalid_command()
    assert "is after" in run_invalid_command(archive, "--from", "2020-02-01", "--to", "2020-01-01")
    with socket.socket() as non_listening_socket:
        non_listening_socket.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{non_listening_socket.getsockname()[1]}"
        assert "No Ray cluster" in run_invalid_command(archive, "--ray-address", address)
        stderr = run_invalid_command(archive, "--ray-address", f"ray://{address}?token=sesame")
        assert "credentials" in stderr and "sesame" not in stderr
        monkeypatch.setattr(ray_pool, "find_spec", lambda _: None)
        assert "nutgraf[ray]" in run_invalid_command(archive, "--ray-address", address)
