"""The way in: the scans and clouds of a robot's lidars, with or without odometry, become sweeps."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from crowdnav_occ.datatypes import MAX_LIDARS, Cloud, Mount, Odometry, Scan
from crowdnav_occ.errors import UnusableReading
from crowdnav_occ.footprint import footprint_of
from crowdnav_occ.geometry import Pose, moved
from crowdnav_occ.perception.config import PerceptionConfig
from crowdnav_occ.perception.sensing.deskew import carry
from crowdnav_occ.perception.sensing.lidar import Lidar
from crowdnav_occ.perception.sensing.scan_matching import ScanMatcher
from crowdnav_occ.perception.sensing.sweep import SWEEP
from crowdnav_occ.robot import Robot

Reading = Scan | Cloud

_LONGEST_GAP = 2.0  # s between readings, beyond which the earlier ones say nothing
_LARGEST_POSE = 1e8  # m or rad; UTM coordinates fit
_FASTEST = 100.0  # m/s or rad/s
_FARTHEST_MOUNT = 100.0  # m or rad
_SAME_MOUNT = 0.1  # m and rad, within which two readings without a name are of one lidar


class Intake:
    """Checks and levels the readings of one robot's lidars."""

    def __init__(self, robot: Robot, config: PerceptionConfig | None = None) -> None:
        self._robot, self._footprint = robot, footprint_of(robot)
        self._config = config or PerceptionConfig()
        self._lidars: list[Lidar] = []
        self._matcher, self._matched = ScanMatcher(), False
        self._stamp = -math.inf
        self._pose: Pose = 0.0, 0.0, 0.0

    def read(
        self, readings: Reading | Sequence[Reading], odometry: Odometry | None, mount: Mount | None = None
    ) -> np.ndarray:
        """A new SWEEP[lidars]: the latest of each, in the base frame of the newest. Raises `UnusableReading`.

        Lidars may come together or one at a time, and `odometry` is at the newest stamp given. Without it, scan
        matching finds the pose. `mount` takes the place of the robot's `lidar_mount`.
        """
        readings = [readings] if isinstance(readings, Reading) else list(readings)
        if not 0 < len(readings) <= MAX_LIDARS:
            raise UnusableReading(f"there are {len(readings)} readings, where 1 to {MAX_LIDARS} lidars are supported")
        _check_motion(readings, odometry)
        lidars = [self._lidar_of(reading, mount) for reading in readings]
        if len(set(lidars)) < len(lidars):
            raise UnusableReading("two readings seem to be of one lidar: give each its own name or mount")
        newest = max(reading.stamp for reading in readings)
        went_back = any(reading.stamp < lidar.stamp for reading, lidar in zip(readings, lidars, strict=True))
        if went_back or newest - self._stamp > _LONGEST_GAP:
            self.reset()

        fresh = []
        for reading, lidar in zip(readings, lidars, strict=True):
            if reading.stamp > lidar.stamp or len(readings) == 1:
                try:
                    self._take(reading, lidar, odometry, newest)
                    fresh.append(lidar)
                except UnusableReading as fault:
                    lidar.fault = str(fault)
        if newest >= self._stamp:
            self._stamp, self._pose = newest, (odometry.x, odometry.y, odometry.yaw) if odometry else self._pose
        if not any(lidar.is_alive(self._stamp) for lidar in self._lidars):
            raise UnusableReading(next(iter(self.faults.values()), "no lidar has a usable reading"))
        return self._gathered(fresh)

    @property
    def faults(self) -> dict[str, str]:
        """By name, why each lidar's latest reading was refused, if it was."""
        return {lidar.name: lidar.fault for lidar in self._lidars if lidar.fault}

    def reset(self, rows: Any = slice(None)) -> None:
        """Forget the readings. What has been learned of the lidars themselves stays."""
        for lidar in self._lidars:
            lidar.reset()
        self._stamp, self._matched, self._pose = -math.inf, False, (0.0, 0.0, 0.0)

    def _lidar_of(self, reading: Reading, default: Mount | None) -> Lidar:
        given = (reading.mount, default, self._robot.lidar_mount)
        mount = _checked_mount(next(each for each in given if each is not None))
        name = str(reading.name)
        for lidar in self._lidars:
            if lidar.name == name and (name or reading.mount is None or _is_same_place(lidar.mount, mount)):
                lidar.mount = mount
                return lidar
        if len(self._lidars) == MAX_LIDARS:
            silent = [lidar for lidar in self._lidars if not lidar.is_alive(self._stamp)]
            if not silent:
                raise UnusableReading(f"there are more than {MAX_LIDARS} lidars")
            self._lidars.remove(silent[0])
        self._lidars.append(Lidar(name, mount, self._config, self._footprint))
        return self._lidars[-1]

    def _take(self, reading: Reading, lidar: Lidar, odometry: Odometry | None, newest: float) -> None:
        if reading.stamp - lidar.stamp > _LONGEST_GAP:
            lidar.reset()
        velocity = (float(odometry.vx), float(odometry.vy), float(odometry.wz)) if odometry else (0.0, 0.0, 0.0)
        leads = lidar is next((other for other in self._lidars if other.is_alive(newest)), lidar)
        sweeps = lidar.sweep_from(reading, velocity)
        sweep = sweeps[0]
        if odometry:
            pose = float(odometry.x), float(odometry.y), float(odometry.yaw)
            sweep["x"], sweep["y"], sweep["yaw"] = moved(pose, velocity, float(reading.stamp - newest))
        elif leads:
            if not self._matched:
                self._matcher.reset()
            self._matcher.locate(sweeps, lidar.latest)
            self._pose = float(sweep["x"]), float(sweep["y"]), float(sweep["yaw"])
        else:
            sweep["x"], sweep["y"], sweep["yaw"] = self._pose
        self._matched = not odometry
        lidar.accept(sweeps)

    def _gathered(self, fresh: list[Lidar]) -> np.ndarray:
        sweeps = np.zeros(len(self._lidars), SWEEP)
        rows = sweeps.view(np.uint8).reshape(len(sweeps), -1)  # bytes copy faster than fields
        for row, lidar in enumerate(self._lidars):
            if lidar.latest is not None and lidar.is_alive(self._stamp):
                rows[row] = lidar.latest.view(np.uint8)
            name = lidar.name or f"at ({lidar.mount[0]:.2f}, {lidar.mount[1]:.2f})"
            sweeps[row]["name"], sweeps[row]["repeated"] = name.encode(errors="replace"), lidar not in fresh
        carry(sweeps, float(self._stamp), *map(float, self._pose))
        return sweeps


def _checked_mount(mount: Mount) -> Mount:
    try:
        x, y, z, roll, pitch, yaw = map(float, mount)
    except (TypeError, ValueError):
        raise UnusableReading(f"a lidar's mount is x y z roll pitch yaw, not {mount!r:.60}") from None
    if not all(abs(value) < _FARTHEST_MOUNT for value in mount):
        raise UnusableReading(f"the lidar's mount is impossible: {tuple(mount)}")
    return x, y, z, roll, pitch, yaw


def _is_same_place(one: Mount, other: Mount) -> bool:
    if one == other or math.dist(one[:3], other[:3]) >= _SAME_MOUNT:
        return one == other
    turns = (abs(math.remainder(a - b, math.tau)) for a, b in zip(one[3:], other[3:], strict=True))
    return max(turns) < _SAME_MOUNT


def _check_motion(readings: list[Reading], odometry: Odometry | None) -> None:
    if not all(math.isfinite(reading.stamp) for reading in readings):
        raise UnusableReading("the reading's stamp is not finite")
    if odometry and not (
        abs(odometry.x) + abs(odometry.y) + abs(odometry.yaw) < _LARGEST_POSE
        and abs(odometry.vx) + abs(odometry.vy) + abs(odometry.wz) < _FASTEST
    ):
        raise UnusableReading("the odometry is not finite, or impossibly large")
