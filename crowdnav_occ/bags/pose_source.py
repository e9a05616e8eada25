"""The pose source of a recording, fed as its odometry and transforms stream past."""

import math
import re
from dataclasses import dataclass, field
from types import SimpleNamespace

from crowdnav_occ.bags.bag import Bag
from crowdnav_occ.bags.topics import Topics
from crowdnav_occ.datatypes import Mount, Odometry
from crowdnav_occ.errors import UnusableReading
from crowdnav_occ.perception.sensing.messages import Message, add_transforms, stamp_of, transform_from
from crowdnav_occ.perception.sensing.odometry import MAX_EXTRAPOLATION
from crowdnav_occ.perception.sensing.pose_source import PoseSource
from crowdnav_occ.perception.sensing.transforms import Transform, TransformBuffer, TransformError, TransformPending
from crowdnav_occ.perception.sensing.twist_check import VELOCITY_SPAN, velocity_between
from crowdnav_occ.settings import Settings

SPACING = 0.045  # s; interpolating over this errs by about a millimetre, so closer samples are not decoded
_STILL_SPACING = 0.4  # s, for transforms that have not changed; if they then have, those between are decoded after all
_MOST_SKIPPED = 40
_MOST_STREAMS = 1000


@dataclass
class _Stream:
    """One publisher's messages, of which the last two stamps say how many to skip."""

    stamp: float = math.nan
    stride: int = 1
    skipped: list[bytes] = field(default_factory=list)
    transforms: list[Transform] = field(default_factory=list)  # in the last one that was decoded
    is_still: bool = False

    def skips(self, data: bytes) -> bool:
        if skips := len(self.skipped) + 1 < self.stride:
            self.skipped.append(data)
        return skips

    def decoded(self, stamp: float) -> None:
        period, spacing = (stamp - self.stamp) / (len(self.skipped) + 1), _STILL_SPACING if self.is_still else SPACING
        self.stamp, self.skipped = stamp, []
        # At most doubling, so that two stamps that happen to be close do not open a gap.
        self.stride = max(min(int(spacing / period), 2 * self.stride, _MOST_SKIPPED), 1) if period > 0 else 1


class RecordedPoses(PoseSource):
    """Any transform's last value holds: old robots send fixed ones on /tf, and seldom."""

    def __init__(self, bag: Bag, topics: Topics, transforms: TransformBuffer, settings: Settings) -> None:
        def lookup(target: str, source: str, stamp: float | None) -> Transform:
            return transforms.lookup(target, source, stamp, math.inf)

        super().__init__(transforms, lookup, settings.frames, settings.robot.lidar_mount)
        self._bag, self._topics = bag, topics
        self._routes: list[tuple[str, str]] = []
        self._streams: dict[tuple, _Stream] = {}
        self._needed: set[str] = set()
        self._every_frame, self._find_needed = True, re.compile(b"(?!)").findall

    def watch(self, lidar_frames: list[str], every_frame: bool) -> None:
        """Without `every_frame`, transform messages that name no link needed for a reading are not even decoded."""
        self.lidar_frames.update(frame for frame in lidar_frames if not self.is_fixed(frame))
        routes = [(self.odom_frame if self.is_fixed(frame) else self.base_frame, frame) for frame in lidar_frames]
        routes.append((self.base_frame, self.child_frame))
        if self.odom_frame and not self._topics.odometry:
            routes.append((self.odom_frame, self.child_frame))
        self._routes = [ends for ends in routes if ends[0] != ends[1] and self._are_related(*ends)]
        ancestors = self.transforms.ancestors
        self._needed = {frame for ends in self._routes for frame in set(ancestors(ends[0])) ^ set(ancestors(ends[1]))}
        pattern = b"|".join(re.escape(frame.encode()) for frame in sorted(self._needed)) or b"(?!)"
        self._every_frame, self._find_needed = every_frame, re.compile(pattern).findall

    def take_in(self, topic: str, data: bytes) -> None:
        """One message of odometry or transforms."""
        if topic == self._topics.odometry:
            if not (stream := self._stream(topic)).skips(data):
                message = self._bag.decode(topic, data)
                stream.decoded(stamp_of(message))
                self.add_odometry(stamp_of(message), message)
        elif names := self._find_needed(data):
            if not (stream := self._stream(topic, len(data), *names)).skips(data):
                self._take_transforms(stream, topic, data)
        elif self._every_frame:
            add_transforms(self.transforms, self._bag.decode(topic, data))

    def is_known(self, stamp: float) -> bool:
        """Whether waiting for later messages would change nothing about this stamp."""
        if self._topics.odometry and not (self.history.stamps and self.history.stamps[-1] >= stamp):
            return False
        try:
            for target, source in self._routes:
                self.transforms.lookup(target, source, stamp)
        except TransformError as error:
            return not isinstance(error, TransformPending)
        return True

    def odometry(self, stamp: float) -> Odometry:
        if self._topics.odometry:
            return super().odometry(stamp)
        now, before = self._from_tf(stamp, MAX_EXTRAPOLATION), self._from_tf(stamp - VELOCITY_SPAN, math.inf)
        velocity, turn_rate = velocity_between(before, now, VELOCITY_SPAN)
        return Odometry(now.x, now.y, now.yaw, velocity.real, velocity.imag, turn_rate)

    def mount(self, frame: str, stamp: float | None) -> Mount | None:
        """A bag's only lidar may do without one, since nothing moves on the strength of it."""
        try:
            return super().mount(frame, stamp)
        except UnusableReading:
            if len(self.lidar_frames) > 1:
                raise
            return None

    def into_base(self, frame: str, stamp: float, odometry: Odometry | None) -> Transform:
        """Takes points from any frame to the base's."""
        if odometry is None or self.moves_with_robot(frame):
            return self.base_from(frame, stamp)
        return Transform.planar(odometry.x, odometry.y, odometry.yaw).inverse() @ self.odom_from(frame, odometry, stamp)

    def _take_transforms(self, stream: _Stream, topic: str, data: bytes) -> None:
        if not (links := self._add_transforms(topic, data)):
            return
        transforms = [transform_from(link) for link in links]
        # With `every_frame` the message's other links count too, and those may be moving.
        was_still, stream.is_still = stream.is_still, transforms == stream.transforms and not self._every_frame
        skipped, stream.transforms = stream.skipped, transforms
        stream.decoded(stamp_of(links[0]))
        for earlier in skipped if was_still and not stream.is_still else ():
            self._add_transforms(topic, earlier)

    def _add_transforms(self, topic: str, data: bytes) -> list[Message]:
        """Returns the links that readings need."""
        links = self._bag.decode(topic, data).transforms
        needed = [link for link in links if link.child_frame_id.lstrip("/") in self._needed]
        add_transforms(self.transforms, SimpleNamespace(transforms=links if self._every_frame else needed))
        return needed

    def _stream(self, *key: object) -> _Stream:
        """Publishers on one topic are told apart by the length of their messages, and the frames that they name."""
        if key not in self._streams:
            if len(self._streams) >= _MOST_STREAMS:
                self._streams.clear()
            self._streams[key] = _Stream()
        return self._streams[key]

    def _from_tf(self, stamp: float, tolerance: float) -> Odometry:
        child = self.transforms.lookup(self.odom_frame, self.child_frame, stamp, tolerance)
        pose = child if self.child_frame == self.base_frame else child @ self.base_from_child(stamp).inverse()
        self._height = pose.z
        return Odometry(pose.x, pose.y, pose.yaw)
