"""Article identity resolution and selection of the current version."""

import random
import shutil
from datetime import date, timedelta
from itertools import permutations
from pathlib import Path

import pandas as pd
import pytest

from nutgraf.errors import InputError
from nutgraf.sources.discovery import find_files
from nutgraf.storage.batches import Batches
from nutgraf.storage.identity import resolver as resolver_module
from nutgraf.tasks.ingestion import ingest as ingest_module
from nutgraf.tasks.ingestion.topic_articles import build_topic_articles
from nutgraf.tasks.ingestion.validation import read_files

CASES_DIRECTORY = Path(__file__).parent / "identity"
STORY = (
    "A fire destroyed a grain store in Velmora on Tuesday, police said. Forty firefighters worked "
    "through the night to stop it spreading. Nobody was hurt, but 200 tonnes of wheat were lost."
)
CORRECTION = STORY.replace("Forty", "Sixty")
OTHER_STORY = "Nurses in Port Orrel voted to strike over pay. Hospitals will postpone operations."
URL = "https://courier.example/fire"
SLUG_URL = f"{URL}-guts-grain-store"
LONG_STORY = " ".join([STORY, *(f"Crew {number} left at dawn." for number in range(60))])
FOREIGN_WALL = "Wir und unsere Partner verwenden Cookies, um Inhalte zu personalisieren. "
CONSENT_WALL = (
    "We use cookies to run this site. Choose Accept all or Reject all, or open your privacy "
    "settings. " + "Adverts may depend on earlier visits and on the approximate location. " * 12
)


def make_record(text=STORY, **values):
    return {"id": "a", "title": "Velmora fire", "published": "2024-03-04", "text": text} | values


def summarize_texts(*sources):
    table = build_topic_articles(read_files(find_files(sources), "UTC"))
    return sorted(table["text"].to_pylist())


def generate_text(generator, word_count=20):
    return " ".join("".join(generator.choices("abcdefghij", k=6)) for _ in range(word_count))


@pytest.mark.parametrize(
    ("name", "expected_phrases"),
    [
        ("same-guid.rss", ["grain store", "chess title", "voted on Tuesday"]),
        ("older-version-wins.rss", ["injured 12"]),
        ("guid-changed.rss", ["injured 12"]),
        ("url-variant-keeps-wrong-name.jsonl", ["Colin Roe", "Colin Roe"]),
        ("rowid", ["Chile", "Ferry", "Kenyan", "Leeds", "rhino", "Tokyo"]),
        ("revert", ["Osric Velden"]),
        ("bot-check", ["grain store"]),
        ("future", ["Cardiff"]),
    ],
)
def test_run_and_summarize_select_same_articles(store, name, expected_phrases):
    store.ingest(CASES_DIRECTORY / name)
    texts = store.read_current_values()
    assert texts == summarize_texts(CASES_DIRECTORY / name) == store.query_current_texts()
    assert len(texts) == len(expected_phrases)
    assert all(phrase in " ".join(texts) for phrase in expected_phrases)


def test_ingest_files_keeps_unrelated_rows_with_same_row_number(store):
    store.ingest(CASES_DIRECTORY / "rowid/day1.csv")
    assert store.ingest(CASES_DIRECTORY / "rowid/day2.csv").corrections == 0
    assert store.read_current_values("date") == ["2024-03-04"] * 3 + ["2024-03-05"] * 3


def test_ingest_files_keeps_correction_when_old_file_changes(store, tmp_path):
    source = shutil.copytree(CASES_DIRECTORY / "revert", tmp_path / "source")
    store.ingest(source)
    with (source / "1-export.csv").open("a") as file:
        file.write(f'n2,2024-03-04,Strike,"{OTHER_STORY}"\n')
    assert store.ingest(source).stored == 1
    assert store.read_current_values("title") == ["Caretaker charged", "Strike"]


def test_ingest_files_keeps_overwritten_text_file_of_earlier_day(store, tmp_path):
    for name, day in (("day1", date(2024, 3, 4)), ("day2", None)):
        store.ingest(
            shutil.copyfile(CASES_DIRECTORY / "txt" / name / "story.txt", tmp_path / "a.txt"), day
        )
    assert len(set(store.read_current_values("date"))) == 2


def test_ingest_keeps_date_when_reused_file_name_is_parsed_again(store, tmp_path):
    for text, day in ((STORY, date(2024, 3, 4)), (CORRECTION, date(2024, 3, 5))):
        (tmp_path / "a.txt").write_text(text)
        store.ingest(tmp_path / "a.txt", day)
    assert store.ingest(tmp_path / "a.txt", encoding="ascii").already_stored == 1
    assert store.read_current_values() == [STORY, CORRECTION]


@pytest.mark.parametrize(
    ("first_record", "second_record", "expected_count"),
    [
        ({}, {"text": CORRECTION, "title": "Blaze guts warehouse"}, 1),
        ({}, {"text": "Velmora lost its silo to a blaze overnight. " * 4}, 1),
        ({"url": URL}, {"id": "b", "url": "http://www.courier.example/fire/?ito=rss#top"}, 1),
        ({"url": f"{URL}?id=1"}, {"id": "b", "url": f"{URL}?id=2"}, 2),
        ({"source": "AP"}, {"source": "AFP"}, 2),
        ({"id": "1", "url": URL}, {"id": "1", "url": "https://post.example/reprint"}, 2),
        ({"url": URL}, {"url": URL, "title": "Strike", "text": OTHER_STORY}, 2),
        ({}, {"text": OTHER_STORY, "published": "2024-03-05"}, 2),
        ({"url": URL, "topic_id": "t"}, {"id": "b", "url": URL, "topic_id": "u"}, 2),
        ({}, {"text": "", "title": None}, 1),
        ({"id": "1", "title": "Man charged after Leeds fire"},
         {"id": "1", "title": "Man charged after Leeds strike", "text": OTHER_STORY}, 2),
        ({"id": "1", "published": "2024-03-04T22:00"},
         {"id": "1", "published": "2024-03-05T06:00", "text": OTHER_STORY}, 2),
        ({"id": "4821", "url": URL}, {"id": "4821", "url": f"{URL}-2", "text": CORRECTION}, 1),
        ({"id": "1", "url": URL}, {"id": "1", "url": f"{URL}-2", "published": "2024-03-05"}, 2),
        ({"url": SLUG_URL}, {"id": "b", "url": f"{SLUG_URL}?utm_id=9&campaign_id=7&s=x"}, 1),
        ({"url": f"{SLUG_URL}/view.php?n=1"}, {"id": "b", "url": f"{SLUG_URL}/view.php?n=2"}, 2),
        ({"text": "警方称周二粮仓发生火灾，四十名消防员彻夜救火。", "title": None},
         {"text": "警方称周二粮仓发生火灾，六十名消防员彻夜救火。", "title": None}, 1),
    ],
)  # fmt: skip
def test_identity_requires_shared_link_and_similarity(
    jsonl, first_record, second_record, expected_count
):
    for records in permutations([make_record(**first_record), make_record(**second_record)]):
        assert len(summarize_texts(jsonl(records))) == expected_count


@pytest.mark.parametrize(
    "text",
    [
        "A fire destroyed a grain store in Velmora on Tuesday, police said.",
        f"{STORY[:150]}…",
        "Crews battled for hours. Here is what we know.",
        "Please wait while we finish loading the page, which can take several seconds on a slow "
        "line. If nothing happens, reload it or come back later.",
        "",
    ],
    ids=["lead", "truncated", "description", "unknown wall", "blank"],
)
def test_teaser_never_replaces_story(create_store, jsonl, text):
    for records in permutations([make_record(), make_record(text, updated="2024-03-05")]):
        store = create_store()
        for index, record in enumerate(records):
            store.ingest(jsonl([record], f"{index}.jsonl"))
        assert store.read_current_values() == [STORY]


@pytest.mark.parametrize(
    ("story", "text"),
    [
        (LONG_STORY, f"{LONG_STORY[:900]}…"),
        (LONG_STORY, f"{LONG_STORY[:900]}.\n\nSubscribe today for full access."),
        (LONG_STORY, FOREIGN_WALL * 25),
        (f"{STORY} {OTHER_STORY}", FOREIGN_WALL * 9),
        (f"{STORY} {OTHER_STORY}", f"{STORY} Unlock every story for $1."),
    ],
    ids=["ellipsis", "subscription", "long wall", "wall longer than story", "short offer"],
)
def test_long_teaser_never_replaces_story(jsonl, story, text):
    title = "Fire destroys Velmora grain store"
    records = make_record(story, title=title), make_record(text, title=title, updated="2024-03-05")
    for ordered_records in permutations(records):
        assert summarize_texts(jsonl(ordered_records)) == [story]


def test_shorter_correction_replaces_long_story(jsonl):
    text = f"{LONG_STORY[:900]}."
    assert summarize_texts(jsonl([make_record(LONG_STORY), make_record(text)])) == [text]


@pytest.mark.parametrize(
    "text", [STORY.rpartition(" Nobody")[0], "This article has been withdrawn by the editor."]
)
def test_shorter_correction_replaces_story(jsonl, text):
    assert summarize_texts(jsonl([make_record(), make_record(text)])) == [text]


@pytest.mark.parametrize(
    ("text", "is_rejected"),
    [
        ("We use cookies to improve this site. By clicking Accept all, you agree.", True),
        ("Checking your browser before you enter. Please enable JavaScript.", True),
        ("Your browser may soon ask for your consent less often, the regulator said.", False),
        pytest.param(CONSENT_WALL, True, id="long wall"),
        pytest.param(f"Your browser can refuse tracking. {CONSENT_WALL}", False, id="guide"),
    ],
)
def test_read_files_rejects_bot_check_and_consent_wall(jsonl, text, is_rejected):
    (record,) = read_files(find_files([jsonl([{"text": text}])]), "UTC")
    assert ("bot check" in getattr(record, "reason", "")) == is_rejected


@pytest.mark.parametrize("field", ["published", "updated"])
def test_ingest_files_rejects_date_far_in_future(store, jsonl, field):
    days = [str(date.today() + timedelta(offset)) for offset in (2, 60)]
    counts = store.ingest(jsonl([make_record(**{field: day}) for day in days]))
    assert (counts.stored, counts.rejected) == (1, 1)
    assert f"{field} {days[1]} is more than 30 days in the future" in counts.sample_rejects[0]


@pytest.mark.parametrize(("is_backfill", "expected_text"), [(False, CORRECTION), (True, STORY)])
def test_new_content_takes_precedence_on_tie_only_in_run(store, jsonl, is_backfill, expected_text):
    store.ingest(jsonl([make_record()], "b.jsonl", modified=2))
    store.ingest(jsonl([make_record(CORRECTION)], modified=1), is_backfill=is_backfill)
    assert store.read_current_values() == [expected_text]


def test_correction_with_date_only_replaces_story_of_same_day(jsonl):
    record = make_record(published="2024-03-04T09:00:00Z")
    correction = record | {"text": CORRECTION, "updated": "2024-03-04"}
    assert summarize_texts(jsonl([record, correction])) == [CORRECTION]


def test_earlier_content_becomes_current_only_with_later_date(store, jsonl):
    for index, (record, expected_text) in enumerate(
        [
            (make_record(), STORY),
            (make_record(CORRECTION, published=None), CORRECTION),
            (make_record(shares=5), CORRECTION),
            (make_record(updated="2024-03-05"), STORY),
        ]
    ):
        store.ingest(jsonl([record], f"{index}.jsonl"))
        assert store.read_current_values() == store.query_current_texts() == [expected_text]


def test_metadata_change_keeps_other_topics(store, jsonl):
    store.ingest(jsonl([make_record(topic_id="t")]))
    assert store.ingest(jsonl([make_record(topic_id="u", shares=5)], "b.jsonl")).corrections == 0
    assert store.read_current_values("topic_id") == ["t", "u"]


def test_interrupted_backfill_breaks_ties_like_uninterrupted_backfill(store, jsonl, monkeypatch):
    jsonl([make_record()], "a.jsonl")
    source = jsonl([make_record(CORRECTION)], "b.jsonl").parent
    monkeypatch.setattr(ingest_module, "_BATCH_CHARACTERS", 1)
    original_commit = Batches.commit

    def interrupt_after_commit(*arguments):
        original_commit(*arguments)
        raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Batches, "commit", interrupt_after_commit)
        store.ingest(source, is_backfill=True)
    store.ingest(source, is_backfill=True)
    assert store.read_current_values() == [CORRECTION]


def test_store_records_options_of_each_source(store, tmp_path):
    source = shutil.copytree(CASES_DIRECTORY / "column", tmp_path / "source")
    store.ingest(source, columns={"text": "story_body"}, day_order="dmy", encoding="cp1251")
    expected_texts = store.read_current_values()
    assert "four million pounds" in expected_texts[0]
    assert store.ingest(source).read == store.ingest(source / "teaser.csv").read == 0
    (source / "b.csv").write_text("date,description,story_body\n03/04/2024,x,Снег.\n", "cp1251")
    store.ingest(source)
    assert store.read_current_values() == [*expected_texts, "Снег."]
    assert store.read_current_values("date") == ["2024-03-04", "2024-04-03"]
    (tmp_path / "other.csv").write_text("date,text\n03/04/2024,Rain fell.\n")
    with pytest.raises(InputError, match="--day-order"):
        store.ingest(tmp_path / "other.csv")


def test_new_options_replace_rows_of_appended_file(store, jsonl):
    records = [{"description": "Short.", "words": text} for text in (STORY, OTHER_STORY)]
    store.ingest(jsonl(records[:1]))
    store.ingest(jsonl(records), columns={"text": "words"})
    assert store.read_current_values() == [STORY, OTHER_STORY]


def test_summarize_warns_about_topic_column(cli):
    arguments = (
        "summarize",
        CASES_DIRECTORY / "section.csv",
        "--method",
        "quick",
        "--format",
        "jsonl",
    )
    assert "--column topic_id=" in cli(*arguments).stderr
    result = cli(*arguments, "--column", "topic_id=")
    assert (len(result.stdout.splitlines()), "--column" in result.stderr) == (3, False)


@pytest.mark.parametrize("has_links", [True, False])
def test_takedown_applies_despite_renamed_feed(store, tmp_path, has_links):
    def ingest_feed(name):
        text = (CASES_DIRECTORY / "feed-title" / name).read_text()
        (tmp_path / "feed.rss").write_text(text if has_links else text.replace("link>", "x>"))
        return store.ingest(tmp_path / "feed.rss")

    ingest_feed("night1.rss")
    store.forget("g2")
    counts = ingest_feed("night2.rss")
    assert (counts.corrections, counts.rejected) == (1, 1)
    assert store.read_current_values("article_id") == ["g1", "g3"]
    assert "injured 12" in store.read_current_values()[0]


def test_takedown_applies_despite_tracking_parameter(store):
    store.ingest(CASES_DIRECTORY / "forget-url/night1.jsonl")
    store.forget("http://www.lantern.example/arrest/")
    with pytest.raises(InputError, match="taken down"):
        store.ingest(CASES_DIRECTORY / "forget-url/night2.jsonl")


def test_takedown_erases_every_version_and_blocks_changed_id(store, jsonl):
    records = [make_record(url=URL), make_record(CORRECTION, id="b", url=f"{URL}?from=home")]
    store.ingest(jsonl([*records, make_record(OTHER_STORY, id="c")]))
    store.forget("a")
    assert pd.read_parquet(store.path / "articles")["text"].tolist() == [OTHER_STORY]
    records = [make_record(id="d", url=URL), make_record("Reworded.", title=None)]
    assert store.ingest(jsonl([*records, make_record(id="e")])).rejected == 2


def test_takedown_keeps_unrelated_stories_with_same_id(store):
    store.ingest(CASES_DIRECTORY / "rowid/day1.csv")
    store.forget("1")
    assert store.ingest(CASES_DIRECTORY / "rowid/day2.csv").rejected == 0
    with pytest.raises(InputError, match="2 unrelated articles have the id '2'"):
        store.forget("2")
    store.ingest(CASES_DIRECTORY / "same-guid.rss")
    store.forget("https://a.example/1")
    assert len(store.read_current_values()) == 7


@pytest.mark.parametrize("suffix", ["#post-", "?ref=100"])
def test_takedown_keeps_unrelated_story_with_same_canonical_url(store, jsonl, suffix):
    records = [
        make_record(text, id=None, title=None, url=f"{URL}{suffix}{index}")
        for index, text in enumerate((STORY, OTHER_STORY, CORRECTION))
    ]
    store.ingest(jsonl(records))
    store.forget(f"{URL}{suffix}0")
    assert pd.read_parquet(store.path / "articles")["text"].tolist() == [OTHER_STORY]
    assert store.ingest(jsonl(records, "b.jsonl")).rejected == 2


def test_takedown_applies_despite_changed_row_number_and_guid_without_link(store, jsonl, tmp_path):
    store.ingest(jsonl([make_record(id=1, source="Post")]))
    store.forget("1")
    records = [make_record(id=2, source=source) for source in ("Post", "Echo")]
    assert store.ingest(jsonl(records)).rejected == 1
    assert store.read_current_values("source") == ["Echo"]
    (tmp_path / "feed.rss").write_text(
        '<rss><channel><item><guid isPermaLink="false">new</guid><title>Velmora fire</title>'
        f"<description>{STORY}</description></item></channel></rss>"
    )
    with pytest.raises(InputError, match="taken down"):
        store.ingest(tmp_path / "feed.rss")


def test_appended_file_adds_only_new_records(store, jsonl):
    generator, records = random.Random(0), []
    for night_index in range(5):
        records += [make_record(generate_text(generator), id=f"n{night_index}"), {"date": "soon"}]
        store.ingest(jsonl(records))
    for directory in ("articles", "batches", "rejects"):
        assert len(pd.read_parquet(store.path / directory)) == 5


def test_constant_id_needs_linear_number_of_comparisons(jsonl, monkeypatch):
    generator, comparisons = random.Random(0), []
    texts = [generate_text(generator) for _ in range(500)]
    corrections = [f"{text} today" for text in texts]
    is_same_article = resolver_module.is_same_article
    monkeypatch.setattr(
        resolver_module,
        "is_same_article",
        lambda *pair: comparisons.append(pair) or is_same_article(*pair),
    )
    path = jsonl([{"id": "news", "text": text} for text in texts + corrections])
    assert summarize_texts(path) == sorted(corrections)
    assert len(comparisons) < 3000


def generate_versions(generator, site_index):
    """Return the records of several stories, and the text of each story's newest version."""
    records, expected_texts = [], []
    for story_index in range(4):
        words, title = generate_text(generator).split(), generate_text(generator, 4)
        story_id = generator.choice(
            [str(site_index), f"news-{site_index}", f"story-{site_index}-{story_index}"]
        )
        path = generator.choice(["latest", f"story/{story_index}"])
        has_stable_id, date_field = generator.random() < 0.5, generator.choice(["updated", "date"])
        for hour in range(generator.randint(1, 4)):
            # Each edit is small, but the first and the last version may be dissimilar.
            words[hour * 4 : hour * 4 + 4] = generate_text(generator, 4).split()
            record = {
                "id": story_id if has_stable_id else f"{site_index}-{story_index}#{hour}",
                "url": generator.choice(["https://{}", "http://www.{}/?utm_source=rss"]).format(
                    f"post{site_index}.example/{path}"
                ),
                "source": generator.choice(["Post", "Post - Latest news"]),
                "title": title if story_index % 2 else None,
                "text": " ".join(words),
                "date": "2024-03-04T00:00",
            }
            records.append(record | {date_field: f"2024-03-04T0{hour}:00"})
        expected_texts.append(" ".join(words))
        if generator.random() < 0.3:
            records.append(records[-1] | {"text": " ".join(words[:8]), "updated": "2024-03-05"})
    return records, expected_texts


@pytest.mark.parametrize("seed", range(5))
def test_current_articles_ignore_order_repetition_and_renaming(store, jsonl, seed):
    generator = random.Random(seed)
    # Independent sites share a store, because per-commit overhead dominates the run time.
    sites = [generate_versions(generator, site_index) for site_index in range(4)]
    records = [record for site_records, _ in sites for record in site_records]
    expected_texts = sorted(text for _, texts in sites for text in texts)
    records += generator.choices(records, k=16)
    generator.shuffle(records)
    files = [records[start::4] for start in range(4)]
    for file_records in generator.sample(files, 4) + generator.choices(files, k=2):
        # A repeated `name` simulates an overwritten file; a new `name` simulates a renamed copy.
        name, modified_time = f"{generator.randrange(4)}.jsonl", generator.randrange(10**9)
        store.ingest(jsonl(file_records, name, modified_time), is_backfill=generator.random() < 0.5)
    assert store.read_current_values() == store.query_current_texts() == expected_texts

    record_count = len(pd.read_parquet(store.path / "batches"))
    path = jsonl(records, "all.jsonl")
    assert store.ingest(path).stored == 0
    assert len(pd.read_parquet(store.path / "batches")) == record_count
    assert store.read_current_values() == summarize_texts(path) == expected_texts
