"""Seconds per topic on the CPU: checked PG-MMR, CTranslate2 (int8, beam 4) and plain `generate`.

Usage: python benchmarks/pgmmr_speed.py CORPUS_DIRECTORY CONVERTED_DIRECTORY

Needs `pip install ctranslate2`. The converted model is written to CONVERTED_DIRECTORY if missing.
Both baselines encode a topic's first 1,024 tokens and generate the mean token count of PG-MMR's
summaries. Loading is not timed.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from statistics import fmean
from typing import TypeVar

import ctranslate2
import torch
from pgmmr_checked import group_sentences_by_topic, run_timed_pipeline
from pgmmr_paper import read_corpus
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from nutgraf.config import Settings
from nutgraf.models.generation.generator import DEFAULT_GENERATOR

T = TypeVar("T")


def time_call(name: str, topic_count: int, function: Callable[[], T]) -> T:
    start_time, start_cpu_time = time.perf_counter(), time.process_time()
    result = function()
    seconds, cpu_seconds = time.perf_counter() - start_time, time.process_time() - start_cpu_time
    print(
        f"| {name} | {topic_count} | {seconds / topic_count:.2f} "
        f"| {cpu_seconds / topic_count:.2f} |",
        flush=True,
    )
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus_directory", type=Path)
    parser.add_argument("converted_directory", type=Path)
    parser.add_argument("--generator", default=DEFAULT_GENERATOR)
    parser.add_argument("--topics", type=int, default=50)
    parser.add_argument("--plain-topics", type=int, default=2)
    arguments = parser.parse_args()
    corpus = read_corpus(arguments.corpus_directory, arguments.topics)
    tokenizer = AutoTokenizer.from_pretrained(arguments.generator)
    texts = [
        " ".join(" ".join(article_texts).split())
        for article_texts in corpus.get_article_texts().values()
    ]
    sources = tokenizer(texts, truncation=True, max_length=1024).input_ids
    print("| Decoder | Topics | Seconds per topic | CPU seconds per topic |\n|---|---|---|---|")

    generate_settings = {"generator": arguments.generator, "device": "cpu"}
    settings = Settings.from_overrides({"method": "pgmmr", "generate": generate_settings})
    # Warm up on one topic to exclude model loading from the timing.
    run_timed_pipeline(read_corpus(arguments.corpus_directory, 1), settings)
    run = time_call(
        "pgmmr, from raw text", len(texts), lambda: run_timed_pipeline(corpus, settings)
    )
    print(f"| its generate stage | {len(texts)} | {run.seconds['generate'] / len(texts):.2f} | |")
    summaries = [*map(" ".join, group_sentences_by_topic(run.results["generate"], corpus).values())]
    output_token_count = round(fmean(map(len, tokenizer(summaries).input_ids)))

    if not arguments.converted_directory.exists():
        converter = ctranslate2.converters.TransformersConverter(arguments.generator)
        converter.convert(str(arguments.converted_directory), quantization="int8")
    translator = ctranslate2.Translator(
        str(arguments.converted_directory),
        compute_type="int8",
        intra_threads=torch.get_num_threads(),
    )
    time_call(
        "CTranslate2",
        len(sources),
        lambda: translator.translate_batch(
            [tokenizer.convert_ids_to_tokens(source) for source in sources],
            beam_size=4,
            max_batch_size=8,
            min_decoding_length=output_token_count,
            max_decoding_length=output_token_count,
        ),
    )

    model = AutoModelForSeq2SeqLM.from_pretrained(arguments.generator)
    if baseline_sources := sources[: arguments.plain_topics]:
        lengths = {"min_length": output_token_count, "max_length": output_token_count}
        time_call(
            "generate",
            len(baseline_sources),
            lambda: [
                model.generate(torch.tensor([source]), num_beams=4, **lengths)
                for source in baseline_sources
            ],
        )


if __name__ == "__main__":
    main()
