"""A planar scan, from any driver and mount, to the beams of a sweep."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from transforms3d.euler import euler2mat

from crowdnav_occ.datatypes import Mount, Scan
from crowdnav_occ.errors import UnusableReading
from crowdnav_occ.footprint import Footprint, gap_to_footprint
from crowdnav_occ.jit import kernel
from crowdnav_occ.perception.config import PerceptionConfig
from crowdnav_occ.perception.sensing.sweep import AT_RANGE_MAX, MAX_BEAMS, SWEEP, Sweep, aim_beams

MAX_SCAN_BEAMS = 20_000
LONGEST_SWEEP = 0.3  # s; times that imply a longer one are wrong, and are ignored
MAX_TILT = math.radians(30)
_FLOOR_CLEARANCE = 0.03  # m; a tilted beam that ends lower than this has hit the floor


class _Layout(NamedTuple):
    beams: tuple[float, float, int]  # the sweep's first angle, step and count
    sources: np.ndarray  # (sweep beams, pooled) indices into the scan
    rise: np.ndarray  # for each beam of the scan, the sine of its elevation


@lru_cache(maxsize=32)
def mount_rotation(mount: Mount) -> np.ndarray:
    """The matrix that turns the lidar's axes into the base's."""
    return np.ascontiguousarray(euler2mat(*mount[3:]))


def blank_sweep(angle_min: float, angle_step: float, count: int, mount: Mount) -> np.ndarray:
    """A new SWEEP[1] with its beams aimed."""
    return _aimed(angle_min, angle_step, count, mount).copy().view(SWEEP)


@lru_cache(maxsize=32)
def _aimed(angle_min: float, angle_step: float, count: int, mount: Mount) -> np.ndarray:
    sweeps = np.zeros(1, SWEEP)
    sweeps["origin_x"], sweeps["origin_y"], sweeps["height"] = mount[:3]
    aim_beams(sweeps[0], angle_min, angle_step, count)
    return sweeps.view(np.uint8)  # bytes copy faster than fields


def sweep_from_scan(
    scan: Scan, mount: Mount, footprint: Footprint, config: PerceptionConfig
) -> tuple[np.ndarray, np.ndarray | None]:
    """A new SWEEP[1] without stamp or pose and, if the scan tells them, its beams' times after the stamp."""
    max_range = config.max_range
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
    if not _fill(sweeps, ranges, layout.sources, layout.rise, *limits, config.zero_is_no_return, footprint):
        raise UnusableReading("the scan has no usable reading")
    if not 0 < abs(scan.time_increment) * len(ranges) + abs(scan.time_offset) < 2 * LONGEST_SWEEP:
        return sweeps, None
    return sweeps, scan.time_offset + float(scan.time_increment) * layout.sources[:, 0]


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
def is_on_body(sweep: Sweep, footprint: Footprint, x: float, y: float) -> bool:
    """For a point that is given from the lidar, along the base's axes."""
    x, y = sweep.origin_x + x, sweep.origin_y + y
    return x * x + y * y < footprint.circumscribed**2 and gap_to_footprint(footprint, x, y) < 0


@kernel
def _fill(
    sweeps: np.ndarray,
    ranges: np.ndarray,
    sources: np.ndarray,
    rise: np.ndarray,
    range_min: float,
    range_max: float,
    zero_is_no_return: bool,
    footprint: Footprint,
) -> int:
    """Give each beam the nearest of its readings. Returns how many beams say anything."""
    sweep = sweeps[0]
    sweep.range_min, sweep.range_max, height = range_min, range_max, sweep.height
    usable = 0
    for beam in range(sweep.count):
        nearest, slope = np.nan, 0.0
        for k in range(sources.shape[1]):
            reading, slope = float(ranges[sources[beam, k]]), rise[sources[beam, k]]
            if reading == -np.inf:  # too close to measure
                reading = range_min
            elif not reading >= max(range_min * 0.9999, 1e-3):
                if not zero_is_no_return:
                    continue
                reading = np.inf
            distance = reading * math.sqrt(1 - slope * slope)
            if reading >= range_max * AT_RANGE_MAX:
                distance = np.inf
            elif height > _FLOOR_CLEARANCE > height + reading * slope:
                sweep.range_max = min(sweep.range_max, distance)  # nothing is proved free past the floor
                distance = np.inf
            elif is_on_body(sweep, footprint, distance * sweep.cos[beam], distance * sweep.sin[beam]):
                continue
            if not nearest <= distance:
                nearest = distance
        sweep.ranges[beam], sweep.slope[beam] = nearest, slope / math.sqrt(1 - slope * slope)
        sweep.top[beam] = sweep.level[beam] = height + (sweep.slope[beam] * nearest if nearest < np.inf else 0.0)
        usable += not math.isnan(nearest)
    return usable
