from datetime import date

import pandas as pd
import pytest

import nutgraf
from nutgraf.errors import InputError, StoreError
from nutgraf.storage.store import Store

pytestmark = pytest.mark.usefixtures("prefect")
FIRST_DAY, SECOND_DAY = date(2020, 1, 14), date(2020, 1, 15)
FLOOD = "Floods closed the main road into the town of Alby for a second week."
BRIDGE = "Engineers said the bridge over the river at Alby must be rebuilt next year."
SHELTER = "The council opened a shelter for 200 families whose homes in Alby were flooded."


def make_article(article_id, day, *sentences):
    text = " ".join(sentences)
    return {"article_id": article_id, "topic_id": "alby", "published": str(day), "text": text}


@pytest.fixture
def store(tmp_path, jsonl):
    """A store with two editions of one thread, computed in one shard."""
    source = jsonl(
        [make_article("a", FIRST_DAY, FLOOD), make_article("b", SECOND_DAY, FLOOD, BRIDGE)]
    )
    report = nutgraf.run(source, tmp_path / "store", method="quick", words=20)
    assert [edition.date for edition in report.editions] == [FIRST_DAY, SECOND_DAY]
    return tmp_path / "store"


def assert_sentences_match_editions(store, name=None):
    summaries = nutgraf.read_summaries(store, name=name)
    text_by_version = nutgraf.read_articles(store).set_index("version")["text"]
    for pass_name in ("summary", "whats_new"):
        sentences = nutgraf.read_sentences(store, name=name, pass_name=pass_name)
        assert not sentences.duplicated(["date", "topic_id", "sentence_id"]).any()
        for row in sentences.itertuples():
            assert text_by_version[row.version][slice(*row.span)] == row.text
        selected = sentences[sentences["selected"]]
        assert selected[["ranks", "cluster", "vector"]].notna().all(axis=None)
        for row in summaries.dropna(subset=pass_name).itertuples():
            assert " ".join(selected["text"][selected["date"] == row.date]) == getattr(
                row, pass_name
            )


def test_read_sentences_follows_revisions_relinking_and_trials(store, jsonl):
    assert nutgraf.read_sentences(store)["text"].tolist() == [FLOOD, FLOOD, BRIDGE]
    whats_new = nutgraf.read_sentences(store, pass_name="whats_new")
    assert whats_new["selected"].tolist() == [False, True]
    assert whats_new["exclusion_reason"][0] == "not_novel"
    assert_sentences_match_editions(store)

    source = jsonl([make_article("c", FIRST_DAY, SHELTER, BRIDGE)], "late.jsonl")
    assert nutgraf.run(source, store).relinked == [SECOND_DAY]
    nutgraf.run(source, store, name="long", words=100)
    assert sorted(nutgraf.read_sentences(store, FIRST_DAY)["article_id"]) == ["a", "c", "c"]
    assert not nutgraf.read_sentences(store, pass_name="whats_new")["selected"].any()
    assert_sentences_match_editions(store)
    trial = nutgraf.read_sentences(store, SECOND_DAY, name="long", columns=["selected"])
    assert trial.to_dict("list") == {"selected": [True, True]}

    stored_ranks = pd.read_parquet(store / "intermediates" / "rank")
    assert list(stored_ranks) == ["date", "topic_id", "pass", "sentence_id", "ranks"]
    assert set(stored_ranks["pass"]) == {"summary", "whats_new"}
    assert set(stored_ranks["topic_id"]) == {"alby"}
    assert stored_ranks.duplicated(["date", "pass", "sentence_id"]).any()


def test_read_sentences_rejects_outdated_or_deleted_files_until_rerun(store, jsonl):
    blobs, lineage_key = (
        Store(store).blobs,
        f"intermediates/lineage/date={SECOND_DAY}/lineage.parquet",
    )
    outdated_lineage = blobs.read(lineage_key)
    source = jsonl([make_article("c", SECOND_DAY, SHELTER)], "late.jsonl")
    nutgraf.run(source, store)
    expected = nutgraf.read_sentences(store, SECOND_DAY)

    def delete_ranks():
        for key in blobs.list_keys("intermediates/rank"):
            blobs.delete(key)

    # `outdated_lineage` simulates a kill between the edition write and the lineage write.
    for damage_cache in (lambda: blobs.write(lineage_key, outdated_lineage), delete_ranks):
        damage_cache()
        with pytest.raises(StoreError, match=f"not stored.*--date {SECOND_DAY}"):
            nutgraf.read_sentences(store, SECOND_DAY)
        assert not nutgraf.run(source, store, SECOND_DAY).editions[0].written
        pd.testing.assert_frame_equal(nutgraf.read_sentences(store, SECOND_DAY), expected)

    with pytest.raises(InputError, match="expected summary or whats_new"):
        nutgraf.read_sentences(store, pass_name="both")
    with pytest.raises(StoreError, match="no edition of 2020-02-01"):
        nutgraf.read_sentences(store, "2020-02-01")
    assert nutgraf.read_sentences(store, start="2020-02-01").empty
