import json

import pandas as pd
import pytest

import nutgraf
from nutgraf.errors import SettingsError
from nutgraf.evaluation.locations import LocationQuartiles
from nutgraf.evaluation.plot import draw_locations, draw_scores

METHODS = "quick,lead,mmr,centroid,icsi,lexrank,sumbasic,klsum,dpp,extract-rewrite,erss,pg-cosine"


@pytest.fixture
def corpus(sample, jsonl):
    """Two topics of the sample, with the articles' headlines as references."""
    frame = pd.read_json(sample, lines=True).query("topic_id in ('samoa-measles', 'soleimani')")
    topics = [
        {"topic_id": topic, "references": list(articles["title"])}
        for topic, articles in frame.groupby("topic_id")
    ]
    return [jsonl(frame.to_dict("records")), "--topics", jsonl(topics, "topics.jsonl")]


def parse_recall_scores(stdout):
    rows = map(json.loads, stdout.splitlines())
    return {row["system"]: row["mean"] for row in rows if row["metric"] == "rouge-1-recall"}


def test_evaluate_scores_methods_baselines_and_output_files(cli, corpus, jsonl):
    topics = map(json.loads, corpus[2].read_text().splitlines())
    oracle = jsonl(
        [topic | {"summary": " ".join(topic["references"])} for topic in topics], "oracle.jsonl"
    )
    scores = parse_recall_scores(
        cli(
            "evaluate", *corpus, "--method", METHODS, "--outputs", oracle, "--format", "jsonl"
        ).stdout
    )
    assert list(scores) == [*METHODS.split(","), "oracle"]
    assert scores.pop("oracle") == 100
    assert all(20 < score < 100 for score in scores.values())


def test_evaluate_flow_matches_in_memory_table(cli, prefect, corpus, tmp_path):
    arguments = ["evaluate", *corpus, "--method", "quick", "--metric", "copied"]
    assert "Copied-2" in (table := cli(*arguments).stdout)
    assert cli(*arguments, "--store", tmp_path / "trials").stdout == table
    assert list((tmp_path / "trials").glob("intermediates/select/*"))


def test_draw_scores_plots_mean_and_interval():
    scores = pd.DataFrame(
        [("a", "bleu", 30, 28, 33, 5), ("$b^$", "bleu", 20, 19, 22, 5), ("a", "cider", 3, 2, 4, 5)],
        columns=["system", "metric", "mean", "low", "high", "topics"],
    )
    figure = draw_scores(scores)
    figure.draw_without_rendering()  # system names must not be parsed as math text
    bleu, cider = figure.axes
    assert [panel.get_title("left") for panel in (bleu, cider)] == ["BLEU", "CIDEr"]
    assert [label.get_text() for label in bleu.get_yticklabels()] == ["a", "$b^$"]
    assert bleu.lines[0].get_xydata().tolist() == [[30, 0], [20, 1]]
    assert bleu.collections[0].get_segments()[1].tolist() == [[19, 1], [22, 1]]


def test_draw_locations_plots_quartiles():
    figure = draw_locations({"$a^$": [LocationQuartiles(2, 3, 5, 9)], "empty": []})
    figure.draw_without_rendering()
    panel, empty_panel = figure.axes
    assert panel.lines[0].get_xydata().tolist() == [[5, 2]]
    assert panel.collections[0].get_segments()[0].tolist() == [[3, 2], [9, 2]]
    assert empty_panel.get_title("left") == "empty"


def test_evaluate_writes_location_plot(cli, corpus, tmp_path):
    cli("evaluate", *corpus, "--method", "opinosis", "--location-plot", tmp_path / "a.svg")
    assert "opinosis" in (tmp_path / "a.svg").read_text()


@pytest.mark.parametrize(
    ("file_name", "message"), [("a.doc", ".png"), ("no/a.png", "no directory")]
)
def test_evaluate_validates_plot_path_before_reading_input(cli, tmp_path, file_name, message):
    exit_code, _, stderr = cli(
        "evaluate", "absent", "--topics", "absent", "--plot", tmp_path / file_name
    )
    assert (exit_code, message in stderr) == (1, True)


def test_evaluate_rejects_unknown_method_and_lists_choices(cli, corpus):
    exit_code, _, stderr = cli("evaluate", *corpus, "--method", "best")
    assert exit_code == 1
    assert "brief, quick" in stderr


def test_train_weights_favors_reference_content(cli, jsonl, tmp_path):
    def make_article_text(town):
        return (
            f"Heavy floods closed roads around {town} for a second week. "
            f"Farmers near {town} sold 400 goats to buyers from overseas markets. "
            f"Heavy floods closed schools around {town} for a second month."
        )

    towns = ["Alby", "Bray", "Cole", "Dane", "Eske", "Firth"]
    articles = jsonl([{"topic_id": town, "text": make_article_text(town)} for town in towns])
    topics = [
        {"topic_id": town, "references": ["Farmers sold 400 goats to buyers."]} for town in towns
    ]
    arguments = [
        "train",
        "weights",
        articles,
        "--topics",
        jsonl(topics, "t.jsonl"),
        "--output",
        tmp_path / "w",
    ]
    assert cli(*arguments).exit_code == 0
    assert "exists already" in cli(*arguments).stderr

    def summarize_with_model(model):
        config = {
            "weigh": {"model": model},
            "resolve": {"edit": False},
            "select": {"strategy": "ilp"},
        }
        frame = pd.DataFrame({"text": [make_article_text("Garth")]})
        return nutgraf.summarize(frame, method="quick", words=12, config=config)["summary"][0]

    assert "goats" not in summarize_with_model(None)
    assert "goats" in summarize_with_model(tmp_path / "w")
    with pytest.raises(SettingsError, match="is not a model"):
        summarize_with_model(articles)
