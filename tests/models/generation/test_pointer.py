import random
from dataclasses import replace

import pytest
import torch
from safetensors import safe_open
from wordfreq import zipf_frequency

from nutgraf.errors import InputError, SettingsError
from nutgraf.models.generation.beams import SearchSettings
from nutgraf.models.generation.loading import load_generator
from nutgraf.models.generation.paper import PaperTopic, generate_unchecked_summaries
from nutgraf.models.generation.pointer.checkpoint import (
    BUNDLED_CHECKPOINT_PATH,
    load_checkpoint,
    save_checkpoint,
)
from nutgraf.models.generation.pointer.detokenization import Detokenizer
from nutgraf.models.generation.pointer.examples import Example, make_example
from nutgraf.models.generation.pointer.network import NetworkSizes
from nutgraf.models.generation.pointer.regression import predict_recall
from nutgraf.models.generation.pointer.training import (
    TrainingSettings,
    compute_losses,
    make_batch,
    train_generator,
)
from nutgraf.models.generation.pointer.vocabulary import tokenize_sentence

CPU = torch.device("cpu")
TINY_SETTINGS = TrainingSettings(
    NetworkSizes(30, 20, 8, 16, 16, 16), batch_size=8, steps=8, coverage_steps=3
)


def make_training_pairs():
    names = [f"zq{number}" for number in random.Random(0).sample(range(999), 40)]
    return [
        (f"it rained . mayor {name} won the vote . we left .", f"{name} won .") for name in names
    ]


def extract_words(sentence):
    return [token.word for token in tokenize_sentence(sentence)]


def test_tokenize_sentence_gives_same_words_for_raw_and_tokenized_text():
    raw_text = "Sen. Ito's U.S. aide didn't pay $3,500 for a “half-done job.”"
    tokenized_text = "sen. ito 's u.s. aide did n't pay $ 3,500 for a \" half - done job . \""
    assert extract_words(raw_text) == extract_words(tokenized_text)


@pytest.mark.parametrize(
    "sentence",
    [
        "Lt. McRae's iPhone didn't cost $3,500 (or so).",
        'NATO called it "half-done."',
        "In the U.S.",
    ],
)
def test_detokenize_words_restores_case_and_spacing(sentence):
    assert (
        Detokenizer([tokenize_sentence(sentence)]).detokenize_words(extract_words(sentence))
        == sentence
    )


def test_detokenize_words_restores_case_across_source_sentences():
    detokenizer = Detokenizer(
        [tokenize_sentence("The ex-mayor left."), tokenize_sentence("Later, police thanked McRae.")]
    )
    assert detokenizer.detokenize_words(extract_words("police thanked the ex-mayor, mcrae")) == (
        "Police thanked the ex-mayor, McRae."
    )


def test_make_example_includes_supporting_sentences():
    article, summary = "It rained all day. Tea is up. The dam broke.", "The dam broke. Cows flew."
    example = make_example(
        article, summary, max_source_tokens=9, max_target_tokens=9, min_support=0.7
    )
    assert example == (
        extract_words("It rained all day.") + extract_words("The dam broke."),
        extract_words("The dam broke."),
    )


@torch.inference_mode()
def test_decode_step_matches_training_loss(pointer_generator, sentences):
    source, target = extract_words(sentences[1]), extract_words("Anna Okonkwo promised to rebuild")
    longer_example = Example(source * 2, target)  # padding to this length must not affect the loss
    batch = make_batch(
        [Example(source, target), longer_example], pointer_generator.network.vocabulary, CPU
    )
    batch.target_output_ids[1] = 0
    state, previous_id, total_loss = pointer_generator.encode_topics([sentences[1:2]], 1), 2, 0
    for target_id in batch.target_output_ids[0].tolist():
        scores = state.decode_step(torch.tensor([[previous_id]]), torch.zeros(1, 1, len(source)))
        assert 0.5 < scores.exp().sum() < 1.001  # the remaining probability is that of UNKNOWN_ID
        previous_id, total_loss = target_id, total_loss - scores[0, 0, target_id]
    cross_entropy, _ = compute_losses(pointer_generator.network, batch, use_coverage=True)
    assert float(total_loss) / (len(target) + 1) == pytest.approx(float(cross_entropy), abs=1e-4)


def test_train_generator_learns_to_copy_unknown_words(tmp_path):
    path = tmp_path / "model.safetensors"
    train_generator(
        make_training_pairs(),
        path,
        replace(TINY_SETTINGS, steps=120, learning_rate=0.03),
        device="cpu",
    )
    generator = load_generator(str(path), device="cpu")
    topic = PaperTopic([["It rained.", "Mayor Xyzzy won the vote.", "We left."]])
    assert generate_unchecked_summaries([topic], generator, search=SearchSettings(1, 0, 9)) == [
        ["Xyzzy won."]
    ]
    assert predict_recall(generator.network, generator.extra_tensors, topic.articles).argmax() == 1


def test_train_generator_resumes_to_identical_checkpoint(tmp_path):
    def interrupt_training(step, loss):
        raise KeyboardInterrupt

    uninterrupted_path, resumed_path, steps = (
        tmp_path / "uninterrupted.safetensors",
        tmp_path / "resumed.safetensors",
        [],
    )
    train_generator(make_training_pairs(), uninterrupted_path, TINY_SETTINGS, device="cpu")
    with pytest.raises(KeyboardInterrupt):
        train_generator(
            make_training_pairs(),
            resumed_path,
            TINY_SETTINGS,
            device="cpu",
            save_interval_steps=3,
            report_progress=interrupt_training,
        )
    with pytest.raises(SettingsError, match="different pairs"):
        train_generator(make_training_pairs()[1:], resumed_path, TINY_SETTINGS, device="cpu")
    train_generator(
        make_training_pairs(),
        resumed_path,
        TINY_SETTINGS,
        device="cpu",
        save_interval_steps=3,
        report_progress=lambda step, _: steps.append(step),
    )
    assert steps == [6, 8]
    assert resumed_path.read_bytes() == uninterrupted_path.read_bytes()


def test_train_generator_rejects_unsupported_pairs(tmp_path):
    with pytest.raises(InputError, match="No pair"):
        train_generator(
            [("", ""), ("it rained .", "cows flew .")], tmp_path / "m.safetensors", TINY_SETTINGS
        )


def test_train_generator_starts_from_checkpoint(tmp_path, pointer_generator):
    path = tmp_path / "fine_tuned.safetensors"
    train_generator(
        make_training_pairs(),
        path,
        replace(TINY_SETTINGS, steps=1),
        start_from=BUNDLED_CHECKPOINT_PATH,
        device="cpu",
    )
    initial_network, trained_network = pointer_generator.network, load_checkpoint(path)[0]
    assert trained_network.vocabulary.words == initial_network.vocabulary.words
    assert (
        0
        < (trained_network.state_projection.weight - initial_network.state_projection.weight)
        .abs()
        .max()
        < 0.01
    )


def test_bundled_checkpoint_is_small_and_has_only_common_words(pointer_generator):
    assert BUNDLED_CHECKPOINT_PATH.stat().st_size < 10_000_000
    for word in pointer_generator.network.vocabulary.words[4:]:
        assert " " not in word
        assert zipf_frequency(word, "en") >= 3 or not any(map(str.isalnum, word))


def test_save_checkpoint_preserves_serialized_names(tmp_path):
    path = tmp_path / "copy.safetensors"
    save_checkpoint(path, *load_checkpoint(), use_fp16=True)
    with safe_open(path, "pt") as actual, safe_open(BUNDLED_CHECKPOINT_PATH, "pt") as expected:
        keys = expected.keys()
        assert actual.keys() == keys
        assert actual.metadata() == expected.metadata()
        assert all(actual.get_tensor(key).equal(expected.get_tensor(key)) for key in keys)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")
def test_train_generator_matches_cpu_loss_on_cuda(tmp_path):
    losses = []
    for device in ("cpu", "cuda"):
        path = tmp_path / f"{device}.safetensors"
        train_generator(
            make_training_pairs(),
            path,
            TINY_SETTINGS,
            device=device,
            report_progress=lambda _, loss: losses.append(loss),
        )
    assert losses[0] == pytest.approx(losses[1], rel=0.01)
