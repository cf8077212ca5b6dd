"""The served flows, called in this process."""

import os
import pickle
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from prefect import get_client
from prefect.artifacts import Artifact
from prefect.flow_engine import run_flow
from prefect.states import Scheduled

import nutgraf
from nutgraf.config import Settings, read_overrides
from nutgraf.flows import forms, schedule
from nutgraf.flows.run_history import read_runs
from nutgraf.flows.schedule import get_last_complete_day, list_source_dates, scheduled
from nutgraf.storage.editions import Editions
from nutgraf.storage.store import Store

TEXT = "Floods closed the main road into the town of Alby for a second week, the council said."
DAY = date(2020, 1, 15)


@pytest.fixture
def store(prefect, tmp_path, monkeypatch):
    """The store of a deployment whose last complete day is `DAY`."""
    monkeypatch.setattr(schedule, "get_last_complete_day", lambda now, timezone: DAY)
    monkeypatch.setenv("NUTGRAF_SOURCE", str(tmp_path / "source"))
    monkeypatch.setenv("NUTGRAF_STORE", str(tmp_path / "store"))
    monkeypatch.setenv("NUTGRAF_SETTINGS", '{"method": "quick"}')
    monkeypatch.delenv("NUTGRAF_WEBHOOK", raising=False)
    return tmp_path / "store"


def make_articles(*days):
    return [
        {"topic_id": f"t{day}", "published": f"2020-01-{day}", "text": f"{TEXT} It is day {day}."}
        for day in days
    ]


def list_published_days(store):
    return [day.day for day in Editions(Store(store)).list_dates()]


@pytest.mark.parametrize(
    ("zone", "cron"),
    [
        ("Europe/Paris", "30 2 * * *"),  # skipped in spring, and repeated in autumn
        # One run starts only 23 hours after the previous day's start.
        ("America/New_York", "30 0 * * *"),
        ("America/New_York", "30 23 * * *"),
        ("America/Santiago", "0 0 * * *"),  # midnight itself is skipped
        ("Pacific/Kiritimati", "0 2 * * *"),
    ],
)
def test_get_last_complete_day_returns_each_date_once_in_a_year(zone, cron):
    from prefect.server.schemas.schedules import CronSchedule

    start = datetime(2024, 1, 2, tzinfo=ZoneInfo(zone))
    run_times = CronSchedule(cron=cron, timezone=zone)._get_dates_generator(366, start)
    days = [get_last_complete_day(run_time.astimezone(UTC), zone) for run_time in run_times]
    assert days == [date(2024, 1, 1) + timedelta(offset) for offset in range(366)]


def test_list_source_dates_extends_before_latest_edition():
    assert min(list_source_dates(DAY, 1, [])) == date(2020, 1, 8)
    assert min(list_source_dates(DAY, 1, [date(2019, 12, 20), date(2020, 3, 1)])) == date(
        2019, 12, 13
    )
    assert len(list_source_dates(DAY, 1, [date(2001, 1, 1)])) == 366 + 8


def test_scheduled_publishes_through_last_complete_day_and_collects_garbage(
    store, jsonl, read_artifact, caplog
):
    jsonl([*make_articles(12, 16), {"topic_id": "undated", "text": TEXT}, {"title": "No text"}])
    Store(store).create("UTC")
    expired_file = store / "intermediates" / "select" / "old.parquet"
    expired_file.parent.mkdir(parents=True)
    expired_file.touch()
    os.utime(expired_file, (0, 0))

    assert scheduled(return_state=True).is_completed()

    assert list_published_days(store) == [12, 15]
    assert not expired_file.exists() and list((store / "intermediates").rglob("*.parquet"))
    assert TEXT in read_artifact("The top summaries")
    articles = read_artifact("Articles in and out")
    assert "| In: stored | 3 |" in articles and "| Out: rejected | 1 |" in articles
    assert "articles.jsonl, row 4" in articles
    assert "| ingest | 1 | 0 |" in Artifact.get("stages").data
    assert Artifact.get("progress").data == 100
    assert "Progress: 100% (finished)" in caplog.messages


def test_scheduled_publishes_then_fails_for_day_without_articles(store, jsonl, monkeypatch):
    monkeypatch.setenv("NUTGRAF_SETTINGS", '{"method": "quick", "days": 2}')
    jsonl(make_articles(14))
    state = scheduled(return_state=True)
    assert state.is_failed() and state.message.startswith("No articles for 2020-01-15 (UTC)")
    assert list_published_days(store) == [14, 15]


def test_forms_use_store_from_environment(store, jsonl, read_artifact):
    jsonl(make_articles(12, 13))
    forms.adhoc("short", words=20)
    assert nutgraf.read_summaries(store, name="short")["topic_id"].tolist() == ["t13"]
    assert not list_published_days(store)
    forms.backfill(end=date(2020, 1, 12), workers=1)
    assert list_published_days(store) == [12]
    forms.ask("floods in Alby")
    assert TEXT in read_artifact("The answer")


def test_forms_name_fields_in_errors(store, jsonl):
    jsonl(make_articles(12))
    state = forms.backfill(DAY, date(2020, 1, 1), return_state=True)
    assert state.message == '"start" 2020-01-15 is after "end" 2020-01-01.'
    state = forms.adhoc(date=DAY, return_state=True)
    assert state.message.endswith('pass a "date" in that range, or increase "days".')


def test_adhoc_lists_summaries_beyond_the_tenth(store, jsonl, read_artifact):
    jsonl([article | {"published": str(DAY)} for article in make_articles(*range(10, 22))])
    forms.adhoc("long")
    assert read_artifact("The top summaries").count("\n## ") == 10
    assert read_artifact("Summaries 11 to 12").count("## ") == 2


def test_manual_runs_are_not_missed_and_report_result_in_state_message(store, jsonl):
    jsonl(make_articles(15))
    client = get_client(sync_client=True)
    deployment_id = client.create_deployment(client.create_flow(scheduled), "manual")
    runs = [
        client.create_flow_run_from_deployment(
            deployment_id,
            state=Scheduled(scheduled_time=datetime.now(UTC) - timedelta(seconds=age)),
        )
        for age in (10, 5)
    ]
    assert [run_flow(scheduled, run, return_type="state").message for run in runs] == [
        "Editions published: 1. New articles: 1.",
        "Nothing to do: no edition has changed. New articles: 0.",
    ]


def test_scheduled_fails_and_calls_webhook_when_generation_times_out(
    store, jsonl, webhook_payloads, monkeypatch
):
    client = get_client(sync_client=True)
    flow_id = client.create_flow_from_name("nutgraf-generate")
    deployment_id = client.create_deployment(flow_id, "no-worker")
    monkeypatch.setenv(
        "NUTGRAF_SETTINGS", '{"method": "quick", "generate": {"generator": "pointer"}}'
    )
    monkeypatch.setenv("NUTGRAF_GENERATE_DEPLOYMENT", "nutgraf-generate/no-worker")
    monkeypatch.setenv("NUTGRAF_GENERATE_TIMEOUT_SECONDS", "1")
    jsonl(make_articles(14, 15))
    assert scheduled(return_state=True).is_failed()
    [payload] = webhook_payloads
    assert "after 1 s. Check that its worker is running" in payload["message"]
    runs = read_runs({"deployment_id": {"any_": [deployment_id]}})
    assert [run.state_name for run in runs] == ["Cancelled"]


def test_adhoc_never_unpickles_intermediates(store, jsonl, tmp_path):
    class PicklePayload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "unpickled"),)

    jsonl(make_articles(15))
    forms.adhoc("first")
    files = list((store / "intermediates").rglob("*.parquet"))
    assert files
    for file in files:
        file.write_bytes(pickle.dumps(PicklePayload()))
    forms.adhoc("second")
    assert TEXT in nutgraf.read_summaries(store, name="second")["summary"].item()
    assert not (tmp_path / "unpickled").exists()


def test_scheduled_names_invalid_variable_without_leaking_source(store, monkeypatch):
    monkeypatch.setenv("NUTGRAF_SOURCE", "http://127.0.0.1:9/feed?token=secret-token")
    monkeypatch.delenv("NUTGRAF_STORE")
    message = scheduled(return_state=True).message
    assert "NUTGRAF_STORE" in message and "secret-token" not in message


def test_deployment_settings_file_matches_defaults():
    overrides = read_overrides(Path(__file__).parents[2] / "deployments" / "settings.toml")
    assert overrides and Settings.from_overrides(overrides) == Settings.from_overrides({})
