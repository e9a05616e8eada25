"""Where the recorded robot and its frames were, as the bag's odometry and transforms stream past."""

import math
import re

from crowdnav_occ.datatypes import Odometry
from crowdnav_occ.evaluation.bags.bag import Bag
from crowdnav_occ.evaluation.bags.survey import Survey
from crowdnav_occ.evaluation.bags.topics import Topics
from crowdnav_occ.perception.messages import add_transforms, odometry_from, stamp_of
from crowdnav_occ.perception.odometry import MAX_EXTRAPOLATION, OdometryHistory
from crowdnav_occ.perception.transforms import IDENTITY, Transform, TransformError, TransformPending
from crowdnav_occ.robot import Mount

VELOCITY_SPAN = 0.1  # s over which poses from the transforms are differenced
_FIRST_STAMP = slice(8, 16)  # of a serialised TFMessage, in ROS 1 and ROS 2 alike


class Whereabouts:
    def __init__(self, bag: Bag, topics: Topics, survey: Survey, every_frame: bool) -> None:
        """Without `every_frame`, transform messages that name no link needed for a reading are not even decoded."""
        self._bag, self._topics, self._survey = bag, topics, survey
        self._transforms = survey.transforms.copy()
        self._history = OdometryHistory()
        self._routes = [(survey.base_frame, survey.lidar_frame)] if survey.has_mount else []
        if survey.odom_frame and not topics.odometry:
            self._routes.append((survey.odom_frame, survey.base_frame))
        ancestors = self._transforms.ancestors
        needed = {frame for ends in self._routes for frame in set(ancestors(ends[0])) ^ set(ancestors(ends[1]))}
        pattern = b"" if every_frame else b"|".join(re.escape(frame.encode()) for frame in needed) or b"(?!)"
        self._is_needed = re.compile(pattern).search
        self._last_mount: tuple[Transform, Mount] = (IDENTITY, IDENTITY.mount)
        self._unstamped = b""
        self._repeat: tuple[str, bytes] | None = None

    def take_in(self, topic: str, data: bytes) -> None:
        """One message of odometry or transforms."""
        if topic == self._topics.odometry:
            message = self._bag.decode(topic, data)
            self._history.add(stamp_of(message), odometry_from(message))
        elif self._is_needed(data):
            # Fixed transforms are often sent again at 50 Hz or more. Of such a run only the ends need decoding.
            unstamped = data.replace(data[_FIRST_STAMP], b"")
            if unstamped == self._unstamped:
                self._repeat = topic, data
                return
            self._catch_up()
            self._unstamped = b""
            add_transforms(self._transforms, self._bag.decode(topic, data))
            self._unstamped = unstamped

    def is_known(self, stamp: float) -> bool:
        """Whether waiting for later messages would change nothing about this stamp."""
        if self._topics.odometry and not (self._history.stamps and self._history.stamps[-1] >= stamp):
            return False
        self._catch_up()
        try:
            for target, source in self._routes:
                self._transforms.lookup(target, source, stamp)
        except TransformError as error:
            return not isinstance(error, TransformPending)
        return True

    def odometry(self, stamp: float) -> Odometry | None:
        self._catch_up()
        odom, base = self._survey.odom_frame, self._survey.base_frame
        if odom is None:
            return None
        if self._topics.odometry:
            return self._history.at(stamp)
        pose = self._transforms.lookup(odom, base, stamp, MAX_EXTRAPOLATION)
        step = self._transforms.lookup(odom, base, stamp - VELOCITY_SPAN, math.inf).inverse() @ pose
        return Odometry(pose.x, pose.y, pose.yaw, *(part / VELOCITY_SPAN for part in (step.x, step.y, step.yaw)))

    def mount(self, stamp: float) -> Mount | None:
        """The last one known: old robots send fixed transforms on /tf, and seldom."""
        if not self._survey.has_mount:
            return None
        pose = self._transforms.lookup(self._survey.base_frame, self._survey.lidar_frame, stamp, math.inf)
        if pose != self._last_mount[0]:
            self._last_mount = pose, pose.mount
        return self._last_mount[1]

    def moves_with_robot(self, frame: str) -> bool:
        above_base = self._transforms.ancestors(self._survey.base_frame)
        body = above_base[: above_base.index(odom)] if (odom := self._survey.odom_frame) in above_base else above_base
        return not set(body).isdisjoint(self._transforms.ancestors(frame))

    def base_from(self, frame: str, stamp: float, odometry: Odometry | None) -> Transform:
        """Takes points from any frame to the base's."""
        if odometry is None or self._survey.odom_frame is None or self.moves_with_robot(frame):
            return self._transforms.lookup(self._survey.base_frame, frame, stamp, math.inf)
        odom_from_frame = self._transforms.lookup(self._survey.odom_frame, frame, stamp, math.inf)
        return Transform.planar(odometry.x, odometry.y, odometry.yaw).inverse() @ odom_from_frame

    def _catch_up(self) -> None:
        repeat, self._repeat = self._repeat, None
        if repeat:
            add_transforms(self._transforms, self._bag.decode(*repeat))
