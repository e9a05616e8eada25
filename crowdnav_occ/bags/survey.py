"""A first look at a bag: its frames, its fixed transforms and its clocks."""

from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, takewhile
from statistics import median
from typing import NamedTuple

from crowdnav_occ.bags.bag import Bag
from crowdnav_occ.bags.topics import Topics
from crowdnav_occ.errors import InputError, UnusableReading
from crowdnav_occ.perception.sensing.messages import add_transforms, frame_of, stamp_of
from crowdnav_occ.perception.sensing.transforms import TransformBuffer

SAMPLES = 9  # messages of a topic that are enough to learn its frame and clock
TRANSFORM_SECONDS = 5  # slow publishers of fixed transforms on /tf have spoken by then
SAME_CLOCK = 1.0  # s; stamps further apart than this when they were recorded come from different clocks


@dataclass(frozen=True)
class Survey:
    lidar_frame: str
    base_frame: str  # the lidar's own, where the bag knows no base
    odom_frame: str | None  # None: there is no odometry
    has_mount: bool  # the transforms lead from the base to the lidar
    stamps_advance: bool  # otherwise the times of recording stand in for the lidar's stamps
    odometry_clock: float | None  # its stamps minus the time of recording, where that clock is not the lidar's
    transforms: TransformBuffer  # every static transform, and the first timed ones
    notes: list[str]  # what had to be assumed


class _Sample(NamedTuple):
    recorded: int  # ns
    stamp: float
    frame: str
    child_frame: str


def survey(bag: Bag, topics: Topics, use_odometry: bool = True) -> Survey:
    readings = _sample(bag, topics.lidar)
    transforms = _first_transforms(bag, topics, readings[0].recorded)
    lidar = readings[0].frame
    above = transforms.ancestors(lidar)
    poses = _sample(bag, topics.odometry, readings[0].recorded) if topics.odometry else []
    # REP 105 names the frames, perhaps after a robot's prefix.
    odom = poses[0].frame if poses else next((name for name in above[1:] if "odom" in name.split("/")[-1]), None)
    if lidar and lidar in (odom, "map"):
        raise InputError(f"{bag.path}: {topics.lidar} is in the frame {lidar!r}, not in a sensor's; choose --lidar")
    bases = [name for name in above if name.split("/")[-1] in ("base_link", "base_footprint")]
    if poses and poses[0].child_frame:
        base = poses[0].child_frame
    else:
        base = bases[-1] if bases else above[above.index(odom) - 1] if odom in above[1:] else lidar
    has_mount = base != lidar and transforms.ancestors(base)[-1] == above[-1]

    notes = []
    if not has_mount and (base != lidar or not poses):
        notes.append(f"No transform leads from a base to {lidar!r}, so the robot's configured lidar_mount is used.")
    stamps_advance = len(readings) == 1 or len({reading.stamp for reading in readings}) > 1
    if not stamps_advance:
        notes.append("The lidar's stamps do not advance, so the times of recording are used.")
    lead = _clock(poses) - (_clock(readings) if stamps_advance else 0.0) if poses else 0.0
    overlap = poses and stamps_advance and abs(poses[0].stamp - readings[0].stamp) <= SAME_CLOCK
    other_clock = abs(lead) > SAME_CLOCK and not overlap
    if other_clock:
        notes.append(f"Odometry stamps are {lead:+.1f} s off the lidar's, so the two are paired by time of recording.")
    if odom is None or not use_odometry:
        odom = None
        notes.append("Without odometry the motion comes from matching scans, and the policy does not run.")
    return Survey(
        lidar, base, odom, has_mount, stamps_advance, _clock(poses) if other_clock else None, transforms, notes
    )


def _sample(bag: Bag, topic: str, start: int = 0) -> list[_Sample]:
    samples = []
    for time, _, data in islice(bag.entries([topic], start), SAMPLES):
        with suppress(UnusableReading):
            message = bag.decode(topic, data)
            child = getattr(message, "child_frame_id", "").lstrip("/")
            samples.append(_Sample(time, stamp_of(message), frame_of(message), child))
    if not samples and start:
        return _sample(bag, topic)
    if not samples:
        raise bag.refusal(f"the messages on {topic} cannot be decoded")
    return samples


def _clock(samples: list[_Sample]) -> float:
    return median(sample.stamp - sample.recorded / 1e9 for sample in samples)


def _first_transforms(bag: Bag, topics: Topics, first_reading: int) -> TransformBuffer:
    transforms = TransformBuffer()
    until = first_reading + TRANSFORM_SECONDS * 10**9
    timed = takewhile(lambda entry: entry[0] <= until, bag.entries(topics.transforms))
    for entries, static in ((timed, False), (bag.entries(topics.static_transforms), True)):
        for _, topic, data in entries:
            with suppress(UnusableReading):  # reported when the stream gets there, or as the link that is missing
                add_transforms(transforms, bag.decode(topic, data), static)
    return transforms
