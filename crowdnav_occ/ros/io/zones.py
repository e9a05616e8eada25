"""Where the robot must not go, and where it must go slowly: masks, and Nav2's `speed_limit`."""

import math
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec

import numpy as np
from nav_msgs.msg import OccupancyGrid
from rclpy.exceptions import InvalidTopicNameException
from rclpy.node import Node

from crowdnav_occ.datatypes import KeepOut
from crowdnav_occ.errors import InputError, UnusableReading
from crowdnav_occ.perception.sensing.messages import Message, frame_of, pose_from
from crowdnav_occ.perception.sensing.transforms import Transform
from crowdnav_occ.ros.io.endpoints import LATCHED, RELIABLE, subscribe
from crowdnav_occ.ros.io.sensors import Sensors
from crowdnav_occ.settings import Settings

KEEP_OUT, SPEED_PERCENT, SPEED_ABSOLUTE = range(3)  # CostmapFilterInfo's types
LETHAL = 100  # Nav2 takes lower values as preferences, which its planner has already weighed
_SCAN_PERIOD = 0.2  # s, at worst, until the next decision


@dataclass(frozen=True, eq=False)
class Mask:
    frame: str
    origin: Transform  # of cell (0, 0)'s corner
    resolution: float
    cells: np.ndarray  # [row, column]

    @classmethod
    def read(cls, grid: OccupancyGrid) -> "Mask":
        info = grid.info
        if not 0 < len(grid.data) == info.width * info.height:
            raise UnusableReading(f"it has {len(grid.data)} cells for a size of {info.width} by {info.height}")
        if not (0 < info.resolution < math.inf and frame_of(grid)):
            raise UnusableReading(f"its resolution is {info.resolution:g} and its frame is {frame_of(grid)!r}")
        cells = np.frombuffer(grid.data, np.int8).reshape(info.height, info.width)
        return cls(frame_of(grid), pose_from(info.origin, "its origin"), info.resolution, cells)

    @property
    def layout(self) -> tuple:
        return self.frame, self.origin, self.resolution, self.cells.shape


@dataclass
class _Filter:
    fault: str | None
    kind: int = KEEP_OUT
    base: float = 0.0
    multiplier: float = 1.0
    mask: Mask | None = None
    subscription: object = None


class Zones:
    """The masks that are obeyed are published again under fixed names, for RViz."""

    def __init__(self, node: Node, sensors: Sensors, settings: Settings) -> None:
        self._node, self._sensors, self._robot = node, sensors, settings.robot
        self._filters: list[_Filter] = []
        self._margin = settings.ros.keep_out_margin
        self._keep_out: Mask | None = None  # all of them together
        self._speed_limit = math.inf
        self._shown_keep_out = node.create_publisher(OccupancyGrid, "crowdnav/keep_out", LATCHED)
        self._shown_speeds = node.create_publisher(OccupancyGrid, "crowdnav/speed_mask", LATCHED)
        try:
            if settings.ros.keep_out_mask:
                self._filters.append(_Filter(None))
                self._listen(self._filters[-1], settings.ros.keep_out_mask)
            self._connect_nav2(settings.ros.costmap_filters)
        except InvalidTopicNameException as error:
            raise InputError(f"ros.keep_out_mask or ros.costmap_filters: {' '.join(str(error).split())}") from None

    def fault(self) -> str | None:
        """Why the robot cannot tell which zone it is in."""
        for each in self._filters:
            if each.fault or each.mask is None:
                return each.fault
            try:
                self._sensors.odom_from(each.mask.frame)
            except UnusableReading as fault:
                return f"not localised on the masks: {fault}"
        return None

    def keep_out(self) -> KeepOut | None:
        """As it lies in the odometry frame now. Only while there is no fault."""
        if (mask := self._keep_out) is None:
            return None
        origin = self._sensors.odom_from(mask.frame) @ mask.origin
        return KeepOut(mask.cells, mask.resolution, (origin.x, origin.y, origin.yaw), self._margin)

    def speed_limit(self) -> float:
        """In m/s. Only while there is no fault."""
        return min([self._speed_limit, *(self._limit_on(each) for each in self._filters if each.kind != KEEP_OUT)])

    def _limit_on(self, speeds: _Filter) -> float:
        """The speed from which the robot can still brake to the limit of each cell ahead."""
        mask, pose, robot = speeds.mask, self._sensors.pose, self._robot
        assert mask and pose
        unbraked = robot.max_speed * (robot.command_delay + _SCAN_PERIOD)
        ahead = np.arange(0, unbraked + robot.max_speed**2 / (2 * robot.max_acceleration), 0.05)
        course = pose.yaw + math.atan2(pose.vy, pose.vx or 1e-3)
        way = np.column_stack([pose.x + ahead * math.cos(course), pose.y + ahead * math.sin(course)])
        on_mask = (self._sensors.odom_from(mask.frame) @ mask.origin).inverse().apply(way)
        column, row = np.floor(on_mask[:, :2] / mask.resolution).astype(int).T
        inside = (row >= 0) & (row < mask.cells.shape[0]) & (column >= 0) & (column < mask.cells.shape[1])
        values = mask.cells[row[inside], column[inside]].astype(float)
        limits = (values * speeds.multiplier + speeds.base) * self._unit(speeds.kind == SPEED_PERCENT)
        room = np.maximum(ahead[inside] - unbraked, 0)
        is_limited = (values > 0) & (limits > 0)  # to Nav2, 0 is no limit
        return float(np.sqrt(limits**2 + 2 * robot.max_acceleration * room).min(where=is_limited, initial=math.inf))

    def _unit(self, is_percentage: bool) -> float:
        return self._robot.max_speed / 100 if is_percentage else 1.0

    def _connect_nav2(self, info_topics: tuple[str, ...]) -> None:
        if find_spec("nav2_msgs") is None:
            if info_topics:
                raise InputError("ros.costmap_filters needs the nav2_msgs package")
            return
        from nav2_msgs.msg import CostmapFilterInfo, SpeedLimit

        subscribe(self._node, SpeedLimit, "speed_limit", self._take_speed_limit, RELIABLE)
        for topic in info_topics:
            self._filters.append(each := _Filter(None))
            name = subscribe(self._node, CostmapFilterInfo, topic, partial(self._take_info, each), LATCHED).topic_name
            each.fault = f"waiting for a mask's description on {name}"

    def _take_speed_limit(self, message: Message) -> None:
        if message.speed_limit >= 0:
            self._speed_limit = message.speed_limit * self._unit(message.percentage) or math.inf
        else:
            self._node.get_logger().warning(f"ignoring a speed limit of {message.speed_limit}")

    def _take_info(self, each: _Filter, info: Message) -> None:
        each.kind, each.base, each.multiplier, each.mask = info.type, info.base, info.multiplier, None
        if each.subscription:
            self._node.destroy_subscription(each.subscription)
            each.subscription = None
        try:
            if info.type > SPEED_ABSOLUTE or not math.isfinite(info.base + info.multiplier):
                each.fault = f"{info.filter_mask_topic} is described as neither a keep-out nor a speed mask"
            else:
                self._listen(each, info.filter_mask_topic)
        except InvalidTopicNameException:
            each.fault = f"a mask's description names {info.filter_mask_topic!r}, which is not a topic's name"

    def _listen(self, each: _Filter, topic: str) -> None:
        each.subscription = subscription = subscribe(
            self._node, OccupancyGrid, topic, lambda grid: self._take_mask(each, grid, subscription.topic_name), LATCHED
        )
        each.fault = f"waiting for the mask on {subscription.topic_name}"

    def _take_mask(self, each: _Filter, grid: OccupancyGrid, topic: str) -> None:
        try:
            each.mask, each.fault = Mask.read(grid), None
            if each.kind == KEEP_OUT:
                self._merge_keep_outs(each.mask)
        except UnusableReading as fault:
            each.mask, each.fault = None, f"the mask on {topic} is unusable: {fault}"
            return
        (self._shown_keep_out if each.kind == KEEP_OUT else self._shown_speeds).publish(grid)

    def _merge_keep_outs(self, newest: Mask) -> None:
        masks = [each.mask for each in self._filters if each.kind == KEEP_OUT and each.mask]
        if any(mask.layout != newest.layout for mask in masks):
            raise UnusableReading("another keep-out mask has a different size or origin; draw them in one")
        cells = np.any([mask.cells >= LETHAL for mask in masks], axis=0)
        self._keep_out = Mask(newest.frame, newest.origin, newest.resolution, cells)
