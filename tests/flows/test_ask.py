import io
import json

import pandas as pd
import pytest

from nutgraf.flows.ask import ask
from nutgraf.sources.discovery import find_files
from nutgraf.storage.store import Store
from nutgraf.tasks.ingestion.ingest import ingest_files

pytestmark = pytest.mark.usefixtures("prefect")
TEXT = "Floods closed the main road into the town of Alby for a second week, the council said."


def test_ask_saves_same_answer_as_command_without_creating_edition(
    store_url, jsonl, cli, read_artifact
):
    store = Store(store_url)
    record = {"title": "<script>![x](y)", "published": "2020-01-15", "text": TEXT}
    ingest_files(store, find_files([jsonl([record])]), "UTC", None)

    answer = ask("<b>floods</b>", store_url, method="quick")

    [key] = store.blobs.list_keys("answers")
    assert answer.url == f"{store.url}/{key}"
    assert pd.read_parquet(io.BytesIO(store.blobs.read(key)))["summary"].tolist() == [TEXT]
    assert not store.blobs.list_keys("summaries") and store.blobs.read("settings.json") is None
    artifact = read_artifact("The answer")
    assert TEXT in artifact and r"\<script\>!\[x\](y)" in artifact and "<b>" not in artifact
    options = ("--store", store_url, "--method", "quick", "--format", "jsonl")
    assert json.loads(cli("ask", "<b>floods</b>", *options).stdout) == answer.row.to_pylist()[0] | {
        "date": "2020-01-15"
    }


def test_ask_saves_unanswered_question(tmp_path, jsonl, cli):
    store = Store(tmp_path / "store")
    ingest_files(store, find_files([jsonl([{"text": TEXT}])]), "UTC", None)
    result = cli("ask", "cholera", "--store", store.url, "--keep")
    assert "No answer: no stored article bears on the question" in result.stdout
    assert "0 articles" not in result.stdout
    assert store.blobs.list_keys("answers")[0] in result.stderr


def test_ask_describes_every_parameter():
    assert all(field["description"] for field in ask.parameters.properties.values())
