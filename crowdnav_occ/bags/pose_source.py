"""The pose source of a recording, fed as its odometry and transforms stream past."""

import math
import re

from crowdnav_occ.bags.bag import Bag
from crowdnav_occ.bags.topics import Topics
from crowdnav_occ.datatypes import Mount, Odometry
from crowdnav_occ.errors import UnusableReading
from crowdnav_occ.perception.sensing.messages import add_transforms, stamp_of
from crowdnav_occ.perception.sensing.odometry import MAX_EXTRAPOLATION
from crowdnav_occ.perception.sensing.pose_source import PoseSource
from crowdnav_occ.perception.sensing.transforms import Transform, TransformBuffer, TransformError, TransformPending
from crowdnav_occ.perception.sensing.twist_check import VELOCITY_SPAN, velocity_between
from crowdnav_occ.settings import Settings

ODOMETRY_SPACING = 0.035  # s; interpolating over this errs by under a millimetre, so closer samples are skipped
_MOST_SKIPPED = 10


class RecordedPoses(PoseSource):
    """Any transform's last value holds: old robots send fixed ones on /tf, and seldom."""

    def __init__(self, bag: Bag, topics: Topics, transforms: TransformBuffer, settings: Settings) -> None:
        def lookup(target: str, source: str, stamp: float | None) -> Transform:
            return transforms.lookup(target, source, stamp, math.inf)

        super().__init__(transforms, lookup, settings.frames, settings.robot.lidar_mount)
        self._bag, self._topics = bag, topics
        self._routes: list[tuple[str, str]] = []
        self._is_needed = re.compile(b"").search
        self._skipped = self._to_skip = 0

    def watch(self, lidar_frames: list[str], every_frame: bool) -> None:
        """Without `every_frame`, transform messages that name no link needed for a reading are not even decoded."""
        self.lidar_frames.update(frame for frame in lidar_frames if not self.is_fixed(frame))
        routes = [(self.odom_frame if self.is_fixed(frame) else self.base_frame, frame) for frame in lidar_frames]
        routes.append((self.base_frame, self.child_frame))
        if self.odom_frame and not self._topics.odometry:
            routes.append((self.odom_frame, self.child_frame))
        self._routes = [ends for ends in routes if ends[0] != ends[1] and self._are_related(*ends)]
        ancestors = self.transforms.ancestors
        needed = {frame for ends in self._routes for frame in set(ancestors(ends[0])) ^ set(ancestors(ends[1]))}
        pattern = b"" if every_frame else b"|".join(re.escape(frame.encode()) for frame in needed) or b"(?!)"
        self._is_needed = re.compile(pattern).search

    def take_in(self, topic: str, data: bytes) -> None:
        """One message of odometry or transforms."""
        if topic != self._topics.odometry:
            if self._is_needed(data):
                add_transforms(self.transforms, self._bag.decode(topic, data))
        elif self._skipped < self._to_skip:
            self._skipped += 1
        else:
            message, stamps = self._bag.decode(topic, data), self.history.stamps
            period = (stamp_of(message) - stamps[-1]) / (self._skipped + 1) if stamps else math.inf
            self._skipped, self._to_skip = (
                0,
                min(int(ODOMETRY_SPACING / period) - 1, _MOST_SKIPPED) if period > 0 else 0,
            )
            self.add_odometry(stamp_of(message), message)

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

    def base_from(self, frame: str, stamp: float, odometry: Odometry | None) -> Transform:
        """Takes points from any frame to the base's."""
        if odometry is None or self.moves_with_robot(frame):
            return self._base_from(frame, stamp)
        return Transform.planar(odometry.x, odometry.y, odometry.yaw).inverse() @ self.odom_from(frame, odometry, stamp)

    def _from_tf(self, stamp: float, tolerance: float) -> Odometry:
        child = self.transforms.lookup(self.odom_frame, self.child_frame, stamp, tolerance)
        pose = child if self.child_frame == self.base_frame else child @ self.base_from_child(stamp).inverse()
        self._height = pose.z
        return Odometry(pose.x, pose.y, pose.yaw)
