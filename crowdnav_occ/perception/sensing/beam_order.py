"""Finds from the scans themselves when their beams were measured.

A message cannot be taken at its word: rplidar_ros fills its array against the order of measurement while stating a
positive increment, and other drivers stamp the last beam. A turn skews a scan, so two scans taken at different turn
rates show the same walls only under the right timing.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from crowdnav_occ.datatypes import Odometry, Scan
from crowdnav_occ.errors import UnusableReading
from crowdnav_occ.perception.sensing.transforms import Transform

# When the array's first and last beams were measured, in sweeps after the stamp. Last: all at once.
_TIMINGS = np.array([(0, 1), (-1, 0), (1, 0), (0, -1), (0, 0)])
_MOMENTS = np.linspace(-1, 1, 9)  # in sweeps after the stamp, at which the robot's pose is looked up
_LEAST_SKEW = 0.03  # rad by which the turns during two sweeps must differ
_LONGEST_WAIT = 0.8  # s between two scans that still show the same scene
_BEAMS, _LEAST_RETURNS = 240, 40
_OUTLIER = 0.1  # m; a larger difference in range is a person or an edge, and counts as this much
_MARGIN = 0.2  # share of the stated timing's misfit by which another must beat it on one pair of scans
_ENOUGH = 30  # pairs, after which the matter is settled


PoseAt = Callable[[float], Odometry]


class _Taken(NamedTuple):
    scan: Scan
    stamp: float  # on the odometry's clock
    turn: float  # rad during its sweep


class BeamOrder:
    """For one lidar."""

    def __init__(self) -> None:
        self._recent: list[_Taken] = []
        self._misfits = np.zeros(len(_TIMINGS))
        self._pairs = 0

    def corrected(self, scan: Scan, stamp: float, pose_at: PoseAt) -> Scan:
        """`scan`, with another timing if that has fitted clearly better. Its `time_increment` must be positive."""
        sweep = _duration(scan)
        if self._pairs < _ENOUGH:
            with suppress(UnusableReading), np.errstate(all="ignore"):
                self._learn(stamp, pose_at)
                self._recent.append(_Taken(scan, stamp, pose_at(stamp).wz * sweep))
        stated, best = int(scan.time_offset < 0), int(self._misfits.argmin())
        if not self._misfits[best] < (1 - _MARGIN / math.sqrt(self._pairs or 1)) * self._misfits[stated]:
            return scan
        first, last = _TIMINGS[best].tolist()
        return replace(scan, time_offset=first * sweep, time_increment=(last - first) * scan.time_increment)

    def _learn(self, now: float, pose_at: PoseAt) -> None:
        """From the scan before this one, since only now is it known how the robot moved while that was taken."""
        self._recent = recent = [each for each in self._recent if 0 < now - each.stamp <= _LONGEST_WAIT]
        if len(recent) < 2:
            return
        earlier = max(reversed(recent), key=lambda each: abs(each.turn - recent[-1].turn))
        if abs(earlier.turn - recent[-1].turn) >= _LEAST_SKEW:
            self._recent = recent[-1:]
            if np.isfinite(misfits := _misfits(earlier, recent[-1], pose_at)).all():
                self._misfits, self._pairs = self._misfits + misfits, self._pairs + 1


def _duration(scan: Scan) -> float:
    return scan.time_increment * (np.size(scan.ranges) - 1)


def _misfits(earlier: _Taken, later: _Taken, pose_at: PoseAt) -> np.ndarray:
    """For each timing, the mean difference in range between the scans, seen from where the earlier one was taken."""
    old, new, then = _returns(earlier, pose_at), _returns(later, pose_at), pose_at(earlier.stamp)
    if min(old.shape[1], new.shape[1]) < _LEAST_RETURNS:
        return np.full(len(_TIMINGS), np.nan)
    origin = complex(then.x, then.y) + complex(*(earlier.scan.mount or (0.0, 0.0))[:2]) * np.exp(1j * then.yaw)
    misfits = []
    for before, after in zip(old - origin, new - origin, strict=True):
        expected = np.interp(np.angle(after), np.angle(before), abs(before), period=math.tau)
        misfits.append(np.minimum(abs(abs(after) - expected), _OUTLIER).mean())
    return np.array(misfits)


def _returns(taken: _Taken, pose_at: PoseAt) -> np.ndarray:
    """complex[timings, returns]: where some of the returns lie in the odometry frame."""
    scan, ranges = taken.scan, np.asarray(taken.scan.ranges, np.float64)
    beams = np.arange(0, len(ranges), len(ranges) // _BEAMS + 1)
    beams = beams[(ranges[beams] > max(scan.range_min, 0.5)) & (ranges[beams] < scan.range_max)]
    hits = ranges[beams] * np.exp(1j * (scan.angle_min + beams * scan.angle_increment))
    x, y = Transform.from_mount(scan.mount or (0.0,) * 6).apply(np.column_stack([hits.real, hits.imag])).T
    poses = [pose_at(taken.stamp + moment * _duration(scan)) for moment in _MOMENTS.tolist()]
    moments = _TIMINGS[:, :1] + np.diff(_TIMINGS) * beams / (len(ranges) - 1)
    position = np.interp(moments, _MOMENTS, [complex(pose.x, pose.y) for pose in poses])
    return position + (x + 1j * y) * np.exp(1j * np.interp(moments, _MOMENTS, np.unwrap([pose.yaw for pose in poses])))
