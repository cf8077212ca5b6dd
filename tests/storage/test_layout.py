from datetime import date
from pathlib import Path

from nutgraf.storage import layout

DAY = date(2020, 1, 15)


def test_entries_declare_every_top_level_name_once():
    declared_names = [
        value
        for name, value in vars(layout).items()
        if name.endswith(("_KEY", "_DIRECTORY")) and isinstance(value, str) and name != "LOCK_KEY"
    ]
    assert sorted(declared_names) == sorted(entry.name for entry in layout.ENTRIES)


def test_entries_match_released_store():
    for path in (Path(__file__).parent / "format-1" / "store").iterdir():
        assert layout.ENTRIES_BY_NAME[path.name].is_directory == path.is_dir()


def test_parse_batch_number_reads_final_and_pending_keys():
    articles_key = layout.build_articles_key(DAY, 7)
    pending_key = layout.build_pending_key(7, "abc", 0, articles_key)
    assert articles_key == "articles/date=2020-01-15/batch-00000007.parquet"
    assert pending_key == "pending/7-abc-0.articles"
    keys = [articles_key, pending_key, "batches/notes.txt"]
    assert [layout.parse_batch_number(key) for key in keys] == [7, 7, None]


def test_parse_edition_date_ignores_other_files():
    assert layout.parse_edition_date(layout.build_edition_key(DAY, "trial")) == DAY
    assert layout.parse_edition_date(layout.build_merges_key(DAY)) is None
    assert layout.parse_edition_date("summaries/date=2020-13-45/summaries.parquet") is None
