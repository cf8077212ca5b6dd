"""Measure `ask` on DUC-2006's 50 questions, with its articles in one store without topic labels.

    python benchmarks/ask.py DATA WORK rouge|retrieval|refusals|short|time [--method brief]

DATA holds duc2006/{articles,topics}.jsonl and, for unrelated articles, multinews/articles.jsonl,
timeline17/articles.jsonl and cnndm/pairs.jsonl. Stores are created in WORK and reused.
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain, cycle, islice
from pathlib import Path
from statistics import mean, stdev
from typing import Any

from nutgraf.config import DATA_DIRECTORY, Settings
from nutgraf.evaluation.corpus import Corpus
from nutgraf.evaluation.rouge import compute_rouge
from nutgraf.sources.discovery import find_files
from nutgraf.storage.store import Store
from nutgraf.tasks.ingestion.ingest import ingest_files
from nutgraf.tasks.pipeline import summarize_topics
from nutgraf.tasks.retrieval.answer import Question, RetrievalResult, answer_question, find_articles
from nutgraf.tasks.retrieval.search import update_index
from nutgraf.tasks.stage import build_lookup, get_column_values, split_by_topic

TIMED_QUESTION_COUNT = 5


def read_records(path: Path) -> Iterator[dict[str, Any]]:
    with path.open(encoding="utf-8") as file:
        yield from map(json.loads, file)


@contextmanager
def measure_time(label: str, operation_count: int = 1) -> Iterator[None]:
    start_time, cpu_start_time = time.perf_counter(), sum(os.times()[:4])
    yield
    wall_seconds = time.perf_counter() - start_time
    cpu_seconds = sum(os.times()[:4]) - cpu_start_time
    print(
        f"{label}: {wall_seconds / operation_count:.2f} s, "
        f"{cpu_seconds / operation_count:.2f} CPU s",
        flush=True,
    )


class Benchmark:
    def __init__(self, data_directory: Path, work_directory: Path, method: str) -> None:
        self.data_directory, self.work_directory = data_directory, work_directory
        self.settings = Settings.from_overrides({"method": method, "words": 250})
        self.corpus = Corpus.from_files(
            data_directory / "duc2006/articles.jsonl", data_directory / "duc2006/topics.jsonl"
        )
        self.questions = {
            name: Question.from_text(f"{topic.query_title}\n{topic.query_description}")
            for name, topic in self.corpus.topics.items()
        }

    def measure_rouge(self) -> None:
        results = self._retrieve_articles(self._build_duc_store(1))
        self._print_retrieval(results)
        with measure_time("Answering, per question", len(results)):
            rows = {
                topic_id: answer_question(
                    self.questions[topic_id], results[topic_id], self.settings
                )
                for topic_id in results
            }
        ask_recalls = self._compute_recalls(
            {topic: row["summary"][0].as_py() for topic, row in rows.items()}
        )
        with measure_time("Summarizing, per labelled topic", len(results)):
            table = summarize_topics(self.corpus.articles, self.corpus.topics, self.settings)
        labelled_recalls = self._compute_recalls(build_lookup(table, "topic_id", "summary"))
        differences = [
            ask_recall - labelled_recall
            for ask_recall, labelled_recall in zip(ask_recalls, labelled_recalls, strict=True)
        ]
        margin = 1.96 * stdev(differences) / len(differences) ** 0.5
        print(
            f"ROUGE-2 recall: ask {mean(ask_recalls):.2f}, "
            f"labelled topics {mean(labelled_recalls):.2f}; "
            f"difference {mean(differences):+.2f} ± {margin:.2f}"
        )

    def measure_retrieval(self) -> None:
        self._print_retrieval(self._retrieve_articles(self._build_duc_store(10)))

    def measure_refusals(self) -> None:
        results = self._retrieve_articles(self._build_unrelated_store())
        answered_titles = [
            self.corpus.topics[topic_id].query_title
            for topic_id in results
            if len(results[topic_id].articles)
        ]
        print(
            f"Refused {len(results) - len(answered_titles)} of {len(results)}; "
            f"answered {answered_titles}"
        )

    def measure_short_questions(self) -> None:
        """Query the Wikinews store and an unrelated store with model-written questions.

        Each TSV line has a word from the expected article's title, then the question.
        """
        lines = Path(__file__).with_name("wikinews_questions.tsv").read_text().splitlines()
        with (DATA_DIRECTORY / "wikinews/articles.csv").open(encoding="utf-8") as file:
            stores = (
                self._build_store("wikinews", csv.DictReader(file)),
                self._build_unrelated_store(),
            )
        hit_count = refused_count = 0
        for word, text in (line.split("\t") for line in lines):
            wikinews_articles, unrelated_articles = (
                find_articles(store, Question.from_text(text), self.settings.embed).articles
                for store in stores
            )
            is_hit = any(word in title for title in get_column_values(wikinews_articles, "title"))
            hit_count += is_hit
            refused_count += not len(unrelated_articles)
            if not is_hit or len(unrelated_articles):
                print(
                    f"{text} Expected article retrieved: {is_hit}; "
                    f"unrelated articles retrieved: {len(unrelated_articles)}"
                )
        print(
            f"{len(lines)} questions: {hit_count} hits in the Wikinews store; "
            f"{refused_count} refusals in the unrelated store"
        )

    def measure_latency(self) -> None:
        questions = list(self.questions.values())[:: len(self.questions) // TIMED_QUESTION_COUNT]
        stores, settings = {scale: self._build_duc_store(scale) for scale in (1, 10)}, self.settings
        answer_question(
            questions[0], find_articles(stores[1], questions[0], settings.embed), settings
        )  # loads models
        for scale, store in stores.items():
            with measure_time(
                f"Store x{scale}, per question with the models loaded", len(questions)
            ):
                for question in questions:
                    answer_question(
                        question, find_articles(store, question, settings.embed), settings
                    )
            command = [Path(sys.executable).with_name("nutgraf"), "ask", questions[0].text]
            command += ["--store", store.url, "--method", settings.method, "--words", "250"]
            with measure_time(f"Store x{scale}, end-to-end command"):
                subprocess.run(command, check=True, stdout=subprocess.DEVNULL)

    def _retrieve_articles(self, store: Store) -> dict[str, RetrievalResult]:
        with measure_time("Retrieval, per question", len(self.questions)):
            return {
                topic_id: find_articles(store, question, self.settings.embed)
                for topic_id, question in self.questions.items()
            }

    def _print_retrieval(self, results: Mapping[str, RetrievalResult]) -> None:
        precisions, recalls = [], []
        for topic, articles in split_by_topic(self.corpus.articles).items():
            expected_ids, retrieved_ids = (
                set(get_column_values(table, "article_id"))
                for table in (articles, results[topic].articles)
            )
            precisions.append(len(expected_ids & retrieved_ids) / max(len(retrieved_ids), 1))
            recalls.append(len(expected_ids & retrieved_ids) / len(expected_ids))
        refused_count = sum(not len(result.articles) for result in results.values())
        print(
            f"Precision {mean(precisions):.2f}, recall {mean(recalls):.2f}, refused {refused_count}"
        )

    def _compute_recalls(self, summaries: Mapping[str, str | None]) -> list[float]:
        return [
            compute_rouge(summaries[topic] or "", references, max_words=250)["rouge-2"].recall
            for topic, references in self.corpus.get_references().items()
        ]

    def _build_duc_store(self, scale: int) -> Store:
        """Store DUC-2006, padded to `scale` times its size with same-date unrelated articles."""
        duc_rows = [
            row | {"topic_id": None}
            for row in read_records(self.data_directory / "duc2006/articles.jsonl")
        ]
        texts = chain(
            (row["text"] for row in read_records(self.data_directory / "multinews/articles.jsonl")),
            (
                row["text"]
                for row in read_records(self.data_directory / "timeline17/articles.jsonl")
            ),
            (row["article"] for row in read_records(self.data_directory / "cnndm/pairs.jsonl")),
        )
        dates = cycle(row["published"] for row in duc_rows)
        unrelated_rows = (
            {"article_id": f"other-{index}", "published": next(dates), "text": text}
            for index, text in enumerate(islice(texts, (scale - 1) * len(duc_rows)))
        )
        return self._build_store(str(scale), chain(duc_rows, unrelated_rows))

    def _build_unrelated_store(self) -> Store:
        rows = read_records(self.data_directory / "timeline17/articles.jsonl")
        return self._build_store("unrelated", (row | {"topic_id": None} for row in rows))

    def _build_store(self, name: str, rows: Iterable[dict[str, Any]]) -> Store:
        store, source = (
            Store(self.work_directory / f"store-{name}"),
            self.work_directory / f"articles-{name}.jsonl",
        )
        if not source.exists():
            self.work_directory.mkdir(parents=True, exist_ok=True)
            source.write_text("".join(json.dumps(row) + "\n" for row in rows))
        stored_count = ingest_files(store, find_files([source]), "UTC", None).stored
        with measure_time(f"Indexing {stored_count} new articles"):
            update_index(store)
        return store


MEASUREMENTS = {
    "rouge": Benchmark.measure_rouge,
    "retrieval": Benchmark.measure_retrieval,
    "refusals": Benchmark.measure_refusals,
    "short": Benchmark.measure_short_questions,
    "time": Benchmark.measure_latency,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("measure", choices=MEASUREMENTS)
    parser.add_argument("--method", default="brief")
    arguments = parser.parse_args()
    MEASUREMENTS[arguments.measure](Benchmark(arguments.data, arguments.work, arguments.method))
