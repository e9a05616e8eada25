"""A 3D cloud to the beams of a sweep: in each direction, the nearest point in the height band."""

import math

import numpy as np

from crowdnav_occ.datatypes import Cloud, Mount
from crowdnav_occ.errors import UnusableReading
from crowdnav_occ.footprint import Footprint
from crowdnav_occ.geometry import bearing
from crowdnav_occ.jit import kernel
from crowdnav_occ.perception.config import PerceptionConfig
from crowdnav_occ.perception.sensing.floor import Floor, find_floor
from crowdnav_occ.perception.sensing.scans import LONGEST_SWEEP, blank_sweep, is_on_body, mount_rotation
from crowdnav_occ.perception.sensing.sweep import TALLEST, UPPER_LAYER, Sweep, copy_beam

MAX_CLOUD_POINTS = 2_000_000
_DENSE = 15_000  # points; a thinner cloud would leave many of 720 beams empty
_FLOOR_DOUBT = 0.12  # m that the floor may lie above where the mount puts it
_FLAT = 1e-3  # m of height within which a cloud is a 2D lidar's
_SAME_FACE, _SAME_THING = 0.1, 0.3  # m behind a beam's nearest point
_OVERHEAD = 2.15  # m
_RING_SPACING = 0.04  # rad at most
_UPRIGHT = 0.3  # m over the floor; a band that misses everything this high is set wrongly


class CloudFlattener:
    """Flattens one lidar's clouds. It remembers the floor, for the moments when a crowd hides it."""

    def __init__(self, config: PerceptionConfig, footprint: Footprint) -> None:
        self._config, self._footprint = config, footprint
        self._floor: Floor | None = None

    def sweep_from(self, cloud: Cloud, mount: Mount) -> tuple[np.ndarray, np.ndarray | None]:
        """A new SWEEP[1] without stamp or pose and, if the cloud tells them, its beams' times after the stamp."""
        points, rotation, config = _checked_points(cloud), mount_rotation(mount), self._config
        times, planar = _checked_times(cloud, len(points)), _is_planar(points)
        if not planar:
            with np.errstate(invalid="ignore", over="ignore"):
                self._floor = find_floor(points, rotation, _FLOOR_DOUBT - max(mount[2], 0.0)) or self._floor
        floor, low, high = self._floor or Floor(-mount[2]), config.min_height, config.max_height
        if planar or (self._floor is None and mount[2] <= 0):
            low = -np.inf  # with no floor in sight and no height given, nothing may be dismissed as floor
        beams = 720 if len(points) >= _DENSE or (planar and len(points) >= 720) else 360
        sweeps, beam_times = blank_sweep(-math.pi, math.tau / beams, beams, mount), np.zeros(beams)
        sweeps["range_max"], sweeps["layered"] = config.max_range, not planar
        sweeps["height"], sweeps["min_height"] = -floor.height, low if low > -np.inf else -floor.height
        band = low, np.inf if planar else high
        usable, in_band, upright = _flatten(
            sweeps, points, times, rotation, floor[:], band, self._footprint, beam_times
        )
        if not usable:
            raise UnusableReading("the cloud has no usable point")
        if not in_band and (upright or self._floor is None):  # bare floor is open ground
            raise UnusableReading(
                f"the height band is empty: no point is {config.min_height} to {high} m over the floor"
            )
        return sweeps, beam_times if len(times) else None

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


def _checked_times(cloud: Cloud, count: int) -> np.ndarray:
    """One for each point, or none if they cannot be right."""
    try:
        with np.errstate(over="ignore"):
            times = np.array(() if cloud.times is None else cloud.times, np.float32)
    except (TypeError, ValueError):
        raise UnusableReading("the cloud's times are not numbers") from None
    usable = times.shape == (count,) and np.abs(times).max(initial=0) < LONGEST_SWEEP
    return times if usable else np.empty(0, np.float32)


@kernel
def _is_planar(points: np.ndarray) -> bool:
    for index in range(len(points)):
        if _FLAT < abs(points[index, 2]) < np.inf:
            return False
    return True


@kernel
def _flatten(
    sweeps: np.ndarray,
    points: np.ndarray,
    times: np.ndarray,
    rotation: np.ndarray,
    floor: tuple[float, float, float],
    band: tuple[float, float],
    footprint: Footprint,
    beam_times: np.ndarray,
) -> tuple[int, int, int]:
    """A direction with points only outside the band is clear, and one with none is unknown.

    Counts the usable points, those in the band, and those under it that stand well clear of the floor.
    """
    sweep = sweeps[0]
    for beam in range(sweep.count):  # a 2D lidar leaves out the beams that had no return
        sweep.ranges[beam], sweep.slope[beam] = np.nan if sweep.layered else np.inf, np.inf
    usable = in_band = upright = standing = 0
    placed = np.empty((len(points), 3), np.float32)  # beam, reach and height of those that are not floor
    for index in range(len(points)):
        px, py, pz = points[index, 0], points[index, 1], points[index, 2]
        x = rotation[0, 0] * px + rotation[0, 1] * py + rotation[0, 2] * pz
        y = rotation[1, 0] * px + rotation[1, 1] * py + rotation[1, 2] * pz
        z = rotation[2, 0] * px + rotation[2, 1] * py + rotation[2, 2] * pz
        # Drivers send (0, 0, 0) or NaN for no return.
        if not 1e-4 < x * x + y * y < 1e8 or is_on_body(sweep, footprint, x, y):
            continue
        usable += 1
        beam = int((bearing(x, y) + math.pi) / sweep.angle_step + 0.5)
        beam = beam if beam < sweep.count else 0
        reach, height = math.sqrt(x * x + y * y), z - floor[0] - floor[1] * x - floor[2] * y
        sweep.slope[beam] = min(sweep.slope[beam], (height - sweep.height) / reach)
        if math.isnan(sweep.ranges[beam]):
            sweep.ranges[beam] = np.inf
        if reach >= sweep.range_max or height > max(band[1], TALLEST):
            continue
        lifted = 0.02 * max(reach - 6.0, 0.0)  # far floors are not the near floor's plane
        if height < band[0] + lifted:
            upright += height > _UPRIGHT + lifted
            continue
        placed[standing, 0], placed[standing, 1], placed[standing, 2] = beam, reach, height
        standing, in_band = standing + 1, in_band + (height <= band[1])
        if height <= band[1] and reach < sweep.ranges[beam]:
            sweep.ranges[beam], beam_times[beam] = reach, times[index] if len(times) else 0.0
            sweep.top[beam] = sweep.level[beam] = height
    for index in range(standing):
        beam, height = int(placed[index, 0]), placed[index, 2]
        behind = abs(placed[index, 1] - sweep.ranges[beam])
        sweep.level[beam] = max(sweep.level[beam], height if behind < _SAME_FACE and height <= band[1] else -np.inf)
    _raise_tops(placed[:standing], sweep.ranges, sweep.top)
    if sweep.layered and band[0] > -np.inf:
        _find_upper_layer(sweep, placed[:standing])
    _fill_single_gaps(sweep, beam_times)
    return usable, in_band, upright


@kernel
def _raise_tops(placed: np.ndarray, ranges: np.ndarray, tops: np.ndarray) -> None:
    """To the highest point at about each beam's range. `placed` has a row of beam, reach and height for each point."""
    for overhead in (False, True):
        for index in range(len(placed)):
            beam, reach, height = int(placed[index, 0]), placed[index, 1], placed[index, 2]
            if (height > _OVERHEAD) == overhead and abs(reach - ranges[beam]) < _SAME_THING:
                if not overhead or tops[beam] > _OVERHEAD - _RING_SPACING * reach:  # or else it is the ceiling
                    tops[beam] = max(tops[beam], height)


@kernel
def _find_upper_layer(sweep: Sweep, placed: np.ndarray) -> None:
    nearest = np.full(sweep.count, np.inf, np.float32)
    for index in range(len(placed)):
        if UPPER_LAYER[0] < placed[index, 2] < UPPER_LAYER[1]:
            nearest[int(placed[index, 0])] = min(nearest[int(placed[index, 0])], placed[index, 1])
    _raise_tops(placed, nearest, sweep.upper_top)
    for beam in range(sweep.count):
        if max(nearest[beam], sweep.ranges[beam]) < np.inf:
            sweep.upper_behind[beam] = nearest[beam] - sweep.ranges[beam]
        else:
            sweep.upper_top[beam] = 0.0


@kernel
def _fill_single_gaps(sweep: Sweep, times: np.ndarray) -> None:
    """A lidar with fewer columns than the sweep has beams leaves every few of them empty."""
    for beam in range(sweep.count):
        before, after = (beam - 1) % sweep.count, (beam + 1) % sweep.count
        if sweep.slope[beam] == np.inf and max(sweep.slope[before], sweep.slope[after]) < np.inf:
            source = before if sweep.ranges[before] < sweep.ranges[after] else after
            copy_beam(sweep, source, sweep, beam)
            times[beam] = times[source]
    for beam in range(sweep.count):
        sweep.slope[beam] = sweep.slope[beam] if sweep.slope[beam] < np.inf else 0.0
