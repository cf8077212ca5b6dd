import pytest

from nutgraf.models.discourse.stale_counts import flag_stale_counts

DAYS = ["2005-03-14", "2005-03-15", "2005-03-16"]


@pytest.mark.parametrize(
    ("earlier_text", "later_text"),
    [
        ("The quake killed at least 12 people.", "The death toll rose to 31."),
        ("Twelve people died.", "Twenty-one people were killed."),
        ("Dozens were injured.", "The blast wounded more than 1,200."),
        ("The fire left nine dead.", "Hundreds of people have died."),
        ("The flood claimed 40 lives.", "Rescuers found the bodies of two hundred people."),
        ("Three soldiers were killed.", "The ambush killed eight soldiers."),
        ("There are 14 confirmed cases.", "The number of cases has reached 90."),
        ("Police arrested 20 people.", "Some 65 people were detained."),
        ("About 900 people were evacuated.", "Officials evacuated 1.5 million people."),
        ("Six people died in Lakeside.", "The death toll in Peru climbed to 40."),
        ("As many as 25 people died.", "The death toll was 15."),
        ("The fire killed 90 people.", "Officials revised the death toll to 30."),
        ("Forty people are missing.", "Three people are still missing."),
    ],
)
def test_flag_stale_counts_flags_earlier_count(earlier_text, later_text):
    assert flag_stale_counts([earlier_text, later_text], DAYS[:2]) == [True, False]
    assert flag_stale_counts([later_text, earlier_text], DAYS[1::-1]) == [False, True]


@pytest.mark.parametrize(
    "later_text",
    [
        "Twelve people died.",
        "A 1999 quake killed 17,000 people.",
        "A quake in October killed 300 people.",
        "Quakes kill widely, with 9,000 deaths a year.",
        "The toll could rise to 500.",
        "The dead were buried, including 3 children killed at school.",
        "Maria Lopez, 84, died in her home.",
        "An 84-year-old man died.",
        "The quake injured 300 people.",
        "At least 100 people were killed or injured.",
        "A plane crash killed 60 people.",
        "The quake killed 400 sheep.",
        "Two people died when a wall fell.",
    ],
)
def test_flag_stale_counts_ignores_unrelated_numbers(later_text):
    assert flag_stale_counts(["The quake killed 12 people.", later_text], DAYS[:2]) == [
        False,
        False,
    ]


@pytest.mark.parametrize("timestamps", [[None, None], ["2005-03-14T18:00", "2005-03-14T09:00"]])
def test_flag_stale_counts_flags_lower_count_within_one_day(timestamps):
    assert flag_stale_counts(["Twelve people died.", "The crash killed 31."], timestamps) == [
        True,
        False,
    ]


def test_flag_stale_counts_does_not_compare_with_overestimate():
    sentences = ["Up to 25 people died.", "Fifteen people died.", "The death toll was 15."]
    assert flag_stale_counts(sentences, [DAYS[0], DAYS[0], DAYS[1]]) == [True, False, False]


def test_flag_stale_counts_flags_later_repetition_of_stale_count():
    sentences = ["Twelve people died.", "The toll rose to 31.", "The fire killed 12 people."]
    assert flag_stale_counts(sentences, DAYS) == [True, False, True]


def test_flag_stale_counts_ignores_court_cases():
    assert flag_stale_counts(["She heard two cases.", "She heard nine cases."], DAYS[:2]) == [
        False,
        False,
    ]


def test_flag_stale_counts_accepts_empty_topic():
    assert flag_stale_counts([], []) == []


@pytest.mark.parametrize("stem", ["infect", "sicken", "arrest", "detain", "evacuat", "displac"])
@pytest.mark.parametrize("suffix", ["ed", "ing"])
def test_flag_stale_counts_maps_every_verb_to_a_category(stem, suffix):
    sentences = [f"It went on, {stem}{suffix} {count} people." for count in (12, 31)]
    assert flag_stale_counts(sentences, ["2020-03-01", "2020-03-02"]) == [True, False]
