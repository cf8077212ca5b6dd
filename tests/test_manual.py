"""Run the manual's commands and recipes verbatim on a few articles of the Wikinews sample.

A `nutgraf` command in a fenced block is executed unless the info string contains `no-run`. Such
blocks need a server, a research corpus, a large model or a fictitious id, and are only parsed.
"""

import json
import re
import shlex
import shutil
import uuid
from datetime import date
from itertools import takewhile
from pathlib import Path

import boto3
import click
import duckdb
import feedparser
import lxml.html
import pandas as pd
import pytest

import nutgraf
from nutgraf.cli.main import main
from nutgraf.cli.main import nutgraf as root_command
from nutgraf.errors import InputError
from nutgraf.storage.batches import Batches
from nutgraf.storage.store import Store

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page.read_text() for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}
FENCE_PATTERN = re.compile(r"^ *```([^\n]*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
COMMAND_PATTERN = re.compile(r"^ *(?:\w+=\S+ +)*nutgraf (.*)", re.MULTILINE)
EDITION_DATES = ["2020-01-14", "2020-01-15"]


def extract_commands(text, *, runnable_only=False):
    blocks = [
        code
        for info, code in FENCE_PATTERN.findall(text)
        if not (runnable_only and "no-run" in info)
    ]
    lines = COMMAND_PATTERN.findall("\n".join(blocks).replace("\\\n", " "))
    return list(map(split_arguments, lines))


def split_arguments(line):
    """Split `line` into arguments, dropping shell redirections and pipes."""
    return list(takewhile(re.compile(r"(?!2?[>|&])").match, shlex.split(line, comments=True)))


def iterate_commands(group=root_command, path=()):
    for name, command in group.commands.items():
        if isinstance(command, click.Group):
            yield from iterate_commands(command, (*path, name))
        else:
            yield (*path, name), command


def find_command(arguments):
    for path, command in iterate_commands():
        if tuple(arguments[: len(path)]) == path:
            return command, arguments[len(path) :]
    raise AssertionError(f"nutgraf {shlex.join(arguments)} is not a command")


def parse_command(arguments):
    command, remaining_arguments = find_command(arguments)
    command.make_context(command.name, remaining_arguments).close()


@pytest.fixture(scope="module")
def example_directory(tmp_path_factory, sample, prefect):
    """Create the files that the manual names, and a store with two editions and one correction."""
    directory = tmp_path_factory.mktemp("manual")
    frame = pd.read_json(sample, lines=True).query("topic_id in ('samoa-measles', 'soleimani')")
    frame = (
        frame.groupby("topic_id")
        .head(2)
        .sort_values("topic_id")
        .assign(published=EDITION_DATES * 2)
    )
    topics = frame.groupby("topic_id")["title"].agg(list).rename("references").reset_index()
    corrected_frame = frame.tail(1).assign(
        text="🌊 " + frame["text"].iloc[-1], updated=f"{EDITION_DATES[1]}T12:00:00Z"
    )
    for name, rows in {
        "articles.jsonl": frame,
        "archive/articles.jsonl": frame,
        "inbox/articles.jsonl": pd.concat([corrected_frame, frame]),
        "topics.jsonl": topics,
        "theirs.jsonl": frame.drop_duplicates("topic_id").rename(columns={"title": "summary"}),
    }.items():
        (directory / name).parent.mkdir(exist_ok=True)
        rows.to_json(directory / name, orient="records", lines=True)
    frame.to_csv(directory / "articles.csv", index=False)
    with pytest.raises(SystemExit, match="0"):
        main(["run", f"{directory}/inbox", "--store", f"{directory}/store", "--method", "quick"])
    return directory


@pytest.fixture
def store(example_directory, store_url):
    if not store_url.startswith("s3://"):
        return str(shutil.copytree(example_directory / "store", store_url))
    client = boto3.session.Session().client("s3")
    for path in (example_directory / "store").rglob("*.*"):
        key = path.relative_to(example_directory / "store").as_posix()
        if path.is_file() and not key.startswith("."):
            prefix = store_url.removeprefix("s3://news/")
            client.put_object(Bucket="news", Key=f"{prefix}/{key}", Body=path.read_bytes())
    return store_url


@pytest.mark.parametrize("path", [path for path, _ in iterate_commands()], ids=" ".join)
def test_help_includes_parsable_example(cli, path):
    assert "Example" in cli(*path, "--help").stdout
    examples = re.findall(r"nutgraf (.*)", find_command(list(path))[0].epilog)
    assert any(example.startswith(" ".join(path)) for example in examples)
    for example in examples:
        parse_command(split_arguments(example))


@pytest.mark.parametrize("name", sorted(PAGES))
def test_manual_commands_parse_and_use_existing_options(name):
    for arguments in extract_commands(PAGES[name]):
        parse_command(arguments)
    for mention in re.findall(r"`nutgraf ([a-z][^`]*)`", FENCE_PATTERN.sub("", PAGES[name])):
        command, remaining_arguments = find_command(mention.split())
        known_flags = {
            flag for option in command.params for flag in option.opts + option.secondary_opts
        }
        flags = {word for word in remaining_arguments if word.startswith("--")}
        assert flags <= known_flags | {"--help"}, mention


@pytest.mark.parametrize(
    "name", sorted(name for name in PAGES if extract_commands(PAGES[name], runnable_only=True))
)
def test_manual_commands_exit_with_zero(name, example_directory, cli, minio, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(example_directory, tmp_path / "work"))
    prefix_url = f"s3://news/{uuid.uuid4().hex}/"
    for arguments in extract_commands(PAGES[name], runnable_only=True):
        result = cli(*(argument.replace("s3://news/", prefix_url) for argument in arguments))
        assert result.exit_code == 0, f"nutgraf {shlex.join(arguments)}\n{result.stderr}"


def run_recipes(store, heading):
    section = PAGES["recipes.md"].partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    namespace = {"STORE": store}
    for info, code in FENCE_PATTERN.findall(section):
        if info == "sql":
            duckdb.execute(code.replace("'store/", f"'{store}/"))
        elif info == "python" or store.startswith("s3://"):
            exec(code, namespace)
    return namespace


def test_recipes_read_every_column_of_migrated_store(copy_format_1_store, store_url, cli):
    copy_format_1_store(store_url)
    assert cli("migrate", "--store", store_url).exit_code == 0
    sentences = [
        sentence["text"]
        for row_sentences in nutgraf.read_summaries(store_url)["sentences"]
        for sentence in row_sentences
    ]
    assert sorted(run_recipes(store_url, "pandas")["passages"]["sentence"]) == sorted(sentences)
    variables = run_recipes(store_url, "Polars")
    assert sorted(variables["passages"]["sentence"]) == sorted(sentences)
    assert variables["latest"]["timeline"].to_list() == [None, None]
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        duckdb.set_default_connection(connection)
        run_recipes(store_url, "DuckDB")
        views = ("latest", "changed", "timelines", "passages", "current_articles")
        row_counts = [len(connection.sql(f"FROM {view}").fetchall()) for view in views]
        assert row_counts == [2, 2, 4, len(sentences), 5]
        assert connection.sql("SELECT DISTINCT section FROM articles").fetchall() == [(None,)]


def test_recipes_match_store_contents(store):
    batches, rows = Batches(Store(store)), nutgraf.read_summaries(store)
    current_articles = (
        batches.read_articles(batches.select_window(date(2020, 1, 15), 2))
        .to_pandas()
        .set_index("version")
    )
    expected_passages = sorted(
        (
            str(row.date),
            row.topic_id,
            sentence["text"],
            current_articles["text"][citation["version"]][citation["start"] : citation["end"]],
        )
        for row in rows.itertuples()
        for sentence in row.sentences
        for citation in sentence["citations"]
    )
    assert current_articles["text"].str.startswith("🌊").any()
    expected_headlines = rows["headline"].tail(2).tolist()

    def normalize_rows(table):
        return sorted((str(day), *fields) for day, *fields in table)

    variables = run_recipes(store, "pandas")
    pd.testing.assert_frame_equal(variables["week"], rows[["date", "rank", "headline", "summary"]])
    assert normalize_rows(variables["passages"].itertuples(index=False)) == expected_passages
    variables = run_recipes(store, "Polars")
    assert normalize_rows(variables["passages"].rows()) == expected_passages
    assert variables["latest"]["headline"].to_list() == expected_headlines
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        duckdb.set_default_connection(connection)
        run_recipes(store, "DuckDB")

        def fetch_values(query):
            return [value for (value,) in connection.sql(query).fetchall()]

        assert normalize_rows(connection.sql("FROM passages").fetchall()) == expected_passages
        assert fetch_values("SELECT headline FROM latest") == expected_headlines
        assert sorted(map(str, fetch_values("SELECT date FROM changed"))) == EDITION_DATES
        assert fetch_values("SELECT news FROM timelines")[1] in rows["whats_new"].dropna().tolist()
        assert sorted(fetch_values("SELECT version FROM current_articles")) == sorted(
            current_articles.index
        )
        assert fetch_values("SELECT count(*) FROM articles") == [len(current_articles) + 1]


def test_read_summaries_reads_only_requested_dates_and_columns(example_directory, tmp_path):
    store = shutil.copytree(example_directory / "store", tmp_path / "store")
    all_columns = nutgraf.read_summaries(store, EDITION_DATES[1])
    (store / f"summaries/date={EDITION_DATES[0]}/summaries.parquet").write_text("damaged")
    with (store / f"summaries/date={EDITION_DATES[1]}/summaries.parquet").open("r+b") as file:
        file.write(b"PAR1" + b"\xff" * 20)  # the first column is topic_id
    for columns in (["summary", "date", "articles"], ["date"]):
        selected_columns = nutgraf.read_summaries(store, start=EDITION_DATES[1], columns=columns)
        pd.testing.assert_frame_equal(selected_columns, all_columns[columns])
    assert list(nutgraf.read_summaries(store, end="2019-01-01", columns=["rank"])) == ["rank"]
    with pytest.raises(InputError, match=r"no column 'title'.*headline"):
        nutgraf.read_summaries(store, columns=["title"])


def test_show_includes_store_context_in_html_and_atom(store, cli):
    page = lxml.html.fromstring(cli("show", "--store", store, "--format", "html").stdout)
    assert page.xpath("//svg/title/text()") == ["Articles by day: 1 on 14 Jan, 1 on 15 Jan"] * 2
    for topic in page.iter("article"):
        evidence = json.loads(topic.get("data-evidence"))
        sentences = zip(topic.find_class("sentence"), evidence["sentences"], strict=True)
        copied_sentences = [
            (element, citations[0])
            for element, citations in sentences
            if element.get("data-kind") == "copied"
        ]
        assert copied_sentences
        for sentence, (article_index, start, end) in copied_sentences:
            passage = "".join(evidence["articles"][article_index][start:end])
            assert passage.split() == sentence.findtext("span").split()
    feed = feedparser.parse(cli("show", "--store", store, "--format", "atom").stdout.encode())
    published_at = pd.read_parquet(f"{store}/editions.parquet")["published_at"].iloc[-1]
    assert [pd.Timestamp(entry.updated) for entry in feed.entries] == [published_at.floor("s")] * 2


def test_intermediates_recipes_return_each_published_rank_once(store, jsonl):
    late_article = {
        "topic_id": "soleimani",
        "published": EDITION_DATES[1],
        "text": "Iran vowed revenge for the killing of General Soleimani on Friday.",
    }
    source = jsonl([late_article])
    nutgraf.run(source, store, EDITION_DATES[1])  # leaves a file with one stale date
    nutgraf.run(
        source, store, EDITION_DATES[1], name="trial", config={"rank": {"rankers": ["lead"]}}
    )
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        duckdb.set_default_connection(connection)
        run_recipes(store, "DuckDB")
        ranked = run_recipes(store, "Intermediates")["ranked"]
        assert connection.sql("SELECT DISTINCT date, topic_id FROM ranked").shape == (4, 2)
        rows = connection.sql("FROM ranked WHERE date = '2020-01-15'").fetchall()
    columns = ["date", "topic_id", "summary", "sentence_id", "ranks"]
    assert sorted(rows) == sorted(ranked[columns].itertuples(index=False, name=None))


def test_python_page_runs_nutgraf_as_subflow(example_directory, tmp_path, monkeypatch):
    from prefect import get_client
    from prefect.client.schemas.sorting import FlowRunSort

    shutil.copytree(example_directory / "inbox", tmp_path / "inbox")
    monkeypatch.chdir(tmp_path)
    [(_, code)], namespace = FENCE_PATTERN.findall(PAGES["python.md"]), {}
    exec(code, namespace)
    assert "measles" in namespace["briefing"]
    summaries = nutgraf.read_summaries("news-store", EDITION_DATES[1])
    selected = pd.read_parquet(f"selected-{EDITION_DATES[1]}.parquet")
    assert len(selected) == summaries["sentences"].map(len).sum() > 0
    client = get_client(sync_client=True)
    [subflow_run] = client.read_flow_runs(sort=FlowRunSort.START_TIME_DESC, limit=1)
    assert client.read_flow(subflow_run.flow_id).name == "nutgraf-run"
    assert subflow_run.parent_task_run_id
