"""Find the figures and facts on which the articles of a topic disagree."""

from collections.abc import Iterator, Sequence

from nutgraf.models.discourse.count_conflicts import are_counts_consistent
from nutgraf.models.discourse.counts import CROWD, OTHER, Count
from nutgraf.models.discourse.stale_counts import CountStatus, compare_counts
from nutgraf.models.english.dispute_patterns import (
    ADMISSION,
    DENIAL,
    DENIAL_CUES,
    NEGATED_STATEMENT,
)
from nutgraf.models.english.headline_patterns import CONDITION, NEGATION
from nutgraf.models.text.attribution import split_attribution, strip_day_phrases
from nutgraf.models.text.tokens import extract_content_stems

_DENIAL = "denial"
_PRIORITY_BY_CATEGORY = {"dead": 0, _DENIAL: 1, CROWD: 3, OTHER: 4}
_DEFAULT_PRIORITY = 2  # for toll categories that are not in `_PRIORITY_BY_CATEGORY`
_MIN_PROPOSITION_STEMS = 3
_MIN_PROPOSITION_OVERLAP = 0.75
_MAX_SENTENCE_CHARACTERS = 1000


def find_disputes(
    sentences: Sequence[str], article_indices: Sequence[int], timestamps: Sequence[str | None]
) -> list[list[int]]:
    """Return the disputes, the most important first, each as one sentence index for each claim.

    The arguments have one element for each sentence, with the oldest article first. Figures are in
    descending order, and an assertion precedes its denial. A sentence with a disputed figure names
    its source, and is never flagged by `flag_stale_counts` for the same arguments.
    """
    statuses = compare_counts(sentences, timestamps)
    stale_indices = {
        index
        for status in statuses.values()
        if status.is_stale
        for index in status.sentence_indices
    }
    disputes = [
        *_find_count_disputes(statuses, stale_indices),
        *((_DENIAL, pair) for pair in _find_denials(sentences, article_indices, stale_indices)),
    ]
    disputes.sort(key=lambda dispute: _PRIORITY_BY_CATEGORY.get(dispute[0], _DEFAULT_PRIORITY))
    groups: list[list[int]] = []
    for _, indices in disputes:
        has_several_articles = len({article_indices[index] for index in indices}) > 1
        if has_several_articles and not any(set(indices) <= set(group) for group in groups):
            groups.append(indices)
    return groups


def _find_count_disputes(
    statuses: dict[Count, CountStatus], stale_indices: set[int]
) -> Iterator[tuple[str, list[int]]]:
    """Yield the category and the sentence indices of each set of conflicting, current counts."""
    latest_index_by_count = {
        count: max(indices)
        for count, status in statuses.items()
        if (indices := set(status.sentence_indices) - stale_indices)
    }
    remaining_counts = sorted(
        latest_index_by_count, key=latest_index_by_count.__getitem__, reverse=True
    )
    while remaining_counts:
        component = [remaining_counts.pop(0)]
        for count in component:  # breadth-first search: `component` is extended in the loop
            conflicting_counts = [
                other_count
                for other_count in remaining_counts
                if other_count in statuses[count].conflicting_counts
            ]
            remaining_counts = [
                other_count
                for other_count in remaining_counts
                if other_count not in conflicting_counts
            ]
            component += conflicting_counts
        claims: list[Count] = []
        for count in component:
            if not any(are_counts_consistent(count, claim) for claim in claims):
                claims.append(count)
        claims.sort(key=lambda count: count.value, reverse=True)
        yield (
            claims[0].category,
            list(dict.fromkeys(latest_index_by_count[count] for count in claims)),
        )


def _find_denials(
    sentences: Sequence[str], article_indices: Sequence[int], stale_indices: set[int]
) -> Iterator[list[int]]:
    """Yield [assertion index, denial index] for each denied proposition, once."""
    paired_propositions: list[set[str]] = []
    for denial_index in reversed(range(len(sentences))):
        denied_stems, is_explicit = _extract_denial(sentences[denial_index])
        proposition = set(denied_stems)
        if len(proposition) < _MIN_PROPOSITION_STEMS or denial_index in stale_indices:
            continue
        overlaps = {
            index: overlap
            for index, sentence in enumerate(sentences)
            if (overlap := len(proposition.intersection(extract_content_stems(sentence))))
            >= _MIN_PROPOSITION_OVERLAP * len(proposition)
            and article_indices[index] != article_indices[denial_index]
            and not (NEGATION.search(sentence) or CONDITION.search(sentence))
            and not _extract_denial(sentence)[0]
            # A negated statement often qualifies an event instead of denying it.
            and (is_explicit or " ".join(denied_stems) in " ".join(extract_content_stems(sentence)))
        }
        is_retracted = any(
            index > denial_index and ADMISSION.search(sentences[index]) for index in overlaps
        )
        assertion_indices = [index for index in overlaps if index not in stale_indices]
        is_repeated = any(
            2 * len(proposition & other_proposition) > len(proposition)
            for other_proposition in paired_propositions
        )
        if assertion_indices and not is_retracted and not is_repeated:
            paired_propositions.append(proposition)
            yield [max(assertion_indices, key=overlaps.__getitem__), denial_index]


def _extract_denial(sentence: str) -> tuple[list[str], bool]:
    """Return the stems of the denied proposition, if any, and whether a verb of denial is used."""
    if not any(cue in sentence for cue in DENIAL_CUES):
        return [], False
    statement = strip_day_phrases(sentence[:_MAX_SENTENCE_CHARACTERS]).removesuffix(".")
    if denial := DENIAL.search(statement):
        return extract_content_stems(denial[1]), True
    attribution = split_attribution(statement)
    negation = NEGATED_STATEMENT.fullmatch(attribution.claim) if attribution else None
    return extract_content_stems(" ".join(negation.groups()) if negation else ""), False
