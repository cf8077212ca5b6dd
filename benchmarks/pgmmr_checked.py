"""Compare `pgmmr` with its extractive selection: ROUGE, novelty, fallbacks and citations.

Usage: python benchmarks/pgmmr_checked.py CORPUS_DIRECTORY --out OUTPUT_DIRECTORY

CORPUS_DIRECTORY contains articles.jsonl and topics.jsonl. The script writes summaries.jsonl and
claims.jsonl, the input of pgmmr_entailment.py, to OUTPUT_DIRECTORY.
"""

import argparse
import calendar
import json
import re
import time
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

from pgmmr_paper import compute_copy_percentages, compute_rouge_scores, print_row, read_corpus

from nutgraf.config import Settings, read_overrides
from nutgraf.evaluation.corpus import Corpus
from nutgraf.tasks.pipeline import build_query_table, run_pipeline
from nutgraf.tasks.stage import Stage, StageResult, build_lookup, get_column_values, split_by_topic

NAME_OR_NUMBER_PATTERN = re.compile(r"(?<=[\s(\"“])[A-Z][^\W\d]+|\d+")
MONTH_PATTERN = "|".join(calendar.month_name[1:])
DATE_PATTERN = re.compile(rf"(?:\d\d? )?(?:{MONTH_PATTERN})(?: \d+)?|\b(?:19|20)\d\d\b")


class PipelineRun(NamedTuple):
    results: dict[str, StageResult]  # keyed by stage name
    seconds: Counter[str]


def run_timed_pipeline(corpus: Corpus, settings: Settings) -> PipelineRun:
    pipeline_run = PipelineRun({}, Counter())

    def run_stage(stage: Stage[Any], /, **inputs: StageResult) -> StageResult:
        start_time = time.perf_counter()
        pipeline_run.results[stage.name] = stage.run_topics(settings, inputs)
        pipeline_run.seconds[stage.name] += time.perf_counter() - start_time
        return pipeline_run.results[stage.name]

    run_pipeline(
        run_stage,
        settings,
        StageResult(corpus.articles),
        StageResult(build_query_table(corpus.articles, corpus.topics)),
    )
    return pipeline_run


def group_sentences_by_topic(result: StageResult, corpus: Corpus) -> dict[str, list[str]]:
    topic_tables = split_by_topic(result.table)
    return {
        topic_id: get_column_values(topic_tables[topic_id], "text")
        if topic_id in topic_tables
        else []
        for topic_id in corpus.topics
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus_directory", type=Path)
    parser.add_argument("--generator")
    parser.add_argument("--config")
    parser.add_argument("--topics", type=int, help="maximum number of topics")
    parser.add_argument("--out", type=Path, required=True)
    arguments = parser.parse_args()
    corpus = read_corpus(arguments.corpus_directory, arguments.topics)
    settings = Settings.from_overrides(
        read_overrides(arguments.config, method="pgmmr", generator=arguments.generator)
    )
    results = run_timed_pipeline(corpus, settings).results

    print("| Stage | R-1 | R-2 | R-SU4 | Novel sentences, % |\n" + "|---" * 5 + "|")
    for stage in ("select", "generate"):
        summaries = group_sentences_by_topic(results[stage], corpus)
        print_row(
            stage,
            [
                *compute_rouge_scores(corpus, summaries),
                100 - compute_copy_percentages(corpus, summaries)[-1],
            ],
        )

    texts, claims, unsupported_words = build_lookup(corpus.articles, "version", "text"), [], []
    candidates = split_by_topic(results["resolve"].table)
    output_rows = results["generate"].table.to_pylist()
    for row in output_rows:
        cited_texts = [
            " ".join(texts[citation["version"]][citation["start"] : citation["end"]].split())
            for citation in row["citations"]
        ]
        names_and_numbers = NAME_OR_NUMBER_PATTERN.findall(DATE_PATTERN.sub("", row["text"]))
        unsupported_words += [
            word for word in names_and_numbers if word.lower() not in " ".join(cited_texts).lower()
        ]
        if row["kind"] == "generated":
            input_sentence = candidates[row["topic_id"]]["text"][row["candidate_id"]].as_py()
            has_resolved_date = any(
                date not in " ".join(cited_texts) for date in DATE_PATTERN.findall(row["text"])
            )
            claims.append(
                {
                    "text": row["text"],
                    "cited": cited_texts,
                    "input": [input_sentence],
                    "dated": has_resolved_date,
                }
            )
    print(f"{len(output_rows)} sentences: {dict(Counter(row['kind'] for row in output_rows))}")
    print(f"Fallbacks: {sum(bool(row['fell_back']) for row in output_rows)}")
    print(f"Names and numbers absent from the cited text, excluding dates: {unsupported_words}")

    arguments.out.mkdir(parents=True, exist_ok=True)
    rows = [
        {"topic_id": topic, "summary": " ".join(sentences)}
        for topic, sentences in summaries.items()
    ]
    for name, records in (("summaries", rows), ("claims", claims)):
        (arguments.out / f"{name}.jsonl").write_text(
            "".join(json.dumps(record) + "\n" for record in records)
        )


if __name__ == "__main__":
    main()
