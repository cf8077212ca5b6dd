"""Resumable training of the pointer-generator."""

import hashlib
import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, count, islice
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from nutgraf.config import compute_file_digest
from nutgraf.errors import InputError, SettingsError
from nutgraf.models.generation.pointer.checkpoint import (
    load_checkpoint,
    save_checkpoint,
    serialize_sizes,
)
from nutgraf.models.generation.pointer.examples import Example, make_example
from nutgraf.models.generation.pointer.network import NetworkSizes, PointerNetwork
from nutgraf.models.generation.pointer.regression import fit_regression
from nutgraf.models.generation.pointer.vocabulary import (
    END_ID,
    PAD_ID,
    START_ID,
    Vocabulary,
    select_vocabulary_words,
)
from nutgraf.models.runtime.devices import choose_device


@dataclass(frozen=True)
class TrainingSettings:
    sizes: NetworkSizes = field(default_factory=NetworkSizes)
    max_source_tokens: int = 120
    max_target_tokens: int = 60
    min_support: float = 0.7  # see `make_example`
    batch_size: int = 16
    steps: int = 10_000
    coverage_steps: int = 1_500  # the number of final steps that use the coverage loss
    learning_rate: float = 3e-3
    seed: int = 0


PRESETS = {
    "small": TrainingSettings(),
    # Fine-tunes `small`. Longer sources improve content selection, and a higher `min_support`
    # discourages sentence fusion.
    "finish": TrainingSettings(
        max_source_tokens=200,
        min_support=0.85,
        steps=1_200,
        coverage_steps=1_200,
        learning_rate=1.5e-3,
    ),
    "paper": TrainingSettings(
        NetworkSizes(50_000, 50_000, unknown_buckets=1, embedding=128, hidden=256, attention=512),
        max_source_tokens=400,
        max_target_tokens=100,
        min_support=0,
        steps=233_000,
        coverage_steps=3_000,
        learning_rate=1e-3,
    ),
}


class TrainingBatch(NamedTuple):
    source_input_ids: Tensor  # (batch, source)
    source_output_ids: Tensor  # (batch, source)
    target_input_ids: Tensor  # (batch, steps), shifted right by one step
    target_output_ids: Tensor  # (batch, steps)


def train_generator(
    pairs: Sequence[tuple[str, str]],  # (article, summary)
    output_path: Path,
    settings: TrainingSettings = PRESETS["small"],
    *,
    start_from: Path | None = None,
    device: str = "auto",
    save_interval_steps: int = 200,
    report_progress: Callable[[int, float], None] = lambda step, loss: None,
) -> None:
    """Train the network and its SummRec regression, and write both to `output_path`.

    The training state is saved to `output_path` + ".progress", from which a later call resumes.
    `start_from` is a checkpoint that provides the initial weights, sizes and vocabulary.
    `report_progress` is called after each save with the step and the mean loss per token.
    """
    if output_path.suffix != ".safetensors":
        raise SettingsError(f"Invalid output path {output_path}: expected a .safetensors suffix.")
    if min(settings.steps, settings.batch_size, save_interval_steps) < 1:
        raise SettingsError(
            f"Invalid steps={settings.steps}, batch_size={settings.batch_size} or "
            f"save_interval_steps={save_interval_steps}: each must be at least 1."
        )
    progress_path = output_path.with_name(f"{output_path.name}.progress")
    torch_device = choose_device(device)
    examples = _build_examples(pairs, settings)
    fingerprint = _compute_run_fingerprint(examples, start_from, settings.sizes)
    network, saved_state = _initialize_network(
        examples, progress_path, start_from, settings, fingerprint
    )
    network.to(torch_device).train()
    optimizer = torch.optim.Adam(network.parameters(), fused=True)
    _restore_optimizer(optimizer, saved_state)
    completed_steps, losses = int(saved_state.get("step", 0)), []
    batches = islice(_iterate_batches(examples, settings), completed_steps, settings.steps)
    for step, batch_examples in enumerate(batches, completed_steps + 1):
        remaining_steps = settings.steps - step
        # Linear warm-up for 50 steps, then constant, then linear decay over the last 40%.
        rate_factor = min(step / 50, 1, (remaining_steps + 1) / (0.4 * settings.steps))
        optimizer.param_groups[0]["lr"] = settings.learning_rate * rate_factor
        batch = make_batch(batch_examples, network.vocabulary, torch_device)
        cross_entropy, coverage_loss = compute_losses(
            network, batch, use_coverage=remaining_steps < settings.coverage_steps
        )
        optimizer.zero_grad()
        (cross_entropy + coverage_loss).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        optimizer.step()
        losses.append(cross_entropy.detach())
        if step % save_interval_steps == 0 or not remaining_steps:
            optimizer_state = {
                f"adam.{index}.{name}": value
                for index, state in optimizer.state_dict()["state"].items()
                for name, value in state.items()
            }
            extra_tensors = {"step": torch.tensor(step), "identity": fingerprint, **optimizer_state}
            save_checkpoint(progress_path, network, extra_tensors)
            report_progress(step, float(torch.stack(losses).mean()))
            losses.clear()
    save_checkpoint(output_path, network, fit_regression(network.eval(), pairs), use_fp16=True)


def make_batch(
    examples: Sequence[Example], vocabulary: Vocabulary, device: torch.device
) -> TrainingBatch:
    rows = []
    for source, target in examples:
        word_ids = vocabulary.assign_output_ids(source)
        target_ids = [word_ids.get(word) or vocabulary.get_output_id(word) for word in target]
        rows.append(
            (
                [*map(vocabulary.get_input_id, source)],
                [word_ids[word] for word in source],
                [START_ID, *map(vocabulary.get_input_id, target)],
                [*target_ids, END_ID],
            )
        )
    columns = ([*map(torch.tensor, column)] for column in zip(*rows, strict=True))
    return TrainingBatch(*(pad_sequence(column, batch_first=True).to(device) for column in columns))


def compute_losses(
    network: PointerNetwork, batch: TrainingBatch, *, use_coverage: bool
) -> tuple[Tensor, Tensor]:
    """Return the cross-entropy of Eq. 7 and the coverage loss, averaged over target tokens."""
    source_mask, target_mask = batch.source_input_ids != PAD_ID, batch.target_output_ids != PAD_ID
    encoding = network.encode_source(batch.source_input_ids, source_mask.sum(1))
    embeddings = network.embedding(batch.target_input_ids)
    decoder_states, _ = network.decoder(embeddings, encoding.initial_decoder_state)
    bias = source_mask.float().log()[:, None]
    if use_coverage:
        step_attentions, coverage = [], torch.zeros_like(bias)
        for state in decoder_states.split(1, 1):
            step_attentions.append(network.compute_attention(encoding.keys, state, bias, coverage))
            coverage = coverage + step_attentions[-1]
        attention = torch.cat(step_attentions, 1)
        overlap = attention.minimum(attention.cumsum(1) - attention)
        coverage_loss = overlap.sum(-1)[target_mask].mean()
    else:
        # Without coverage the steps' attentions are independent, so compute them in one call.
        attention = network.compute_attention(encoding.keys, decoder_states, bias)
        coverage_loss = bias.new_zeros(())
    context = attention @ encoding.states  # Eq. 4
    logits, p_gen = network.predict_output(decoder_states, context, embeddings)
    target_ids = batch.target_output_ids[..., None]
    is_in_vocabulary = target_ids < logits.shape[-1]
    log_probabilities = logits.log_softmax(-1).gather(-1, target_ids * is_in_vocabulary)
    p_vocabulary = log_probabilities.exp() * is_in_vocabulary
    p_copy = (attention * (target_ids == batch.source_output_ids[:, None])).sum(-1, keepdim=True)
    likelihood = p_gen * p_vocabulary + (1 - p_gen) * p_copy
    return -(likelihood[target_mask] + 1e-9).log().mean(), coverage_loss


def _build_examples(pairs: Iterable[tuple[str, str]], settings: TrainingSettings) -> list[Example]:
    candidates = (
        make_example(
            article,
            summary,
            max_source_tokens=settings.max_source_tokens,
            max_target_tokens=settings.max_target_tokens,
            min_support=settings.min_support,
        )
        for article, summary in pairs
    )
    examples = [example for example in candidates if example]
    if not examples:
        raise InputError(
            "No pair has a summary sentence that its article supports at "
            f"min_support={settings.min_support}. Check that `article` and `summary` are not "
            "swapped, or use the preset `paper`, which has min_support=0."
        )
    return examples


def _compute_run_fingerprint(
    examples: Sequence[Example], start_from: Path | None, sizes: NetworkSizes
) -> Tensor:
    """Hash the inputs that a resumed run must share. Progress files depend on this exact format."""
    size_fields = ", ".join(f"{key}={value}" for key, value in serialize_sizes(sizes).items())
    header = repr(compute_file_digest(start_from)) if start_from else f"Sizes({size_fields})"
    digest = hashlib.sha256(header.encode())
    for example in examples:
        digest.update(repr(example).encode())
    return torch.tensor(list(digest.digest()))


def _initialize_network(
    examples: Sequence[Example],
    progress_path: Path,
    start_from: Path | None,
    settings: TrainingSettings,
    fingerprint: Tensor,
) -> tuple[PointerNetwork, dict[str, Tensor]]:
    if not progress_path.exists():
        if start_from:
            return load_checkpoint(start_from)[0], {}
        texts = chain.from_iterable(examples)
        words = select_vocabulary_words(texts, settings.sizes.input_vocabulary)
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(settings.seed)
            return PointerNetwork(settings.sizes, words), {}
    network, saved_state = load_checkpoint(progress_path)
    if "identity" not in saved_state or not saved_state["identity"].equal(fingerprint):
        raise SettingsError(
            f"{progress_path} is from a run with different pairs, sizes or start checkpoint. "
            "Delete it to restart training, or choose another output path."
        )
    return network, saved_state


def _restore_optimizer(optimizer: torch.optim.Optimizer, saved_state: dict[str, Tensor]) -> None:
    state: dict[int, dict[str, Tensor]] = {}
    for key, value in saved_state.items():
        if key.startswith("adam."):
            _, index, name = key.split(".")
            state.setdefault(int(index), {})[name] = value
    optimizer.load_state_dict({**optimizer.state_dict(), "state": state})


def _iterate_batches(
    examples: Sequence[Example], settings: TrainingSettings
) -> Iterator[list[Example]]:
    """Yield length-bucketed batches indefinitely, in an order determined by `settings.seed`."""
    for epoch in count():
        rng = random.Random(f"{settings.seed} {epoch}")
        epoch_examples = rng.sample(examples, len(examples))
        epoch_examples.sort(
            key=lambda example: (len(example.target) // 4, len(example.source) // 8)
        )
        batches = [
            epoch_examples[start : start + settings.batch_size]
            for start in range(0, len(epoch_examples), settings.batch_size)
        ]
        yield from rng.sample(batches, len(batches))
