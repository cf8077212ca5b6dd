"""Write a store of hourly feeds directly, without running the pipeline.

The articles come from the Wikinews sample. Sampling is seeded by date, so two stores with the
same `last_day` have identical articles on their common dates.
"""

import json
import random
from dataclasses import asdict, replace
from datetime import timedelta
from functools import cache
from zoneinfo import ZoneInfo

import pandas as pd
import pyarrow as pa

from nutgraf.config import DATA_DIRECTORY, compute_digest
from nutgraf.sources.articles import SourceRecord, parse_article
from nutgraf.storage import layout
from nutgraf.storage.batches import REJECT_DIGESTS_KEY
from nutgraf.storage.editions import Editions, Provenance
from nutgraf.storage.identity.signatures import compute_id_digest, compute_short_digest
from nutgraf.storage.identity.version_records import VersionRecord, build_record_table
from nutgraf.storage.parquet import serialize_table
from nutgraf.storage.publications import serialize_edition, sync_publications
from nutgraf.storage.schemas import ARTICLE_REFERENCE, ARTICLES, SUMMARIES
from nutgraf.storage.store import Store
from nutgraf.storage.versions import build_table_from_attributes
from nutgraf.tasks.editions.history import History
from nutgraf.tasks.editions.publish import compute_stages_digest
from nutgraf.tasks.editions.threads import compute_outline_digest
from nutgraf.tasks.retrieval.search import update_index

BATCHES_PER_DAY = 20_000 / 1_800
MAX_TEXT_CHARACTERS = 1500


@cache
def load_templates():
    """Return an article and its version record for each article of the sample."""
    frame = pd.read_csv(DATA_DIRECTORY / "wikinews" / "articles.csv")
    rows = (
        {"title": row.title, "text": row.text[:MAX_TEXT_CHARACTERS]} for row in frame.itertuples()
    )
    articles = [parse_article(SourceRecord("", 1, row), ZoneInfo("UTC")) for row in rows]
    return [(article, VersionRecord.from_article(article, 0)) for article in articles]


def generate_batches(day, batch_size):
    """Yield the (article id, article template, record template) triples of each batch of `day`."""
    rng, ordinal = random.Random(str(day)), day.toordinal()
    for hour in range(int((ordinal + 1) * BATCHES_PER_DAY) - int(ordinal * BATCHES_PER_DAY)):
        templates = rng.sample(load_templates(), batch_size)
        yield [
            (f"{day}-{hour}-{row_index}", *template) for row_index, template in enumerate(templates)
        ]


def write_source_file(path, day, batch_size):
    records = (
        {"id": article_id, "published": str(day), "title": article.title, "text": article.text}
        for batch in generate_batches(day, batch_size)
        for article_id, article, _ in batch
    )
    path.write_text("".join(json.dumps(record) + "\n" for record in records))


def build_store(directory, last_day, day_count, batch_size, settings):
    store = Store(directory)
    store.create(settings.timezone)
    store.record_settings(settings, adopt=True)
    history, batch_number = History(Editions(store), settings.threads), 0
    digests = settings.compute_settings_digest(), compute_stages_digest(settings)
    for day in (last_day - timedelta(offset) for offset in reversed(range(day_count))):
        rows = []
        for rank, batch in enumerate(generate_batches(day, batch_size), 1):
            batch_number += 1
            articles = write_batch(directory, day, batch_number, batch)
            rows.append(build_summary_row(rank, articles) | {"method": settings.method})
        members = [
            ("", article["version"], str(day)) for row in rows for article in row["articles"]
        ]
        provenance = Provenance(
            batch_number,
            compute_digest(sorted(members)),
            1,
            *digests,
            failed_topics=0,
            outline_digest=compute_outline_digest(rows),
            history_digest=history.compute_history_digest(day),
        )
        history.add_edition(day, [], provenance)
        data = serialize_edition(None, pa.Table.from_pylist(rows, SUMMARIES), asdict(provenance))
        write_file(directory / layout.build_edition_key(day), data)
    sync_publications(store.blobs)
    update_index(store)


def write_batch(directory, day, batch_number, batch):
    articles, records = [], []
    for article_id, article, record in batch:
        identity = {"key": compute_digest(article_id), "version": compute_digest(article_id, 1)}
        row_id = compute_short_digest(article_id)
        articles.append(replace(article, **identity, article_id=article_id, published=str(day)))
        records.append(
            replace(
                record,
                **identity,
                date=day,
                rank=batch_number,
                place=row_id,
                row_id=row_id,
                raw_digest=compute_short_digest(row_id),
                stored_in_batch=batch_number,
                signature=record.signature._replace(
                    id_digest=compute_id_digest(article_id),
                    content_digest=compute_short_digest(article_id, 1),
                ),
            )
        )
    key = layout.build_articles_key(day, batch_number)
    footer = {
        "moves": {layout.build_pending_key(batch_number, "0", 0, key): key},
        "readings": {f"/feeds/{batch_number}.xml": [compute_digest(batch_number), None]},
        REJECT_DIGESTS_KEY: [],
    }
    write_file(directory / key, serialize_table(build_table_from_attributes(articles, ARTICLES)))
    write_file(
        directory / layout.build_batch_key(batch_number),
        serialize_table(build_record_table(records), footer),
    )
    return articles


def build_summary_row(rank, articles):
    """Return a summary row for `articles` whose summary is a prefix of the first article."""
    first_article = articles[0]
    citation = {
        "article_id": first_article.article_id,
        "version": first_article.version,
        "start": 0,
    }
    citation["end"] = min(len(first_article.text), 600)
    summary = " ".join(first_article.text[: citation["end"]].split())
    return {
        "topic_id": first_article.article_id,
        "thread_id": first_article.article_id,
        "rank": rank,
        "article_count": len(articles),
        "headline": first_article.title,
        "summary": summary,
        "sentences": [{"text": summary, "kind": "copied", "citations": [citation]}],
        "articles": [
            {name: getattr(article, name) for name in ARTICLE_REFERENCE.names}
            for article in articles
        ],
    }


def write_file(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
