"""Read the store data that the page and feed need: cited texts, coverage and publication time."""

import logging
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import date, datetime

from nutgraf.errors import StoreError
from nutgraf.rendering.layout import build_layout
from nutgraf.storage.editions import Editions
from nutgraf.storage.layout import build_articles_directory
from nutgraf.storage.parquet import CorruptFileError, deserialize_table
from nutgraf.storage.publications import fetch_footer_metadata
from nutgraf.storage.rows import ArticleReference, SummaryRow
from nutgraf.storage.store import Store

_MIN_CHART_DAYS, _MAX_CHART_DAYS = 14, 60
log = logging.getLogger(__name__)


def read_cited_texts(
    store: Store, rows: Sequence[SummaryRow], day: date, days: int
) -> dict[str, str]:
    """Return the stored text of each cited version, reading only the matching date partitions."""
    cited_articles = [article for row in rows for article in build_layout(row).citations.articles]
    cited_versions = {article["version"] for article in cited_articles}
    partition_dates = {_parse_published_date(article) for article in cited_articles}
    if None in partition_dates:  # an undated article is stored under one of the edition's dates
        partition_dates |= set(_list_dates_ending_on(day, days))
    texts = {}
    for key_prefix in (
        build_articles_directory(partition_date)
        for partition_date in partition_dates
        if partition_date
    ):
        for key in store.blobs.list_keys(key_prefix):
            if key.endswith(".parquet") and (data := store.blobs.read(key)) is not None:
                table = deserialize_table(data, f"{store.url}/{key}").table
                for version, text in zip(table["version"].to_pylist(), table["text"], strict=True):
                    if version in cited_versions:
                        texts[version] = text.as_py()
    return texts


def count_daily_coverage(
    editions: Editions, rows: Sequence[SummaryRow], day: date, days: int
) -> dict[str, dict[date, int]]:
    """Count each thread's articles per day, deduplicated across editions."""
    chart_dates = _list_dates_ending_on(day, min(max(days, _MIN_CHART_DAYS), _MAX_CHART_DAYS))
    thread_ids = {row["thread_id"] for row in rows}
    article_dates: dict[str, dict[tuple[str | None, str], date]] = defaultdict(dict)

    def record_articles(
        thread_id: str, articles: Sequence[ArticleReference], edition_date: date
    ) -> None:
        for article in articles:
            article_key = article["source"], article["article_id"]
            article_dates[thread_id].setdefault(
                article_key, _parse_published_date(article) or edition_date
            )

    for edition_date in editions.list_dates(chart_dates[0]):
        if edition_date >= day:
            break
        try:
            table = editions.read(edition_date, columns=["thread_id", "articles"])
        except CorruptFileError as error:
            log.warning("The coverage charts omit the edition of %s. %s", edition_date, error)
            continue
        for thread_id, articles in zip(
            table["thread_id"].to_pylist(), table["articles"], strict=True
        ):
            if thread_id in thread_ids:
                record_articles(thread_id, articles.as_py(), edition_date)
    for row in rows:
        record_articles(row["thread_id"], row["articles"], day)
    counts = {thread_id: Counter(dates.values()) for thread_id, dates in article_dates.items()}
    return {
        thread_id: {chart_date: counts[thread_id][chart_date] for chart_date in chart_dates}
        for thread_id in thread_ids
    }


def read_publication_time(store: Store, editions: Editions, day: date) -> datetime:
    """Read `published_at` from the Parquet footer of the edition for `day`.

    The editions table is not used because it may be stale and omits ad-hoc results.
    """
    url = editions.get_url(day)
    if (metadata := fetch_footer_metadata(store.blobs, url.removeprefix(f"{store.url}/"))) is None:
        raise StoreError(f"{url} changed while it was read. Try again.")
    return datetime.fromisoformat(metadata["publication"]["published_at"])


def _parse_published_date(article: ArticleReference) -> date | None:
    return date.fromisoformat(article["published"][:10]) if article["published"] else None


def _list_dates_ending_on(last_date: date, days: int) -> list[date]:
    end = last_date.toordinal() + 1
    return [date.fromordinal(day) for day in range(max(end - days, 1), end)]
