import json

import pandas as pd
import pytest

import nutgraf
from nutgraf.models.scoring.fuzzy import ANTECEDENTS

STORM_TEXTS = [
    "A storm closed the port of Alby for three days, and stranded hundreds of travellers.",
    "A storm closed the port of Alby for three days, and stranded many foreign travellers.",
]


@pytest.fixture(scope="module")
def samoa_articles(sample):
    return pd.read_json(sample, lines=True).query("topic_id == 'samoa-measles'")


@pytest.mark.parametrize("method", ["quick", "fuzzy", "lead", "icsi"])
def test_explain_topics_preserves_rows_and_covers_each_sentence(samoa_articles, method):
    options = {"method": method, "config": {"embed": {"model": "tfidf"}}}
    rows = nutgraf.summarize(samoa_articles, explain=True, **options)
    explanation = rows.pop("explanation")[0]
    pd.testing.assert_frame_equal(rows, nutgraf.summarize(samoa_articles, **options))
    summary_texts = [sentence["text"] for sentence in rows["sentences"][0]]
    assert [entry["text"] for entry in explanation if entry["chosen"]] == summary_texts
    assert [entry["text"] not in summary_texts for entry in explanation if entry["against"]] == [
        True
    ] * 3
    for entry in explanation:
        assert bool(entry["rules"]) == bool(entry["antecedents"]) == (method in ("quick", "fuzzy"))
        for concept in entry["concepts"]:
            assert all(word in entry["text"].lower() for word in concept["name"].split())


def test_explain_topics_reports_expected_rule_activations(tmp_path):
    rules = tmp_path / "rules.toml"
    rules.write_text("""rules = '''
length rank
short  high
long   low
'''
[sets]
length = { short = [0, 0, 20], long = [0, 20, 20] }
rank = { low = [0, 0, 1], high = [0, 1, 1] }
""")
    frame = pd.DataFrame({"text": STORM_TEXTS[:1]})
    rows = nutgraf.summarize(frame, method="quick", config={"rank": {"rules": rules}}, explain=True)
    (entry,) = rows["explanation"][0]
    assert entry["antecedents"] == [{"name": "length", "value": 15}]
    assert entry["rules"] == [
        {"name": "if length is long, then rank is low", "value": 0.75},
        {"name": "if length is short, then rank is high", "value": 0.25},
    ]


def test_summarize_command_lists_rejection_factors(cli, jsonl):
    source = jsonl(
        [*({"topic_id": "a", "text": text} for text in STORM_TEXTS), {"topic_id": "b", "text": ""}]
    )
    command = ["summarize", source, "--method", "quick", "--explain"]
    for output_format in ("text", "markdown"):
        output = cli(*command, "--format", output_format).stdout
        assert "Against it: sentence 1 is of the same cluster" in output
        assert ", of 2 sentences" in output
    row, empty_row = map(json.loads, cli(*command, "--format", "jsonl").stdout.splitlines())
    assert tuple(value["name"] for value in row["explanation"][0]["antecedents"]) == ANTECEDENTS
    assert empty_row["explanation"] == []
