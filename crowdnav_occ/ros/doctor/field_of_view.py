"""What the lidars cannot see, what they see of the robot itself, and how their drivers say "nothing there"."""

import math
from dataclasses import replace

import numpy as np

from crowdnav_occ.datatypes import Cloud, Odometry, Scan
from crowdnav_occ.errors import UnusableReading
from crowdnav_occ.footprint import Footprint, footprint_of, gap_to_footprint
from crowdnav_occ.perception.intake import Intake
from crowdnav_occ.perception.sensing.sweep import Sweep, beam_towards
from crowdnav_occ.perception.sensing.transforms import Transform
from crowdnav_occ.ros.doctor.advice import Advice

_BEARINGS = np.arange(-180, 180)  # degrees, anticlockwise from straight ahead
_NARROWEST = 8  # degrees of a wedge that is worth a mention
_AHEAD = 15  # degrees to either side that must be in view
_BEYOND = 1.0  # m past the body at which the view is judged
_TOUCHING, _NEAR = 0.1, 0.3  # m from the footprint
_COMMON = 0.01  # share of the beams


def check_no_return(scans: list[Scan], advice: Advice) -> None:
    """A driver that never says "out of range" as ROS asks, yet often gives no usable range, means that by it."""
    last, ranges = scans[-1], np.concatenate([np.asarray(scan.ranges) for scan in scans])
    unusable = ranges[~(ranges >= max(last.range_min * 0.9999, 1e-3)) & (ranges != -np.inf)]
    if np.mean(ranges == np.float32(last.range_max + 1)) >= _COMMON:
        advice.findings.append(f"{last.name} has beams of range_max + 1, which is how a filter masks them.")
    if len(unusable) < max(_COMMON * len(ranges), 1) or (ranges == np.inf).any():
        return
    code = "NaN" if np.isnan(unusable).mean() > 0.5 else f"{np.nanmedian(unusable):.3g}"
    advice.findings.append(
        f"{last.name} sends {code} for no return, in {len(unusable) / len(ranges):.0%} of its beams."
    )
    advice.set("perception", "zero_is_no_return", True)


def check_view(lidars: list[list[Scan | Cloud]], advice: Advice) -> None:
    """`lidars` holds each one's readings."""
    footprint, reach = footprint_of(advice.settings.robot), advice.settings.robot.circumscribed_radius + _BEYOND
    ring = reach * np.exp(1j * np.radians(_BEARINGS))
    in_view, returned = np.zeros((2, len(ring)), bool)
    for readings in lidars:
        if not (sweeps := _sweeps(readings, advice)):
            return
        _check_near_zone(readings[-1], sweeps, footprint, advice)
        _check_self_hits(readings[-1], sweeps, footprint, advice)
        for sweep in sweeps:
            beams = np.array([beam_towards(sweep, point.real, point.imag) for point in ring])
            ranges = np.where(beams >= 0, sweep["ranges"][beams], np.nan)
            in_view |= ~np.isnan(ranges)
            returned |= np.isfinite(ranges) | (sweep["layered"] & ~np.isnan(ranges))
    if blind := _wedges(~in_view):
        is_ahead = np.mean(~in_view[abs(_BEARINGS) <= _AHEAD]) > 0.25
        blame = advice.problems if is_ahead else advice.findings
        consequence = "so it cannot drive forwards. Check the mount, the window and any filter"
        blame.append(f"The robot is blind {blind}, {consequence if is_ahead else 'and will not move that way unseen'}.")
    if not returned.any():
        advice.problems.append(
            "No lidar has a single return. Check that none is covered, and stand the robot near a wall."
        )
    elif untested := _wedges(in_view & ~returned):
        advice.findings.append(
            f"Nothing came back {untested}: open space, or a wedge that a filter masks. Unless "
            "perception.trust_no_return is set, it counts as open only once something has been seen there."
        )


def _sweeps(readings: list[Scan | Cloud], advice: Advice) -> list[Sweep]:
    intake, sweeps, fault = Intake(advice.settings.robot, advice.settings.perception), [], None
    for step, reading in enumerate(readings):
        try:
            sweeps.append(intake.read(replace(reading, stamp=step / 10), Odometry(0.0, 0.0, 0.0))[0])
        except UnusableReading as error:
            fault = error
    if len(sweeps) > len(readings) / 2:
        return sweeps
    advice.problems.append(f"{readings[-1].name} cannot be used: {fault}.")
    return []


def _check_near_zone(reading: Scan | Cloud, sweeps: list[Sweep], footprint: Footprint, advice: Advice) -> None:
    sweep, least = sweeps[-1], float(sweeps[-1]["range_min"])
    seeing = ~np.isnan(sweep["ranges"][: sweep["count"]])
    if (beyond := _gaps(_ends(sweep, least)[seeing], footprint).max(initial=0.0)) < 0.05:
        return
    text = f"{reading.name} is blind within {least:.2f} m, up to {beyond:.2f} m beyond the body"
    if (isinstance(reading, Scan) and reading.range_min) or advice.settings.perception.min_range is not None:
        advice.findings.append(f"{text}. What steps in there unseen can be hit.")
    else:
        advice.findings.append(f"{text}, it is assumed, as it states no least range. Set perception.min_range.")


def _check_self_hits(reading: Scan | Cloud, sweeps: list[Sweep], footprint: Footprint, advice: Advice) -> None:
    if isinstance(reading, Scan):
        ranges = np.asarray(reading.ranges)
        (beams,) = np.nonzero((ranges >= max(reading.range_min, 1e-3)) & (ranges < reading.range_max))
        hits = ranges[beams] * np.exp(1j * (reading.angle_min + reading.angle_increment * beams))
        mount = Transform.from_mount(reading.mount or advice.settings.robot.lidar_mount)
        if count := np.sum(_gaps(mount.apply(np.column_stack([hits.real, hits.imag])) @ [1, 1j], footprint) < 0):
            advice.findings.append(f"{count} beams of {reading.name} hit the robot itself; they are ignored.")
    # The median over the readings, so that dust and passers-by do not count.
    nearest = sorted((_nearest_hit(sweep, footprint) for sweep in sweeps), key=lambda hit: hit[0])
    gap, point = nearest[len(nearest) // 2]
    if gap < _NEAR:
        (advice.problems if gap < _TOUCHING else advice.findings).append(
            f"{reading.name} keeps hitting something at ({point.real:.2f}, {point.imag:.2f}), {gap:.2f} m outside the "
            "footprint. If that is part of the robot, enlarge the footprint; otherwise move the robot clear of it."
        )


def _nearest_hit(sweep: Sweep, footprint: Footprint) -> tuple[float, complex]:
    ranges = sweep["ranges"][: sweep["count"]]
    hits = _ends(sweep, np.nan_to_num(ranges, posinf=0.0))[np.isfinite(ranges)]
    gaps = _gaps(hits, footprint)
    return (gaps.min(), hits[gaps.argmin()]) if len(hits) else (math.inf, 0j)


def _ends(sweep: Sweep, ranges: np.ndarray | float) -> np.ndarray:
    """x + i y in the base frame, this far along each beam."""
    directions = (sweep["cos"] + 1j * sweep["sin"])[: sweep["count"]]
    return complex(sweep["origin_x"], sweep["origin_y"]) + ranges * directions


def _gaps(points: np.ndarray, footprint: Footprint) -> np.ndarray:
    return np.array([gap_to_footprint(footprint, point.real, point.imag) for point in points.tolist()])


def _wedges(inside: np.ndarray) -> str:
    """Such as "from 135 to -135 degrees", which runs anticlockwise."""
    if inside.all():
        return "in any direction"
    start = int(inside.argmin())
    edges = np.flatnonzero(np.diff(np.roll(inside, -start), prepend=False, append=False)).reshape(-1, 2) + start
    runs = [_BEARINGS.take([first, end - 1], mode="wrap") for first, end in edges if end - first >= _NARROWEST]
    return " and ".join(f"from {first} to {last}" for first, last in runs) + " degrees" if runs else ""
