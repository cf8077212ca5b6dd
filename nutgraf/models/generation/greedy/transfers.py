"""Non-blocking host-to-device transfers."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor


def upload_array(values: ArrayLike, device: torch.device) -> Tensor:
    # CUDA stages pageable memory before the call returns, so `values` may be freed immediately.
    return torch.from_numpy(np.asarray(values)).to(device, non_blocking=True)


def upload_padded_rows(
    rows: Sequence[Sequence[object]], row_shape: Sequence[int], padding: float, device: torch.device
) -> Tensor:
    """Return `rows` as a tensor (len(rows), *row_shape), whose dtype follows that of `padding`."""
    array = np.full((len(rows), *row_shape), padding)
    for index, row in enumerate(rows):
        if row:
            array[index, : len(row)] = row
    return upload_array(array, device)
