"""One lidar: its readings as sweeps, and what they have taught about where it is blind."""

import math

import numpy as np

from crowdnav_occ.datatypes import Cloud, Mount, Scan
from crowdnav_occ.errors import UnusableReading
from crowdnav_occ.footprint import Footprint
from crowdnav_occ.geometry import Velocity, rotate
from crowdnav_occ.jit import kernel
from crowdnav_occ.perception.config import PerceptionConfig
from crowdnav_occ.perception.sensing.clouds import CloudFlattener
from crowdnav_occ.perception.sensing.deskew import deskew
from crowdnav_occ.perception.sensing.scans import sweep_from_scan
from crowdnav_occ.perception.sensing.sweep import free_beyond, hit_point, to_base

_UNSTATED_MIN_RANGE = 0.9  # m; a Velodyne's driver drops everything nearer, and states 0
_SECTORS = 360  # in which it is noted whether there has ever been a return
_SHORTEST_SILENCE, _MISSED_READINGS = 0.35, 2.5  # s, and periods: after both, the lidar has fallen silent
_WALL_LENGTH = 1.5  # m of near surface, more than passers-by take with them when they leave the view


class Lidar:
    def __init__(self, name: str, mount: Mount, config: PerceptionConfig, footprint: Footprint) -> None:
        self.name, self.mount, self._config, self._footprint = name, mount, config, footprint
        self._flattener = CloudFlattener(config, footprint)
        self._has_returned = np.full(_SECTORS, config.trust_no_return)
        self._nearest_return = _UNSTATED_MIN_RANGE
        self._period = 0.0
        self.reset()

    def reset(self) -> None:
        """Forget its readings. What is known of the lidar itself stays."""
        self._flattener.reset()
        self.stamp = -math.inf  # of the last reading, usable or not
        self.latest: np.ndarray | None = None  # the last usable sweep
        self.fault: str | None = None  # why the last reading was refused

    def is_alive(self, stamp: float) -> bool:
        patience = max(_SHORTEST_SILENCE, _MISSED_READINGS * self._period)
        return self.latest is not None and not self.fault and stamp - self.stamp <= patience

    def sweep_from(self, reading: Scan | Cloud, velocity: Velocity) -> np.ndarray:
        """A new SWEEP[1] without a pose. It counts as usable once it has been given to `accept`."""
        if 0 < (period := reading.stamp - self.stamp) < _SHORTEST_SILENCE:
            self._period = period
        self.stamp = reading.stamp
        if isinstance(reading, Cloud):
            sweeps, times = self._flattener.sweep_from(reading, self.mount)
        else:
            sweeps, times = sweep_from_scan(reading, self.mount, self._footprint, self._config)
        self._nearest_return = min(self._nearest_return, _note_returns(sweeps, self._has_returned, self.mount[5]))
        sweep, setting = sweeps[0], self._config.min_range
        stated = float(sweep["range_min"])
        sweep["range_min"] = (stated or self._nearest_return) if setting is None else max(stated, setting)
        sweep["stamp"] = reading.stamp
        if times is not None and any(velocity):
            deskew(sweeps, times, velocity)
        return sweeps

    def accept(self, sweeps: np.ndarray) -> None:
        if self.latest is not None and _vanished_surface(sweeps, self.latest) > _WALL_LENGTH:
            raise UnusableReading("every return has vanished at once: the lidar may be covered or faulty")
        self.latest, self.fault = sweeps, None


@kernel
def _note_returns(sweeps: np.ndarray, has_returned: np.ndarray, mount_yaw: float) -> float:
    """Mark the beams whose direction has never had a return. Gives the nearest return's range."""
    sweep, nearest = sweeps[0], np.inf
    first = (sweep.angle_min - mount_yaw) % math.tau * _SECTORS / math.tau + 0.25  # clear of a sector's boundary
    for beam in range(sweep.count):
        sector = int(first + beam * sweep.angle_step * _SECTORS / math.tau) % _SECTORS
        if sweep.ranges[beam] < np.inf:
            has_returned[sector], nearest = True, min(nearest, sweep.ranges[beam])
        # A cloud's beam is open only where its rays came back, from the floor or from far away.
        sweep.untested[beam] = not (has_returned[sector] or sweep.layered)
    return nearest


@kernel
def _vanished_surface(sweeps: np.ndarray, earlier: np.ndarray) -> float:
    """Metres of surface that a sweep without a single return should still have seen; 0 if it has any return."""
    sweep, previous = sweeps[0], earlier[0]
    if sweep.layered:
        return 0.0  # it has seen the floor
    for beam in range(sweep.count):
        if sweep.ranges[beam] < np.inf:
            return 0.0
    turn, (shift_x, shift_y) = previous.yaw - sweep.yaw, to_base(sweep, previous.x, previous.y)
    surface = 0.0
    for beam in range(previous.count):
        if previous.ranges[beam] < np.inf:
            x, y = hit_point(previous, beam)
            x, y = rotate(x, y, math.cos(turn), math.sin(turn))
            if free_beyond(sweep, x + shift_x, y + shift_y) > 0.25 * sweep.range_max:
                surface += previous.ranges[beam] * previous.angle_step
    return surface
