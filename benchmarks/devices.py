"""Topics per second for embedding, generation and a backfill on one device. Loading is not timed.

Usage: python benchmarks/devices.py --device cuda [--topics 512] [--workloads NAME ...]

With `--device cuda`, the CUDA tests run first, and `nvidia-smi` samples the GPU's utilization.
Topics are consecutive sentences of the Wikinews sample. The decoding rows generate exactly 130
tokens from 8 sentences, without the faithfulness check. A copy bonus of 100 forces draft acceptance
and -100 forces draft rejection, so those two rows bound the throughput for any weights.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import fmean

import pandas as pd
import torch
from torch.nn.attention import sdpa_kernel

from nutgraf.config import DATA_DIRECTORY, EmbedSettings
from nutgraf.models.english.faithfulness import INSERTABLE_TEXT
from nutgraf.models.generation.beams import SearchSettings
from nutgraf.models.generation.decoder import ATTENTION_BACKENDS, decode_summaries
from nutgraf.models.generation.generator import DEFAULT_GENERATOR, Generator
from nutgraf.models.generation.loading import load_generator
from nutgraf.models.generation.paper import PaperTopic, generate_unchecked_summaries
from nutgraf.models.generation.pretrained import PretrainedGenerator
from nutgraf.models.generation.writing import TopicInput, generate_checked_summaries
from nutgraf.models.scoring.embedding import embed_texts
from nutgraf.models.text.sentences import split_sentences

Topics = list[list[str]]
SAMPLE_PATH = DATA_DIRECTORY / "wikinews" / "articles.csv"
WORKLOADS = ("tests", "decoding", "checked", "beams", "embedding", "backfill")
OUTPUT_TOKEN_COUNT = 130


@dataclass(frozen=True)
class CyclicSummary:
    """A summary stub that attends to `sentences` round-robin and never terminates."""

    sentences: Sequence[str]
    draft_count: int = 0

    @property
    def attention_weights(self) -> Mapping[int, float]:
        return {self.draft_count % len(self.sentences): 1.0}

    def add_draft(self, draft: str) -> "CyclicSummary":
        return replace(self, draft_count=self.draft_count + 1)


def build_sample_topics(topic_count: int, sentence_count: int) -> Topics:
    """Return topics whose first 8 sentences are distinct until the sample is exhausted."""
    sentences = [
        " ".join(text[slice(*sentence.span)].split())
        for text in pd.read_csv(SAMPLE_PATH)["text"].dropna()
        for sentence in split_sentences(text)
    ]
    sentences = [text for text in dict.fromkeys(sentences) if 5 <= len(text.split()) <= 50]
    return [
        [sentences[(8 * topic_index + offset) % len(sentences)] for offset in range(sentence_count)]
        for topic_index in range(topic_count)
    ]


@contextmanager
def sample_utilization(device: str) -> Iterator[list[int]]:
    """Yield a list that holds the GPU's utilization percentages after the block."""
    samples: list[int] = []
    if device != "cuda":
        yield samples
        return
    command = [
        *("nvidia-smi", "--query-gpu=utilization.gpu", "--format=csv,noheader,nounits"),
        *("--loop-ms=100", f"--id=GPU-{torch.cuda.get_device_properties().uuid}"),
    ]
    with tempfile.TemporaryFile("w+") as file, subprocess.Popen(command, stdout=file) as process:
        try:
            yield samples
        finally:
            process.terminate()
        process.wait()
        file.seek(0)
        samples += map(int, filter(str.isdecimal, file.read().split()))


def print_measurement(name: str, device: str, run_workload: Callable[[], int]) -> None:
    """Time `run_workload`, which returns its topic count after copying its results to the host."""
    if device == "cuda":
        torch.cuda.reset_peak_memory_stats()
    with sample_utilization(device) as samples:
        start_time = time.perf_counter()
        topic_count = run_workload()
        seconds = time.perf_counter() - start_time
    utilization = f"{fmean(samples):.0f}" if samples else ""
    peak_gib = f"{torch.cuda.max_memory_allocated() / 2**30:.1f}" if device == "cuda" else ""
    print(
        f"| {name} | {topic_count} | {topic_count / seconds:.2f} | {utilization} | {peak_gib} |",
        flush=True,
    )


def decode_topics(copy_bonus: float, generator: Generator, topics: Topics) -> int:
    search = SearchSettings(
        1, OUTPUT_TOKEN_COUNT, OUTPUT_TOKEN_COUNT, 100, INSERTABLE_TEXT, copy_bonus, 1
    )
    beams = decode_summaries(generator, [*map(CyclicSummary, topics)], search)
    assert {len(beam.tokens) for beam in beams} == {OUTPUT_TOKEN_COUNT}
    return len(beams)


def generate_with_transformers(generator: PretrainedGenerator, topics: Topics) -> int:
    inputs = generator.tokenizer([*map(" ".join, topics)], padding=True, return_tensors="pt")
    with sdpa_kernel(ATTENTION_BACKENDS):
        outputs = generator.model.generate(
            **inputs.to(generator.device),
            num_beams=1,
            no_repeat_ngram_size=0,
            min_new_tokens=OUTPUT_TOKEN_COUNT,
            max_new_tokens=OUTPUT_TOKEN_COUNT,
        )
    return len(outputs.tolist())


def run_checked_generation(generator: Generator, topics: Topics) -> int:
    inputs = [TopicInput(topic, range(len(topic), 0, -1)) for topic in topics]
    return len(generate_checked_summaries(inputs, generator))


def generate_with_beams(generator: Generator, topics: Topics) -> int:
    search = SearchSettings(4, OUTPUT_TOKEN_COUNT, OUTPUT_TOKEN_COUNT)
    inputs = [PaperTopic([topic]) for topic in topics]
    return len(generate_unchecked_summaries(inputs, generator, search=search))


def measure_backfill(arguments: argparse.Namespace) -> None:
    """Time `pgmmr` from the file to the published editions, including the loading of models."""
    from loopback import start_prefect_server

    with start_prefect_server(), tempfile.TemporaryDirectory() as store:
        import nutgraf
        from nutgraf.flows.backfill import backfill

        settings = {
            "method": "pgmmr",
            "generate": {"generator": arguments.generator, "device": arguments.device},
            "embed": {"model": arguments.embedder, "device": arguments.device},
        }

        def run_backfill() -> int:
            backfill(store, str(arguments.source), settings=settings)
            return len(nutgraf.read_summaries(store))

        print_measurement("backfill", arguments.device, run_backfill)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], required=True)
    parser.add_argument("--topics", type=int, default=512)
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=WORKLOADS)
    parser.add_argument("--generator", default=DEFAULT_GENERATOR)
    parser.add_argument("--embedder", default=EmbedSettings().model)
    parser.add_argument("--source", type=Path, default=SAMPLE_PATH, help="articles to backfill")
    arguments = parser.parse_args()
    device, workloads = arguments.device, arguments.workloads
    if device == "cuda":
        print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}", flush=True)
    if device == "cuda" and "tests" in workloads:
        directory = Path(__file__).parents[1] / "tests" / "models" / "generation"
        command = [sys.executable, "-m", "pytest", "-q", "-k", "cuda", directory]
        subprocess.run([*command, "--confcutdir", directory], check=True)
    print("| Workload | Topics | Topics per second | Utilization, % | Peak GiB |")
    print("|---|---|---|---|---|")

    def measure_generator(
        name: str, generator_name: str, sentence_count: int, workload: Callable[..., int]
    ) -> None:
        # Reload the generator for each row, so that rows share no tokenizer cache entries.
        generator = load_generator(generator_name, device=device)
        warm_up_topic, *topics = build_sample_topics(arguments.topics + 1, sentence_count)
        workload(generator, [warm_up_topic])
        print_measurement(name, device, partial(workload, generator, topics))

    if "decoding" in workloads:
        for copy_bonus in (1.5, 100, -100):
            workload = partial(decode_topics, copy_bonus)
            measure_generator(
                f"decoding, copy bonus {copy_bonus}", arguments.generator, 8, workload
            )
        measure_generator("greedy `generate`", arguments.generator, 8, generate_with_transformers)
    for name, generator_name in (("pretrained", arguments.generator), ("pointer", "pointer")):
        if "checked" in workloads:
            measure_generator(f"{name}, checked", generator_name, 40, run_checked_generation)
        if "beams" in workloads:
            measure_generator(f"{name}, 4 beams", generator_name, 40, generate_with_beams)
    if "embedding" in workloads:
        embed_topic = partial(
            embed_texts, settings=EmbedSettings(model=arguments.embedder, device=device)
        )
        topics = build_sample_topics(arguments.topics, 40)
        embed_topic(topics[0])
        print_measurement("embedding", device, lambda: len([*map(embed_topic, topics)]))
    if "backfill" in workloads:
        measure_backfill(arguments)


if __name__ == "__main__":
    main()
