import re
from datetime import date
from pathlib import Path

import duckdb
import pytest

from nutgraf.sources.discovery import find_files
from nutgraf.sources.options import InputOptions
from nutgraf.storage.batches import Batches
from nutgraf.storage.store import Store
from nutgraf.tasks.ingestion.ingest import ingest_files
from nutgraf.tasks.maintenance.forget import erase_targets, find_takedown_targets

RECIPES_PATH = Path(__file__).parents[3] / "docs" / "recipes.md"


class StoreDriver:
    """Runs the storage steps of `run`, `backfill` and `forget`, without publishing editions."""

    def __init__(self, path):
        self.path = path

    def ingest(self, source, day=None, is_backfill=False, **options):
        files = source if isinstance(source, list) else find_files([source])
        input_options = InputOptions.from_arguments(**options)
        store = Store(self.path)
        return ingest_files(store, files, "UTC", day, input_options, is_backfill=is_backfill)

    def forget(self, *identifiers):
        store = Store(self.path)
        erase_targets(store, find_takedown_targets(store, identifiers))

    def read_current_values(self, column="text"):
        batches = Batches(Store(self.path))
        members = batches.select_window(date.max, 10**7)
        if column in ("date", "topic_id"):
            return sorted(map(str, members[column]))
        return sorted(batches.read_articles(members)[column].to_pylist())

    def query_current_texts(self):
        """Return the texts that the documented `current_articles` view selects."""
        recipe = re.search(r"CREATE VIEW current_articles.*?;", RECIPES_PATH.read_text(), re.DOTALL)
        with duckdb.connect(config={"threads": 1}) as connection:
            connection.sql(f"CREATE VIEW articles AS FROM '{self.path}/articles/*/*.parquet'")
            connection.sql(recipe[0].replace("'store/", f"'{self.path}/"))
            rows = connection.sql("SELECT text FROM current_articles").fetchall()
        return sorted(text for (text,) in rows)


@pytest.fixture
def create_store(tmp_path_factory):
    return lambda: StoreDriver(tmp_path_factory.mktemp("store") / "store")


@pytest.fixture
def store(create_store):
    return create_store()
