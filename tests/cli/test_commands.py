import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from nutgraf.storage.schemas import SUMMARIES

TEXT = "A storm closed the port of Alby for three days."


def test_run_starts_server_and_prints_only_report(tmp_path, jsonl):
    source = jsonl([{"topic_id": "storm", "published": "2020-01-15", "text": TEXT}])
    command = [Path(sys.executable).with_name("nutgraf"), "run", source, "--store", tmp_path / "s"]
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith("PREFECT_LOGGING")
    }
    process = subprocess.run(
        [*command, "--method", "quick"], env=environment, capture_output=True, text=True, check=True
    )
    assert process.stdout == ""
    assert [line.split()[0] for line in process.stderr.splitlines()] == [
        "Records",
        "Tasks:",
        "Published",
    ]


def test_show_prints_same_rows_as_summarize(cli, prefect, store_url, jsonl):
    source = jsonl([{"topic_id": "007", "published": "2020-01-15", "text": TEXT}])
    assert cli("run", source, "--store", store_url, "--method", "quick").exit_code == 0
    shown_jsonl = cli("show", "--store", store_url, "--format", "jsonl").stdout
    assert shown_jsonl == cli("summarize", source, "--method", "quick", "--format", "jsonl").stdout
    assert list(json.loads(shown_jsonl)) == ["date", *SUMMARIES.names]
    assert f"{TEXT} [1]" in cli("show", "--store", store_url).stdout
    assert "run from 2020-01-15" in cli("show", "--store", store_url, "--date", "2020-01-01").stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("summarize absent.jsonl", "absent.jsonl does not exist"),
        ("run absent --store store", "absent does not exist"),
        ("run source --store store --date 15/01/2020", "is not a date"),
        ("run source --store store --words 0", "words = 0"),
        ("summarize source --config absent.toml", "Cannot read the settings"),
        ("summarize source --topics source/articles.jsonl", "line 1: topic_id"),
        ("show --store store", "no store at"),
        ("run source", "--store"),
        ("run source --store store --column body=text", "is not one of text,"),
        ("summarize source --column body", "is not FIELD=NAME"),
        ("summarize source --encoding base64", "--encoding"),
        ("summarize ftp://example.invalid/a", "A source is"),
    ],
)
def test_main_reports_invalid_input_without_creating_store(
    cli, jsonl, tmp_path, monkeypatch, arguments, message
):
    monkeypatch.chdir(tmp_path)
    jsonl([{"text": TEXT}])
    exit_code, stdout, stderr = cli(*arguments.split())
    assert (bool(exit_code), stdout) == (True, "")
    assert message in stderr
    assert not (tmp_path / "store").exists()


def test_summarize_escapes_article_text(cli, jsonl):
    title = "<b>[a](b) \x1b[2J *now* storm closes port of Alby"
    source = jsonl([{"title": title, "url": "javascript:alert(1)", "text": TEXT}])
    assert "\x1b" not in cli("summarize", source, "--method", "quick").stdout
    markdown = cli("summarize", source, "--method", "quick", "--format", "markdown").stdout
    assert r"## \<b\>\[a\](b)  \[2J \*now\*" in markdown
    assert "javascript" not in markdown


def test_run_dry_run_prints_preview_without_heavy_imports(tmp_path):
    source = tmp_path / "a.csv"
    source.write_text(f"Date;story_body\n03/04/2020;{TEXT}\nsoon;{TEXT}\nsoon;x\n;{TEXT}\n")
    code = """import sys; from nutgraf.cli.main import nutgraf; nutgraf(standalone_mode=False)
assert not {"prefect", "spacy", "torch"} & sys.modules.keys()"""
    options = ["--store", tmp_path / "s", "--column", "text=story_body", "--day-order", "dmy"]
    command = [sys.executable, "-c", code, "run", source, "--dry-run", *options]
    assert subprocess.run(
        command, capture_output=True, text=True, check=True
    ).stdout.splitlines() == [
        "Columns, in 2 records:",
        "  text        story_body",
        "  published   Date",
        "Articles by day:",
        "  2020-04-03  1",
        "  undated     1",
        "Rejects:",
        f"  {source}, row 3: published 'soon' is not a date such as 2020-01-15. (1 more like it)",
        "Records read: 4 (2 usable, 2 rejected). Nothing was written.",
    ]
    assert list(tmp_path.iterdir()) == [source]


def test_summarize_assigns_topics_from_topic_file(cli, jsonl, tmp_path):
    topics = tmp_path / "topics.xml"
    topics.write_text(
        '<topic id="D1"><title>Storm</title><docsetA id="D1-A"><doc id="a"/></docsetA></topic>'
    )
    source = jsonl([{"id": "a", "text": TEXT}])
    row = json.loads(
        cli(
            "summarize", source, "--topics", topics, "--method", "quick", "--format", "jsonl"
        ).stdout
    )
    assert (row["topic_id"], row["query"]) == ("D1-A", "Storm")
