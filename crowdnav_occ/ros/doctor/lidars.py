"""Which of the scans and clouds on the network are the robot's lidars."""

import math
from dataclasses import dataclass, replace

import numpy as np

from crowdnav_occ.datatypes import MAX_LIDARS, Cloud, Scan
from crowdnav_occ.errors import UnusableReading
from crowdnav_occ.perception.sensing.messages import reading_from
from crowdnav_occ.perception.sensing.pose_source import PoseSource, is_base
from crowdnav_occ.ros.doctor.advice import Advice
from crowdnav_occ.ros.doctor.survey import KEYS, Stream

_SAME_PLACE = 0.1  # m between the frames of one sensor's scan and its cloud
_FLAT = 0.05  # m of height within which a cloud is one plane
_SLOWEST = 2.0  # Hz; anything slower is a map or a display
_NOT_LIDARS = ("costmap", "_optical", "/depth/")  # in a topic or a frame


@dataclass(frozen=True)
class _Candidate:
    stream: Stream
    place: tuple[float, ...] | None  # in the base frame, where known
    derived: bool  # it is in the base's or a fixed frame, so it was probably made from others
    rank: int  # a 3D cloud says more than its scan, and a scan more than its flat cloud


def choose_lidars(streams: list[Stream], poses: PoseSource | None, advice: Advice) -> list[Stream]:
    """One stream for each sensor. Each that is passed over is named, with the reason."""
    order = [topic for kind, key in KEYS.items() for topic in advice.by_likelihood(_topics(streams, kind), key)]
    candidates = sorted(
        (_candidate(each, poses) for each in streams), key=lambda c: (c.rank, order.index(c.stream.topic))
    )

    def without(unwanted: list[_Candidate], reason: str) -> list[_Candidate]:
        if len(unwanted) == len(candidates):
            return candidates
        advice.findings += [f"{each.stream.topic} is not used: {reason}." for each in unwanted]
        return [each for each in candidates if each not in unwanted]

    named = {topic for key in ("scan", "points") for topic in advice.configured(key)}
    others = [each for each in candidates if each.stream.topic not in named]
    candidates = without([c for c in others if any(word in c.stream.name for word in _NOT_LIDARS)], "it is no lidar's")
    candidates = without([each for each in candidates if each.stream.rate < _SLOWEST], "it is too slow")
    # A lone scan in the base frame may be a sensor of its own; a cloud there, or a scan beside two others, is a copy.
    direct = [each for each in candidates if not each.derived]
    copies = [each for each in candidates if each.derived and (len(direct) > 1 or each.stream.kind != "LaserScan")]
    candidates = without(copies if direct else [], "it no longer says where it was seen from")
    chosen: list[_Candidate] = []
    for each in candidates:
        if twin := next((other for other in chosen if _is_same_sensor(each, other)), None):
            advice.findings.append(f"{each.stream.topic} is not used: {twin.stream.topic} is the same lidar's.")
        else:
            chosen.append(each)
    if len(chosen) > MAX_LIDARS:
        advice.problems.append(f"There are {len(chosen)} lidars, and the limit is {MAX_LIDARS}.")
    return [each.stream for each in chosen[:MAX_LIDARS]]


def placed_readings(stream: Stream, poses: PoseSource) -> list[Scan | Cloud]:
    """With their mounts, and as if the robot stood still. Raises `UnusableReading`."""
    first, last = poses.history.stamps[0], poses.history.stamps[-1]
    readings = [reading_from(message, stream.name) for message in stream.messages]
    instant = [replace(r, time_increment=0.0) if isinstance(r, Scan) else replace(r, times=None) for r in readings]
    return [poses.placed(reading, stream.frame, min(max(reading.stamp, first), last)) for reading in instant]


def _topics(streams: list[Stream], kind: str) -> set[str]:
    return {stream.topic for stream in streams if stream.kind == kind}


def _candidate(stream: Stream, poses: PoseSource | None) -> _Candidate:
    derived = is_base(stream.frame) or bool(
        poses and (stream.frame == poses.base_frame or poses.is_fixed(stream.frame))
    )
    try:
        place = (0.0, 0.0, 0.0) if derived else poses.base_from(stream.frame, None)[:3] if poses else None
    except UnusableReading:
        place = None
    return _Candidate(stream, place, derived, 1 if stream.kind == "LaserScan" else 0 if _has_height(stream) else 2)


def _has_height(stream: Stream) -> bool:
    try:
        cloud = reading_from(stream.messages[-1])
    except UnusableReading:
        return False
    points = np.asarray(cloud.points if isinstance(cloud, Cloud) else ())
    heights = points[np.isfinite(points).all(axis=1) & points.any(axis=1), 2]
    return len(heights) > 0 and np.ptp(heights) > _FLAT


def _is_same_sensor(one: _Candidate, other: _Candidate) -> bool:
    if one.stream.frame == other.stream.frame:
        return True
    # Two scans in frames of their own are two sensors, however close: they may face different ways.
    same_kind = one.stream.kind == other.stream.kind
    return not same_kind and bool(one.place and other.place and math.dist(one.place, other.place) < _SAME_PLACE)
