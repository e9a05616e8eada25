"""Checks an odometry's twist against its own poses.

Drivers leave the twist empty, give it in the world frame, or get its sign or unit wrong. The poses are what obstacles
are placed by, so where the two disagree the poses win.
"""

import cmath
import math
from collections import deque
from dataclasses import dataclass

from crowdnav_occ.datatypes import Odometry

VELOCITY_SPAN = 0.1  # s at least, over which a velocity is worked out from poses
_EMPTY = 1e-6  # m/s or rad/s; some drivers send rounding noise in place of zero
_LONGEST_GAP = 1.0  # s between samples that still says how it moved
_JUMP, _FASTEST = 0.3, 5.0  # m and m/s; a change of position beyond these is no motion
_SHORTEST_STRETCH, _LONGEST_STRETCH = 0.19, 1.0  # s
_SCALE_TOLERANCE = 0.2  # share of a stretch
_FILTER_LAG = 0.15  # s by which a smoothed twist may trail the poses
_PARDON = 50  # stretches that agree before a twist is believed again; one in the world frame agrees while heading east


def velocity_between(before: Odometry, after: Odometry, seconds: float) -> tuple[complex, float]:
    """vx + i vy and wz of the steady arc from one pose to another."""
    turn = math.remainder(after.yaw - before.yaw, math.tau)
    chord = complex(after.x - before.x, after.y - before.y) * cmath.rect(1.0, -before.yaw - turn / 2)
    return chord / seconds, turn / seconds


@dataclass
class _Part:
    """The linear or the angular part of the twist, judged over stretches that are long enough to outweigh noise."""

    least: float  # m or rad in a stretch
    filled: bool = False
    doubt: int = 0  # agreeing stretches still needed
    seconds: float = 0.0
    moved: complex = 0j  # by the poses
    claimed: complex = 0j  # by the twist
    change: complex = 0j  # of the twist
    last_error: complex = 0j

    def add(self, seconds: float, by_poses: complex, before: complex, after: complex) -> None:
        self.seconds += seconds
        self.moved += by_poses * seconds
        self.claimed += (before + after) / 2 * seconds
        self.change += after - before
        if self.seconds >= _SHORTEST_STRETCH and abs(self.moved) >= self.least:
            self._judge()
        elif self.seconds < _LONGEST_STRETCH:
            return
        self.start_stretch()

    def start_stretch(self) -> None:
        self.seconds, self.moved, self.claimed, self.change = 0.0, 0j, 0j, 0j

    def _judge(self) -> None:
        error = self.claimed - self.moved
        if abs(error) <= _SCALE_TOLERANCE * abs(self.moved) + self.least / 6 + _FILTER_LAG * abs(self.change):
            self.doubt, error = max(self.doubt - 1, 0), 0j
        elif (error * self.last_error.conjugate()).real > 0:
            # Twice running, and the same way: a jump errs once, and a noisy pose or stamp one way and then the other.
            self.doubt = _PARDON
        self.last_error = error


class TwistCheck:
    """Give `checked` each sample in turn. A twist that agrees with the poses passes unchanged."""

    def __init__(self) -> None:
        self._linear, self._angular = _Part(least=0.06), _Part(least=0.1)
        self._recent: deque[tuple[float, Odometry]] = deque()

    @property
    def finding(self) -> str | None:
        """What is wrong with the twist, once the robot has moved enough to tell."""
        parts = {"linear": self._linear, "angular": self._angular}
        if not (wrong := {name: part for name, part in parts.items() if part.doubt}):
            return None
        how = "contradicts its poses" if any(part.filled for part in wrong.values()) else "is empty"
        return f"the odometry's {' and '.join(wrong)} twist {how}, so the velocity is taken from the poses"

    def checked(self, stamp: float, odometry: Odometry) -> Odometry:
        """`odometry`, with the velocity of its poses in place of a twist that is empty or contradicts them."""
        linear, angular, recent = self._linear, self._angular, self._recent
        velocity, turn_rate = complex(odometry.vx, odometry.vy), odometry.wz
        if not math.isfinite(stamp + odometry.x + odometry.y + odometry.yaw + odometry.vx + odometry.vy + turn_rate):
            return odometry
        linear.filled |= abs(odometry.vx) + abs(odometry.vy) > _EMPTY
        angular.filled |= abs(turn_rate) > _EMPTY
        self._add(stamp, odometry)
        trust_linear, trust_angular = linear.filled and not linear.doubt, angular.filled and not angular.doubt
        if len(recent) == 1 or (trust_linear and trust_angular):
            return odometry
        by_poses = velocity_between(recent[0][1], odometry, stamp - recent[0][0])
        velocity, turn_rate = velocity if trust_linear else by_poses[0], turn_rate if trust_angular else by_poses[1]
        return Odometry(odometry.x, odometry.y, odometry.yaw, velocity.real, velocity.imag, turn_rate)

    def reset(self) -> None:
        """Forget the poses. What has been learned about the driver stays."""
        self._recent.clear()
        for part in (self._linear, self._angular):
            part.start_stretch()
            part.last_error = 0j

    def _add(self, stamp: float, odometry: Odometry) -> None:
        recent = self._recent
        if recent and stamp == recent[-1][0]:
            return
        if recent:
            seconds, before = stamp - recent[-1][0], recent[-1][1]
            velocity, turn_rate = velocity_between(before, odometry, seconds)
            moved = math.hypot(odometry.x - before.x, odometry.y - before.y)
            if 0 < seconds <= _LONGEST_GAP and moved < _JUMP + _FASTEST * seconds:
                self._linear.add(seconds, velocity, complex(before.vx, before.vy), complex(odometry.vx, odometry.vy))
                self._angular.add(seconds, turn_rate, before.wz, odometry.wz)
            else:
                self.reset()
        recent.append((stamp, odometry))
        while len(recent) > 2 and stamp - recent[1][0] >= 0.95 * VELOCITY_SPAN:
            recent.popleft()
