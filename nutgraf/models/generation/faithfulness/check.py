"""The faithfulness check of one generated sentence."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from nutgraf.models.english.faithfulness import ARTICLES, INSERTABLE_TEXT
from nutgraf.models.english.lexicon import SPEECH_VERB_FORMS
from nutgraf.models.generation.faithfulness.alignment import Alignment, is_word
from nutgraf.models.generation.faithfulness.deletions import DELETION_RULES
from nutgraf.models.generation.faithfulness.reasons import FailureReason
from nutgraf.models.generation.faithfulness.repair import restore_deleted_span
from nutgraf.models.generation.faithfulness.roles import (
    SUBJECT_DEPENDENCIES,
    VERB_POS_TAGS,
    find_role_changes,
)
from nutgraf.models.text.edits import Span
from nutgraf.models.text.quotations import find_quotations

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Doc, Token

_MAX_CITED_SOURCES = 3
_MAX_CHECK_ATTEMPTS = 4
_WORD_PATTERN = re.compile(r"[-+$£€]?\w(?:\S*\w)?%?")
_TERMINATOR_PATTERN = re.compile(r"[^.!?]*+[.!?]\S*+\s")
_FINITE_VERB_TAGS = ("VBD", "VBZ", "VBP", "MD")


class CheckResult(NamedTuple):
    text: str | None  # the draft, repaired if necessary; None if it is rejected
    source_indices: tuple[int, ...]  # by descending number of aligned words
    failure_reason: FailureReason | None  # the first failure of the unrepaired draft


class CheckRequest(NamedTuple):
    draft: str
    sources: Sequence[str]
    parse_cache: dict[str, Doc]  # mutated in place; a topic's sources recur in many checks


def check_drafts(requests: Sequence[CheckRequest], parser: Language) -> list[CheckResult]:
    """Check each draft against its sources, and repair invalid deletions from a single source.

    Each attempt parses the sentences of all pending `requests` in one batch.
    """
    results: dict[int, CheckResult] = {}
    drafts: dict[int, str] = {}
    for index, (draft, sources, _) in enumerate(requests):
        if draft not in sources and draft.partition(" ")[0].islower():
            draft = draft[0].upper() + draft[1:]
        if draft in sources:
            results[index] = CheckResult(draft, (sources.index(draft),), None)
        else:
            drafts[index] = draft
    for _ in range(_MAX_CHECK_ATTEMPTS):
        _parse_sentences([requests[i]._replace(draft=text) for i, text in drafts.items()], parser)
        repaired_drafts = {}
        for index, draft in drafts.items():
            _, sources, docs = requests[index]
            alignment = Alignment(docs[draft], [docs[source] for source in sources])
            source_indices = tuple(alignment.get_cited_indices())
            reason, missing_token = next(_find_failures(alignment), (None, None))
            rejection = results.setdefault(index, CheckResult(None, source_indices or (0,), reason))
            if reason is None:
                results[index] = rejection._replace(text=draft, source_indices=source_indices)
            elif missing_token is not None:
                repaired_draft = restore_deleted_span(alignment, missing_token)
                if repaired_draft is not None and repaired_draft not in sources:
                    repaired_drafts[index] = repaired_draft
        drafts = repaired_drafts
    return [results[index] for index in range(len(requests))]


def _parse_sentences(requests: Sequence[CheckRequest], parser: Language) -> None:
    """Add each request's draft and sources to its `parse_cache`, each as a single tree."""
    unparsed_texts = [
        (cache, text)
        for draft, sources, cache in requests
        for text in (draft, *sources)
        if text not in cache
    ]
    if not unparsed_texts:
        return
    docs = [parser.make_doc(text) for _, text in unparsed_texts]
    for doc in docs:
        for token in doc[1:]:
            token.is_sent_start = False
    for (cache, text), doc in zip(unparsed_texts, parser.pipe(docs), strict=True):
        cache[text] = doc


def _find_failures(alignment: Alignment) -> Iterator[tuple[FailureReason, Token | None]]:
    """Yield each failure, with the deleted source token to restore if there is one."""
    sources = [alignment.sources[index] for index in alignment.get_cited_indices()]
    if not 0 < len(sources) <= _MAX_CITED_SOURCES or _has_unsupported_words(alignment, sources):
        yield FailureReason.INVENTION, None
    if _has_altered_quotation(alignment.draft.text, [source.text for source in sources]):
        yield FailureReason.QUOTATION, None
    for reason, find_required_tokens in DELETION_RULES.items():
        for source in sources:
            for token in find_required_tokens(source, alignment.get_retained_tokens(source)):
                if is_word(token) and not alignment.is_retained(token):
                    yield reason, token
    for token in find_role_changes(alignment):
        yield FailureReason.ROLE, None if alignment.is_retained(token) else token
    if not _is_complete_sentence(alignment, sources):
        yield FailureReason.FRAGMENT, None


def _has_unsupported_words(alignment: Alignment, sources: Sequence[Doc]) -> bool:
    # Compare whole words too: by tokens, "non-lethal" supports "lethal" and "1-2" supports "2-1".
    allowed_words = _extract_words(" ".join([INSERTABLE_TEXT, *(doc.text for doc in sources)]))
    if not _extract_words(alignment.draft.text) <= allowed_words:
        return True
    origins = [origin for word in alignment.draft_words if (origin := alignment.get_origin(word))]
    if len({(id(origin.doc), origin.i) for origin in origins}) < len(origins):
        return True
    for word in alignment.draft_words:
        if origin := alignment.get_origin(word):
            if word.text[1:] != origin.text[1:] and word.lower_ == origin.lower_:
                return True  # a case change, such as "us" to "US"
        elif word.lower_ not in ARTICLES and word.head.pos_ not in VERB_POS_TAGS:
            return True  # an inserted conjunction, as in "the mayor and Ito" from "the mayor, Ito"
    return False


def _extract_words(text: str) -> set[str]:
    normalized_text = re.sub(r"--|[—–]|['’]s\b", " ", text.lower())
    return set(_WORD_PATTERN.findall(normalized_text))


def _has_altered_quotation(draft: str, sources: Sequence[str]) -> bool:
    """Return whether `draft` has a quotation absent from `sources`, or omits quotation marks."""
    draft_quotations = _extract_quotations(draft)
    source_quotations = [text for source in sources for text in _extract_quotations(source)]
    normalized_draft = " ".join(re.findall(r"\w+", draft.lower()))
    has_dropped_marks = any(
        f" {text} " in f" {normalized_draft} " and text not in draft_quotations
        for text in source_quotations
    )
    return has_dropped_marks or any(text not in source_quotations for text in draft_quotations)


def _extract_quotations(text: str) -> list[str]:
    spans = find_quotations(text, [Span(0, len(text))])
    return [
        # The "…" suffix prevents an unbalanced quotation from matching a balanced one.
        " ".join(re.findall(r"\w+", text[max(start, 0) : end].lower()))
        + "…" * (start < 0 or end > len(text))
        for start, end in spans
    ]


def _is_complete_sentence(alignment: Alignment, sources: Sequence[Doc]) -> bool:
    text, root = alignment.draft.text, alignment.draft[:].root
    is_well_formed = re.fullmatch(r"""["“‘`'$£€]*[^\W_].*[^\s,;:.(-][.?!]["”’']*""", text)
    if not is_well_formed or text[0].islower() or text.count("(") != text.count(")"):
        return False
    if re.search(r"[,;:]\s*[,;:]|\s[,;:]", text) or ("?" in text) != ("?" in sources[0].text):
        return False
    for source in sources:  # reject the deletion of a comma between two retained words
        for left, right in re.findall(r"\b(\w+), (?=(\w+))", source.text):
            if re.search(rf"\b{left} {right}\b", text) and f"{left} {right}" not in source.text:
                return False
    if _count_terminators(text) > max(_count_terminators(source.text) for source in sources):
        return False
    verbs = [root, *(child for child in root.children if child.dep_ in ("aux", "auxpass"))]
    prefix = [token.text for token in alignment.draft[: min(verb.i for verb in verbs)]]
    if prefix[-1:] == [","] and prefix.count(",") == 1 and root.lower_ not in SPEECH_VERB_FORMS:
        return False  # an unpaired comma between the subject and its verb
    # Use the source's tags: the parser reads the fragment "a man arrested in May" as active voice.
    is_finite = any(
        (alignment.get_origin(verb) or verb).tag_ in _FINITE_VERB_TAGS for verb in verbs
    )
    return is_finite and any(child.dep_ in SUBJECT_DEPENDENCIES for child in root.children)


def _count_terminators(text: str) -> int:
    """Count the sentence terminators inside `text`, excluding the final one."""
    return sum(bool(_TERMINATOR_PATTERN.match(gap)) for gap in re.findall(r"\W+", text))
