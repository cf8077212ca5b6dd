"""Execution of the decoding step: as a fixed-shape CUDA graph, or eagerly without padding."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import torch

from nutgraf.models.generation.greedy.step import MAX_STEP_LENGTH, SlotState


class LaunchPlan(NamedTuple):
    max_slots: int
    max_new_topics: int  # topics encoded in one round
    steps_per_round: int  # steps between host synchronizations
    row_budget: int  # tokens fed in one step; `step_length` is the count per slot
    has_fixed_shapes: bool


LAUNCH_PLANS = {
    # A CPU is compute-bound above a few dozen rows per step; longer drafts add rejected tokens.
    "cpu": LaunchPlan(24, 24, steps_per_round=1, row_budget=96, has_fixed_shapes=False),
    # Filling the slots over several rounds overlaps host work with each round.
    "cuda": LaunchPlan(256, 64, steps_per_round=4, row_budget=2048, has_fixed_shapes=True),
}


def create_round_launcher(
    state: SlotState, slot_count: int, plan: LaunchPlan, device: torch.device
) -> Callable[[int], None]:
    """Return a function that starts a round of steps, given the number of running slots.

    On CUDA the returned function is asynchronous. `state` must have no running slots yet.
    """

    def run_step(running_count: int) -> None:
        step_length = plan.row_budget // (slot_count if plan.has_fixed_shapes else running_count)
        state.run_step(min(max(step_length, 1), MAX_STEP_LENGTH))

    graph = _capture_graph(partial(run_step, slot_count), device) if device.type == "cuda" else None

    def launch_round(running_count: int) -> None:
        for _ in range(plan.steps_per_round):
            if graph is None:
                run_step(running_count)
            else:
                graph.replay()

    return launch_round


def _capture_graph(function: Callable[[], None], device: torch.device) -> torch.cuda.CUDAGraph:
    with torch.cuda.device(device):
        graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            function()  # cuBLAS cannot initialize itself during a capture
        # "thread_local" lets other threads, such as an embedder's, use the device meanwhile.
        with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
            function()
    return graph
