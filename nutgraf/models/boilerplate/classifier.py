"""Predict from surface features whether a sentence is a caption, headline, teaser or notice."""

from collections.abc import Sequence
from itertools import pairwise, takewhile
from math import log, log1p

from nutgraf.config import DATA_DIRECTORY
from nutgraf.models.boilerplate.word_classes import WordClass, classify_token
from nutgraf.models.english.sentence_features import SUBORDINATORS
from nutgraf.models.runtime.feature_network import FeatureRow, load_network

BOILERPLATE_MODEL_PATH = DATA_DIRECTORY / "boilerplate.safetensors"
_MAX_TOKENS = 80
_MAX_LEAD_PROBABILITY = 0.3
_CAPTION_ODDS_FACTOR = 5


def predict_boilerplate(texts: Sequence[str], rule_flags: Sequence[bool]) -> list[float]:
    """Score an article's first sentences; `rule_flags` are the results of `is_boilerplate`."""
    rows = compute_boilerplate_features(texts, rule_flags)
    probabilities = load_network(BOILERPLATE_MODEL_PATH).predict_probabilities(rows)[:, 0].tolist()
    token_lists = [list(map(classify_token, text.split()[:_MAX_TOKENS])) for text in texts]
    lead_flags = list(map(_has_lead_form, token_lists))
    for index, probability in enumerate(probabilities):
        if lead_flags[index]:
            # Cap the probability so that a lead is never excluded, even if some captions remain.
            probabilities[index] = min(probability, _MAX_LEAD_PROBABILITY)
        elif index == 0 and any(lead_flags[1:2]) and not _compute_lead_features(token_lists[0])[0]:
            # Increase the odds for a first sentence with no main verb that precedes a likely lead.
            odds = _CAPTION_ODDS_FACTOR * probability
            probabilities[index] = odds / (odds + 1 - probability)
    return list(probabilities)


def _has_lead_form(tokens: Sequence[WordClass]) -> bool:
    has_main_verb, has_date, has_source = _compute_lead_features(tokens)
    return has_main_verb and (has_date or has_source) and tokens[-1].shape.endswith(".")


def compute_boilerplate_features(
    texts: Sequence[str], rule_flags: Sequence[bool]
) -> list[FeatureRow]:
    sentences = [list(map(classify_token, text.split()[:_MAX_TOKENS] or [""])) for text in texts]
    stems = [{token.stem for token in tokens} - {""} for tokens in sentences]
    rows = []
    for index, tokens in enumerate(sentences):
        other_stems = set[str]().union(*stems[:index], *stems[index + 1 :])
        next_tokens = sentences[index + 1] if index + 1 < len(sentences) else None
        numeric_features = [
            log1p(index),
            index == 0,
            next_tokens is None,
            log(len(tokens)),
            log(len(next_tokens)) if next_tokens else 0,
            len(texts[index].split()) > _MAX_TOKENS,
            sum(token.is_capitalized for token in tokens) / len(tokens),
            sum(not token.stem for token in tokens) / len(tokens),
            log1p(sum(token.is_finite for token in tokens)),
            len(stems[index] & other_stems) / (len(stems[index]) + 1),
            rule_flags[index],
            index > 0 and rule_flags[index - 1],
            next_tokens is not None and rule_flags[index + 1],
            any(rule_flags[index + 1 :]),
            *_compute_lead_features(tokens),
            *_compute_lead_features(next_tokens or []),
            len(stems[index] & stems[index + 1]) / (len(stems[index]) + 1) if next_tokens else 0,
        ]
        string_features = describe_tokens(tokens)
        if next_tokens:
            string_features += [f"next {token.word}" for token in next_tokens[:2]]
        rows.append(FeatureRow(string_features, numeric_features))
    return rows


def _compute_lead_features(tokens: Sequence[WordClass]) -> list[bool]:
    """Return flags for a finite main verb, a date and a speech verb, which indicate a lead."""
    main_clause = list(takewhile(lambda token: token.word not in SUBORDINATORS, tokens))
    return [
        any(token.is_finite for token in main_clause),
        any(token.tag.endswith("DATE") for token in tokens),
        any(token.tag.endswith("SAY") for token in tokens),
    ]


def describe_tokens(tokens: Sequence[WordClass]) -> list[str]:
    """Return the distinct words, tags and tag bigrams of a sentence."""
    tags = ["^", *(token.tag for token in tokens), "$"]
    words = (f"word {token.word.lower()}" for token in tokens if token.stem)
    return list(dict.fromkeys([*words, *tags, *map(" ".join, pairwise(tags))]))
