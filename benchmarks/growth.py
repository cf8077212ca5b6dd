"""Compare a nightly run, `show` and a one-week `ask` on a one-month and a five-year store.

    python benchmarks/growth.py WORK [--backends disk s3] [--days 1800] [--repeats 3]

Each day has about 11 batches of `--batch-size` articles. The stores are built in WORK, or reused if
they exist there; each measured run adds a day. Commands run in a new process with `quick` and a
running Prefect server, because model or server start-up time would dominate store access time.
"""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from datetime import date, timedelta
from pathlib import Path

import loopback
import synthetic_store

from nutgraf.config import Settings
from nutgraf.storage.backends.factory import open_backend
from nutgraf.storage.editions import Editions
from nutgraf.storage.store import Store

LAST_DAY = date(2024, 12, 20)
QUESTION = "What did Samoa do about measles?"
COUNTING_SCRIPT = """
import atexit, itertools, sys
from nutgraf.cli.main import main
if sys.argv[-1].startswith("s3://"):
    from nutgraf.storage.backends.s3 import S3Backend as Backend
    names = ["_call_with_retries"]
else:
    from nutgraf.storage.backends.disk import DiskBackend as Backend
    names = ["read_parts", "write", "delete", "list_modified_times"]
counter = itertools.count()
def count_calls(method):
    return lambda *args, **kwargs: (next(counter), method(*args, **kwargs))[1]
for name in names:
    setattr(Backend, name, count_calls(getattr(Backend, name)))
atexit.register(lambda: print(f"\\nrequests {next(counter)}", flush=True))
main()
"""


def measure_command(*arguments):
    """Return the wall seconds, CPU seconds and store requests of a `nutgraf` command."""

    def get_times():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.perf_counter(), usage.ru_utime + usage.ru_stime

    start_times = get_times()
    command = [sys.executable, "-c", COUNTING_SCRIPT, *map(str, arguments)]
    process = subprocess.run(command, capture_output=True, text=True, check=False)
    if process.returncode:
        sys.exit(process.stderr)
    durations = (end - start for start, end in zip(start_times, get_times(), strict=True))
    return *durations, int(process.stdout.split()[-1])


def measure_day(work_directory, store_url, batch_size):
    """Run the next day's nightly flow, `show` and `ask`. Return the measurements by command."""
    day = Editions(Store(store_url)).find_latest_date() + timedelta(1)
    source_path = work_directory / f"{day}.jsonl"
    synthetic_store.write_source_file(source_path, day, batch_size)
    commands = {
        "night": ["run", source_path, "--workers", 1],
        "show": ["show"],
        "show, HTML": ["show", "--format", "html"],
        "ask, one week": ["ask", QUESTION, "--from", day - timedelta(6), "--to", day],
    }
    return {
        name: measure_command(*arguments, "--store", store_url)
        for name, arguments in commands.items()
    }


def upload_store(directory):
    blobs = open_backend(f"s3://news/{directory.name}")

    def upload_file(path):
        blobs.write(path.relative_to(directory).as_posix(), path.read_bytes())

    with ThreadPoolExecutor(8) as executor:
        list(executor.map(upload_file, filter(Path.is_file, directory.rglob("*"))))
    return blobs.url


def compare_stores(work_directory, store_urls, batch_size, repeat_count):
    # The first day is a warm-up: it populates the caches as a previous nightly run would.
    _, *days = [
        [measure_day(work_directory, url, batch_size) for url in store_urls]
        for _ in range(repeat_count + 1)
    ]
    print("| Command | Seconds | Ratio | CPU seconds | Ratio | Requests |\n" + "|---" * 6 + "|")
    for name in days[0][0]:
        small_medians, large_medians = (
            list(map(statistics.median, zip(*(day[index][name] for day in days), strict=True)))
            for index in (0, 1)
        )
        cells = [
            f"{small_medians[i]:.2f} / {large_medians[i]:.2f} | "
            f"{large_medians[i] / small_medians[i]:.2f}"
            for i in (0, 1)
        ]
        print(
            f"| {name} | {' | '.join(cells)} | {small_medians[2]:.0f} / {large_medians[2]:.0f} |",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("work", type=Path)
    parser.add_argument("--backends", nargs="*", choices=["disk", "s3"], default=["disk", "s3"])
    parser.add_argument("--days", type=int, default=1800)
    parser.add_argument("--batch-size", type=int, default=5)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    settings, directories = Settings.from_overrides({"method": "quick"}), []
    for day_count in (30, arguments.days):
        directory = arguments.work / f"days-{day_count}-size-{arguments.batch_size}"
        if not directory.exists():
            partial_directory = directory.with_suffix(f".partial-{time.time_ns()}")
            synthetic_store.build_store(
                partial_directory, LAST_DAY, day_count, arguments.batch_size, settings
            )
            partial_directory.rename(directory)
        directories.append(directory)
    with loopback.start_prefect_server():
        from prefect.settings import get_current_settings

        api_settings = get_current_settings().api
        os.environ["PREFECT_API_URL"] = api_settings.url
        os.environ["PREFECT_API_AUTH_STRING"] = api_settings.auth_string.get_secret_value()
        for backend in arguments.backends:
            with loopback.start_minio() if backend == "s3" else nullcontext():
                store_urls = list(map(upload_store if backend == "s3" else str, directories))
                print(f"\n{backend}: median for 30 / {arguments.days} days", flush=True)
                compare_stores(arguments.work, store_urls, arguments.batch_size, arguments.repeats)


if __name__ == "__main__":
    main()
