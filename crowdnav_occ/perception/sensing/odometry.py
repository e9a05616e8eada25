"""Odometry at the moment of a scan."""

import math
from bisect import bisect_left

from crowdnav_occ.datatypes import Odometry
from crowdnav_occ.errors import UnusableReading

HISTORY = 10.0  # s
MAX_SAMPLES = 20_000
MAX_EXTRAPOLATION = 0.5  # s from the nearest sample; past this the pose is not known


class OdometryHistory:
    """Recent odometry samples. It starts afresh when their stamps jump back by more than it remembers."""

    def __init__(self) -> None:
        self.stamps: list[float] = []
        self._samples: list[Odometry] = []

    def add(self, stamp: float, odometry: Odometry) -> None:
        stamps, samples = self.stamps, self._samples
        if stamps and stamp < stamps[-1] - HISTORY:
            self.clear()
        place = bisect_left(stamps, stamp)
        replaced = slice(place, place + (place < len(stamps) and stamps[place] == stamp))
        stamps[replaced], samples[replaced] = [stamp], [odometry]
        while stamps[0] < stamps[-1] - HISTORY or len(stamps) > MAX_SAMPLES:
            del stamps[0], samples[0]

    def at(self, stamp: float) -> Odometry:
        """Interpolated between the samples on either side, or carried on from the nearest at its velocity."""
        stamps, samples = self.stamps, self._samples
        if not stamps:
            raise UnusableReading("no odometry has been received")
        place = bisect_left(stamps, stamp)
        before, after = max(place - 1, 0), min(place, len(stamps) - 1)
        nearest = before if stamp - stamps[before] < stamps[after] - stamp else after
        offset = stamp - stamps[nearest]
        if not abs(offset) <= MAX_EXTRAPOLATION:
            side = "older" if offset > 0 else "newer"
            raise UnusableReading(f"the nearest odometry is {abs(offset):.2f} s {side} than the scan")
        if before == after or stamps[after] - stamps[before] > 2 * MAX_EXTRAPOLATION:
            return _advanced(samples[nearest], offset)
        return _between(samples[before], samples[after], (stamp - stamps[before]) / (stamps[after] - stamps[before]))

    def clear(self) -> None:
        self.stamps.clear()
        self._samples.clear()


def _between(a: Odometry, b: Odometry, share: float) -> Odometry:
    return Odometry(
        x=a.x + share * (b.x - a.x),
        y=a.y + share * (b.y - a.y),
        yaw=math.remainder(a.yaw + share * math.remainder(b.yaw - a.yaw, math.tau), math.tau),
        vx=a.vx + share * (b.vx - a.vx),
        vy=a.vy + share * (b.vy - a.vy),
        wz=a.wz + share * (b.wz - a.wz),
    )


def _advanced(start: Odometry, seconds: float) -> Odometry:
    heading = start.yaw + start.wz * seconds / 2  # an arc's chord points along its middle heading
    cos, sin = math.cos(heading) * seconds, math.sin(heading) * seconds
    x, y = start.x + cos * start.vx - sin * start.vy, start.y + sin * start.vx + cos * start.vy
    return Odometry(x, y, math.remainder(start.yaw + start.wz * seconds, math.tau), start.vx, start.vy, start.wz)
