"""The one goal that the robot has at a time, from `goal_pose`, `path` or the action server."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Path

from crowdnav_occ.errors import UnusableReading
from crowdnav_occ.perception.sensing.messages import frame_of, pose_from
from crowdnav_occ.perception.sensing.transforms import IDENTITY, Transform
from crowdnav_occ.ros.io.paths import points_of
from crowdnav_occ.ros.io.sensors import Sensors

MAX_DISTANCE = 1e5  # m from the robot
SAME_GOAL = 0.5  # m from a path's end to the goal; Nav2's planners allow themselves this much

Ending = Callable[[bool, str], None]  # whether the goal was reached, and why it ended


@dataclass(eq=False)
class Goal:
    frame: str  # the odometry's, or one that is fixed in the world
    pose: Transform
    on_end: Ending | None = None
    path: tuple[str, np.ndarray] | None = None  # a frame, and (n, 3) points in it


class Goals:
    """Each new goal ends the one before it, even if it is refused: the robot is no longer wanted there."""

    def __init__(self, sensors: Sensors) -> None:
        self._sensors = sensors
        self.current: Goal | None = None
        self.last_ending: str | None = None

    def take_pose(self, message: PoseStamped, on_end: Ending | None = None) -> None:
        self._sensors.poll()
        self.end("pre-empted by a new goal")
        self.current = Goal(frame_of(message), IDENTITY, on_end)
        try:
            self.current.frame, to_frame = self._anchor(frame_of(message))
            self.current.pose = to_frame @ pose_from(message.pose, "it")
            self._check_distance()
        except UnusableReading as fault:
            self.end(f"goal in the frame {frame_of(message)!r} refused: {fault}")

    def take_path(self, message: Path) -> None:
        """A path that ends at the current goal guides the way there. Any other is a new goal; an empty one cancels."""
        self._sensors.poll()
        if not message.poses:
            self.end("cancelled by an empty path")
            return
        try:
            path = self.read_path(message)
            if not self._ends_at_goal(*path):
                self.take_pose(PoseStamped(header=message.header, pose=message.poses[-1].pose))
            if self.current:
                self.current.path = path
        except UnusableReading as fault:
            self.end(f"path in the frame {frame_of(message)!r} refused: {fault}")

    def follow(self, frame: str, points: np.ndarray, heading: float) -> None:
        """Carry on, without a stop, along (n, 3) points. Raises UnusableReading if they cannot be placed."""
        frame, to_frame = self._anchor(frame)
        end = to_frame @ Transform.planar(points[-1, 0], points[-1, 1], heading)
        self.current = Goal(frame, end, path=(frame, to_frame.apply(points)))
        self._check_distance()

    def read_path(self, message: Path) -> tuple[str, np.ndarray]:
        points = points_of(message)
        frame, to_frame = self._anchor(frame_of(message))
        return frame, to_frame.apply(points)

    def end(self, reason: str, reached: bool = False) -> None:
        goal, self.current, self.last_ending = self.current, None, reason
        if goal and goal.on_end:
            goal.on_end(reached, reason)

    def locate(self) -> tuple[tuple[float, float, float], np.ndarray | None]:
        """The goal's x, y and heading and its (n, 2) path, in the odometry frame as it lies now: `map` may jump."""
        assert self.current
        pose = self._sensors.odom_from(self.current.frame) @ self.current.pose
        if self.current.path is None:
            return (pose.x, pose.y, pose.yaw), None
        frame, points = self.current.path
        return (pose.x, pose.y, pose.yaw), np.ascontiguousarray(self._sensors.odom_from(frame).apply(points)[:, :2])

    def distance_left(self) -> float:
        """To the goal, along its path if it has one."""
        (x, y, _), path = self.locate()
        way = np.array([(x, y)]) if path is None else path
        distances = np.linalg.norm(way - self._sensors.odom_from(self._sensors.base_frame)[:2], axis=1)
        nearest = distances.argmin()
        return float(distances[nearest] + np.linalg.norm(np.diff(way[nearest:], axis=0), axis=1).sum())

    def fault(self) -> str | None:
        """Why the current goal cannot be located now."""
        goal = self.current
        try:
            for frame in {goal.frame, goal.path[0] if goal.path else goal.frame} if goal else ():
                self._sensors.odom_from(frame)
        except UnusableReading as fault:
            return str(fault)
        return None

    def _check_distance(self) -> None:
        base = self._sensors.odom_from(self._sensors.base_frame)
        if not math.dist(self.locate()[0][:2], base[:2]) <= MAX_DISTANCE:
            raise UnusableReading(f"it is farther than the limit of {MAX_DISTANCE:.0f} m")

    def _anchor(self, frame: str) -> tuple[str, Transform]:
        """The frame to keep something in, and the way there. A goal left in the robot's frame would run away."""
        odom_from_frame = self._sensors.odom_from(frame)
        if self._sensors.moves_with_robot(frame):
            return self._sensors.odom_frame, odom_from_frame
        return frame, IDENTITY

    def _ends_at_goal(self, frame: str, points: np.ndarray) -> bool:
        """Only an action's goal is worth keeping; otherwise the path's own end is the more exact."""
        if not (self.current and self.current.on_end):
            return False
        return math.dist(self._sensors.odom_from(frame).apply(points[-1])[:2], self.locate()[0][:2]) <= SAME_GOAL
