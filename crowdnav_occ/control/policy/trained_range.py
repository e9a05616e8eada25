"""The robots that a policy has learned with, and how far beyond them it may drive.

The outlook and the guard work with a robot's true shape and limits. Only the numbers that tell the network what
kind of robot it has are held to the range that it knows.
"""

import logging
import math
from collections.abc import Mapping, Sequence

import numpy as np

from crowdnav_occ.errors import InputError
from crowdnav_occ.robot import Robot

CAPPED = ("max_speed", "max_turn_rate", "max_acceleration", "max_turn_acceleration")
NAMES = ("radius", *CAPPED, "command_delay")
RADIUS, SPEED, TURN_RATE, ACCELERATION, TURN_ACCELERATION, DELAY = range(len(NAMES))

# A robot can be driven as a weaker one, but not as a smaller, stronger or more prompt one. So these are refused:
_WEAKEST = {
    "max_speed": 0.4,
    "max_turn_rate": 0.375,
    "max_acceleration": 0.6,
    "max_turn_acceleration": 1 / 3,
}  # of the least
_LARGEST = 3.2  # times the greatest radius, which takes in a 1.5 m robot that is steered from one end
_LATEST = 0.3  # s beyond the greatest delay


class TrainedRange:
    def __init__(self, ranges: Mapping[str, Sequence[float]] | None = None) -> None:
        self._ranges = ranges or {}
        self.bounds = np.array([self._ranges.get(name, (0.0, 1e9)) for name in NAMES], np.float64)
        self._caps = tuple(self.bounds[SPEED : TURN_ACCELERATION + 1, 1].tolist())

    def caps(self, speed_cap: float = math.inf) -> tuple[float, float, float, float]:
        """On the limits in `CAPPED`."""
        return min(self._caps[0], float(speed_cap)), self._caps[1], self._caps[2], self._caps[3]

    def fit(self, robot: Robot) -> Robot:
        """The robot as the policy drives it: capped where that is safe, refused where it is not."""
        allowed = {name: (share * self.bounds[NAMES.index(name), 0], math.inf) for name, share in _WEAKEST.items()}
        allowed["radius"] = 0.0, _LARGEST * self.bounds[RADIUS, 1]
        allowed["command_delay"] = 0.0, self.bounds[DELAY, 1] + _LATEST
        for name, (low, high) in allowed.items():
            value = robot.circumscribed_radius if name == "radius" else getattr(robot, name)
            if not low - 1e-9 <= value <= high + 1e-9:
                limit = f"at least {low:g}" if value < low else f"at most {high:g}"
                raise InputError(f"robot {name} {value:g} is outside what the policy can drive: {limit}")
        changes = {name: cap for name, cap in zip(CAPPED, self._caps, strict=True) if getattr(robot, name) > cap}
        for name, cap in changes.items():
            message = "robot %s %g is outside the policy's trained range: using %g"
            logging.getLogger(__name__).warning(message, name, getattr(robot, name), cap)
        return robot.updated(changes)
