from dataclasses import dataclass, field

import pytest
import torch

from nutgraf.errors import SettingsError
from nutgraf.models.generation.beams import Beam, SearchSettings
from nutgraf.models.generation.boundaries import is_sentence_end
from nutgraf.models.generation.decoder import decode_summaries
from nutgraf.models.generation.loading import load_generator
from nutgraf.models.generation.masking import AttentionMasker

requires_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")


@dataclass(frozen=True)
class FixedAttentionSummary:
    """A summary whose attention weights never change."""

    sentences: list
    attention_weights: dict

    def add_draft(self, draft):
        return self


@dataclass(frozen=True)
class SequentialSummary:
    """A summary that attends to each sentence once, in order."""

    sentences: list
    drafts: list = field(default_factory=list)

    @property
    def attention_weights(self):
        return {len(self.drafts): 1.0} if len(self.drafts) < len(self.sentences) else {}

    def add_draft(self, draft):
        return SequentialSummary(self.sentences, [*self.drafts, draft])


def make_unmasked_summaries(sentences):
    return [
        FixedAttentionSummary(topic_sentences, dict.fromkeys(range(len(topic_sentences)), 1.0))
        for topic_sentences in (sentences[:2], sentences[4:], sentences[3:4])
    ]


def generate_tokens(generator, summaries, search, **options):
    return [beam.tokens for beam in decode_summaries(generator, summaries, search, **options)]


@pytest.mark.parametrize("beam_count", [1, 4])
@pytest.mark.parametrize("model_name", ["bart", "t5"])
def test_decode_summaries_matches_transformers_generate_without_mask(
    checkpoint_paths, sentences, model_name, beam_count
):
    generator = load_generator(checkpoint_paths[model_name], device="cpu", precision="float32")
    expected = [
        generator.model.generate(
            **generator.tokenizer(" ".join(summary.sentences), return_tensors="pt"),
            num_beams=beam_count,
            min_new_tokens=6,
            max_new_tokens=24,
            early_stopping=beam_count > 1,
        )[0, 1:].tolist()
        for summary in make_unmasked_summaries(sentences)
    ]
    assert generate_tokens(
        generator, make_unmasked_summaries(sentences), SearchSettings(beam_count, 6, 24)
    ) == [*map(tuple, expected)]


@torch.inference_mode()
def test_attention_masker_masks_and_reweights_cross_attention(checkpoint_paths, sentences):
    generator = load_generator(checkpoint_paths["bart"], device="cpu", precision="float32")
    generator.model.set_attn_implementation("eager")
    attentions = []
    first_layer = generator.model.get_decoder().layers[0].encoder_attn
    first_layer.register_forward_hook(lambda _, __, output: attentions.append(output[1][:, 0, 0]))
    state = generator.encode_topics([sentences[3:]], beam_count=2)
    summaries = [
        FixedAttentionSummary(sentences[3:], {0: 1, 1: 1, 2: 1}),
        FixedAttentionSummary(sentences[3:], {0: 1, 2: 0.25}),
    ]
    AttentionMasker(state, SearchSettings(2, 1, 1)).score_next_tokens([[*map(Beam, summaries)]])
    unmasked_attention, masked_attention = attentions[0]
    expected_weights = unmasked_attention * torch.tensor([1, 0, 0.25, 1])[state.sentence_indices[0]]
    torch.testing.assert_close(masked_attention, expected_weights / expected_weights.sum())


@pytest.mark.parametrize("beam_count", [1, 3])
def test_decode_summaries_copies_from_attended_sentence(pointer_generator, sentences, beam_count):
    [beam] = decode_summaries(
        pointer_generator,
        [SequentialSummary([sentences[3], sentences[4], sentences[5]])],
        SearchSettings(beam_count, 99, 99),
    )
    first_draft, second_draft, third_draft = beam.summary.drafts
    assert "3,500" in first_draft and "inspected" in second_draft and "Marlow" in third_draft


def test_decode_summaries_is_independent_of_batch_size(pointer_generator, sentences):
    search = SearchSettings(3, 10, 30)
    assert generate_tokens(
        pointer_generator, make_unmasked_summaries(sentences), search
    ) == generate_tokens(
        pointer_generator, make_unmasked_summaries(sentences), search, batch_size=1
    )


def test_decode_summaries_restricts_output_to_allowed_tokens(tiny_bart):
    summary = FixedAttentionSummary(["abc", "xyz"], {1: 1.0})
    [output_tokens] = generate_tokens(
        tiny_bart, [summary], SearchSettings(1, 30, 30, insertable_words="q")
    )
    assert set(tiny_bart.tokenizer.decode(output_tokens[1:]).lower()) <= set("xyzq ")


def test_decode_summaries_copies_source_with_large_copy_bonus(tiny_bart):
    summary = FixedAttentionSummary(["uvwxyz", "abcdefg"], {1: 1.0})
    [output_tokens] = generate_tokens(tiny_bart, [summary], SearchSettings(1, 6, 6, copy_bonus=100))
    assert tiny_bart.tokenizer.decode(output_tokens[1:]) == "abcde"


def test_decode_summaries_halves_batch_on_out_of_memory(tiny_bart, sentences, monkeypatch):
    summaries, search = make_unmasked_summaries(sentences) * 2, SearchSettings(1, 4, 8)
    expected, encode_topics, batch_sizes, max_batch_size = (
        generate_tokens(tiny_bart, summaries, search),
        tiny_bart.encode_topics,
        [],
        2,
    )

    def encode_with_memory_limit(topics, beam_count):
        batch_sizes.append(len(topics))
        if len(topics) > max_batch_size:
            raise torch.OutOfMemoryError
        return encode_topics(topics, beam_count)

    monkeypatch.setattr(tiny_bart, "encode_topics", encode_with_memory_limit)
    assert generate_tokens(tiny_bart, summaries, search) == expected
    assert batch_sizes == [6, 3, 1, 1, 1, 1, 1, 1]
    max_batch_size = 0
    with pytest.raises(SettingsError, match="Out of memory on device cpu with one topic"):
        decode_summaries(tiny_bart, summaries, search)


@pytest.mark.parametrize(
    ("draft", "expected"),
    [
        ("It met Gov.", False),
        ("It met Gov. Ito about the 3.", False),
        ("It met Gov. Ito.", True),
        ("It met Gov. Ito about the U.", False),
        ("It met Gov. Ito about the 3.5 percent U.S.", False),
        ("It met Gov. Ito about the 3.5 percent U.S. tax in the U.S.", True),
        ("It met", False),
        (".", False),
    ],
)
def test_is_sentence_end_ignores_internal_periods(draft, expected):
    source = "It met Gov. Ito about the 3.5 percent U.S. tax in the U.S."
    assert is_sentence_end(draft, [source]) == expected


@requires_cuda
@pytest.mark.parametrize("model_name", ["pointer", "bart"])
def test_decode_summaries_matches_cpu_on_cuda_in_fp32(checkpoint_paths, sentences, model_name):
    cpu_generator, cuda_generator = (
        load_generator(
            checkpoint_paths.get(model_name, model_name), device=device, precision="float32"
        )
        for device in ("cpu", "cuda")
    )
    search = SearchSettings(2, 4, 12, insertable_words=".")
    assert generate_tokens(
        cuda_generator, make_unmasked_summaries(sentences), search
    ) == generate_tokens(cpu_generator, make_unmasked_summaries(sentences), search)


@requires_cuda
def test_load_generator_defaults_to_half_precision_on_cuda(checkpoint_paths, sentences):
    generator = load_generator(checkpoint_paths["bart"], device="cuda")
    assert generator.model.dtype.itemsize == 2
    assert [
        *map(
            len,
            generate_tokens(generator, make_unmasked_summaries(sentences), SearchSettings(2, 8, 8)),
        )
    ] == [8, 8, 8]
