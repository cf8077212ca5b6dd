"""Format a row's `explanation` as an outline, for text and Markdown output."""

from collections.abc import Iterator, Sequence

from nutgraf.rendering.citations import format_count
from nutgraf.rendering.rows import DisplayRow, ExplainedSentence, NamedValue

_MAX_CONCEPTS = 8
_MAX_RULES = 3


def format_explanation(row: DisplayRow) -> Iterator[tuple[int, str]]:
    """Yield (depth, line) pairs: depth 0 is a heading, 1 a sentence and 2 a score detail."""
    sentences = row.get("explanation") or []
    if selected_sentences := [sentence for sentence in sentences if sentence["chosen"]]:
        yield 0, "Why these sentences"
        for number, sentence in enumerate(selected_sentences, 1):
            yield 1, f"Sentence {number}: {sentence['text']}"
            yield from ((2, detail) for detail in _format_score_details(sentence))
    if rejected_sentences := [sentence for sentence in sentences if not sentence["chosen"]]:
        yield 0, "The best that lost"
        for sentence in rejected_sentences:
            yield 1, sentence["text"]
            yield 2, f"Against it: {'; '.join(sentence['against'])}"
            yield from ((2, detail) for detail in _format_score_details(sentence))


def _format_score_details(sentence: ExplainedSentence) -> Iterator[str]:
    if concepts := sentence["concepts"]:
        omitted_count = len(concepts) - _MAX_CONCEPTS
        total_weight = sum(concept["value"] for concept in concepts)
        concept_text = _format_named_values(
            concepts[:_MAX_CONCEPTS]
        ) + f" and {omitted_count} more" * (omitted_count > 0)
        yield f"Concepts, {total_weight:.2f} in all: {concept_text}"
    if sentence["antecedents"]:
        yield f"Antecedents: {_format_named_values(sentence['antecedents'])}"
    for rule in sentence["rules"][:_MAX_RULES]:
        yield f"Fired at {rule['value']:.2f}: {rule['name']}"
    if (omitted_count := len(sentence["rules"]) - _MAX_RULES) > 0:
        yield f"Fired too: {format_count(omitted_count, 'other rule')}, none more strongly"
    if sentence["ranks"]:
        yield f"Ranks: {_format_named_values(sentence['ranks'])}"
    yield f"Cluster {sentence['cluster']}, of {format_count(sentence['cluster_size'], 'sentence')}"


def _format_named_values(pairs: Sequence[NamedValue]) -> str:
    return ", ".join(f"{pair['name']} {round(pair['value'], 2):g}" for pair in pairs)
