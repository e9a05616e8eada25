"""A planar scan, from any driver and mount, to the beams of a sweep."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from crowdnav_occ.datatypes import Mount, Scan
from crowdnav_occ.errors import UnusableReading
from crowdnav_occ.jit import Record, kernel
from crowdnav_occ.perception.sensing.sweep import MAX_BEAMS, SWEEP, aim_beams

MAX_SCAN_BEAMS = 20_000
MAX_TILT = math.radians(30)
_FLOOR_CLEARANCE = 0.03  # m; a tilted beam that ends lower than this has hit the floor


class _Layout(NamedTuple):
    beams: tuple[float, float, int]  # the sweep's first angle, step and count
    sources: np.ndarray  # (sweep beams, pooled) indices into the scan
    rise: np.ndarray  # for each beam of the scan, the sine of its elevation


@lru_cache(maxsize=32)
def mount_rotation(mount: Mount) -> np.ndarray:
    """The matrix that turns the lidar's axes into the base's."""
    return Rotation.from_euler("xyz", mount[3:]).as_matrix()


def blank_sweep(angle_min: float, angle_step: float, count: int, mount: Mount) -> np.ndarray:
    """A new SWEEP[1] with its beams aimed."""
    return _aimed(angle_min, angle_step, count, mount).copy().view(SWEEP)


@lru_cache(maxsize=32)
def _aimed(angle_min: float, angle_step: float, count: int, mount: Mount) -> np.ndarray:
    sweeps = np.zeros(1, SWEEP)
    sweeps["origin_x"], sweeps["origin_y"] = mount[:2]
    aim_beams(sweeps[0], angle_min, angle_step, count)
    return sweeps.view(np.uint8)  # bytes copy faster than fields


def sweep_from_scan(scan: Scan, mount: Mount, body_radius: float, max_range: float) -> np.ndarray:
    """A new SWEEP[1] with everything but the stamp and the pose."""
    try:
        with np.errstate(over="ignore"):
            ranges = np.array(scan.ranges, np.float32)
    except (TypeError, ValueError):
        raise UnusableReading("the scan's ranges are not numbers") from None
    if ranges.ndim != 1 or not 2 <= len(ranges) <= MAX_SCAN_BEAMS:
        raise UnusableReading(f"the scan has {ranges.size} beams; one row of 2 to {MAX_SCAN_BEAMS} is needed")
    if not (abs(scan.angle_min) < 100 and 1e-5 < abs(scan.angle_increment) < 1):
        raise UnusableReading(f"the scan's angles are impossible: from {scan.angle_min} by {scan.angle_increment}")
    if not 0 <= scan.range_min < min(scan.range_max, max_range):
        raise UnusableReading(f"the scan's range limits are impossible: {scan.range_min} to {scan.range_max}")
    layout = _layout(len(ranges), float(scan.angle_min), float(scan.angle_increment), mount)
    sweeps = blank_sweep(*layout.beams, mount)
    limits = float(scan.range_min), float(min(scan.range_max, max_range))
    if not _fill(sweeps, ranges, layout.sources, layout.rise, *limits, float(mount[2]), float(body_radius)):
        raise UnusableReading("the scan has no usable reading")
    return sweeps


@lru_cache(maxsize=32)
def _layout(beams: int, angle_min: float, increment: float, mount: Mount) -> _Layout:
    rotation = mount_rotation(mount)
    if abs(rotation[2, 2]) < math.cos(MAX_TILT):
        raise UnusableReading(f"the lidar is tilted by more than {math.degrees(MAX_TILT):.0f} degrees")
    step = abs(increment)
    beams = min(beams, round(math.tau / step))  # some drivers repeat the first beam at the end
    angles = angle_min + increment * np.arange(beams)
    x, y, rise = rotation[:, :2] @ [np.cos(angles), np.sin(angles)]
    bearings = np.unwrap(np.arctan2(y, x))
    order = np.argsort(bearings)
    # A tilt spaces the bearings unevenly, so each even bearing takes the beam nearest to it.
    even = bearings[order[0]] + step * np.arange(min(beams, round(np.ptp(bearings) / step) + 1))
    nearest = np.interp(even, bearings[order], order).round().astype(np.int64)
    pooled = -(-len(even) // MAX_BEAMS)
    count = len(even) // pooled
    aim = float(even[:pooled].mean()), min(step * pooled, math.tau / count), count
    return _Layout(aim, nearest[: count * pooled].reshape(count, pooled), rise.copy())


@kernel
def _on_body(sweep: Record, beam: int, distance: float, body_radius: float) -> bool:
    x, y = sweep.origin_x + distance * sweep.cos[beam], sweep.origin_y + distance * sweep.sin[beam]
    return x * x + y * y < body_radius * body_radius


@kernel
def _fill(
    sweeps: np.ndarray,
    ranges: np.ndarray,
    sources: np.ndarray,
    rise: np.ndarray,
    range_min: float,
    range_max: float,
    height: float,
    body_radius: float,
) -> int:
    """Give each beam the nearest of its readings. Returns how many beams say anything."""
    sweep = sweeps[0]
    sweep.range_max = range_max
    usable = 0
    for beam in range(sweep.count):
        nearest = np.nan
        for k in range(sources.shape[1]):
            reading, slope = float(ranges[sources[beam, k]]), rise[sources[beam, k]]
            if reading == -np.inf:  # too close to measure
                reading = range_min
            elif not reading >= max(range_min * 0.9999, 1e-3):
                continue
            distance = reading * math.sqrt(1 - slope * slope)
            if reading >= range_max * 0.9999:
                distance = np.inf
            elif height > _FLOOR_CLEARANCE > height + reading * slope:
                sweep.range_max = min(sweep.range_max, distance)  # nothing is proved free past the floor
                distance = np.inf
            elif _on_body(sweep, beam, distance, body_radius):
                continue
            if not nearest <= distance:
                nearest = distance
        sweep.ranges[beam] = nearest
        usable += not math.isnan(nearest)
    return usable
