"""A 3D cloud to the beams of a sweep: in each direction, the nearest point in the height band."""

import math

import numpy as np

from crowdnav_occ.datatypes import Cloud, Mount
from crowdnav_occ.errors import UnusableReading
from crowdnav_occ.geometry import bearing
from crowdnav_occ.jit import Record, kernel
from crowdnav_occ.perception.config import PerceptionConfig
from crowdnav_occ.perception.sensing.floor import Floor, find_floor
from crowdnav_occ.perception.sensing.scans import blank_sweep, mount_rotation

MAX_CLOUD_POINTS = 2_000_000
_DENSE = 15_000  # points; a thinner cloud would leave many of 720 beams empty
_FLOOR_DOUBT = 0.12  # m that the floor may lie above where the mount puts it


class CloudFlattener:
    """Flattens one lidar's clouds. It remembers the floor, for the moments when a crowd hides it."""

    def __init__(self, config: PerceptionConfig, body_radius: float) -> None:
        self._config, self._body_radius = config, body_radius
        self._floor: Floor | None = None

    def sweep_from(self, cloud: Cloud, mount: Mount) -> np.ndarray:
        """A new SWEEP[1] with everything but the stamp and the pose."""
        points, rotation, config = _checked_points(cloud), mount_rotation(mount), self._config
        with np.errstate(invalid="ignore", over="ignore"):
            self._floor = find_floor(points, rotation, _FLOOR_DOUBT - max(mount[2], 0.0)) or self._floor
        floor, low, high = self._floor or Floor(-mount[2]), config.min_height, config.max_height
        if self._floor is None and mount[2] <= 0:
            low = -np.inf  # with no floor in sight and no height given, nothing may be dismissed as floor
        beams = 720 if len(points) >= _DENSE else 360
        sweeps = blank_sweep(-math.pi, math.tau / beams, beams, mount)
        sweeps["range_max"] = config.max_range
        usable, in_band = _flatten(sweeps, points, rotation, floor[:], low, high, self._body_radius)
        if not usable:
            raise UnusableReading("the cloud has no usable point")
        if not in_band:
            raise UnusableReading(
                f"the height band is empty: no point is {config.min_height} to {high} m over the floor"
            )
        return sweeps

    def reset(self) -> None:
        self._floor = None


def _checked_points(cloud: Cloud) -> np.ndarray:
    try:
        points = np.asarray(cloud.points)
        if points.ndim != 2 or points.shape[1] != 3 or len(points) > MAX_CLOUD_POINTS:
            raise UnusableReading(f"the cloud's shape is {points.shape}; (n, 3) is needed, n up to {MAX_CLOUD_POINTS}")
        with np.errstate(over="ignore"):
            points = np.ascontiguousarray(points, np.float32).view()
    except UnusableReading:
        raise
    except (TypeError, ValueError):
        raise UnusableReading("the cloud's points are not numbers") from None
    points.flags.writeable = False  # as a message's buffer is, so that one compiled kernel serves both
    return points


@kernel
def _flatten(
    sweeps: np.ndarray,
    points: np.ndarray,
    rotation: np.ndarray,
    floor: tuple[float, float, float],
    low: float,
    high: float,
    body_radius: float,
) -> tuple[int, int]:
    """A direction with points only outside the band is clear; one with none is unknown. Counts both kinds of point."""
    sweep = sweeps[0]
    for beam in range(sweep.count):
        sweep.ranges[beam] = np.nan
    usable = in_band = 0
    for index in range(len(points)):
        px, py, pz = points[index, 0], points[index, 1], points[index, 2]
        x = rotation[0, 0] * px + rotation[0, 1] * py + rotation[0, 2] * pz
        y = rotation[1, 0] * px + rotation[1, 1] * py + rotation[1, 2] * pz
        z = rotation[2, 0] * px + rotation[2, 1] * py + rotation[2, 2] * pz
        squared = x * x + y * y
        # Drivers send (0, 0, 0) or NaN for no return.
        if not 1e-4 < squared < 1e8 or (x + sweep.origin_x) ** 2 + (y + sweep.origin_y) ** 2 < body_radius**2:
            continue
        usable += 1
        beam = int((bearing(x, y) + math.pi) / sweep.angle_step + 0.5)
        beam = beam if beam < sweep.count else 0
        distance, height = np.inf, z - floor[0] - floor[1] * x - floor[2] * y
        if squared < sweep.range_max**2 and height <= high:
            reach = math.sqrt(squared)
            if height >= low + 0.02 * max(reach - 6.0, 0.0):  # far floors are not the near floor's plane
                distance, in_band = reach, in_band + 1
        if not sweep.ranges[beam] <= distance:
            sweep.ranges[beam] = distance
    _fill_single_gaps(sweep)
    return usable, in_band


@kernel
def _fill_single_gaps(sweep: Record) -> None:
    """A lidar with fewer columns than the sweep has beams leaves every few of them empty."""
    for beam in range(sweep.count):
        before, after = sweep.ranges[(beam - 1) % sweep.count], sweep.ranges[(beam + 1) % sweep.count]
        if math.isnan(sweep.ranges[beam]) and before > 0 and after > 0:
            sweep.ranges[beam] = min(before, after)
