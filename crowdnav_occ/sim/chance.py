"""Random numbers for kernels. Each episode carries its own streams, so its seed alone decides it."""

import numpy as np

from crowdnav_occ.jit import kernel


@kernel
def uniform(stream: np.ndarray, low: float, high: float) -> float:
    """The next draw from a one-element uint64 `stream` (SplitMix64)."""
    stream[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = stream[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return low + (high - low) * np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) / 2.0**53


@kernel
def happens(stream: np.ndarray, probability: float) -> bool:
    return uniform(stream, 0.0, 1.0) < probability
