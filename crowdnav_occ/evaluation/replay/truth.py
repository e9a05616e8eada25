"""Where people really were: from a topic of the bag, or from a CSV file."""

import math
from bisect import bisect_left
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from crowdnav_occ.bags.topics import choose, named, of_kind
from crowdnav_occ.datatypes import Mount
from crowdnav_occ.errors import InputError, UnusableReading
from crowdnav_occ.evaluation.bags.recording import Moment, Recording
from crowdnav_occ.evaluation.replay.truth_table import read_truth_table
from crowdnav_occ.perception.sensing.messages import frame_of, stamp_of
from crowdnav_occ.perception.sensing.transforms import IDENTITY, Transform

SAME_MOMENT = 0.011  # s
MAX_GAP = 1.0  # s between two samples of a person that is still bridged

_KINDS = ("PoseArray", "MarkerArray", "Person")
_MARKER_ADD = 0


class Sighting(NamedTuple):
    stamp: float
    recorded: int | None  # ns; None in a table, which is sorted by stamp
    person: Hashable | None  # None says that the truth is known at this stamp, even if nobody is there
    frame: str | None  # None: the frame of tracks.csv
    point: tuple[float, ...]


@dataclass
class Truth:
    """Sightings in the order of time, read a little ahead of the scans."""

    source: str
    sightings: Iterator[Sighting]
    clock: str = "stamp"  # or "time", for seconds into the bag
    max_gap: float = MAX_GAP

    def __post_init__(self) -> None:
        self._next = next(self.sightings, None)
        self._recent: dict[Hashable | None, list[Sighting]] = {}

    def in_base(self, recording: Recording, moment: Moment, mount: Mount) -> dict[Hashable, list[float]] | None:
        """Each person's (x, y) in the base frame at the current moment; None where the truth is not known."""
        now = moment.time if self.clock == "time" else moment.reading.stamp
        self._read_until(now, moment.recorded)
        found = [sighting for history in self._recent.values() if (sighting := self._at(history, now))]
        poses = {frame: _base_from(frame, recording, moment, mount) for frame in {each.frame for each in found}}
        people = {}
        for each in found:
            if each.person is not None:
                pose = poses[each.frame]
                x, y, _ = pose.rotate(*each.point)
                people[each.person] = [pose.x + x, pose.y + y]
        return people if found else None

    def _read_until(self, now: float, recorded: int) -> None:
        reach = self.max_gap + SAME_MOMENT
        while (sighting := self._next) is not None:
            is_past = sighting.stamp < now if sighting.recorded is None else sighting.recorded <= recorded
            if not (is_past or abs(sighting.stamp - now) <= reach):
                break
            history = self._recent.setdefault(sighting.person, [])
            if history and sighting.stamp < history[-1].stamp:
                history.clear()
            if abs(sighting.stamp - now) <= reach:
                history.append(sighting)
            self._next = next(self.sightings, None)
        for person, history in list(self._recent.items()):
            del history[: bisect_left(history, now - reach, key=lambda each: each.stamp)]
            if not history:
                del self._recent[person]

    def _at(self, history: list[Sighting], now: float) -> Sighting | None:
        place = bisect_left(history, now, key=lambda each: each.stamp)
        before, after = history[max(place - 1, 0)], history[min(place, len(history) - 1)]
        if before.stamp < now <= after.stamp <= before.stamp + self.max_gap and before.frame == after.frame:
            share = (now - before.stamp) / (after.stamp - before.stamp)
            return before._replace(point=tuple(a + share * (b - a) for a, b in zip(before[-1], after[-1], strict=True)))
        nearest = min(before, after, key=lambda each: abs(each.stamp - now))
        return nearest if abs(nearest.stamp - now) <= SAME_MOMENT else None


def find_truth(recording: Recording, given: str | None) -> Truth | None:
    """`given` is a topic, a CSV file or 'none'. Otherwise it is the topic with 'truth' in its name, if any."""
    bag, candidates = recording.bag, of_kind(recording.bag, *_KINDS)
    if given is not None and Path(given).is_file():
        clock, rows = read_truth_table(Path(given))
        return Truth(given, (Sighting(when, None, person, None, (x, y, 0.0)) for when, person, x, y in rows), clock)
    if given is not None and given.lower().endswith(".csv"):
        raise InputError(f"{given}: no such file")
    if given is None:
        topic = choose(bag, "--truth", [name for name in candidates if "truth" in name], ("ground_truth/people",))
    else:
        topic = named(bag, "--truth", given, candidates)
    if topic is None:
        return None
    if bag.topics[topic].kind == "Person":
        return Truth(topic, _labels(recording, topic), max_gap=0.0)
    recording.every_frame = True
    return Truth(topic, _arrays(recording, topic))


def _base_from(frame: str | None, recording: Recording, moment: Moment, mount: Mount) -> Transform:
    if frame == recording.survey.lidar_frame:
        return Transform.from_mount(recording.poses.mount(frame, moment.stamp) or mount)
    if frame:
        return recording.poses.into_base(frame, moment.stamp, moment.odometry)
    odometry = moment.odometry
    return Transform.planar(odometry.x, odometry.y, odometry.yaw).inverse() if odometry else IDENTITY


def _decoded(recording: Recording, topics: list[str]) -> Iterator[tuple[int, str, Any]]:
    for time, topic, data in recording.bag.entries(topics, max(recording.start - round(MAX_GAP * 1e9), 0)):
        try:
            yield time, topic, recording.bag.decode(topic, data)
        except UnusableReading as fault:
            recording.faults.add(str(fault), recording.seconds(time))


def _arrays(recording: Recording, topic: str) -> Iterator[Sighting]:
    """A person is their place in a PoseArray, or their marker's id."""
    for time, _, message in _decoded(recording, [topic]):
        people: list[tuple]
        if hasattr(message, "poses"):
            yield Sighting(stamp_of(message), time, None, None, ())
            people = [(message, place, pose) for place, pose in enumerate(message.poses)]
        else:
            people = [(each, (each.ns, each.id), each.pose) for each in message.markers if each.action == _MARKER_ADD]
        for stamped, person, pose in people:
            if point := _point(pose):
                yield Sighting(stamp_of(stamped), time, person, frame_of(stamped), point)


def _labels(recording: Recording, topic: str) -> Iterator[Sighting]:
    """The leg_tracker benchmark's labels have no header: they are in the lidar's frame, for the scan before them."""
    stamp = None
    for time, name, message in _decoded(recording, [topic, recording.topics.lidar]):
        if name != topic:
            stamp = stamp_of(message)
        elif not (hasattr(message, "pose") and hasattr(message, "id")):
            raise InputError(f"{topic}: its messages have no pose and id; use --truth none")
        elif stamp is not None and (point := _point(message.pose)):
            yield Sighting(stamp, time, message.id, recording.survey.lidar_frame, point)


def _point(pose: Any) -> tuple[float, float, float] | None:
    """None for NaN, which keeps the place of someone who is absent."""
    point = pose.position.x, pose.position.y, pose.position.z
    return point if math.isfinite(sum(point)) else None
