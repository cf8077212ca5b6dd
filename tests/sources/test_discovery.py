import bz2
import gzip
import io
import lzma
import shutil
from datetime import date

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from nutgraf.errors import InputError
from nutgraf.storage.backends.factory import open_backend
from nutgraf.storage.store import Store

DAYS = [date(2020, 1, 14), date(2020, 1, 15), date(2020, 1, 16)]


@pytest.fixture
def write_source(store_url):
    """Return a function that writes files to a directory on disk or S3 and returns its URL."""

    def write_files(files):
        backend = open_backend(store_url)
        for name, content in files.items():
            backend.write(name, content if isinstance(content, bytes) else content.encode())
        return store_url

    return write_files


def test_find_files_uses_non_date_subdirectories_as_topics(write_source, read_source):
    ignored_names = [
        "README.txt",
        "storm/.DS_Store",
        "storm/~$a.xlsx",
        "logo.png",
        "store/articles/a.txt",
    ]
    Store(f"{write_source({})}/store").create("UTC")
    names = ["2020-01-15/storm/1.txt", "fire/1.txt", "2.txt", *ignored_names]
    result = read_source(write_source(dict.fromkeys(names, "A\r\nB")))
    assert [
        (article.article_id, article.topic_id, article.date) for article in result.articles
    ] == [
        ("2.txt", None, None),
        ("2020-01-15/storm/1.txt", "storm", DAYS[1]),
        ("fire/1.txt", "fire", None),
    ]
    assert (set(result.texts), result.rejects) == ({"A\nB"}, [])


def test_find_files_gives_duplicate_names_distinct_keys(write_source, read_source):
    names = ["a/1.txt", "b/1.txt", "2020-01-15/1.txt", "2020-01-16/1.txt"]
    url = write_source(dict.fromkeys(names, "x"))
    articles = read_source(f"{url}/a", f"{url}/b", f"{url}/a").articles
    assert len({article.key for article in articles}) == 2
    assert len({read_source(f"{url}/{day}").articles[0].key for day in DAYS[1:]}) == 2


def test_find_files_expands_globs(write_source, read_source):
    url = write_source({name: name for name in ("a/1.txt", "a/b/2.txt", "ab/3.txt", "a/[x].txt")})
    for pattern, expected in {
        "a": "a/1.txt a/[x].txt a/b/2.txt",
        "a/[x].txt": "a/[x].txt",
        "*/?.txt": "a/1.txt ab/3.txt",
        "**/2.*": "a/b/2.txt",
        "a?/": "ab/3.txt",
        "a/**.txt": "a/1.txt a/[x].txt",
    }.items():
        assert read_source(f"{url}/{pattern}").texts == expected.split()
    with pytest.raises(InputError, match="does not exist"):
        read_source(f"{url}/*.csv")


def test_find_files_expands_date_placeholder_to_requested_days(write_source, read_source):
    url = write_source({f"2020/01/{day}/a.txt": str(day) for day in (1, 15, 16)})
    assert read_source(url + "/{date:%Y/%m/%d}", days=DAYS).texts == ["15", "16"]
    assert len(read_source(url + "/{date:%Y/%m/%d}").texts) == 3
    with pytest.raises(InputError, match="any day from 2020-01-14 to 2020-01-16"):
        read_source(url + "/{date}", days=DAYS)


def test_read_file_supports_compressed_and_seekable_files(write_source, read_source):
    line, parquet = b'{"text": "Snow fell."}\n', io.BytesIO()
    pq.write_table(pa.table({"text": ["Snow fell."]}), parquet)
    files = {
        "a.jsonl.gz": gzip.compress(line),
        "a.jsonl.bz2": bz2.compress(line),
        "a.jsonl.xz": lzma.compress(line),
        "a.jsonl.zst": pa.compress(line, "zstd", asbytes=True),
        "a.parquet": parquet.getvalue(),
        "a.parquet.gz": gzip.compress(parquet.getvalue()),
        "empty.csv": b"",
    }
    result = read_source(write_source(files))
    assert (result.texts, result.reasons) == (["Snow fell."] * 6, "file is empty")


@pytest.mark.parametrize("archive_format", ["zip", "gztar"])
def test_read_file_uses_archive_subdirectories_as_topics(tmp_path, read_source, archive_format):
    for topic in ("fire", "storm"):
        (tmp_path / "in" / "news" / topic).mkdir(parents=True)
        (tmp_path / "in" / "news" / topic / "1.txt").write_text(topic)
    result = read_source(shutil.make_archive(tmp_path / "a", archive_format, tmp_path / "in"))
    assert [(article.topic_id, article.text) for article in result.articles] == [
        ("fire", "fire"),
        ("storm", "storm"),
    ]


def test_find_files_visits_symlinked_directory_once(tmp_path, read_source):
    (tmp_path / "a.txt").write_text("x")
    (tmp_path / "loop").symlink_to(tmp_path)
    assert read_source(tmp_path).texts == ["x"]


def test_find_files_reports_missing_bucket(minio, read_source):
    with pytest.raises(InputError, match="NoSuchBucket"):
        read_source("s3://absent/news")
