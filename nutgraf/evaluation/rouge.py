"""ROUGE (Lin, 2004), counted as ROUGE-1.5.5 does with `-m -2 4 -u -f A -p 0.5 -l WORDS`."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from importlib.resources import files
from itertools import chain, pairwise
from statistics import fmean
from typing import NamedTuple

from nutgraf.errors import InputError

ROUGE_METRICS = ("rouge-1", "rouge-2", "rouge-su4", "rouge-l")

_TERM = re.compile(r"[A-Za-z0-9]+")
_SPACE = re.compile(r"\s+", re.ASCII)
_SENTENCE_END = re.compile(r"""(?!(?:\w\.)+$|[A-Z][a-z]{1,2}\.$).*[.!?]["”’')\]]*""")
_TWO_SYLLABLES = re.compile(r"(?:[aeiou]|(?<=[^aeiou])y)[^aeiou].*?[aeiouy][^aeiou]")


class Score(NamedTuple):
    """Recall and F1, in percent."""

    recall: float
    f1: float


class _TokenizedText(NamedTuple):
    sentences: list[list[str]]
    ngram_counts: dict[str, Counter[str]]  # keyed by metric name


def compute_rouge(
    summary: str,
    references: Sequence[str],
    *,
    max_words: int,
    metrics: Sequence[str] = ROUGE_METRICS,
) -> dict[str, Score]:
    """Score `summary`, pooling matches over `references`. Texts are truncated to `max_words`."""
    if unknown_metrics := [name for name in metrics if name not in ROUGE_METRICS]:
        raise InputError(
            f"Unknown ROUGE metric {unknown_metrics[0]!r}. Choose from: {', '.join(ROUGE_METRICS)}."
        )
    tokenized_summary = _tokenize_text(summary, max_words)
    tokenized_references = [_tokenize_reference(reference, max_words) for reference in references]
    scores = {}
    for name in metrics:
        ngram_counts = tokenized_summary.ngram_counts[name]
        if name == "rouge-l":
            match_count = sum(
                _count_overlap(
                    ngram_counts, Counter(_iter_union_lcs_stems(text, tokenized_summary))
                )
                for text in tokenized_references
            )
        else:
            match_count = sum(
                _count_overlap(ngram_counts, text.ngram_counts[name])
                for text in tokenized_references
            )
        reference_ngram_count = sum(
            text.ngram_counts[name].total() for text in tokenized_references
        )
        summary_ngram_count = len(tokenized_references) * ngram_counts.total()
        scores[name] = Score(
            100 * match_count / max(reference_ngram_count, 1),
            200 * match_count / max(reference_ngram_count + summary_ngram_count, 1),
        )
    return scores


def compute_mean_rouge(
    summaries: Mapping[str, str],
    references: Mapping[str, Sequence[str]],
    *,
    max_words: int,
    metrics: Sequence[str] = ROUGE_METRICS,
) -> dict[str, Score]:
    """Average over the topics of `references`; a topic without a summary scores zero."""
    if not references:
        raise InputError("No references to score against: expected at least one topic.")
    topic_scores = [
        compute_rouge(summaries.get(topic, ""), texts, max_words=max_words, metrics=metrics)
        for topic, texts in references.items()
    ]
    return {
        name: Score(
            fmean(scores[name].recall for scores in topic_scores),
            fmean(scores[name].f1 for scores in topic_scores),
        )
        for name in metrics
    }


def truncate_words(text: str, max_words: int) -> list[str]:
    """Return the first `max_words` words. As in ROUGE-1.5.5, a line's indent counts as a word."""
    lines = (line.rstrip(" \t\r\f\v") for line in text.split("\n"))
    words = [word for line in lines if line for word in _SPACE.split(line)]
    return [word for word in words[:max_words] if word]


def tokenize_stems(text: str) -> list[str]:
    """Return the stem of every run of ASCII letters and digits in `text`."""
    return [_stem_term(term) for term in _TERM.findall(text)]


def is_sentence_end(word: str) -> bool:
    """Return whether `word` ends a sentence, regardless of line breaks and the segmenter."""
    return bool(_SENTENCE_END.fullmatch(word))


def _tokenize_text(text: str, max_words: int) -> _TokenizedText:
    sentences: list[list[str]] = [[]]
    for word in truncate_words(text, max_words):
        stems, is_last_word = _tokenize_word(word)
        sentences[-1] += stems
        if is_last_word:
            sentences.append([])
    stems = list(chain.from_iterable(sentences))
    unigrams = Counter(stems)
    bigrams = Counter(map(" ".join, pairwise(stems)))
    skip_bigrams = Counter(stems[:-1])  # ROUGE-1.5.5 omits the last unigram
    for distance in range(1, 6):
        skip_bigrams.update(map(" ".join, zip(stems, stems[distance:], strict=False)))
    ngram_counts = dict(
        zip(ROUGE_METRICS, [unigrams, bigrams, skip_bigrams, unigrams], strict=True)
    )
    return _TokenizedText([sentence for sentence in sentences if sentence], ngram_counts)


_tokenize_reference = lru_cache(maxsize=2048)(_tokenize_text)


@lru_cache(maxsize=100_000)
def _tokenize_word(word: str) -> tuple[list[str], bool]:
    return tokenize_stems(word), is_sentence_end(word)


def _count_overlap(first_counts: Counter[str], second_counts: Counter[str]) -> int:
    return sum(
        min(first_counts[ngram], second_counts[ngram])
        for ngram in first_counts.keys() & second_counts.keys()
    )


def _iter_union_lcs_stems(reference: _TokenizedText, summary: _TokenizedText) -> Iterator[str]:
    """Yield the reference stems in a longest common subsequence with any summary sentence."""
    for sentence in reference.sentences:
        position_masks: dict[str, int] = {}
        for index, stem in enumerate(sentence):
            position_masks[stem] = position_masks.get(stem, 0) | 1 << index
        union_mask = 0
        for summary_sentence in summary.sentences:
            union_mask |= _find_lcs_mask(
                [position_masks.get(stem, 0) for stem in summary_sentence], len(sentence)
            )
        yield from (stem for index, stem in enumerate(sentence) if union_mask >> index & 1)


def _find_lcs_mask(match_masks: list[int], length: int) -> int:
    """Return the positions of a longest common subsequence in a reference sentence, as a bit mask.

    `match_masks` has, for each summary word, its positions in the reference sentence of `length`
    words. Each column of the dynamic programming table is one integer, with a zero bit wherever the
    subsequence length increases.
    """
    column = search_mask = (1 << length) - 1
    columns = []
    for match_mask in match_masks:
        if matched_bits := column & match_mask:
            column = (column + matched_bits) | (column - matched_bits)
        columns.append(column)
    lcs_mask = 0
    for match_mask, column in zip(reversed(match_masks), reversed(columns), strict=True):
        candidate_bits = (match_mask | ~column) & search_mask
        if not candidate_bits:
            break
        highest_bit = 1 << candidate_bits.bit_length() - 1
        lcs_mask |= highest_bit & match_mask
        search_mask = highest_bit - 1 if highest_bit & match_mask else 2 * highest_bit - 1
    return lcs_mask


@lru_cache(maxsize=100_000)
def _stem_term(term: str) -> str:
    term = term.lower()
    if len(term) <= 3:
        return term
    if term in _load_irregular_forms():
        return _load_irregular_forms()[term]
    # ROUGE adds Porter's later "bli" and "logi" rules, and strips more suffixes after step 4.
    stem = _load_porter_stemmer()(term)
    if stem.endswith("bli"):
        stem = _load_porter_stemmer()(f"{stem[:-1]}e")
    elif stem.endswith("logi"):
        stem = stem[:-1]
    for suffix in ("ment$", "ent$|(?<=[st])ion$"):
        stripped_stem = re.sub(suffix, "", stem)
        if _TWO_SYLLABLES.search(stripped_stem):
            stem = stripped_stem
    return stem


@cache
def _load_porter_stemmer() -> Callable[[str], str]:
    from Stemmer import Stemmer

    stem: Callable[[str], str] = Stemmer("porter").stemWord
    return stem


@cache
def _load_irregular_forms() -> dict[str, str]:
    """Return WordNet 2.0's base forms ("went": "go"), from ROUGE's bundled exception lists."""
    directory = files("rouge_metric") / "RELEASE-1.5.5" / "data" / "WordNet-2.0-Exceptions"
    exception_lists = [
        (directory / f"{part_of_speech}.exc").read_text("utf-8")
        for part_of_speech in ("adj", "adv", "noun", "verb")
    ]
    rows = (line.split() for text in exception_lists for line in text.splitlines())
    return {row[0]: row[1] for row in rows}
