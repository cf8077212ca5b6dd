import io
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from nutgraf.errors import StoreError
from nutgraf.storage.backends.factory import open_backend


def test_backend_reads_lists_and_deletes_written_keys(store_url):
    blobs = open_backend(store_url)
    assert (blobs.read("a/b"), blobs.list_keys("a")) == (None, [])
    for key in ("a/date=1/é", "a/b", "ab/c"):
        blobs.write(key, b"12345")
    assert blobs.list_keys("a") == ["a/b", "a/date=1/é"]
    assert [blobs.read("a/b", last_bytes=size) for size in (2, 99)] == [b"45", b"12345"]
    blobs.delete("a/b")
    assert blobs.read("a/b") is None


def test_list_keys_starts_after_any_key(store_url):
    blobs, keys = open_backend(store_url), ["a/b-1", "a/b/c", "a/b/d/e", "a/b0", "a/c/a"]
    for key in keys:
        blobs.write(key, b"")
    for start_after in (*keys, "a/", "a/b", "a/b/", "a/b/d", "a/d"):
        assert blobs.list_keys("a", start_after) == [key for key in keys if key > start_after]


def test_write_if_absent_succeeds_for_exactly_one_concurrent_writer(store_url):
    def write_index(index):
        return open_backend(store_url).write_if_absent("k", bytes([index]))

    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(write_index, range(6)))
    assert results.count(True) == 1
    assert open_backend(store_url).read("k") == bytes([results.index(True)])


def test_write_if_detects_concurrent_write_on_s3(minio):
    blobs, observed_contents = open_backend("s3://news/concurrent-write"), []
    blobs.write("k", b"old")

    def overwrite_and_check(current_data):
        observed_contents.append(current_data)
        blobs.write("k", b"newer")
        return current_data == b"old"

    assert not blobs.write_if("k", b"late", overwrite_and_check)
    assert (observed_contents, blobs.read("k")) == ([b"old", b"newer"], b"newer")


def test_read_reports_missing_bucket(minio):
    with pytest.raises(StoreError, match=r"s3://absent/x.*NoSuchBucket"):
        open_backend("s3://absent/x").read("k")


def test_open_backend_rejects_unsupported_scheme():
    with pytest.raises(StoreError, match="s3://bucket/prefix"):
        open_backend("gs://news/x")


def test_read_parts_reads_one_version_of_concurrently_replaced_file(store_url):
    blobs, replacements = open_backend(store_url), [b"2" * 50_000]
    blobs.write("k", b"1" * 50_000)

    def read_first_and_last_byte(file):
        file.seek(-1, io.SEEK_END)
        last_byte = file.read(1)
        if replacements:
            blobs.write("k", replacements.pop())
        file.seek(0)
        return file.read(1) + last_byte

    assert blobs.read_parts("k", read_first_and_last_byte) in (b"11", b"22")
    assert blobs.read_parts("absent", read_first_and_last_byte) is None


@pytest.mark.parametrize("file_size", [0, 10, 50_000])
def test_read_parts_returns_requested_ranges(store_url, file_size):
    blobs, data = open_backend(store_url), random.Random(0).randbytes(file_size)
    blobs.write("k", data)
    ranges = [(0, 5), (5, 0), (30_000, 10_000), (49_990, 100), (60_000, 1), (0, 60_000)]

    def read_ranges(file):
        chunks = []
        for start, length in ranges:
            file.seek(start)
            chunks.append(file.read(length))
        return chunks

    expected = [data[start : start + length] for start, length in ranges]
    assert blobs.read_parts("k", read_ranges) == expected
