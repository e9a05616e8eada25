"""Where the robot, its lidars and any other frame are, from odometry and TF. The nodes and replay both ask here."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from pydantic import Field

from crowdnav_occ.config import Config
from crowdnav_occ.datatypes import Cloud, Mount, Odometry, Scan
from crowdnav_occ.errors import UnusableReading
from crowdnav_occ.perception.sensing.beam_order import BeamOrder
from crowdnav_occ.perception.sensing.messages import Message, frame_of, odometry_from, pose_from
from crowdnav_occ.perception.sensing.odometry import OdometryHistory
from crowdnav_occ.perception.sensing.transforms import IDENTITY, Transform, TransformBuffer, TransformError
from crowdnav_occ.perception.sensing.twist_check import TwistCheck

Lookup = Callable[[str, str, float | None], Transform]  # target, source, and a stamp or None for the latest

_BASE_NAMES = ("base_link", "base_footprint", "base")
_WORLD_NAMES = ("odom", "odom_combined", "map", "world", "earth")
_NO_MOUNT: Mount = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0)


class FrameConfig(Config):
    base: str = Field(default="", description="the frame of the commands and the footprint; by default found in TF")
    mounts: dict[str, Mount] = Field(
        default={}, description="x y z roll pitch yaw in the base frame, by frame, of lidars that TF does not have"
    )


def is_base(frame: str) -> bool:
    """By REP 105's names, perhaps after a robot's prefix."""
    return frame.rpartition("/")[2] in _BASE_NAMES


class PoseSource:
    """`lookup` reads `transforms` by its host's rules on how old a transform may be.

    A `lidar_mount` that is not zero overrides TF, for as long as there is only one lidar.
    """

    def __init__(
        self,
        transforms: TransformBuffer,
        lookup: Lookup,
        config: FrameConfig | None = None,
        lidar_mount: Mount = _NO_MOUNT,
    ) -> None:
        self.transforms, self._lookup, self._config = transforms, lookup, config or FrameConfig()
        self._mounts = {frame.lstrip("/"): mount for frame, mount in self._config.mounts.items()}
        self._lidar_mount = lidar_mount if any(lidar_mount) else None
        self.odom_frame = self.child_frame = self.base_frame = ""  # the child is the one that the odometry follows
        self.lidar_frames: set[str] = set()
        self.history, self.twist = OdometryHistory(), TwistCheck()
        self.newest: Odometry | None = None
        self._height = 0.0  # of the base in the odometry frame
        self._found_for: tuple[str, str, int, int] | None = None
        self._beam_orders: dict[str, BeamOrder] = defaultdict(BeamOrder)
        self._last_mounts: dict[str, tuple[Transform, Mount]] = {}

    def follow(self, odom_frame: str, child_frame: str) -> None:
        """Name the odometry's frames, and find the base. Lidar odometry follows its sensor, which may face any way."""
        if (state := (odom_frame, child_frame, self.transforms.revision, len(self.lidar_frames))) != self._found_for:
            self.odom_frame, self.child_frame = odom_frame, child_frame
            self.base_frame, self._found_for = self._config.base.lstrip("/") or self._find_base(), state

    def add_odometry(self, stamp: float, message: Message) -> Odometry:
        """Take in a nav_msgs/Odometry. Returns the base's pose and checked velocity."""
        self.follow(frame_of(message) or "odom", message.child_frame_id.lstrip("/") or "base_link")
        base_from_child = self.base_from_child(None)
        odometry, self._height = odometry_from(message, base_from_child), message.pose.pose.position.z
        if base_from_child is not IDENTITY:
            self._height = (pose_from(message.pose.pose) @ base_from_child.inverse()).z
        self.newest = self.twist.checked(stamp, odometry)
        self.history.add(stamp, self.newest)
        return self.newest

    def base_from_child(self, stamp: float | None) -> Transform:
        if self.child_frame == self.base_frame:
            return IDENTITY
        try:
            return self._lookup(self.base_frame, self.child_frame, stamp)
        except TransformError:
            if mount := self._configured_mount(self.child_frame):
                return Transform.from_mount(mount)
            raise

    def odometry(self, stamp: float) -> Odometry:
        return self.history.at(stamp)

    def moves_with_robot(self, frame: str) -> bool:
        """Whether a frame is on the robot's body, rather than fixed in the world as a map or a dock is."""
        above, prefix = self.transforms.ancestors(frame), self.base_frame[: self.base_frame.rfind("/") + 1]
        # Some robots hang base_link and base_footprint side by side from the odometry frame.
        body = self._body(self.base_frame) | {prefix + name for name in _BASE_NAMES}
        return frame in self._mounts or not body.isdisjoint(above)

    def is_fixed(self, frame: str) -> bool:
        """Whether a frame is known to stay behind when the robot moves."""
        if not self.odom_frame or frame == self.base_frame:
            return frame == "map"
        root = self.transforms.ancestors(frame, static=True)[-1]
        is_world = root in self.transforms.ancestors(self.odom_frame) or root.rpartition("/")[2] in _WORLD_NAMES
        return is_world and not self.moves_with_robot(frame)

    def odom_from(self, frame: str, base: Odometry, stamp: float | None = None) -> Transform:
        """Any frame's pose in the odometry frame, while the robot is at `base`."""
        if frame == self.odom_frame:
            return IDENTITY
        only_by_base = not self._are_related(frame, self.odom_frame) and self._are_related(frame, self.base_frame)
        if not (only_by_base or self.moves_with_robot(frame)):
            return self._lookup(self.odom_frame, frame, stamp)
        return Transform.planar(base.x, base.y, base.yaw) @ self.base_from(frame, stamp)

    def mount(self, frame: str, stamp: float | None) -> Mount | None:
        """A lidar's pose in the base frame. None leaves it to the robot's `lidar_mount`."""
        if len(self.lidar_frames) <= 1 and (self._lidar_mount or frame == self.base_frame):
            return self._lidar_mount
        pose = self.base_from(frame, stamp)
        if frame not in self._last_mounts or pose != self._last_mounts[frame][0]:
            self._last_mounts[frame] = pose, pose.mount
        return self._last_mounts[frame][1]

    def placed(self, reading: Scan | Cloud, frame: str, stamp: float) -> Scan | Cloud:
        """A reading that came in `frame`, with its mount and its beams' order. `stamp` is on the odometry's clock."""
        if not self.is_fixed(frame):
            self.lidar_frames.add(frame)
            reading = replace(reading, mount=self.mount(frame, stamp))
            if isinstance(reading, Scan) and reading.time_increment > 0 and self.odom_frame:
                return self._beam_orders[reading.name].corrected(reading, stamp, self.odometry)
            return reading
        if isinstance(reading, Scan):
            raise UnusableReading(f"the scan is in the frame {frame!r}, which does not move with the robot")
        # Such a cloud no longer says where it was seen from, so it is cast from the robot.
        base, mount = self.odometry(stamp), self._lidar_mount or _NO_MOUNT
        lidar = Transform.planar(base.x, base.y, base.yaw)._replace(z=self._height) @ Transform.from_mount(mount)
        points = np.asarray(reading.points)
        with np.errstate(invalid="ignore", over="ignore"):
            points = (lidar.inverse() @ self.odom_from(frame, base, stamp)).apply(points[points.any(axis=1)])
            return replace(reading, points=points.astype(np.float32), times=None, mount=mount)

    def reset(self) -> None:
        self.newest = None
        self.history.clear()
        self.twist.reset()

    def base_from(self, frame: str, stamp: float | None) -> Transform:
        """The pose of a frame that is on the robot."""
        if not self._are_related(frame, self.base_frame):
            if mount := self._configured_mount(frame):
                return Transform.from_mount(mount)
            if self.child_frame != self.base_frame and self._are_related(frame, self.child_frame):
                return self.base_from_child(stamp) @ self._lookup(self.child_frame, frame, stamp)
        return self._lookup(self.base_frame, frame, stamp)

    def _configured_mount(self, frame: str) -> Mount | None:
        return (self._lidar_mount if self.lidar_frames == {frame} else None) or self._mounts.get(frame)

    def _find_base(self) -> str:
        child, ancestors = self.child_frame, self.transforms.ancestors
        if is_base(child):
            return child
        body = self._body(child)
        if named := [name for name in self.transforms.frames if is_base(name) and not body.isdisjoint(ancestors(name))]:
            return min(named, key=lambda name: (len(ancestors(name)), name))
        if self._configured_mount(child):
            return "base_link"
        if not self.odom_frame:
            return child
        # The root of the robot's description, whatever it is called.
        return next(name for name in reversed(ancestors(child, static=True)) if name in body)

    def _body(self, frame: str) -> set[str]:
        """A frame on the robot, and those above it as far as the first that is fixed in the world."""
        body = {frame}
        for name in self.transforms.ancestors(frame)[1:]:
            if name == self.odom_frame or name.rpartition("/")[2] in _WORLD_NAMES:
                break
            body.add(name)
        return body

    def _are_related(self, frame: str, other: str) -> bool:
        return self.transforms.ancestors(frame)[-1] == self.transforms.ancestors(other)[-1]
