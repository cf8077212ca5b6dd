import json
import re

import pandas as pd
import pytest

import nutgraf
from nutgraf.errors import SettingsError


def test_generate_summaries_cites_sources_within_word_limit(cli, sample):
    texts = {
        article["article_id"]: article["text"]
        for article in map(json.loads, sample.read_text().splitlines())
    }
    _, stdout, stderr = cli("summarize", sample, "--generator", "pointer", "--format", "jsonl")
    assert re.search(r"Of \d+ sentences, \d+ failed the check", stderr)
    rows = list(map(json.loads, stdout.splitlines()))
    assert all(row["method"] == "pgmmr" and len(row["summary"].split()) <= 100 for row in rows)
    generated_sentences = [
        sentence for row in rows for sentence in row["sentences"] if sentence["kind"] == "generated"
    ]
    assert generated_sentences
    months = set(pd.date_range("2020", periods=12, freq="MS").month_name())
    for sentence in generated_sentences:
        cited_text = " ".join(
            texts[citation["article_id"]][citation["start"] : citation["end"]]
            for citation in sentence["citations"]
        )
        assert all(
            name in cited_text
            for name in set(re.findall(r" ([A-Z]\w+)", sentence["text"])) - months
        )


@pytest.mark.parametrize("importance", ["chain", "cosine", "summrec"])
def test_generate_summaries_invents_no_text_for_minimal_input(importance):
    frame = pd.DataFrame({"topic_id": ["a", "b"], "text": ["", "Snow."]})
    config = {"generate": {"generator": "pointer", "importance": importance}}
    rows = nutgraf.summarize(frame, method="pgmmr", config=config)
    assert rows["summary"].fillna(rows["skipped_reason"]).tolist() == [
        "Snow.",
        "the articles have no text",
    ]


def test_generate_summaries_reports_missing_checkpoint_path(sample, tmp_path):
    config = {
        "generate": {"generator": str(tmp_path / "no.safetensors")},
        "embed": {"model": "tfidf"},
    }
    with pytest.raises(SettingsError, match=r"no\.safetensors"):
        nutgraf.summarize(sample, method="quick", config=config)


def test_generate_summaries_accepts_trained_checkpoint(cli, sample, jsonl, tmp_path):
    texts = pd.read_json(sample, lines=True)["text"]
    pairs = jsonl([{"article": text, "summary": text.split("\n")[1]} for text in texts[:6]])
    checkpoint_path = tmp_path / "trained.safetensors"
    assert (
        "Step 2"
        in cli("train", "generator", pairs, "--output", checkpoint_path, "--steps", "2").stderr
    )
    source = jsonl([{"text": "A storm closed the port of Alby for three days."}], "storm.jsonl")
    assert "A storm closed" in cli("summarize", source, "--generator", checkpoint_path).stdout
