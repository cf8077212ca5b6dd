"""Read `sentence_labels.tsv`: model-labelled opening sentences of the articles of four corpora.

The file contains no text. `anchor_rating` is from 0 (unusable) to 4 (the lead states the topic's
main event and its latest state). Each item of `sentences` is `start:story_start:label`, with two
character offsets that differ if boilerplate is prepended to the sentence. The label is `x` for
boilerplate, or:

- a digit for importance, from 0 (off topic) to 3 (essential);
- a letter for the required context: `a` none, `b` any lead on the topic, `c` the same article's
  lead, `d` another sentence of the same article;
- optionally `o` if the sentence is superseded, and `n` if it reports a later development.

`invented_topics.txt` adds model-written feed items with the same labels: `===` starts a topic,
`@ rating | time | title` starts an article, and each other line is a label and a sentence.
"""

import csv
import json
import random
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

LABELS_PATH = Path(__file__).with_suffix(".tsv")
INVENTED_TOPICS_PATH = Path(__file__).with_name("invented_topics.txt")
INVENTED_CORPUS = "invented"
FOLD_COUNT = 3


class SentenceLabel(NamedTuple):
    start: int
    story_start: int
    code: str


@dataclass(frozen=True)
class LabelledArticle:
    corpus: str
    topic_id: str
    article_id: str
    title: str | None
    published: str | None
    text: str
    anchor_rating: int
    labels: list[SentenceLabel]

    @property
    def fold(self) -> int:
        """The article's cross-validation fold, or -1 for a training-only article."""
        if self.corpus == INVENTED_CORPUS:
            return -1
        return zlib.crc32(self.topic_id.encode()) % FOLD_COUNT


def read_labelled_articles(data_directory: Path) -> list[LabelledArticle]:
    with LABELS_PATH.open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    records = {}
    for corpus in {row["corpus"] for row in rows}:
        with (data_directory / corpus / "articles.jsonl").open(encoding="utf-8") as file:
            records |= {(corpus, record["article_id"]): record for record in map(json.loads, file)}
    articles = []
    for row in rows:
        record = records[row["corpus"], row["article_id"]]
        items = (item.split(":") for item in row["sentences"].split() if item != "-")
        articles.append(
            LabelledArticle(
                row["corpus"],
                row["topic_id"],
                row["article_id"],
                record.get("title"),
                record.get("published"),
                record["text"],
                int(row["anchor_rating"]),
                [
                    SentenceLabel(int(start), int(story_start), code)
                    for start, story_start, code in items
                ],
            )
        )
    return [*articles, *iter_invented_articles()]


def iter_invented_articles() -> Iterator[LabelledArticle]:
    for topic_index, topic in enumerate(INVENTED_TOPICS_PATH.read_text("utf-8").split("===")):
        for article_index, block in enumerate(topic.split("\n@ A")[1:]):
            header, *lines = block.strip().splitlines()
            rating, published, title = (cell.strip() for cell in header.split("|", 2))
            text, labels = "", []
            for code, _, sentence in (line.partition(" ") for line in lines):
                labels.append(SentenceLabel(len(text), len(text), code))
                text += f"{sentence}\n\n"
            yield LabelledArticle(
                INVENTED_CORPUS,
                f"{INVENTED_CORPUS}-{topic_index}",
                str(article_index),
                None if title == "-" else title,
                None if published == "-" else published,
                text,
                int(rating),
                labels,
            )


def shorten_article(article: LabelledArticle, rng: random.Random) -> LabelledArticle:
    """Truncate `article` to 2 to 4 story sentences, to simulate a feed item."""
    story_starts = [label.start for label in article.labels if label.code != "x"]
    end = next(iter(story_starts[rng.randint(2, 4) :]), None)
    return replace(article, text=article.text[:end])
