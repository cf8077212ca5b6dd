"""Split a topic's articles into sentences, and mark those that cannot be selected."""

import re

import pyarrow as pa

from nutgraf.config import compute_file_digest
from nutgraf.models.boilerplate.classifier import BOILERPLATE_MODEL_PATH
from nutgraf.models.boilerplate.cleaning import TextKind, classify_sentences
from nutgraf.models.boilerplate.prefixes import BOUNDARY_MODEL_PATH
from nutgraf.models.text.duplicates import DuplicateDetector
from nutgraf.models.text.language import is_english
from nutgraf.models.text.parser import MAX_PARSED_CHARACTERS
from nutgraf.models.text.tokens import WORD_PATTERN
from nutgraf.tasks.schemas import ExclusionReason, SentenceRow
from nutgraf.tasks.stage import Stage, build_lookup, ignore_settings

_EXCLUSION_REASONS = {
    TextKind.BOILERPLATE: ExclusionReason.BOILERPLATE,
    TextKind.TRUNCATED: ExclusionReason.TRUNCATED,
}
_HTML_TAG_PATTERN = re.compile(
    r"</?(?:(p|br|div|h[1-6]|[uo]l|li|blockquote|hr)|a|b|i|u|em|strong|span|img|figure|su[bp])"
    r"(?: [^<>]{0,1000})?/?>",
    re.IGNORECASE,
)


def segment_articles(_: None, *, articles: pa.Table) -> list[SentenceRow]:
    rows: list[SentenceRow] = []
    duplicate_detector = DuplicateDetector()
    for version, stored_text in build_lookup(articles, "version", "text").items():
        text = _mask_html_tags(stored_text)
        sentences = classify_sentences(text) if is_english(text) else []
        body_lines = [item.text for item in sentences if item.kind is TextKind.STORY]
        # Keep a near-duplicate's repeated sentences as context, but exclude them from selection.
        is_duplicate = duplicate_detector.flag_duplicate_sentences(body_lines)
        if is_duplicate and all(is_duplicate):
            continue
        position, last_position = 0, max(len(body_lines) - 1, 1)
        for sentence, line, kind, boilerplate_probability in sentences:
            reason = _EXCLUSION_REASONS.get(kind)
            is_body = reason is None
            if is_body and is_duplicate[position]:
                reason = ExclusionReason.DUPLICATE
            is_complete = (
                bool(WORD_PATTERN.search(line))
                and len(line) <= MAX_PARSED_CHARACTERS
                and not sentence.splits_quotation
                and line.count("(") == line.count(")")
                and not _HTML_TAG_PATTERN.search(stored_text, *sentence.span)
            )
            rows.append(
                SentenceRow(
                    sentence_id=len(rows),
                    version=version,
                    position=position,
                    relative_position=min(position / last_position, 1),
                    paragraph=sentence.paragraph,
                    span=sentence.span,
                    quotations=sentence.quotations,
                    text=line,
                    exclusion_reason=reason,
                    is_complete=is_complete,
                    boilerplate_probability=boilerplate_probability,
                )
            )
            position += is_body
    return rows


def drop_excluded_sentences(sentences: pa.Table) -> pa.Table:
    return sentences.filter(sentences["exclusion_reason"].is_null())


def _mask_html_tags(text: str) -> str:
    """Replace each tag with whitespace of equal length, which preserves citation offsets."""
    return _HTML_TAG_PATTERN.sub(lambda tag: ("\n" if tag[1] else " ") * len(tag[0]), text)


def _get_model_fingerprints(_: None) -> list[str]:
    return list(map(compute_file_digest, (BOUNDARY_MODEL_PATH, BOILERPLATE_MODEL_PATH)))


SEGMENT = Stage(
    "segment", 7, SentenceRow, segment_articles, ignore_settings, _get_model_fingerprints
)
