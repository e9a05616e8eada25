"""The way in: a scan or a cloud, with or without odometry, becomes a sweep."""

import math
from typing import Any

import numpy as np

from crowdnav_occ.datatypes import Cloud, Odometry, Scan
from crowdnav_occ.errors import UnusableReading
from crowdnav_occ.perception.config import PerceptionConfig
from crowdnav_occ.perception.scans import sweep_from_scan
from crowdnav_occ.robot import Mount, Robot


class Intake:
    """Checks and levels the readings of one robot's lidar."""

    def __init__(self, robot: Robot, config: PerceptionConfig | None = None) -> None:
        self._robot = robot
        self._config = config or PerceptionConfig()

    def read(self, reading: Scan | Cloud, odometry: Odometry | None, mount: Mount | None = None) -> np.ndarray:
        """A new SWEEP[1]. `mount` overrides the robot's. Raises `UnusableReading`."""
        assert isinstance(reading, Scan)
        if not math.isfinite(reading.stamp):
            raise UnusableReading("the reading's stamp is not finite")
        sweeps = sweep_from_scan(
            reading, tuple(mount or self._robot.lidar_mount), self._robot.radius, self._config.max_range
        )
        sweeps["stamp"] = reading.stamp
        if odometry:
            sweeps["x"], sweeps["y"], sweeps["yaw"] = odometry.x, odometry.y, odometry.yaw
        return sweeps

    def reset(self, rows: Any = slice(None)) -> None:
        pass
