"""`nutgraf train`."""

from dataclasses import replace
from pathlib import Path

import click

from nutgraf.cli.inputs import add_input_options
from nutgraf.cli.options import print_message
from nutgraf.errors import InputError


@click.group()
def train() -> None:
    """Refit a model on your own data."""


@train.command(
    "weights",
    epilog="Example: nutgraf train weights articles.jsonl --topics topics.jsonl "
    "--output weights.safetensors",
)
@click.argument("articles", nargs=-1, required=True)
@click.option(
    "--topics",
    multiple=True,
    required=True,
    metavar="FILE",
    help="References by topic_id; one file for each of ARTICLES.",
)
@click.option(
    "--output", default="weights.safetensors", show_default=True, type=Path, metavar="FILE"
)
@add_input_options
def train_weights(
    articles: tuple[str, ...],
    topics: tuple[str, ...],
    output: Path,
    columns: dict[str, str],
    day_order: str | None,
    encoding: str | None,
) -> None:
    """Fit the concept weights of `brief` and `quick` to reference summaries."""
    from nutgraf.evaluation.corpus import Corpus
    from nutgraf.models.scoring.weight_training import fit_weights
    from nutgraf.progress import show_progress_bars
    from nutgraf.sources.options import InputOptions

    if len(articles) != len(topics):
        raise InputError(
            f"Expected one --topics file for each of ARTICLES, in the same order: "
            f"got {len(topics)} for {len(articles)}."
        )
    _validate_output_path(output)
    read_options = InputOptions.from_arguments(columns, day_order, encoding)
    corpora = [
        Corpus.from_files(*pair, read_options) for pair in zip(articles, topics, strict=True)
    ]
    examples = [
        example for corpus in corpora for example in corpus.build_training_examples().values()
    ]
    if not examples:
        raise InputError(
            "No training data: the articles of the topics with references have no text."
        )
    with show_progress_bars():
        model = fit_weights(examples)
    try:
        output.write_bytes(model.to_bytes())
    except OSError as error:
        raise InputError(f"Cannot write {output}: {error.strerror}.") from error
    print_message(
        f"Fitted on {len(examples)} topics. To use it, set weigh.model to {output.absolute()}"
    )


@train.command(
    "generator", epilog="Example: nutgraf train generator pairs.jsonl --output pointer.safetensors"
)
@click.argument("pairs", type=Path)
@click.option(
    "--output", default="pointer.safetensors", show_default=True, type=Path, metavar="FILE"
)
@click.option(
    "--preset", type=click.Choice(["small", "finish", "paper"]), default="small", show_default=True
)
@click.option("--start-from", type=Path, metavar="FILE", help="Initialize from this checkpoint.")
@click.option("--steps", type=click.IntRange(1), help="Training steps.  [default: the preset's]")
@click.option("--device", default="auto", show_default=True, help="auto, cpu or cuda.")
def train_pointer_generator(
    pairs: Path, output: Path, preset: str, start_from: Path | None, steps: int | None, device: str
) -> None:
    """Train the pointer-generator on JSON Lines of `article` and `summary`.

    Repeating the command resumes an interrupted run.
    """
    from nutgraf.models.generation.pointer.training import PRESETS, train_generator
    from nutgraf.sources.jsonl import TrainingPair, read_records

    _validate_output_path(output)
    recipe = PRESETS[preset]
    if steps:
        recipe = replace(
            recipe, steps=steps, coverage_steps=recipe.coverage_steps * steps // recipe.steps
        )
    train_generator(
        [(pair.article, pair.summary) for _, pair in read_records(pairs, TrainingPair)],
        output,
        recipe,
        start_from=start_from,
        device=device,
        report_progress=lambda step, loss: print_message(f"Step {step}: loss {loss:.3f}"),
    )
    print_message(f"Trained. To use it, pass --generator {output.absolute()}")


def _validate_output_path(output: Path) -> None:
    if output.exists() or not output.parent.is_dir():
        raise InputError(
            f"Invalid --output {output}: it exists already, or its directory does not."
        )
