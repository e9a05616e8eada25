"""Calling a loaded model on NumPy arrays."""

from collections.abc import Callable

import numpy as np
import torch


def infer(method: Callable[..., torch.Tensor], *inputs: np.ndarray, chunk: int) -> np.ndarray:
    """Apply `method` to `chunk` rows at a time, which keeps its intermediate results in the processor's cache."""
    # TorchScript's optimiser stalls for milliseconds on early calls and on new shapes, and gains nothing here.
    with torch.inference_mode(), torch.jit.optimized_execution(False):
        parts = [
            method(*(torch.from_numpy(array[start : start + chunk]) for array in inputs)).numpy()
            for start in range(0, max(len(inputs[0]), 1), chunk)
        ]
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
