import random
import warnings
from collections import Counter
from copy import copy
from dataclasses import dataclass, replace

import pytest
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_map_only

from nutgraf.models.generation.beams import SearchSettings
from nutgraf.models.generation.boundaries import TokenEnding, classify_token_text
from nutgraf.models.generation.decoder import decode_summaries
from nutgraf.models.generation.greedy.launching import LAUNCH_PLANS
from nutgraf.models.generation.greedy.step import SlotState
from nutgraf.models.generation.loading import load_generator
from nutgraf.models.generation.writing import TopicInput, generate_checked_summaries

requires_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")

SENTENCES = [
    "Lt. Ito won.",
    "Rain fell by 3.5 cm.",
    "He said, “Go.”",
    "Why (or how?) not!",
    "A sum of €5 is due.",
    "Jobs grew",
    "Fog hid a big, low sky.",
]
SEARCH = SearchSettings(1, 0, 60, max_sentence_steps=25, insertable_words="a , .", copy_bonus=8)
# The tensor methods that synchronize with a CUDA device.
SYNCHRONIZING_METHODS = {
    *("item", "tolist", "cpu", "nonzero", "masked_select", "unique", "equal"),
    *("__bool__", "__int__", "__float__", "__index__"),
}


@dataclass(frozen=True)
class ScheduledSummary:
    """A summary whose nth sentence has the attention weights `schedule[n]`."""

    sentences: list
    schedule: list
    drafts: tuple = ()

    @property
    def attention_weights(self):
        return [*self.schedule, {}][len(self.drafts)]

    def add_draft(self, draft):
        return replace(self, drafts=(*self.drafts, draft))


class CallRecorder(TorchFunctionMode):
    """Records each PyTorch call, with every tensor argument replaced by its shape."""

    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_function__(self, function, types, args=(), kwargs=None):
        shapes = tree_map_only(torch.Tensor, lambda tensor: tensor.shape, (args, kwargs))
        self.calls.append((function.__name__, shapes))
        return function(*args, **kwargs or {})


def make_summaries(seed, topic_count=5, attended_count=1):
    generator = random.Random(seed)
    return [
        ScheduledSummary(
            generator.sample(SENTENCES, 4),
            [
                {
                    index: generator.choice([1, 0.2])
                    for index in generator.sample(range(4), attended_count)
                }
                for _ in range(generator.randint(0, 4))
            ],
        )
        for _ in range(topic_count)
    ]


def generate_outputs(generator, summaries, search, **options):
    beams = decode_summaries(generator, summaries, search, **options)
    return [(beam.tokens, beam.summary.drafts) for beam in beams]


def disable_slots(generator):
    """Return a copy of `generator` that decodes one token at a time, through transformers."""
    generator = copy(generator)
    generator.slot_network = None
    return generator


def record_calls(monkeypatch, method_name):
    """Return a list that records the arguments of each call to `SlotState.<method_name>`."""
    method, calls = getattr(SlotState, method_name), []
    monkeypatch.setattr(SlotState, method_name, lambda *args: calls.append(args) or method(*args))
    return calls


@pytest.fixture
def cuda_plan(monkeypatch):
    monkeypatch.setitem(LAUNCH_PLANS, "cpu", LAUNCH_PLANS["cuda"])


@pytest.mark.parametrize(
    ("copy_bonus", "attended_count"), [(0, 1), (3, 1), (8, 1), (8, 3), (100, 2)]
)
def test_slot_decoding_matches_stepwise_decoding(
    tiny_bart, monkeypatch, copy_bonus, attended_count
):
    summaries = make_summaries(seed=copy_bonus, attended_count=attended_count)
    search = replace(SEARCH, copy_bonus=copy_bonus, max_attended_sentences=attended_count)
    expected = generate_outputs(disable_slots(tiny_bart), summaries, search)
    assert generate_outputs(tiny_bart, summaries, search, batch_size=2) == expected
    monkeypatch.setitem(LAUNCH_PLANS, "cpu", LAUNCH_PLANS["cuda"])
    assert generate_outputs(tiny_bart, summaries, search, batch_size=3) == expected


def test_slot_decoding_matches_stepwise_decoding_at_last_position(tiny_bart):
    summaries = [ScheduledSummary(SENTENCES[5:], [{1: 1}] * 99)]
    search = replace(SEARCH, max_steps=9999, copy_bonus=100)
    [(tokens, _)] = outputs = generate_outputs(tiny_bart, summaries, search)
    assert len(tokens) == tiny_bart.max_steps
    assert outputs == generate_outputs(disable_slots(tiny_bart), summaries, search)


def test_generate_checked_summaries_matches_stepwise_decoding(tiny_bart, sentences):
    topics = [TopicInput(sentences[start:][:3], [1, 2, 3], [0]) for start in (2, 3)]
    options = {"max_words": 30, "copy_bonus": 100}
    assert generate_checked_summaries(topics, tiny_bart, **options) == generate_checked_summaries(
        topics, disable_slots(tiny_bart), **options
    )


def test_slot_decoding_accepts_copied_sentence_in_few_steps(tiny_bart, monkeypatch):
    steps = record_calls(monkeypatch, "run_step")
    summaries = [ScheduledSummary(["Jumpy fox nabs twig."], [{0: 1}])]
    [(tokens, drafts)] = generate_outputs(tiny_bart, summaries, replace(SEARCH, copy_bonus=100))
    assert (len(tokens), drafts, len(steps)) == (21, ("Jumpy fox nabs twig.",), 2)


def test_slot_decoding_refills_slots_and_batches_drafts(tiny_bart, monkeypatch):
    refills, batch_sizes = record_calls(monkeypatch, "start_topics"), []

    def add_drafts(drafts):
        batch_sizes.append(len(drafts))
        return [summary.add_draft(draft) for summary, draft in drafts]

    summaries = [ScheduledSummary(["Up."], [{0: 1}] * count) for count in (4, 1, 1, 1)]
    search = replace(SEARCH, copy_bonus=100)
    decode_summaries(tiny_bart, summaries, search, batch_size=2, add_drafts=add_drafts)
    assert [slots for _, slots, _ in refills] == [[0, 1], [1], [1]]
    assert [*filter(None, batch_sizes)] == [2, 2, 2, 1]


def test_slot_decoding_halves_slots_on_out_of_memory(tiny_bart, monkeypatch):
    summaries = [ScheduledSummary([sentence], [{0: 1}]) for sentence in SENTENCES]
    expected = generate_outputs(tiny_bart, summaries, SEARCH)
    start_topics, slot_counts = SlotState.start_topics, []

    def start_topics_with_memory_limit(state, slots, sources):
        slot_counts.append(len(slots))
        if len(slots) > 3:
            raise torch.OutOfMemoryError
        start_topics(state, slots, sources)

    monkeypatch.setattr(SlotState, "start_topics", start_topics_with_memory_limit)
    assert generate_outputs(tiny_bart, summaries, SEARCH) == expected
    assert slot_counts[:2] == [7, 3]


def test_run_step_keeps_shapes_and_addresses_with_cuda_plan(tiny_bart, cuda_plan, monkeypatch):
    """A CUDA graph replays the first step's operations at the same memory addresses."""
    run_step, traces = SlotState.run_step, []

    def trace_step(state, step_length):
        values = [*vars(state).values(), *vars(state._model).values()]
        addresses = [value.data_ptr() for value in values if isinstance(value, torch.Tensor)]
        with CallRecorder() as recorder:
            run_step(state, step_length)
        traces.append((addresses, recorder.calls))

    monkeypatch.setattr(SlotState, "run_step", trace_step)
    decode_summaries(tiny_bart, make_summaries(seed=1, topic_count=4), SEARCH, batch_size=2)
    assert len(traces) > 20 and all(trace == traces[0] for trace in traces)


def test_slot_decoding_synchronizes_once_per_round_with_cuda_plan(
    tiny_bart, cuda_plan, monkeypatch
):
    summaries = [ScheduledSummary(["Jumpy fox nabs twig."], [{0: 1}] * 2)] * 8
    with CallRecorder() as recorder:
        outputs = generate_outputs(tiny_bart, summaries, replace(SEARCH, copy_bonus=100))
    assert sum(len(tokens) for tokens, _ in outputs) == 8 * 42
    counts = Counter(name for name, _ in recorder.calls if name in SYNCHRONIZING_METHODS)
    # One round fills the slots. Each sentence takes one round to decode and one to check.
    assert counts == {"cpu": 1 + 2 * 2}


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        ([".", "?!", '."', ").", ".\ufffd"], TokenEnding.TERMINATOR),
        (['"', "”)", "\ufffd", ""], TokenEnding.CLOSER),
        (["word", ",", '",', ".com", "s)"], TokenEnding.OTHER),
    ],
)
def test_classify_token_text(texts, expected):
    assert {*map(classify_token_text, texts)} == {expected}


@requires_cuda
@pytest.mark.parametrize(("copy_bonus", "attended_count"), [(0, 1), (8, 1), (8, 3)])
def test_slot_decoding_matches_cpu_on_cuda_in_fp32(
    checkpoint_paths, tiny_bart, copy_bonus, attended_count
):
    generator = load_generator(checkpoint_paths["bart"], device="cuda", precision="float32")
    summaries, search = (
        make_summaries(0, 20, attended_count),
        replace(SEARCH, copy_bonus=copy_bonus),
    )
    expected = generate_outputs(disable_slots(tiny_bart), summaries, search)
    assert generate_outputs(generator, summaries, search, batch_size=6) == expected


@requires_cuda
def test_slot_decoding_synchronizes_once_per_round_on_cuda(checkpoint_paths, monkeypatch):
    generator = load_generator(checkpoint_paths["bart"], device="cuda")
    steps, reads = (record_calls(monkeypatch, name) for name in ("run_step", "read_paused_tokens"))
    with warnings.catch_warnings(record=True) as caught_warnings:
        warnings.simplefilter("always")
        torch.cuda.set_sync_debug_mode("warn")
        try:
            decode_summaries(generator, make_summaries(0, 20), SEARCH, batch_size=6)
        finally:
            torch.cuda.set_sync_debug_mode("default")
    assert len(steps) == 2  # one warm-up step and one CUDA graph capture
    messages = [str(warning.message) for warning in caught_warnings]
    synchronization_count = sum("called a synchronizing" in message for message in messages)
    assert len(reads) <= synchronization_count <= len(reads) + 1  # graph capture synchronizes
