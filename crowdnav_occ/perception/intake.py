"""The way in: a scan or a cloud, with or without odometry, becomes a sweep."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from crowdnav_occ.datatypes import Cloud, Mount, Odometry, Scan
from crowdnav_occ.errors import UnusableReading
from crowdnav_occ.geometry import rotate
from crowdnav_occ.jit import kernel
from crowdnav_occ.perception.config import PerceptionConfig
from crowdnav_occ.perception.sensing.clouds import CloudFlattener
from crowdnav_occ.perception.sensing.scan_matching import ScanMatcher
from crowdnav_occ.perception.sensing.scans import sweep_from_scan
from crowdnav_occ.perception.sensing.sweep import free_beyond, hit_point
from crowdnav_occ.robot import Robot

_LONGEST_GAP = 2.0  # s between readings, beyond which the earlier ones say nothing
_LARGEST_POSE = 1e8  # m or rad; UTM coordinates fit
_FASTEST = 100.0  # m/s or rad/s
_FARTHEST_MOUNT = 100.0  # m or rad
_WALL_LENGTH = 1.5  # m of near surface, more than passers-by take with them when they leave the view


class Intake:
    """Checks and levels the readings of one robot's lidar."""

    def __init__(self, robot: Robot, config: PerceptionConfig | None = None) -> None:
        self._robot = robot
        self._config = config or PerceptionConfig()
        self._flattener = CloudFlattener(self._config, robot.circumscribed_radius)
        self._matcher = ScanMatcher()
        self._previous: np.ndarray | None = None  # the last usable sweep
        self._stamp = -math.inf  # of the last reading, usable or not
        self._matching = False

    def read(self, reading: Scan | Cloud, odometry: Odometry | None, mount: Mount | None = None) -> np.ndarray:
        """A new SWEEP[1], posed by scan matching if there is no odometry. Raises `UnusableReading`.

        `mount` takes the place of the robot's `lidar_mount`.
        """
        mount = _checked_mount(self._robot.lidar_mount if mount is None else mount)
        _check_motion(reading.stamp, odometry)
        if not 0 <= reading.stamp - self._stamp <= _LONGEST_GAP:
            self.reset()
        self._stamp = reading.stamp
        if isinstance(reading, Cloud):
            sweeps = self._flattener.sweep_from(reading, mount)
        else:
            if self._config.zero_is_no_return:
                reading = replace(reading, ranges=np.where(np.equal(reading.ranges, 0), np.inf, reading.ranges))
            sweeps = sweep_from_scan(reading, mount, self._robot.circumscribed_radius, self._config.max_range)
        sweeps["stamp"] = reading.stamp
        if odometry:
            sweeps["x"], sweeps["y"], sweeps["yaw"] = odometry.x, odometry.y, odometry.yaw
        else:
            if not self._matching:
                self._matcher.reset()
            self._matcher.locate(sweeps, self._previous)
        self._matching = not odometry
        if self._previous is not None and _vanished_surface(sweeps, self._previous) > _WALL_LENGTH:
            raise UnusableReading("every return has vanished at once: the lidar may be covered or faulty")
        self._previous = sweeps
        return sweeps

    def reset(self, rows: Any = slice(None)) -> None:
        self._flattener.reset()
        self._previous, self._matching = None, False


def _checked_mount(mount: Mount) -> Mount:
    x, y, z, roll, pitch, yaw = map(float, mount)
    if not all(abs(value) < _FARTHEST_MOUNT for value in mount):
        raise UnusableReading(f"the lidar's mount is impossible: {tuple(mount)}")
    return x, y, z, roll, pitch, yaw


def _check_motion(stamp: float, odometry: Odometry | None) -> None:
    if not math.isfinite(stamp):
        raise UnusableReading("the reading's stamp is not finite")
    if odometry and not (
        abs(odometry.x) + abs(odometry.y) + abs(odometry.yaw) < _LARGEST_POSE
        and abs(odometry.vx) + abs(odometry.vy) + abs(odometry.wz) < _FASTEST
    ):
        raise UnusableReading("the odometry is not finite, or impossibly large")


@kernel
def _vanished_surface(sweeps: np.ndarray, earlier: np.ndarray) -> float:
    """Metres of surface that a sweep without a single return should still have seen; 0 if it has any return."""
    sweep, previous = sweeps[0], earlier[0]
    for beam in range(sweep.count):
        if sweep.ranges[beam] < np.inf:
            return 0.0
    turn = previous.yaw - sweep.yaw
    shift_x, shift_y = rotate(previous.x - sweep.x, previous.y - sweep.y, math.cos(sweep.yaw), -math.sin(sweep.yaw))
    surface = 0.0
    for beam in range(previous.count):
        if previous.ranges[beam] < np.inf:
            x, y = hit_point(previous, beam)
            x, y = rotate(x, y, math.cos(turn), math.sin(turn))
            if free_beyond(sweep, x + shift_x, y + shift_y) > 0.25 * sweep.range_max:
                surface += previous.ranges[beam] * previous.angle_step
    return surface
