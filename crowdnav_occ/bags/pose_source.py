"""Where the recorded robot and its frames were, as the bag's odometry and transforms stream past."""

import math
import re

from crowdnav_occ.bags.bag import Bag
from crowdnav_occ.bags.survey import Survey
from crowdnav_occ.bags.topics import Topics
from crowdnav_occ.datatypes import Mount, Odometry
from crowdnav_occ.perception.sensing.messages import add_transforms, odometry_from, stamp_of, transform_from
from crowdnav_occ.perception.sensing.odometry import MAX_EXTRAPOLATION, OdometryHistory
from crowdnav_occ.perception.sensing.transforms import IDENTITY, Transform, TransformError, TransformPending

VELOCITY_SPAN = 0.1  # s over which poses from the transforms are differenced
ODOMETRY_SPACING = 0.025  # s; interpolating over this errs by under a millimetre, so closer samples are skipped
REMEMBERED_MESSAGES = 100
# Where a serialised message has its stamp, and a TFMessage its first, in ROS 1 and ROS 2 alike.
_HEADER_STAMP, _FIRST_STAMP = slice(4, 12), slice(8, 16)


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
        self._seen: dict[bytes, list[tuple[str, str, Transform]]] = {}

    def take_in(self, topic: str, data: bytes) -> None:
        """One message of odometry or transforms."""
        if topic == self._topics.odometry:
            self._take_odometry(topic, data)
        elif self._is_needed(data):
            self._take_transforms(topic, data)

    def is_known(self, stamp: float) -> bool:
        """Whether waiting for later messages would change nothing about this stamp."""
        if self._topics.odometry and not (self._history.stamps and self._history.stamps[-1] >= stamp):
            return False
        try:
            for target, source in self._routes:
                self._transforms.lookup(target, source, stamp)
        except TransformError as error:
            return not isinstance(error, TransformPending)
        return True

    def odometry(self, stamp: float) -> Odometry | None:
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

    def _take_odometry(self, topic: str, data: bytes) -> None:
        stamps = self._history.stamps
        if not (stamps and 0 < _seconds(data[_HEADER_STAMP]) - stamps[-1] < ODOMETRY_SPACING):
            message = self._bag.decode(topic, data)
            self._history.add(stamp_of(message), odometry_from(message))

    def _take_transforms(self, topic: str, data: bytes) -> None:
        """Fixed transforms are often sent again at 50 Hz or more; a message with only a new stamp is not decoded."""
        stamp, unstamped = _seconds(data[_FIRST_STAMP]), data.replace(data[_FIRST_STAMP], b"")
        if unstamped in self._seen:
            for link in self._seen[unstamped]:
                self._transforms.add(*link, stamp)
            return
        message = self._bag.decode(topic, data)
        add_transforms(self._transforms, message)
        if len(self._seen) >= REMEMBERED_MESSAGES:
            self._seen.clear()
        if all(stamp_of(link) == stamp for link in message.transforms):
            self._seen[unstamped] = [
                (link.header.frame_id, link.child_frame_id, transform_from(link))
                for link in message.transforms
                if self._is_needed(link.child_frame_id.encode())
            ]


def _seconds(stamp: bytes) -> float:
    return int.from_bytes(stamp[:4], "little") + int.from_bytes(stamp[4:], "little") / 1e9
