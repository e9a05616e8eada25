"""When each beam of a reading was measured, as far as the driver's word for it can be checked."""

import math
from collections import deque
from dataclasses import replace
from statistics import median

import numpy as np

from crowdnav_occ.datatypes import Cloud, Scan
from crowdnav_occ.perception.sensing.messages import LONGEST_SWEEP

_SAMPLES = 9
_SLACK = 0.15  # share of a sweep; motors wander, and so do stamps
_INSTANT = 1e-5  # s; a message that comes this near its stamp was converted or simulated, and has no true arrival
_SAME_CLOCK = 1.0  # s; a message that comes longer than this before or after its stamp says nothing about it


class BeamTimes:
    """For one lidar. A sweep cannot outlast the lidar's period, nor end after its message has arrived.

    ROS asks for the first beam's stamp; some drivers give the last beam's. Times that fit neither are dropped.
    """

    def __init__(self) -> None:
        self._stamp = math.nan
        self._periods: deque[float] = deque(maxlen=_SAMPLES)
        self._ages: deque[float] = deque(maxlen=_SAMPLES)

    def checked(self, reading: Scan | Cloud, age: float | None) -> Scan | Cloud:
        """`age` is the seconds from the reading's stamp to its arrival; None if the arrival stands in for the stamp."""
        period, self._stamp = reading.stamp - self._stamp, reading.stamp
        if period > 0:
            self._periods.append(period)
        if age is None or _INSTANT < abs(age) < _SAME_CLOCK:
            self._ages.append(age or 0.0)
        if isinstance(reading, Scan):
            if not reading.time_increment:
                return reading
            shift = self._shift(0.0, reading.time_increment * (np.size(reading.ranges) - 1))
            return replace(reading, time_increment=0.0) if shift is None else replace(reading, time_offset=shift)
        if reading.times is None:
            return reading
        times = np.asarray(reading.times)
        shift = self._shift(float(times.min()), float(times.max()))
        return replace(reading, times=None if shift is None else times + shift if shift else times)

    def _shift(self, first: float, last: float) -> float | None:
        """What to add to the stated times of the beams, or None if they cannot be believed."""
        sweep, period = last - first, median(self._periods) if self._periods else LONGEST_SWEEP
        if not 0 < sweep <= min((1 + _SLACK) * period, LONGEST_SWEEP):
            return None
        if not self._ages or (age := median(self._ages)) >= last - _SLACK * sweep:
            return 0.0
        return -last if -_SLACK * sweep <= age <= sweep / 2 else None
