from datetime import date

from nutgraf.models.discourse.prerequisites import DiscourseContext

ATTACK_SENTENCE = (
    "Gunmen attacked a police station in Northport and wounded several officers on duty."
)


def is_valid_sequence(first_text, second_text, days):
    context = DiscourseContext([ATTACK_SENTENCE, ATTACK_SENTENCE], days, [0, 1])
    return (
        context.compute_labels(second_text, 1, 0, is_lead=True)[0]
        <= context.compute_labels(first_text, 0, 0, is_lead=True)[1]
    )


def test_compute_labels_shares_event_nouns_only_between_adjacent_days():
    later_sentence = "The attack closed a road."
    assert is_valid_sequence(ATTACK_SENTENCE, later_sentence, [date(2020, 3, 1), date(2020, 3, 2)])
    assert not is_valid_sequence(
        ATTACK_SENTENCE, later_sentence, [date(2020, 3, 1), date(2020, 3, 5)]
    )
