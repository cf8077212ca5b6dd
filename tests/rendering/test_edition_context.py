from datetime import date

import pyarrow as pa

from nutgraf.rendering.edition_context import count_daily_coverage, read_cited_texts
from nutgraf.storage.editions import Editions, Provenance
from nutgraf.storage.parquet import serialize_table
from nutgraf.storage.schemas import ARTICLES, SUMMARIES
from nutgraf.storage.store import Store

TEXT = "A storm closed the port of Alby."


def make_january_date(day):
    return date(2020, 1, day)


def test_count_daily_coverage_counts_article_once_on_its_date(tmp_path, make_row):
    def make_thread_row(*articles):
        references = [
            {"source": None, "article_id": article_id, "published": published}
            for article_id, published in articles
        ]
        return make_row(1, TEXT, [], articles=references)

    editions = Editions(Store(tmp_path))
    dated_article, undated_article = ("a", "2020-01-12T23:00:00-05:00"), ("b", None)
    for day, rows in {
        1: [make_thread_row(("too early", None))],
        11: [make_thread_row(("damaged", None))],
        13: [make_thread_row(dated_article, undated_article), make_row(2, TEXT, [])],
        16: [make_thread_row(("too late", None))],
    }.items():
        provenance = Provenance(1, "", 3, "", "", 0)
        editions.publish(make_january_date(day), pa.Table.from_pylist(rows, SUMMARIES), provenance)
    (tmp_path / "summaries/date=2020-01-11/summaries.parquet").write_text("damaged")
    current_rows = [make_thread_row(undated_article, ("c", None), ("d", "2020-01-15"))]
    expected_counts = {make_january_date(12): 1, make_january_date(13): 1, make_january_date(15): 2}
    zero_counts = {make_january_date(day): 0 for day in range(2, 16)}
    assert count_daily_coverage(editions, current_rows, make_january_date(15), 3) == {
        "t1": zero_counts | expected_counts
    }


def test_read_cited_texts_finds_undated_article_in_edition_dates(tmp_path, make_row):
    store, rows = Store(tmp_path), [make_row(number, TEXT, [TEXT]) for number in (1, 2)]
    rows[0]["articles"][0]["published"] = None
    stored_articles = pa.Table.from_pylist(
        [{"version": version, "text": TEXT} for version in ("v1", "v9")], ARTICLES
    )
    store.blobs.write(
        "articles/date=2020-01-13/batch-00000001.parquet", serialize_table(stored_articles)
    )
    assert read_cited_texts(store, rows, make_january_date(15), 3) == {"v1": TEXT}
