from zoneinfo import ZoneInfo

import pyarrow as pa
import pytest

from nutgraf.config import Settings
from nutgraf.sources.articles import SourceRecord, parse_article
from nutgraf.tasks.ingestion.topic_articles import build_topic_articles
from nutgraf.tasks.pipeline import InMemoryPipeline
from nutgraf.tasks.schemas import PRIOR_TEXTS, QUERIES

FIRST_REPORT = (
    "A ferry sank off the island of Tarnsey on Monday, killing nine people. Coastguard boats "
    "rescued 40 passengers from the water. Mayor Ann Reed said the harbour would stay closed."
)
PARAPHRASE = (
    "Nine people were killed when a ferry sank off Tarnsey island, officials said. Forty "
    "passengers were rescued by coastguard boats. The harbour stays closed, Mayor Ann Reed said."
)
PRIOR_SUMMARY = pa.Table.from_pylist([{"topic_id": "all", "text": FIRST_REPORT}], PRIOR_TEXTS)


def build_articles(texts):
    return build_topic_articles(
        parse_article(SourceRecord("a", 1, {"text": text}), ZoneInfo("UTC")) for text in texts
    )


def summarize_update(text):
    settings = Settings.from_overrides({"method": "quick"})
    pipeline = InMemoryPipeline(build_articles([text]), QUERIES.empty_table(), PRIOR_SUMMARY)
    drafts = pipeline.compute_drafts(settings)
    return drafts.table["summary"][0].as_py()


def test_filter_novel_sentences_excludes_paraphrase():
    assert summarize_update(PARAPHRASE) is None


@pytest.mark.parametrize(
    ("text", "expected_phrase"),
    [
        (PARAPHRASE.replace("Nine", "Twelve"), "Twelve people"),
        (f"{FIRST_REPORT} The death toll rose to 14.", "14"),
        (f"{FIRST_REPORT} She said that 14 people were now known to have died.", "14"),
        (
            f"{FIRST_REPORT} The ferry's captain was arrested on suspicion of negligence.",
            "arrested",
        ),
        (FIRST_REPORT.replace("40", "52"), "52"),
    ],
)
def test_filter_novel_sentences_keeps_only_new_information(text, expected_phrase):
    summary = summarize_update(text)
    assert expected_phrase in summary
    assert "harbour" not in summary


@pytest.mark.parametrize(
    "time_expression",
    ["on 14 January", "on Jan. 14, 2020", "at 10:15 pm", "at 0300 GMT", "in 2020"],
)
def test_filter_novel_sentences_does_not_treat_date_as_figure(time_expression):
    assert summarize_update(FIRST_REPORT.replace("on Monday", time_expression)) is None
