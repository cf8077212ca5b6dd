"""`nutgraf evaluate`."""

from pathlib import Path

import click

from nutgraf.cli.inputs import add_input_options
from nutgraf.cli.options import (
    config_option,
    open_flow_runtime,
    silence_prefect,
    words_option,
)


def _split_names(context: click.Context, option: click.Parameter, values: list[str]) -> list[str]:
    return [name for names in values for name in names.lower().replace(",", " ").split()]


@click.command(
    epilog="Example: nutgraf evaluate articles.jsonl --topics topics.jsonl --method brief,lead"
)
@click.argument("articles")
@click.option("--topics", required=True, metavar="FILE", help="Queries and references by topic_id.")
@click.option(
    "--method",
    "methods",
    multiple=True,
    metavar="NAMES",
    callback=_split_names,
    help="brief (the default), quick, coverage, fuzzy, pgmmr; "
    "the baselines best_opening, lead, mmr, centroid, icsi; "
    "sumy's lexrank, sumbasic, klsum; dpp, opinosis, extract-rewrite, erss; "
    "the unchecked pg-original, pg-cosine, pg-sentattn, "
    "pg-summrec, pg-bestsummrec.",
)
@click.option("--generator", metavar="NAME", help="The generator for pgmmr and the pg- methods.")
@click.option(
    "--outputs", multiple=True, metavar="FILE", help="JSON Lines: topic_id, summary, system."
)
@click.option(
    "--metric",
    "metrics",
    multiple=True,
    metavar="NAMES",
    callback=_split_names,
    help="Metrics in addition to ROUGE: bleu, meteor, cider, vecs, bertscore, copied.",
)
@click.option("--word-vectors", metavar="FILE", help="GloVe vectors for vecs.")
@click.option("--bertscore-model", metavar="NAME", help="The encoder for bertscore.")
@click.option(
    "--store", metavar="URL", help="Run as a flow, and cache stage results in this store."
)
@click.option(
    "--plot",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Also plot the scores to this file: .png, .svg or .pdf.",
)
@click.option(
    "--location-plot",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Also plot where in the articles each summary sentence comes from, to this file.",
)
@click.option("--format", "output_format", type=click.Choice(["text", "jsonl"]), default="text")
@add_input_options
@words_option
@config_option
def evaluate(
    articles: str,
    topics: str,
    methods: list[str],
    outputs: tuple[str, ...],
    metrics: list[str],
    store: str | None,
    plot: Path | None,
    location_plot: Path | None,
    output_format: str,
    columns: dict[str, str],
    day_order: str | None,
    encoding: str | None,
    generator: str | None,
    words: int | None,
    config: str | None,
    **models: str | None,
) -> None:
    """Score methods against reference summaries."""
    from nutgraf.config import read_overrides
    from nutgraf.evaluation.comparison import compare_methods
    from nutgraf.evaluation.corpus import Corpus
    from nutgraf.evaluation.plot import draw_scores, save_plot, validate_plot_path
    from nutgraf.evaluation.scores import format_table
    from nutgraf.progress import show_progress_bars
    from nutgraf.sources.options import InputOptions

    if plot:
        validate_plot_path(plot)
    overrides = read_overrides(config, words=words, generator=generator)
    metric_models = {name: model for name, model in models.items() if model}
    if store is None:
        corpus = Corpus.from_files(
            articles, topics, InputOptions.from_arguments(columns, day_order, encoding)
        )
        with show_progress_bars():
            scores = compare_methods(
                corpus,
                methods,
                overrides,
                outputs,
                metrics,
                metric_models,
                location_plot=location_plot,
            )
    else:
        silence_prefect()
        from nutgraf.flows.evaluate import evaluate as evaluate_flow

        read_options = (columns, day_order, encoding)
        with open_flow_runtime():
            scores = evaluate_flow(
                articles,
                topics,
                store,
                methods,
                overrides,
                [*outputs],
                metrics,
                metric_models,
                *read_options,
                location_plot,
            )
    is_jsonl = output_format == "jsonl"
    click.echo(
        scores.to_json(orient="records", lines=True).strip() if is_jsonl else format_table(scores)
    )
    if plot:
        save_plot(draw_scores(scores), plot)
