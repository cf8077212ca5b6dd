import random

import pytest

from nutgraf.models.discourse.stale_counts import flag_stale_counts
from nutgraf.models.passages.disputes import find_disputes

MORNING, NOON, EVENING = (f"2024-03-05T{hour}:00Z" for hour in ("09", "12", "18"))
NEXT_DAY = "2024-03-06T09:00Z"


def analyze_reports(*reports):
    """Return the disputes and stale indices of one-sentence articles: (timestamp, sentence)."""
    timestamps, sentences = zip(*reports, strict=True)
    stale_flags = flag_stale_counts(sentences, timestamps)
    return (
        find_disputes(sentences, range(len(sentences)), timestamps),
        [index for index, is_stale in enumerate(stale_flags) if is_stale],
    )


def format_toll(count, source, location="Port Amsel"):
    return f"{count} people were killed when police fired on a march in {location}, {source} said."


def test_find_disputes_orders_toll_denial_and_crowd():
    disputes, stale_indices = analyze_reports(
        (MORNING, "Organisers said 200,000 people joined the march against fuel prices."),
        (MORNING, "Witnesses said police fired live rounds without warning."),
        (MORNING, format_toll("At least 45", "hospital doctors")),
        (NOON, format_toll("At least 20", "the Red Cross")),
        (EVENING, "Police put the crowd at 8,000."),
        (EVENING, "The interior minister denied that police fired live rounds."),
        (EVENING, format_toll("Three", "the Interior Ministry")),
    )
    assert disputes == [[2, 3, 6], [1, 5], [0, 4]]
    assert stale_indices == []


@pytest.mark.parametrize("timestamps", [(MORNING, EVENING), (None, None), (MORNING, NEXT_DAY)])
def test_find_disputes_reports_opposing_sides_in_any_order(timestamps):
    sentences = [format_toll("Three", "the government"), format_toll("45", "opposition activists")]
    assert analyze_reports(*zip(timestamps, sentences, strict=True)) == ([[1, 0]], [])


def test_find_disputes_uses_latest_figure_of_each_side():
    assert analyze_reports(
        (MORNING, format_toll("Three", "the government")),
        (MORNING, format_toll("30", "activists")),
        (EVENING, format_toll("60", "activists")),
        (EVENING, "The shooting killed 60 people."),
    ) == ([[2, 0]], [1])


def test_find_disputes_compares_non_casualty_counts():
    assert analyze_reports(
        (MORNING, "The raid on the Orla valley destroyed 200 homes, the rebels said."),
        (NOON, "The raid on the Orla valley destroyed 12 homes, the army said."),
    ) == ([[0, 1]], [])


@pytest.mark.parametrize(
    ("later_report", "stale_indices"),
    [
        ((EVENING, format_toll("90", "the Red Cross")), [0]),
        ((NEXT_DAY, "The death toll rose to 90, the Red Cross said."), [0]),
        ((EVENING, "The Red Cross revised the death toll down to 20."), [0]),
        ((EVENING, format_toll("At least 40", "the Red Cross")), [1]),
        ((EVENING, format_toll("12", "the Red Cross", location="Lorna")), []),
        ((EVENING, "A bus crash killed 12 people, the Red Cross said."), []),
    ],
)
def test_find_disputes_ignores_update_rounding_and_separate_event(later_report, stale_indices):
    first_report = (MORNING, format_toll("45", "doctors").replace("march", "clash"))
    assert analyze_reports(first_report, later_report) == ([], stale_indices)


@pytest.mark.parametrize(
    "sentences",
    [
        ("A bus crash near Cusco killed 12 people.", "A bus crash near Puno killed 30 people."),
        ("A bus crash killed 12 people on Monday.", "A bus crash killed 30 people on Tuesday."),
    ],
)
def test_flag_stale_counts_keeps_tolls_of_separate_events(sentences):
    assert analyze_reports(*zip((MORNING, NEXT_DAY), sentences, strict=True)) == ([], [])


def test_flag_stale_counts_keeps_rise_after_downward_revision():
    assert analyze_reports(
        (MORNING, "Officials revised the death toll down to 20."),
        (EVENING, "The death toll rose to 31."),
    ) == ([], [0])


ASSERTION = "Witnesses said police fired live rounds at the march."


@pytest.mark.parametrize(
    ("response", "is_disputed"),
    [
        ("Police denied firing live rounds.", True),
        ("The minister rejected reports that police fired live rounds.", True),
        ("A spokesman said police did not fire live rounds.", True),
        ("The minister would not deny that police fired live rounds.", False),
        ("The minister denied that police had closed the harbour.", False),
        ("The man who fired live rounds at police was denied bail.", False),
    ],
)
def test_find_disputes_pairs_denial_with_assertion(response, is_disputed):
    disputes, _ = analyze_reports((MORNING, ASSERTION), (NOON, response))
    assert disputes == ([[0, 1]] if is_disputed else [])


def test_find_disputes_ignores_retracted_denial():
    assert analyze_reports(
        (MORNING, ASSERTION),
        (NOON, "The minister denied that police fired live rounds."),
        (NEXT_DAY, "The minister admitted that police fired live rounds."),
    ) == ([], [])


def test_find_disputes_requires_two_articles():
    sentences = [format_toll("Three", "the government"), format_toll("45", "activists")]
    assert find_disputes(sentences, [0, 0], [MORNING, MORNING]) == []
    assert find_disputes([], [], []) == []


def test_find_disputes_never_returns_stale_sentence():
    generator = random.Random(0)
    sources = ["police", "activists", "the Red Cross", "doctors", "officials"]
    dispute_count = 0
    for _ in range(100):
        timestamps = sorted(generator.choices([MORNING, NOON, EVENING, NEXT_DAY], k=5))
        disputes, stale_indices = analyze_reports(
            *(
                (timestamp, format_toll(generator.randint(2, 90), generator.choice(sources)))
                for timestamp in timestamps
            )
        )
        dispute_count += len(disputes)
        for indices in disputes:
            assert len(set(indices)) == len(indices) > 1
            assert set(indices).isdisjoint(stale_indices)
    assert dispute_count > 10
