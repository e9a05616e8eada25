"""A first look at a bag: its frames, its fixed transforms and its clocks."""

from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, takewhile
from statistics import median
from typing import NamedTuple

from crowdnav_occ.bags.bag import Bag
from crowdnav_occ.bags.pose_source import RecordedPoses
from crowdnav_occ.bags.topics import NONE, Selection, Topics, find_topics, lidar_candidates
from crowdnav_occ.datatypes import MAX_LIDARS
from crowdnav_occ.errors import InputError, UnusableReading
from crowdnav_occ.perception.sensing.messages import add_transforms, frame_of, lidar_name, stamp_of
from crowdnav_occ.perception.sensing.pose_source import is_base
from crowdnav_occ.perception.sensing.transforms import TransformBuffer
from crowdnav_occ.settings import Settings

SAMPLES = 24  # messages of a topic that are enough to learn its frames and clocks
TRANSFORM_SECONDS = 5  # slow publishers of fixed transforms on /tf have spoken by then
SAME_CLOCK = 1.0  # s; stamps further apart than this when they were recorded come from different clocks


@dataclass(frozen=True)
class Lidar:
    topic: str
    frame: str
    stamps_advance: bool  # otherwise the times of recording stand in for its stamps
    odometry_clock: float | None  # the odometry's stamps minus the time of recording, where that clock is not its own

    @property
    def name(self) -> str:
        return lidar_name(self.topic, self.frame)


@dataclass(frozen=True)
class Survey:
    lidars: tuple[Lidar, ...]
    lidar_frame: str  # the first one's; the base's for a cloud that comes in a fixed frame
    base_frame: str  # the lidar's own, where the bag knows no base
    odom_frame: str | None  # None: there is no odometry
    child_frame: str  # the one that the odometry follows
    transforms: TransformBuffer  # every static transform, and the first timed ones
    notes: list[str]  # what had to be assumed


class _Sample(NamedTuple):
    recorded: int  # ns
    stamp: float
    frame: str
    child_frame: str


def survey(bag: Bag, selection: Selection, settings: Settings) -> tuple[Topics, Survey]:
    """Unless the lidars are named, all are used where each is known to have a place of its own on one robot."""
    if selection.lidar is None and 1 < len(candidates := lidar_candidates(bag)) <= MAX_LIDARS:
        with suppress(InputError):
            # A topic in the base frame has been merged from the others, and no longer says where it was seen from.
            apart = [topic for topic in candidates if not is_base(_sample(bag, topic)[0].frame)]
            chosen = selection.updated({"lidar": ",".join(apart if len(apart) > 1 else candidates)})
            found = _survey(bag, topics := find_topics(bag, chosen), selection, settings)
            if len({lidar.frame for lidar in found.lidars} - {found.odom_frame, "map"}) == len(found.lidars):
                return topics, found
    return (topics := find_topics(bag, selection)), _survey(bag, topics, selection, settings)


def _survey(bag: Bag, topics: Topics, selection: Selection, settings: Settings) -> Survey:
    readings: dict[tuple[str, str], list[_Sample]] = {}
    for topic in topics.lidars:
        for sample in _sample(bag, topic):
            readings.setdefault((topic, sample.frame), []).append(sample)
    if len(readings) > MAX_LIDARS:
        raise InputError(f"{bag.path}: the readings are in {len(readings)} frames; the limit is {MAX_LIDARS} lidars")
    first = next(iter(readings.values()))
    transforms = _first_transforms(bag, topics, first[0].recorded)
    odometry = _sample(bag, topics.odometry, first[0].recorded) if topics.odometry else []
    if odometry:
        odom, child = odometry[0].frame or "odom", odometry[0].child_frame or "base_link"
    else:
        odom, child = _frames_in_tf(transforms, first[0].frame)
    poses = RecordedPoses(bag, topics, transforms, settings)
    poses.follow(odom, child)
    poses.lidar_frames.update(frame for _, frame in readings if not poses.is_fixed(frame))
    poses.follow(odom, child)  # again, since the child may have turned out to be a lidar

    odom_frame = odom if odom and selection.odom != NONE else None
    notes = [note for topic, frame in readings if (note := _placing(bag, topic, frame, poses, odom_frame))]
    if odom and poses.base_frame != child:
        notes.append(f"The odometry follows {child!r}, so it is carried over to the base, {poses.base_frame!r}.")
    # Without an odometry topic the first lidar's clock is the one to go by.
    reference = odometry or (first if _advance(first) else [])
    lidars = tuple(_lidar(*key, samples, reference, notes) for key, samples in readings.items())
    if odom_frame is None:
        notes.append("Without odometry the motion comes from matching scans, and the policy does not run.")
    lidar_frame = poses.base_frame if poses.is_fixed(first[0].frame) else first[0].frame
    return Survey(lidars, lidar_frame, poses.base_frame, odom_frame, child, transforms, list(dict.fromkeys(notes)))


def _frames_in_tf(transforms: TransformBuffer, lidar: str) -> tuple[str, str]:
    """The odometry frame, or "", and the frame that it follows. REP 105 names them, perhaps after a robot's prefix."""
    above = transforms.ancestors(lidar)
    if odom := next((name for name in above[1:] if _is_odom(name)), None):
        return odom, above[above.index(odom) - 1]
    if bases := [name for name in above if is_base(name)]:
        return "", bases[-1]
    # No transform leads to the lidar.
    chains = (transforms.ancestors(name) for name in sorted(transforms.frames) if is_base(name))
    links = [(chain[1], chain[0]) for chain in chains if len(chain) > 1 and _is_odom(chain[1])]
    own = [link for link in links if link[1].rpartition("/")[0] == lidar.rpartition("/")[0]] or links
    return own[0] if len({odom for odom, _ in own}) == 1 else ("", lidar)


def _is_odom(frame: str) -> bool:
    return "odom" in frame.rpartition("/")[2]


def _placing(bag: Bag, topic: str, frame: str, poses: RecordedPoses, odom_frame: str | None) -> str | None:
    """What has to be assumed about where a lidar is. Raises where nothing can be."""
    if poses.is_fixed(frame):
        if bag.topics[topic].kind == "LaserScan":
            raise InputError(f"{bag.path}: {topic} is in the frame {frame!r}, not in a sensor's; choose --lidar")
        if odom_frame is None:
            raise InputError(f"{bag.path}: {topic} is in the frame {frame!r}, which takes odometry; choose --lidar")
        return f"{topic} is in the frame {frame!r}, so it is cast from where the robot is."
    try:
        mount = poses.mount(frame, None)
        if len(poses.lidar_frames) > 1 and not poses.moves_with_robot(frame):
            raise UnusableReading(f"{frame!r} is not on the same robot as {poses.base_frame!r}")
    except UnusableReading as fault:
        raise InputError(f"{bag.path}: {topic}: {fault}; give frames.mounts in the robot's YAML") from None
    if mount is None and not (odom_frame and frame == poses.base_frame):
        return f"No transform leads from a base to {frame!r}, so the robot's configured lidar_mount is used."
    return None


def _lidar(topic: str, frame: str, readings: list[_Sample], reference: list[_Sample], notes: list[str]) -> Lidar:
    if not (advance := _advance(readings)):
        notes.append(f"The stamps of {topic} do not advance, so the times of recording are used.")
    lead = _clock(reference) - (_clock(readings) if advance else 0.0) if reference else 0.0
    overlap = reference and advance and abs(reference[0].stamp - readings[0].stamp) <= SAME_CLOCK
    if abs(lead) <= SAME_CLOCK or overlap:
        return Lidar(topic, frame, advance, None)
    notes.append(f"The stamps of {topic} are {-lead:+.1f} s off the robot's, so it is paired by time of recording.")
    return Lidar(topic, frame, advance, _clock(reference))


def _advance(samples: list[_Sample]) -> bool:
    return len(samples) == 1 or len({sample.stamp for sample in samples}) > 1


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
