"""Expand each shortlisted sentence into candidates: its copied and rewritten variants."""

from itertools import chain

import numpy as np
import pyarrow as pa

from nutgraf.config import ResolveSettings
from nutgraf.models.compression.cuts import find_optional_cuts
from nutgraf.models.discourse.candidates import (
    SentenceEditor,
    SentenceVariant,
    build_edited_variant,
    generate_cut_subsets,
)
from nutgraf.models.discourse.prerequisites import is_in_digression
from nutgraf.models.entities.coreference import get_context_range, resolve_pronouns
from nutgraf.models.text.parser import (
    ParsedArticle,
    get_parser_fingerprint,
    load_parser,
    parse_sentences,
)
from nutgraf.storage.rows import Citation
from nutgraf.tasks.schemas import CandidateRow, ShortlistRow
from nutgraf.tasks.stage import Stage
from nutgraf.tasks.tables import read_rows
from nutgraf.tasks.topic_sentences import LocatedSentence, TopicSentences


def resolve_sentences(
    settings: ResolveSettings, *, articles: pa.Table, sentences: pa.Table, shortlist: pa.Table
) -> list[CandidateRow]:
    topic = TopicSentences(articles, sentences)
    shortlist_rows = {row.sentence_id: row for row in read_rows(shortlist, ShortlistRow)}
    variants = _generate_variants(
        settings, topic, [topic.sentence_by_id[sentence_id] for sentence_id in shortlist_rows]
    )
    required_labels = {label for _, variant in variants for label in variant.requires}
    candidates = []
    for candidate_id, (located_sentence, variant) in enumerate(variants):
        row, article_id = located_sentence.row, topic.article_ids[located_sentence.article_index]
        candidates.append(
            CandidateRow(
                candidate_id=candidate_id,
                sentence_id=row.sentence_id,
                text=variant.text,
                kind="copied" if variant.text == row.text else "rewritten",
                citations=[
                    Citation(article_id=article_id, version=row.version, start=start, end=end)
                    for start, end in (located_sentence.sentence.span, *variant.evidence)
                ],
                position=row.position,
                relative_position=row.relative_position,
                article_date=topic.dates[located_sentence.article_index],
                requires=sorted(variant.requires),
                provides=sorted(variant.provides & required_labels),
                is_context_dependent=variant.is_context_dependent
                or (settings.edit and _continues_digression(topic, located_sentence)),
                has_relative_date=variant.has_relative_date,
                is_edited=variant.is_edited,
                context_probability=shortlist_rows[row.sentence_id].context_probability,
            )
        )
    return candidates


def get_first_candidates(candidates: pa.Table) -> list[CandidateRow]:
    """Return each sentence's first candidate, which represents it in ranking and clustering."""
    _, first_indices = np.unique(candidates["sentence_id"].to_numpy(), return_index=True)
    return read_rows(candidates.take(first_indices), CandidateRow)


def _continues_digression(topic: TopicSentences, located_sentence: LocatedSentence) -> bool:
    if located_sentence.sentence_index < 2:  # the lead, or the sentence after it
        return False
    return is_in_digression(
        located_sentence.row.text,
        topic.sentence_by_id[located_sentence.row.sentence_id - 1].row.text,
    )


def _generate_variants(
    settings: ResolveSettings, topic: TopicSentences, shortlist: list[LocatedSentence]
) -> list[tuple[LocatedSentence, SentenceVariant]]:
    parsed_articles = _parse_articles(settings, topic, shortlist)
    article_indices = {located_sentence.article_index for located_sentence in shortlist}
    editor = SentenceEditor(topic.texts, topic.dates, article_indices) if settings.edit else None
    variants = []
    for located_sentence in shortlist:
        article_index, sentence_index = (
            located_sentence.article_index,
            located_sentence.sentence_index,
        )
        pronoun_edits = []
        if settings.pronouns != "keep":
            pronoun_edits = resolve_pronouns(
                parsed_articles[article_index],
                sentence_index,
                replace_all=settings.pronouns == "all",
            )
        cuts = []
        if settings.trim:
            cuts = find_optional_cuts(parsed_articles[article_index], sentence_index)
        if editor:
            sentence_variants = editor.generate_variants(
                article_index,
                located_sentence.sentence,
                pronoun_edits,
                cuts,
                is_lead=not located_sentence.row.position,
            )
        else:
            sentence_variants = [
                build_edited_variant(
                    topic.texts[article_index],
                    located_sentence.sentence,
                    [*chain(*subset), *pronoun_edits],
                )
                for subset in generate_cut_subsets(cuts)
            ]
        variants += [(located_sentence, variant) for variant in sentence_variants]
    return variants


def _parse_articles(
    settings: ResolveSettings, topic: TopicSentences, shortlist: list[LocatedSentence]
) -> dict[int, ParsedArticle]:
    """Parse, in one batch, the sentences that trimming and pronoun resolution will read."""
    if not settings.needs_parser:
        return {}
    parser = load_parser(settings.parser)
    parsed_articles = {
        article_index: ParsedArticle(topic.texts[article_index], sentences, parser)
        for article_index, sentences in topic.sentences_by_article.items()
    }
    requests = [
        (parsed_articles[located_sentence.article_index], located_sentence.sentence_index)
        for located_sentence in (shortlist if settings.trim else [])
    ]
    for located_sentence in shortlist if settings.pronouns != "keep" else []:
        article = parsed_articles[located_sentence.article_index]
        context_range = get_context_range(
            article.text, article.sentences, located_sentence.sentence_index
        )
        requests += [(article, sentence_index) for sentence_index in context_range]
    parse_sentences(requests)
    return parsed_articles


def _get_model_fingerprint(settings: ResolveSettings) -> object:
    return settings.needs_parser and get_parser_fingerprint(settings.parser)


RESOLVE = Stage(
    "resolve",
    5,
    CandidateRow,
    resolve_sentences,
    lambda settings: settings.resolve,
    _get_model_fingerprint,
)
