"""Plot a comparison: each system's scores, or the source locations of its sentences."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from nutgraf.errors import InputError, SettingsError
from nutgraf.evaluation.scores import format_metric_heading

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from nutgraf.evaluation.locations import LocationQuartiles

_PLOT_SUFFIXES = (".png", ".svg", ".pdf")
_PANELS_PER_ROW = 4  # one per ROUGE variant, so that recall is above F1


def validate_plot_path(path: Path) -> None:
    """Raise if a plot cannot be saved to `path`. Call before summarizing, to fail early."""
    if not find_spec("matplotlib"):
        raise SettingsError(
            'A plot needs matplotlib. In the Nutgraf source directory, run: pip install ".[plot]"'
        )
    if path.suffix.lower() not in _PLOT_SUFFIXES:
        raise InputError(
            f"Cannot plot to {path}: expected a suffix in {', '.join(_PLOT_SUFFIXES)}."
        )
    if not path.parent.is_dir():
        raise InputError(f"Cannot plot to {path}: there is no directory {path.parent}.")


def save_plot(figure: Figure, path: Path) -> None:
    try:
        figure.savefig(path, dpi=150)
    except OSError as error:
        raise InputError(f"Cannot plot to {path}: {error.strerror}.") from error


def draw_scores(scores: pd.DataFrame) -> Figure:
    """Plot the result of `score_systems`, as points because the axes do not start at zero."""
    from matplotlib.figure import Figure

    systems, panels = list(scores["system"].unique()), scores.groupby("metric", sort=False)
    row_count = -(-len(panels) // _PANELS_PER_ROW)
    figure = Figure(
        figsize=(11, 0.4 + row_count * (0.9 + 0.25 * len(systems))), layout="constrained"
    )
    first_panel = None
    for index, (metric, metric_scores) in enumerate(panels):
        panel = figure.add_subplot(row_count, _PANELS_PER_ROW, index + 1, sharey=first_panel)
        first_panel = first_panel or panel
        positions = [systems.index(system) for system in metric_scores["system"]]
        panel.hlines(positions, metric_scores["low"], metric_scores["high"], color="0.55")
        panel.plot(metric_scores["mean"], positions, "o", color="#a3231b")
        panel.set_title(format_metric_heading(str(metric)), loc="left", fontweight="bold")
        panel.set_yticks(range(len(systems)), systems, parse_math=False)
        panel.set_ylim(len(systems) - 0.5, -0.5)
        panel.tick_params(left=False, labelleft=index % _PANELS_PER_ROW == 0)
        panel.spines[["top", "right", "left"]].set_visible(False)
        panel.grid(color="0.92")
        panel.set_axisbelow(True)
    figure.supxlabel(f"Means over {scores['topics'].max()} topics, with 95% intervals", size=10)
    return figure


def draw_locations(locations: Mapping[str, Sequence[LocationQuartiles]]) -> Figure:
    """Plot the result of `compute_location_quartiles`, with one panel per system."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 0.6 + 1.5 * len(locations)), layout="constrained")
    panels = figure.subplots(len(locations), sharex=True, sharey=True, squeeze=False)[:, 0]
    sentence_numbers = sorted({row.summary_sentence for rows in locations.values() for row in rows})
    for panel, (system, rows) in zip(panels, locations.items(), strict=True):
        positions = [row.summary_sentence for row in rows]
        lower_quartiles, upper_quartiles = [row.lower for row in rows], [row.upper for row in rows]
        panel.hlines(positions, lower_quartiles, upper_quartiles, color="0.55")
        panel.plot([row.median for row in rows], positions, "o", color="#a3231b")
        panel.set_title(system, loc="left", fontweight="bold", parse_math=False)
        panel.set_yticks(sentence_numbers)
        panel.set_ylim(max(sentence_numbers, default=1) + 0.5, 0.5)
        panel.spines[["top", "right"]].set_visible(False)
    figure.supxlabel("Source sentence of each trigram's first occurrence: median and quartiles")
    figure.supylabel("Summary sentence")
    return figure
