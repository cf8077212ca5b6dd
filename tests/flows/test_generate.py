import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import replace

import pandas as pd
import pytest

import nutgraf
from nutgraf.errors import InputError, NutgrafError, SettingsError
from nutgraf.flows.backfill import backfill
from nutgraf.flows.execution import batching, workers
from nutgraf.flows.execution.process_pool import ProcessPool
from nutgraf.flows.generate import execute_generate_runs
from nutgraf.flows.nightly import nightly
from nutgraf.flows.run_history import read_runs
from nutgraf.tasks.cache import Cache
from nutgraf.tasks.editions import shards
from nutgraf.tasks.stages.generate import GENERATE

TEXT = "A storm closed the port of Alby for three days."
SETTINGS = {"method": "quick", "generate": {"generator": "pointer"}}


@pytest.fixture
def deployment_id(client, monkeypatch):
    """Yield the id of the generate deployment while a thread executes its runs."""
    deployment_id = client.create_deployment(
        client.create_flow_from_name("nutgraf-generate"), "thread"
    )
    monkeypatch.setenv("NUTGRAF_GENERATE_DEPLOYMENT", "nutgraf-generate/thread")
    stop_event = threading.Event()
    with ThreadPoolExecutor(1) as executor:
        future = executor.submit(
            copy_context().run, execute_generate_runs, "nutgraf-generate/thread", 8, stop_event
        )
        yield deployment_id
        stop_event.set()
        future.result()
    client.delete_deployment(deployment_id)


def test_generate_deployment_must_exist(client, tmp_path, jsonl, monkeypatch):
    monkeypatch.setenv("NUTGRAF_GENERATE_DEPLOYMENT", "nutgraf-generate/never-deployed")
    with pytest.raises(SettingsError, match="a deployment on this Prefect server"):
        nightly(str(jsonl([{"text": TEXT}])), str(tmp_path / "store"), settings=SETTINGS)
    for name in ("nutgraf-generate/never-deployed", "nutgraf-ask/ask", "gpu"):
        with pytest.raises(SettingsError, match="expected nutgraf-generate/NAME"):
            execute_generate_runs(name, 1, threading.Event())


def test_execute_generate_runs_continues_after_failed_run(deployment_id, tmp_path, jsonl):
    source, store = str(jsonl([{"text": TEXT}])), str(tmp_path / "store")
    compute_key = Cache.compute_key

    def compute_different_key_in_worker(stage, *arguments):
        return compute_key(stage, *arguments) + "x" * (stage is batching.SHARED_GENERATE)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Cache, "compute_key", staticmethod(compute_different_key_in_worker))
        with pytest.raises(NutgrafError, match="differs from its caller's"):
            nightly(source, store, settings=SETTINGS)
    assert nightly(source, store, settings=SETTINGS).computed["generate"] == 1
    assert nutgraf.read_summaries(store)["summary"].tolist() == [TEXT]
    runs = read_runs({"deployment_id": {"any_": [deployment_id]}})
    assert sorted(run.state_name for run in runs) == ["Completed", "Failed"]


@pytest.mark.parametrize("generator_location", ["deployment", "local GPU"])
def test_backfill_prepares_more_shards_than_workers_during_generation(
    request, prefect, tmp_path, jsonl, monkeypatch, generator_location
):
    records = [
        {"text": TEXT.replace("Alby", name), "topic_id": name, "published": "2020-01-12"}
        for name in ("Alby", "Brill", "Crewe")
    ]
    source = str(jsonl(records))
    monkeypatch.setattr(shards, "MAX_SHARD_ARTICLES", 1)
    backfill(str(tmp_path / "expected"), source, settings=SETTINGS, workers=1)
    if generator_location == "deployment":
        request.getfixturevalue("deployment_id")
    else:
        monkeypatch.setattr(workers, "_is_cuda", lambda _: True)
    # Run the workers' tasks in threads. `run_job_in_worker` replaces the log handlers.
    monkeypatch.setattr(ProcessPool, "run_task", lambda _, task: task())
    for name in ("handlers", "propagate"):
        logger = logging.getLogger("nutgraf")
        monkeypatch.setattr(logger, name, getattr(logger, name))
    barrier, wait_for_future = threading.Barrier(3, timeout=120), batching.wait_for_future

    def wait_for_all_shards(future):
        barrier.wait()
        return wait_for_future(future)

    monkeypatch.setattr(batching, "wait_for_future", wait_for_all_shards)
    report = backfill(str(tmp_path / "store"), source, settings=SETTINGS, workers=2)
    assert [report.computed[name] for name in ("shard", "select", "generate", "compose")] == [3] * 4
    pd.testing.assert_frame_equal(
        nutgraf.read_summaries(tmp_path / "store"), nutgraf.read_summaries(tmp_path / "expected")
    )


def test_stage_batcher_merges_waiting_calls_and_isolates_failures(monkeypatch):
    batches, is_computing, may_finish = [], threading.Event(), threading.Event()

    def scale_topics(factor, topics):
        batches.append(topics)
        is_computing.set()
        assert may_finish.wait(60)
        if None in topics:
            raise InputError("Invalid topic.")
        return [factor * topic for topic in topics]

    stage = batching.StageBatcher(replace(GENERATE, compute=scale_topics), max_batch_topics=3).stage
    queued_calls, wait_for_future = threading.Semaphore(0), batching.wait_for_future
    monkeypatch.setattr(
        batching,
        "wait_for_future",
        lambda future: queued_calls.release() or wait_for_future(future),
    )
    calls = [(1, [1]), (1, [2, 3]), (10, [4]), (1, [5]), (1, [6]), (10, [None])]
    with ThreadPoolExecutor(len(calls)) as executor:
        futures = []
        for call in calls:
            futures.append(executor.submit(stage.compute, *call))
            assert queued_calls.acquire(timeout=60) and is_computing.wait(60)
        may_finish.set()
    assert batches == [[1], [2, 3, 5], [4, None], [4], [None], [6]]
    assert [future.result() for future in futures[:-1]] == [[1], [2, 3], [40], [5], [6]]
    assert isinstance(futures[-1].exception(), InputError)
