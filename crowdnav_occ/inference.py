"""Calling a loaded model on NumPy arrays."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch


def frozen(network: torch.nn.Module, *methods: str) -> Any:
    """Compiled, with its weights as constants: for one robot, most of a call is overhead. `methods` are kept too."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*torch.jit.*")
        return torch.jit.freeze(torch.jit.script(network.eval()), list(methods))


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


def infer(method: Callable[..., Any], *inputs: np.ndarray, chunk: int) -> Any:
    """Apply `method` to `chunk` rows at a time, which keeps its intermediate results in the processor's cache.

    Gives an array for each tensor that it returns.
    """
    with inference():
        if len(inputs[0]) <= chunk:
            result = method(*map(torch.from_numpy, inputs))
        else:
            pieces = [torch.from_numpy(array).split(chunk) for array in inputs]
            parts = [method(*piece) for piece in zip(*pieces, strict=True)]
            result = tuple(map(torch.cat, zip(*parts, strict=True))) if type(parts[0]) is tuple else torch.cat(parts)
    return [tensor.numpy() for tensor in result] if type(result) is tuple else result.numpy()
