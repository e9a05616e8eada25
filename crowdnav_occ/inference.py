"""Calling a loaded model on NumPy arrays."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import torch


@contextmanager
def inference() -> Iterator[None]:
    """On this thread alone: beside other busy processes, torch's threads would spin waiting for one another."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        # TorchScript's optimiser stalls for milliseconds on early calls and on new shapes, and gains nothing here.
        with torch.inference_mode(), torch.jit.optimized_execution(False):
            yield
    finally:
        torch.set_num_threads(threads)


def infer(method: Callable[..., torch.Tensor], *inputs: np.ndarray, chunk: int) -> np.ndarray:
    """Apply `method` to `chunk` rows at a time, which keeps its intermediate results in the processor's cache."""
    with inference():
        if len(inputs[0]) <= chunk:
            return method(*map(torch.from_numpy, inputs)).numpy()
        pieces = [torch.from_numpy(array).split(chunk) for array in inputs]
        return torch.cat([method(*piece) for piece in zip(*pieces, strict=True)]).numpy()
