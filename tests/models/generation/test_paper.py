import numpy as np
import pytest
import torch

from nutgraf.errors import InputError
from nutgraf.models.generation.beams import SearchSettings
from nutgraf.models.generation.mmr import extract_terms
from nutgraf.models.generation.paper import (
    VARIANTS,
    PaperTopic,
    UncheckedSummary,
    Variant,
    estimate_importance,
    generate_unchecked_summaries,
)
from nutgraf.models.generation.pointer.regression import predict_recall


def test_add_draft_masks_redundant_sentences_without_mutating_summary():
    sentences = ["The dam broke.", "The dam broke today.", "Tea is up."]
    summary = UncheckedSummary(
        sentences, [*map(extract_terms, sentences)], np.array([1, 0.9, 0.6]), Variant(None, 1)
    )
    assert summary.add_draft("The dam broke.").attention_weights == {2: 1}
    assert summary.add_draft("Tea is up.").attention_weights == summary.attention_weights == {0: 1}


@pytest.mark.parametrize("variant_name", VARIANTS)
def test_generate_unchecked_summaries_excludes_quotations_and_fragments(
    pointer_generator, sentences, variant_name
):
    topic = PaperTopic(
        [['"Zorp burned Zorp," Zorp said.', *sentences[:3]], ["Zorp", *sentences[3:]]],
        sentences[:1],
    )
    summary, empty_summary = generate_unchecked_summaries(
        [topic, PaperTopic([["Zorp"]], ["Zorp."])],
        pointer_generator,
        VARIANTS[variant_name],
        SearchSettings(2, 25, 30),
    )
    assert "library" in " ".join(summary) and "Zorp" not in " ".join(summary)
    assert empty_summary == []


def test_generate_unchecked_summaries_limits_input_to_max_source_tokens(tiny_bart, sentences):
    [summary] = generate_unchecked_summaries(
        [PaperTopic([sentences] * 3)], tiny_bart, search=SearchSettings(1, 9, 9)
    )
    assert summary  # each article exceeds the model's 400 positions


def test_generate_unchecked_summaries_requires_references_for_bestsummrec(
    pointer_generator, sentences
):
    with pytest.raises(InputError, match="reference"):
        generate_unchecked_summaries(
            [PaperTopic([sentences])], pointer_generator, VARIANTS["BestSummRec"]
        )


def test_summrec_ranks_topical_lead_above_long_digression(pointer_generator):
    digression = (
        "A retired baker who has lived for many years in a small house behind the station, and "
        "who keeps bees, grows tomatoes and plays chess with his neighbours on most afternoons, "
        "said that he would probably visit his daughter at some point later in the summer."
    )
    lead = (
        "A dam broke on Monday and flooded a town in the north, killing at least twelve people "
        "and forcing thousands to leave their homes."
    )
    articles = [
        [lead, "Crews searched the flooded town.", "The dam was old.", digression, "It rained."],
        ["Twelve people died when a dam broke and flooded the town.", "Thousands left."],
    ]
    scores = estimate_importance("summrec", PaperTopic(articles), pointer_generator)
    assert scores.argmax() == 0


def test_predict_recall_accepts_regression_without_extra_features(pointer_generator):
    weights = torch.zeros(4 + 4 * pointer_generator.network.sizes.hidden + 1)
    weights[1], weights[-1] = 2, 1  # the absolute position and the bias
    articles = [["It rained.", "We left."]]
    scores = predict_recall(pointer_generator.network, {"regression": weights}, articles)
    assert scores.tolist() == [1, 3]
