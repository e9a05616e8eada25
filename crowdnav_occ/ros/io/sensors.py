"""Lidar, odometry and TF to sweeps. The nodes of one process share one `Sensors`, so each reading is taken in once."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from nav_msgs.msg import Odometry as OdometryMessage
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from sensor_msgs.msg import LaserScan, PointCloud2
from std_msgs.msg import Header

from crowdnav_occ.datatypes import Mount, Odometry
from crowdnav_occ.errors import UnusableReading
from crowdnav_occ.perception.intake import Intake
from crowdnav_occ.perception.sensing.messages import Message, frame_of, odometry_from, reading_from, stamp_of
from crowdnav_occ.perception.sensing.odometry import OdometryHistory
from crowdnav_occ.perception.sensing.transforms import IDENTITY, Transform
from crowdnav_occ.ros.io.endpoints import Mailbox, subscribe
from crowdnav_occ.ros.io.frames import Frames
from crowdnav_occ.ros.io.inputs import Input, Timekeeper
from crowdnav_occ.ros.io.outgoing import time_message
from crowdnav_occ.settings import Settings

CLOCK_JUMP = 0.1  # s backwards; anything less only costs a scan
ODOMETRY_JUMP = 1.0  # m beyond what the robot could have driven
VELOCITY_SPAN = 0.1  # s at least, over which a velocity is worked out from poses


@dataclass(frozen=True)
class Reading:
    header: Header  # the lidar's stamp, in the odometry frame
    stamp: float
    sweeps: np.ndarray  # SWEEP[1]
    odometry: Odometry  # at the stamp
    heard: float  # when it came, by Timekeeper.now()
    arrived: float  # the same by time.perf_counter(), which runs in a simulation too


class Sensors:
    """Calls `on_reading` for each usable reading, `on_tick` at the command rate and when a reading is unusable,
    and `on_reset`, with the reason, when nothing seen so far holds any more."""

    def __init__(self, node: Node, settings: Settings) -> None:
        self.on_reading: list[Callable[[Reading], None]] = []
        self.on_tick: list[Callable[[], None]] = []
        self.on_reset: list[Callable[[str], None]] = []
        self._config, self._robot, self._logger = settings.ros, settings.robot, node.get_logger()
        self.clock = Timekeeper(node)
        self.frames = Frames(node, self.clock, settings.ros.transform_timeout)
        self.odom_frame = self.base_frame = ""
        self.pose: Odometry | None = None  # the newest
        self._intake, self._history = Intake(settings.robot, settings.perception), OdometryHistory()
        self._mailbox = Mailbox(node, OdometryMessage, "odom")
        kinds = {"scan": LaserScan, "points": PointCloud2}
        lidars = [name for name in kinds if settings.ros.lidar in (name, "either")]
        topics = [subscribe(node, kinds[name], name, self._take_reading).topic_name for name in lidars]
        self.lidar = Input(" or ".join(topics), self.clock, settings.ros.input_timeout)
        self.odometry = Input(self._mailbox.subscription.topic_name, self.clock, settings.ros.input_timeout)
        self._own_stamps: dict[Input, float] = {}
        self._has_twist = False
        self._last_time, self._time_moved = 0.0, -math.inf

        steady, period = Clock(clock_type=ClockType.STEADY_TIME), 1 / settings.ros.command_rate
        node.create_timer(period, self._tick, clock=None if self.clock.simulated else steady)
        if self.clock.simulated:  # that timer stops with /clock, which would leave the last command standing
            node.create_timer(0.1, self._tick_if_frozen, clock=steady)

    def fault(self) -> str | None:
        """Why the robot cannot be driven on these sensors now."""
        if self._is_frozen():
            return "use_sim_time is on, and /clock is not running"
        now = self.clock.now()
        lidar, odometry = self.lidar.fault(now), self.odometry.fault(now)
        return f"{odometry}; {lidar}" if lidar and odometry else lidar or odometry

    def odom_from(self, frame: str) -> Transform:
        """The present pose of any frame in the odometry frame."""
        if self.pose is None:
            raise UnusableReading(f"there is no odometry yet on {self.odometry.topic}")
        if frame == self.odom_frame:
            return IDENTITY
        if not self.moves_with_robot(frame):
            return self.frames.lookup(self.odom_frame, frame)
        return Transform.planar(self.pose.x, self.pose.y, self.pose.yaw) @ self.frames.lookup(self.base_frame, frame)

    def moves_with_robot(self, frame: str) -> bool:
        return self.frames.moves_with_robot(frame, self.odom_frame, self.base_frame)

    def poll(self) -> None:
        """Take in whatever odometry and transforms have arrived."""
        self._poll_odometry()
        self.frames.poll()

    def _tick(self) -> None:
        self.poll()
        for listener in self.on_tick:
            listener()

    def _tick_if_frozen(self) -> None:
        self._watch_clock()
        if self._is_frozen():
            self._tick()

    def _is_frozen(self) -> bool:
        return self.clock.simulated and time.monotonic() - self._time_moved > self._config.input_timeout

    def _watch_clock(self) -> None:
        before, self._last_time = self._last_time, self.clock.stamp()
        if self._last_time != before:
            self._time_moved = time.monotonic()
        if self._last_time < before - CLOCK_JUMP:
            self.frames.reset()
            self._reset(f"the clock jumped back by {before - self._last_time:.1f} s")

    def _reset(self, reason: str) -> None:
        self._logger.warning(f"{reason}: starting afresh")
        self.pose = None
        self._history.clear()
        for part in (self._intake, self.lidar, self.odometry):
            part.reset()
        for listener in self.on_reset:
            listener(reason)

    def _is_news(self, message: Message, source: Input) -> bool:
        """Whether a message is recent, and newer than the last. With `use_arrival_time` it is stamped here."""
        stamp = stamp_of(message)
        if self._config.use_arrival_time:
            repeated, self._own_stamps[source] = stamp and stamp == self._own_stamps.get(source), stamp
            message.header.stamp = time_message(self._last_time)
            stamp = -math.inf if repeated else stamp_of(message)
        elif abs(offset := self._last_time - stamp) > self._config.max_stamp_offset:
            side = "behind" if offset > 0 else "ahead of"
            hint = "synchronise the clocks, check use_sim_time, or set ros.use_arrival_time"
            source.refuse(f"its stamps are {abs(offset):.2f} s {side} this node's clock; {hint}")
            return False
        if stamp <= source.stamp:
            source.refuse("its stamps do not advance")
        return stamp > source.stamp

    def _poll_odometry(self) -> None:
        self._watch_clock()
        for message in self._mailbox:
            try:
                if self._is_news(message, self.odometry):
                    self._take_odometry(message)
            except UnusableReading as fault:
                self.odometry.refuse(fault)

    def _take_odometry(self, message: OdometryMessage) -> None:
        stamp, pose = stamp_of(message), odometry_from(message)
        frames = frame_of(message) or "odom", message.child_frame_id.lstrip("/") or "base_link"
        if self.pose is not None:
            moved = math.hypot(pose.x - self.pose.x, pose.y - self.pose.y)
            turned, elapsed = abs(math.remainder(pose.yaw - self.pose.yaw, math.tau)), stamp - self.odometry.stamp
            if frames != (self.odom_frame, self.base_frame):
                self._reset(f"the odometry's frames changed to {frames[0]!r} and {frames[1]!r}")
            elif moved > ODOMETRY_JUMP + 2 * self._robot.max_speed * elapsed:
                self._reset(f"the odometry jumped by {moved:.1f} m")
            elif turned > ODOMETRY_JUMP + 2 * self._robot.max_turn_rate * elapsed:
                self._reset(f"the odometry jumped by {turned:.1f} rad")
        self._has_twist = self._has_twist or bool(pose.vx or pose.vy or pose.wz)
        if self.pose is not None and not self._has_twist:  # some drivers fill in only the pose
            earlier = min(self.odometry.stamp, stamp - VELOCITY_SPAN)
            pose = _with_velocity(pose, self._history.at(earlier), stamp - earlier)
        self.pose, (self.odom_frame, self.base_frame) = pose, frames
        self._history.add(stamp, pose)
        self.odometry.accept(stamp)

    def _take_reading(self, message: Message) -> None:
        heard, arrived = self.clock.now(), time.perf_counter()
        self._poll_odometry()
        if not self._is_news(message, self.lidar):
            return
        try:
            reading = reading_from(message)
            odometry = self._history.at(reading.stamp)
            sweeps = self._intake.read(reading, odometry, self._mount(frame_of(message), reading.stamp))
        except UnusableReading as fault:
            self.lidar.fail(fault)
            self._tick()
            return
        self.lidar.accept(reading.stamp)
        header = Header(stamp=message.header.stamp, frame_id=self.odom_frame)
        taken = Reading(header, reading.stamp, sweeps, odometry, heard, arrived)
        for listener in self.on_reading:
            listener(taken)

    def _mount(self, lidar_frame: str, stamp: float) -> Mount:
        if any(self._robot.lidar_mount) or lidar_frame == self.base_frame:
            return self._robot.lidar_mount
        try:
            return self.frames.lookup(self.base_frame, lidar_frame, stamp).mount
        except UnusableReading:
            self.frames.poll()  # ticks read TF, to keep it off the way from a scan to its command
            return self.frames.lookup(self.base_frame, lidar_frame, stamp).mount


def _with_velocity(pose: Odometry, before: Odometry, seconds: float) -> Odometry:
    step = Transform.planar(before.x, before.y, before.yaw).inverse() @ Transform.planar(pose.x, pose.y, pose.yaw)
    return replace(pose, vx=step.x / seconds, vy=step.y / seconds, wz=step.yaw / seconds)
