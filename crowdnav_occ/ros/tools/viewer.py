"""The `viewer` node, which runs beside RViz: it finds the robot's frames, and keeps the picture honest."""

import math
import time
from array import array

import numpy as np
from nav_msgs.msg import OccupancyGrid
from nav_msgs.msg import Odometry as OdometryMessage
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import QoSProfile
from sensor_msgs.msg import LaserScan, PointCloud2
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from crowdnav_occ.datatypes import Mount, Odometry
from crowdnav_occ.errors import UnusableReading
from crowdnav_occ.perception.sensing.messages import Message, frame_of, pose_from
from crowdnav_occ.perception.sensing.transforms import Transform
from crowdnav_occ.ros.io.endpoints import LATCHED, RELIABLE, STATIC_TRANSFORMS, TRANSFORMS, Mailbox, subscribe
from crowdnav_occ.ros.io.markers import FAULT, Sketch
from crowdnav_occ.ros.io.outgoing import header_message, transform_message
from crowdnav_occ.ros.spinning import spin_until
from crowdnav_occ.ros.tools.view import VIEW

SILENCE = 2.5  # s after which what a node last said is taken down
LIKELY = 50  # percent
_CYAN = 99  # in RViz's costmap colours, where 0 is clear and everything between is a shade of purple
_PERIOD, _DISCOVERY, _SETTLING = 0.05, 10.0, 1.5  # s


class Viewer(Node):
    """`mount` is the robot's `lidar_mount`, which stands in for TF where the lidar's frame is not in it."""

    def __init__(self, mount: Mount) -> None:
        super().__init__("viewer")
        self.odometry: OdometryMessage | None = None
        self.map_frame: str | None = None
        self._mount, self._children, self._lidar_frame = Transform.from_mount(mount), set[str](), ""
        self._grid: OccupancyGrid | None = None
        self._grid_heard = self._policy_heard = self._warned = -math.inf
        self._links = [
            Mailbox(self, TFMessage, "tf", TRANSFORMS),
            Mailbox(self, TFMessage, "tf_static", STATIC_TRANSFORMS),
        ]
        self._odometry = Mailbox(self, OdometryMessage, "odom")
        self._once = [
            subscribe(self, kind, name, self._take_reading)
            for kind, name in ((LaserScan, "scan"), (PointCloud2, "points"))
        ]
        self._transforms = None
        self._shown_grid = self.create_publisher(OccupancyGrid, f"{VIEW}/grid", RELIABLE)
        self._shown_estimate = self.create_publisher(OccupancyGrid, f"{VIEW}/estimate", RELIABLE)
        self._shown_hidden = self.create_publisher(OccupancyGrid, f"{VIEW}/hidden_people", RELIABLE)
        self._warning = self.create_publisher(MarkerArray, f"{VIEW}/markers", RELIABLE)
        subscribe(self, OccupancyGrid, "map", self._take_map, LATCHED)
        subscribe(self, OccupancyGrid, "crowdnav/grid", self._take_grid, RELIABLE)
        subscribe(self, OccupancyGrid, "crowdnav/grid_estimate", self._take_estimate, RELIABLE)
        subscribe(self, OccupancyGrid, "crowdnav/hidden_people", self._shown_hidden.publish, RELIABLE)
        subscribe(self, MarkerArray, "crowdnav/markers", self._take_markers, RELIABLE, raw=True)
        self.create_timer(_PERIOD, self._tick, clock=Clock(clock_type=ClockType.STEADY_TIME))

    @property
    def frames(self) -> tuple[str, str]:
        """The odometry's, and the base's."""
        if self.odometry is None:
            return "odom", "base_link"
        return frame_of(self.odometry) or "odom", self.odometry.child_frame_id.lstrip("/") or "base_link"

    def survey(self) -> None:
        """Listen for odometry, which names the frames, and then a little longer for TF and a map."""
        deadline = time.monotonic() + _DISCOVERY
        spin_until(lambda: self.odometry or time.monotonic() > deadline, self)
        deadline = time.monotonic() + _SETTLING
        spin_until(lambda: time.monotonic() > deadline, self)

    def complete_tf(self) -> bool:
        """If TF lacks the base or the lidar, copy it with them added to a topic that only RViz reads, and say so."""
        if self._missing_links():
            self._transforms = self.create_publisher(TFMessage, f"{VIEW}/tf", QoSProfile(depth=100))
        return self._transforms is not None

    def _missing_links(self) -> list[Message]:
        if self.odometry is None:
            return []
        (odom, base), stamp = self.frames, self.odometry.header.stamp
        links = {self._lidar_frame or base: (base, self._mount), base: (odom, self._pose())}
        messages = [
            transform_message(header_message(0.0, parent), child, pose)
            for child, (parent, pose) in links.items()
            if child not in self._children
        ]
        for message in messages:
            message.header.stamp = stamp
        return messages

    def _pose(self) -> Transform:
        try:
            return pose_from(self.odometry.pose.pose) if self.odometry else Transform()
        except UnusableReading:
            return Transform()

    def _tick(self) -> None:
        moving, static = ([link for message in mailbox for link in message.transforms] for mailbox in self._links)
        self._children.update(link.child_frame_id.lstrip("/") for link in (*moving, *static))
        for message in self._odometry:
            self.odometry = message
            moving += self._missing_links() if self._transforms else []
        if self._transforms and moving:
            self._transforms.publish(TFMessage(transforms=moving))
        now = time.monotonic()
        if self._grid and now - self._grid_heard > SILENCE:
            self._shown_estimate.publish(_filled(self._grid, np.zeros(len(self._grid.data))))
            self._shown_grid.publish(_out_of_sight(self._grid))
            self._shown_hidden.publish(_out_of_sight(self._grid))
            self._grid = None
        if now - self._policy_heard > SILENCE and now - self._warned > 0.5:
            self._warned, sketch, pose = now, Sketch(self.frames[0]), self._pose()
            sketch.status(Odometry(pose.x, pose.y, 0.0), 0.0, "the policy node is not running", FAULT)
            self._warning.publish(sketch.message)

    def _take_reading(self, message: Message) -> None:
        self._lidar_frame = frame_of(message)
        while self._once:
            self.destroy_subscription(self._once.pop())

    def _take_map(self, grid: OccupancyGrid) -> None:
        self.map_frame = frame_of(grid)

    def _take_markers(self, _: bytes) -> None:
        if self._warned > self._policy_heard:
            self._warning.publish(Sketch(self.frames[0]).message)
        self._policy_heard = time.monotonic()

    def _take_grid(self, grid: OccupancyGrid) -> None:
        self._grid, self._grid_heard = grid, time.monotonic()
        self._shown_grid.publish(grid)

    def _take_estimate(self, estimate: OccupancyGrid) -> None:
        """Only where the lidar cannot see, and only what is likely."""
        if self._grid and len(self._grid.data) == len(estimate.data):
            is_shown = (np.asarray(self._grid.data) < 0) & (np.asarray(estimate.data) >= LIKELY)
            self._shown_estimate.publish(_filled(estimate, _CYAN * is_shown))


def _filled(grid: OccupancyGrid, cells: np.ndarray) -> OccupancyGrid:
    return OccupancyGrid(header=grid.header, info=grid.info, data=array("b", cells.astype(np.int8).tobytes()))


def _out_of_sight(grid: OccupancyGrid) -> OccupancyGrid:
    """RViz keeps its last map, and takes an empty one for an error."""
    speck = OccupancyGrid(header=grid.header, data=[-1])
    speck.info.width, speck.info.height, speck.info.resolution, speck.info.origin = 1, 1, 1e-3, grid.info.origin
    return speck
