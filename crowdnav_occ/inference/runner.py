"""Calling a loaded model on NumPy arrays."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch.utils._pytree import tree_leaves

from crowdnav_occ.inference.recorder import record


def infer(method: Callable[..., Any], *inputs: np.ndarray, chunk: int) -> list[np.ndarray]:
    """An array for each tensor that `method` returns. It takes `chunk` rows at a time, to stay in the cache."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # beside other busy processes, torch's threads would spin waiting for one another
    try:
        # TorchScript's optimiser stalls for milliseconds on early calls and on new shapes, and gains nothing here.
        with torch.inference_mode(), torch.jit.optimized_execution(False):
            pieces = zip(*(torch.from_numpy(array).split(chunk) for array in inputs), strict=True)
            results = [tree_leaves(method(*piece)) for piece in pieces]
            return [torch.cat(parts).numpy() for parts in zip(*results, strict=True)]
    finally:
        torch.set_num_threads(threads)


class Runner:
    """`infer`, but from a tape for inputs of no more rows than `blank`, unless the method cannot be recorded.

    A user's own method may read values behind the recorder's back, as with `numpy()`, so its tape gets a `trial`.
    """

    def __init__(self, method: Callable[..., Any], blank: Sequence[np.ndarray], chunk: int, trial: bool = True) -> None:
        self.method, self._rows, self._chunk = method, len(blank[0]), chunk
        self.tape = record(method, [array.shape for array in blank])
        inputs = [np.random.default_rng(0).integers(0, 2, array.shape).astype(array.dtype) for array in blank]
        played = self(*inputs)  # which also loads the kernel
        if trial:
            pairs = zip(played, infer(method, *inputs, chunk=chunk), strict=True)
            if not all(np.allclose(*pair, rtol=1e-3, atol=1e-3) for pair in pairs):
                self.tape = None

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        if self.tape and len(inputs[0]) <= self._rows:
            return self.tape.play(inputs)
        return infer(self.method, *inputs, chunk=self._chunk)
