"""Time checked generation on the CPU against release 0.1.0, and compare the generated tokens.

Usage: python benchmarks/generation_speedup.py INPUTS BASELINE_DIRECTORY [--corpus DIRECTORY]

BASELINE_DIRECTORY is a checkout of 2eaf480. Both versions get the generator's inputs from the JSON
file INPUTS, which `--corpus` writes first. Each version runs in its own process.
Model loading is not timed.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from importlib import import_module
from pathlib import Path
from unittest.mock import patch

# The modules and functions that load a generator, generate summaries and run the decoder.
FUNCTION_NAMES = {
    "baseline": ("generator.load_generator", "writing.write_summaries", "decoder.decode"),
    "current": (
        "loading.load_generator",
        "writing.generate_checked_summaries",
        "decoder.decode_summaries",
    ),
}
PACKAGE = "nutgraf.models.generation"


def write_inputs(corpus_directory: Path, topic_count: int, path: Path) -> None:
    from pgmmr_checked import run_timed_pipeline
    from pgmmr_paper import read_corpus

    from nutgraf.config import Settings
    from nutgraf.tasks.stages import generate

    settings = Settings.from_overrides({"method": "pgmmr", "generate": {"generator": "pointer"}})
    function = generate.generate_checked_summaries
    with patch.object(generate, "generate_checked_summaries", wraps=function) as mock:
        run_timed_pipeline(read_corpus(corpus_directory, topic_count), settings)
    path.write_text(json.dumps([[*map(list, topic)] for topic in mock.call_args.args[0]]))


def print_measurements(arguments: argparse.Namespace) -> None:
    """Print the seconds, the CPU seconds and the tokens for each of `arguments.topics`, as JSON."""
    names = [f"{PACKAGE}.{name}" for name in FUNCTION_NAMES[arguments.version]]
    load_generator, generate_summaries, decode = (
        getattr(import_module(module), function)
        for module, function in (name.rsplit(".", 1) for name in names)
    )
    topic_type = import_module(f"{PACKAGE}.writing").TopicInput
    topics = [topic_type(*row) for row in json.loads(arguments.inputs.read_text())]
    generator = load_generator(arguments.generator, device="cpu", precision=arguments.precisions[0])
    generate_summaries([topic_type(["It rained."], [1])], generator)
    beams, rows = [], []

    def record_beams(*args: object, **kwargs: object) -> object:
        beams[:] = decode(*args, **kwargs)
        return beams

    for topic_count in arguments.topics:
        start_time, start_cpu_time = time.perf_counter(), time.process_time()
        with patch(names[-1], record_beams):
            generate_summaries(topics[:topic_count], generator)
        seconds, cpu_seconds = (
            time.perf_counter() - start_time,
            time.process_time() - start_cpu_time,
        )
        rows.append([seconds, cpu_seconds, [beam.tokens for beam in beams]])
    print(json.dumps(rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", type=Path)
    parser.add_argument("baseline_directory", type=Path)
    parser.add_argument("--corpus", type=Path, help="has articles.jsonl and topics.jsonl")
    parser.add_argument("--topics", type=int, nargs="+", default=[1, 12], help="batch sizes")
    parser.add_argument("--precisions", nargs="+", default=["int8", "float32"])
    parser.add_argument("--generator", default="facebook/bart-large-cnn")
    parser.add_argument("--version", choices=FUNCTION_NAMES, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.version:
        print_measurements(arguments)
        return
    if arguments.corpus:
        write_inputs(arguments.corpus, max(arguments.topics), arguments.inputs)
    checkouts = {"baseline": arguments.baseline_directory, "current": Path(__file__).parents[1]}
    print("| Precision | Topics | Seconds per topic | CPU seconds per topic | Identical tokens |")
    print("|---|---|---|---|---|")
    for precision in arguments.precisions:
        outputs = [
            subprocess.check_output(
                [sys.executable, *sys.argv, "--version", version, "--precisions", precision],
                env=os.environ | {"PYTHONPATH": str(directory.resolve())},
            )
            for version, directory in checkouts.items()
        ]
        for baseline, current in zip(*map(json.loads, outputs), strict=True):
            matches = [old == new for old, new in zip(baseline[2], current[2], strict=True)]
            cells = [
                f"{old / len(matches):.2f} → {new / len(matches):.2f} ({old / new:.1f}×)"
                for old, new in zip(baseline[:2], current[:2], strict=True)
            ]
            row = [precision, len(matches), *cells, sum(matches)]
            print(f"| {' | '.join(map(str, row))} |", flush=True)


if __name__ == "__main__":
    main()
