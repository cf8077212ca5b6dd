"""Generation of edited, context-independent variants of a sentence."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from datetime import date
from itertools import combinations, product
from typing import NamedTuple

from nutgraf.models.compression.cuts import find_connective_cut
from nutgraf.models.dates.reference import DatedText
from nutgraf.models.dates.rewriting import build_date_edits, find_relative_dates
from nutgraf.models.discourse.anaphora import is_context_dependent
from nutgraf.models.discourse.prerequisites import LEAD_CHARACTERS, DiscourseContext
from nutgraf.models.english.discourse_patterns import UNRESOLVABLE_TIME
from nutgraf.models.english.lexicon import PERSON_NOUNS
from nutgraf.models.entities.mentions import PersonIndex
from nutgraf.models.text.edits import Edit, Span, apply_edits, normalize_wire_punctuation
from nutgraf.models.text.sentences import Sentence
from nutgraf.models.text.unquoted import tokenize_unquoted_text

_MAX_DELETIONS = 3  # only the longest deletions are used; each subset yields a variant
_LOWERCASE_FIRST_WORD = re.compile(r"^[a-z]+\b(?![-.]?[A-Z])")


class SentenceVariant(NamedTuple):
    text: str
    evidence: list[Span]  # source spans outside the sentence that supply inserted words
    requires: frozenset[str] = frozenset()  # labels that earlier sentences must provide
    provides: frozenset[str] = frozenset()
    is_context_dependent: bool = False
    has_relative_date: bool = False
    is_edited: bool = False


def build_edited_variant(text: str, sentence: Sentence, edits: Sequence[Edit]) -> SentenceVariant:
    effective_edits = [edit for edit in edits if not _is_deleted(edit, edits)]
    evidence = {
        edit.evidence
        for edit in effective_edits
        if edit.evidence and not sentence.span.contains_span(edit.evidence)
    }
    return SentenceVariant(apply_edits(text, sentence.span, edits), sorted(evidence))


class DateRewriter:
    """Replaces relative dates with absolute ones if a topic's articles span several days."""

    def __init__(self, texts: Sequence[str], days: Sequence[date | None]) -> None:
        self._days = days
        self._dated_texts = [
            DatedText(text, day) for text, day in zip(texts, days, strict=True) if day
        ]
        self._has_multiple_days = len(set(days)) > 1
        self._include_year = len({day.year for day in days if day}) > 1

    def build_edits(self, article_index: int, text: str, sentence: Sentence) -> list[Edit] | None:
        """Return the date edits, or None if a relative date cannot be resolved."""
        if not self._has_multiple_days:
            return []
        if UNRESOLVABLE_TIME.search(text, *sentence.span):
            return None
        if day := self._days[article_index]:
            return build_date_edits(
                text,
                sentence,
                day,
                include_year=self._include_year,
                other_articles=self._dated_texts,
            )
        return None if find_relative_dates(text, sentence) else []


class SentenceEditor:
    """Generates the variants of the sentences of one topic."""

    def __init__(
        self, texts: Sequence[str], days: Sequence[date | None], article_indices: Collection[int]
    ) -> None:
        self._texts = texts
        self._people = PersonIndex(texts)
        self._date_rewriter = DateRewriter(texts, days)
        self._prominence_cache: dict[str, bool] = {}
        self._context = DiscourseContext(texts, days, article_indices)

    def generate_variants(
        self,
        article_index: int,
        sentence: Sentence,
        pronoun_edits: list[Edit],
        cuts: list[list[Edit]],
        *,
        is_lead: bool,
    ) -> list[SentenceVariant]:
        """Return the variant with only date edits, followed by the other variants of `sentence`."""
        text, variants_by_text = self._texts[article_index], dict[str, SentenceVariant]()
        date_rewrites = self._date_rewriter.build_edits(article_index, text, sentence)
        vague_time_spans = [
            Span(*match.span()) for match in UNRESOLVABLE_TIME.finditer(text, *sentence.span)
        ]
        unresolved_spans = (
            find_relative_dates(text, sentence) + vague_time_spans if date_rewrites is None else []
        )
        connective_cut = find_connective_cut(text, sentence)
        # Keep the appositive after a name without a title: it is the person's only description.
        mentions = self._people.find_mentions(article_index, sentence)
        untitled_name_ends = {
            mention.span.end for mention in mentions if not mention.has_office_title
        }
        cuts = [
            cut
            for cut in cuts
            if cut != connective_cut
            and not (cut[0].start in untitled_name_ends and _is_longer_than_age(cut[0]))
        ]
        edit_lists = [
            [*connective_cut, *(edit for cut in subset for edit in cut)]
            for subset in generate_cut_subsets(cuts)
        ]
        # Each item is the cuts, the pronoun replacements, and whether surnames are expanded.
        options = [([], [], False), *product(edit_lists, [pronoun_edits], [False, True])]
        for cut_edits, replacements, expand_names in options:
            name_edits, partly_named_persons, fully_named_persons = self._build_name_edits(
                article_index, sentence, replacements, cut_edits, expand_names=expand_names
            )
            # Of two edits with the same span, the first in the list takes precedence.
            edited_variant = build_edited_variant(
                text, sentence, [*cut_edits, *name_edits, *(date_rewrites or [])]
            )
            variant_text = _LOWERCASE_FIRST_WORD.sub(
                lambda match: match[0].capitalize(), normalize_wire_punctuation(edited_variant.text)
            )
            if variant_text in variants_by_text:
                continue
            requires, provides = self._context.compute_labels(
                variant_text, article_index, sentence.span.start, is_lead=is_lead
            )
            variants_by_text[variant_text] = SentenceVariant(
                variant_text,
                edited_variant.evidence,
                frozenset(requires | partly_named_persons),
                frozenset(provides | fully_named_persons),
                is_context_dependent=is_context_dependent(variant_text)
                or _has_pronoun_before_person(
                    variant_text, fully_named_persons | partly_named_persons
                ),
                has_relative_date=not all(
                    _is_deleted(span, cut_edits) for span in unresolved_spans
                ),
                is_edited=bool(cut_edits or name_edits),
            )
        return list(variants_by_text.values())

    def _is_prominent(self, person: str) -> bool:
        if person not in self._prominence_cache:
            surname = person.rpartition(" ")[2]
            article_count = sum(surname in text for text in self._texts)
            occurs_in_lead = any(surname in text[:LEAD_CHARACTERS] for text in self._texts)
            self._prominence_cache[person] = (
                occurs_in_lead and article_count >= len(self._texts) / 4
            )
        return self._prominence_cache[person]

    def _build_name_edits(
        self,
        article_index: int,
        sentence: Sentence,
        pronoun_edits: list[Edit],
        cuts: list[Edit],
        *,
        expand_names: bool,
    ) -> tuple[list[Edit], set[str], set[str]]:
        """Return the name and pronoun edits, the partly named persons and the fully named persons.

        With `expand_names`, each person's first mention is expanded to the full name if safe.
        """
        edits = {(edit.start, edit.end): edit for edit in pronoun_edits}
        inserted_mentions = filter(
            None,
            (self._people.find_inserted_mention(article_index, edit) for edit in pronoun_edits),
        )
        partly_named_persons, fully_named_persons = set[str](), set[str]()
        for mention in sorted(
            [*self._people.find_mentions(article_index, sentence), *inserted_mentions],
            key=lambda mention: mention.span,
        ):
            if (
                _is_deleted(mention.span, cuts)
                or mention.person in fully_named_persons | partly_named_persons
            ):
                continue
            is_full_name = mention.is_full_name
            # For a non-prominent person, the full name is no more informative than the surname.
            is_identifiable = (
                is_full_name or mention.has_office_title or self._is_prominent(mention.person)
            )
            if (
                mention.edit
                and is_identifiable
                and expand_names
                and not _overlaps_deletion(mention.edit, cuts)
            ):
                edits[mention.span], is_full_name = mention.edit, True
            if is_full_name:
                fully_named_persons.add(mention.person)
            # A title with a one-word name, as in "Pope Francis", is already a full name.
            elif " " in mention.person or not mention.has_office_title:
                partly_named_persons.add(mention.person)
        return list(edits.values()), partly_named_persons, fully_named_persons


def _has_pronoun_before_person(text: str, people: set[str]) -> bool:
    """Return whether "he" or "she" occurs in `text` before any possible antecedent."""
    surnames = {person.rpartition(" ")[2] for person in people}
    for word in tokenize_unquoted_text(text):
        if word in surnames or word.lower() in PERSON_NOUNS:
            break
        if word in ("he", "she"):
            return True
    return False


def _is_longer_than_age(cut: Edit) -> bool:
    return cut.end - cut.start > len(", 99,")


def generate_cut_subsets(cuts: list[list[Edit]]) -> Iterator[tuple[list[Edit], ...]]:
    """Yield the subsets of the longest `cuts`, starting with the empty subset."""
    cuts = sorted(cuts, key=lambda cut: cut[0].start - cut[0].end)[:_MAX_DELETIONS]
    return (subset for size in range(len(cuts) + 1) for subset in combinations(cuts, size))


def _is_deleted(target: Span | Edit, edits: Sequence[Edit]) -> bool:
    return any(
        not edit.text.strip() and edit is not target and Span(*edit[:2]).contains_span(target)
        for edit in edits
    )


def _overlaps_deletion(edit: Edit, cuts: Sequence[Edit]) -> bool:
    return any(
        not cut.text.strip() and cut.start < edit.end and edit.start < cut.end for cut in cuts
    )
