"""Exclusion of duplicate, truncated and non-English text from summaries."""

import csv
import tempfile
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nutgraf
from nutgraf.sources.discovery import find_files
from nutgraf.tasks.ingestion.topic_articles import build_topic_articles
from nutgraf.tasks.ingestion.validation import read_files
from nutgraf.tasks.schemas import ExclusionReason
from nutgraf.tasks.stages.segment import segment_articles

WIRE_STORY = (
    "A storm closed the port of Alby on Monday. Five people were hurt when a crane fell on a "
    "warehouse. The mayor said that repairs would take a month. Ferries were sent to Bray."
)
SPANISH = "El temporal cerró el puerto el lunes y dejó a cinco personas heridas, según el alcalde."
BYLINES = [
    "{wire}",
    "By {name}\n{wire}",
    "By {name}, Staff Writer. {wire}",
    "{name} | The Bugle — {wire}",
    "{wire}\n(Reporting by {name}; editing by Kim Lee)",
    "{wire}\n\n{name}, Bray Herald",
]


def get_selectable_sentences(*texts):
    articles = pa.table({"version": list(map(str, range(len(texts)))), "text": texts})
    return [
        (row.version, row.text)
        for row in segment_articles(None, articles=articles)
        if not row.exclusion_reason
    ]


def test_segment_articles_counts_wire_story_once_and_lists_every_outlet():
    texts = [
        byline.format(wire=WIRE_STORY, name=name)
        for name in ("Ann Poe", "Li Wu")
        for byline in BYLINES
    ]
    assert get_selectable_sentences(*texts) == get_selectable_sentences(WIRE_STORY)
    frame = pd.DataFrame({"text": texts, "id": "1", "source": list("abcdefghijkl")})
    (row,) = nutgraf.summarize(frame, method="quick").to_dict("records")
    assert len({article["source"] for article in row["articles"]}) == row["article_count"] == 12
    assert (
        len(
            {
                citation["version"]
                for sentence in row["sentences"]
                for citation in sentence["citations"]
            }
        )
        == 1
    )


def test_segment_articles_keeps_new_sentences_of_updated_article():
    assert get_selectable_sentences(WIRE_STORY, f"{WIRE_STORY} One man died.") == [
        *get_selectable_sentences(WIRE_STORY),
        ("1", "One man died."),
    ]
    assert len(get_selectable_sentences(WIRE_STORY, WIRE_STORY.replace("Five", "Nine"))) == 8


def test_segment_articles_excludes_truncated_last_sentence():
    assert get_selectable_sentences("Snow fell. The mayor said th… [+2254 chars]") == [
        ("0", "Snow fell.")
    ]
    assert get_selectable_sentences("Crews worked to [...]\n\nSnow fell.") == [("0", "Snow fell.")]
    assert len(get_selectable_sentences("Every step [...] matters.\n\nSnow fell.")) == 2


def test_segment_articles_records_exclusion_reasons():
    update = (
        f"{WIRE_STORY}\nClick here to subscribe.\nOne man died. The mayor said th… [+2254 chars]"
    )
    articles = pa.table({"version": ["0", "1"], "text": [WIRE_STORY, update]})
    assert [row.exclusion_reason for row in segment_articles(None, articles=articles)] == [
        *[None] * 4,
        *[ExclusionReason.DUPLICATE] * 4,
        ExclusionReason.BOILERPLATE,
        None,
        ExclusionReason.TRUNCATED,
    ]


def test_segment_articles_marks_sentences_with_html_as_incomplete():
    text = '<p>Snow fell.</p><p>The <a href="x.html">port</a> shut.<br/>Rain followed.</p>'
    rows = segment_articles(None, articles=pa.table({"version": ["0"], "text": [text]}))
    assert [text[slice(*row.span)] for row in rows if row.is_complete] == [
        "Snow fell.",
        "Rain followed.",
    ]


def test_summarize_excludes_non_english_articles():
    frame = pd.DataFrame(
        {"topic_id": ["es", "both", "both"], "text": [SPANISH, SPANISH, "Snow fell."]}
    )
    rows = nutgraf.summarize(frame, method="quick").set_index("topic_id")
    assert rows.loc["es", "skipped_reason"] == "the articles are not in English"
    assert rows.loc["both", ["summary", "article_count"]].tolist() == ["Snow fell.", 2]


TEXT_FRAGMENTS = [
    "Snow fell.",
    "José 👩‍🎨 left.",
    'He said, "go".',
    "Cafe\u0301 shut.",
    " ",
    "\r\n",
    "\n\n",
    "\xa0",
]


@settings(max_examples=30)
@given(
    st.lists(st.sampled_from(TEXT_FRAGMENTS), max_size=12),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_segment_articles_offsets_index_original_text(fragments, encoding):
    text = "".join(fragments) + " The end came."
    with tempfile.TemporaryDirectory() as directory:
        with Path(directory, "a.csv").open("w", encoding=encoding, newline="") as file:
            csv.writer(file).writerows([("id", "text"), (1, text)])
        rows = segment_articles(
            None, articles=build_topic_articles(read_files(find_files([directory]), "UTC"))
        )
    assert rows
    assert all(text[slice(*row.span)].split() == row.text.split() for row in rows)


@pytest.mark.parametrize(
    ("text", "expected_count"),
    [
        (
            " ".join(f"Crews reached house {number} of the street." for number in range(20_000)),
            20_000,
        ),
        ("rain and more rain " * 12_500, 1),
    ],
    ids=["live blog", "no full stop"],
)
def test_segment_articles_handles_very_long_articles(jsonl, text, expected_count):
    articles = build_topic_articles(read_files(find_files([jsonl([{"text": text}])]), "UTC"))
    assert len(segment_articles(None, articles=articles)) == expected_count
