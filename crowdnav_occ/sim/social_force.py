"""The social force model (Helbing and Molnar, 1995), with repulsion from where a neighbour is about to be."""

import math

from crowdnav_occ.geometry import clamp, length
from crowdnav_occ.jit import kernel

_STRENGTH = 2.0  # m/s^2 at touching distance
_FALLOFF = 0.35  # m
_ANTICIPATION = 1.5  # s


@kernel
def repulsion(x: float, y: float, closing_x: float, closing_y: float, reach: float) -> tuple[float, float]:
    """Our acceleration away from a neighbour at (x, y) from us, given our velocity relative to theirs."""
    soonest = clamp((x * closing_x + y * closing_y) / (closing_x**2 + closing_y**2 + 1e-9), 0.0, _ANTICIPATION)
    dx, dy = x - soonest * closing_x, y - soonest * closing_y
    distance = length(dx, dy) + 1e-9
    push = _STRENGTH * math.exp(min((reach - distance) / _FALLOFF, 1.0) - soonest) / distance
    return -push * dx, -push * dy
