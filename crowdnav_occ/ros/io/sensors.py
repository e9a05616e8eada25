"""Lidar, odometry and TF to sweeps. The nodes of one process share one `Sensors`, so each reading is taken in once."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from nav_msgs.msg import Odometry as OdometryMessage
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from std_msgs.msg import Header

from crowdnav_occ.datatypes import Cloud, Odometry, Scan
from crowdnav_occ.errors import UnusableReading
from crowdnav_occ.perception.intake import Intake
from crowdnav_occ.perception.sensing.batching import Batcher
from crowdnav_occ.perception.sensing.messages import Message, frame_of, reading_from, stamp_of
from crowdnav_occ.perception.sensing.pose_source import PoseSource
from crowdnav_occ.perception.sensing.transforms import Transform
from crowdnav_occ.ros.io.endpoints import Mailbox
from crowdnav_occ.ros.io.frames import Frames
from crowdnav_occ.ros.io.inputs import Input, Timekeeper
from crowdnav_occ.ros.io.lidars import Lidar, Lidars
from crowdnav_occ.ros.io.outgoing import seconds_of, time_message
from crowdnav_occ.settings import Settings

CLOCK_JUMP = 0.1  # s backwards; anything less only costs a scan
ODOMETRY_JUMP = 1.0  # m beyond what the robot could have driven


@dataclass(frozen=True)
class Reading:
    header: Header  # the newest lidar's stamp, in the odometry frame
    stamp: float
    sweeps: np.ndarray  # SWEEP[lidars]
    odometry: Odometry  # at the stamp
    heard: float  # when it came, by Timekeeper.now()
    arrived: float  # the same by time.perf_counter(), which runs in a simulation too


@dataclass(frozen=True)
class _Arrival:
    lidar: Lidar
    reading: Scan | Cloud
    stamp: Message  # as in its header, to the nanosecond
    heard: float
    arrived: float


class Sensors:
    """Calls `on_reading` for each step's usable readings, `on_tick` at the command rate and when a reading is
    unusable, and `on_reset`, with the reason, when nothing seen so far holds any more."""

    def __init__(self, node: Node, settings: Settings) -> None:
        self.on_reading: list[Callable[[Reading], None]] = []
        self.on_tick: list[Callable[[], None]] = []
        self.on_reset: list[Callable[[str], None]] = []
        self._config, self._robot, self._logger = settings.ros, settings.robot, node.get_logger()
        self.clock = Timekeeper(node)
        self.frames = Frames(node, self.clock, settings.ros.transform_timeout)
        self.poses = PoseSource(self.frames.buffer, self.frames.lookup, settings.frames, settings.robot.lidar_mount)
        self._intake = Intake(settings.robot, settings.perception)
        self._batcher: Batcher[_Arrival] = Batcher()
        self._mailbox = Mailbox(node, OdometryMessage, "odom")
        self._lidars = Lidars(node, settings, self.clock, self._take_reading)
        self.odometry = Input(self._mailbox.subscription.topic_name, self.clock, settings.ros.input_timeout)
        self._own_stamps: dict[Input, float] = {}
        self._finding: str | None = None
        self._last_time, self._time_moved = 0.0, -math.inf

        steady, period = Clock(clock_type=ClockType.STEADY_TIME), 1 / settings.ros.command_rate
        node.create_timer(period, self._tick, clock=None if self.clock.simulated else steady)
        if self.clock.simulated:  # that timer stops with /clock, which would leave the last command standing
            node.create_timer(0.1, self._tick_if_frozen, clock=steady)

    @property
    def odom_frame(self) -> str:
        return self.poses.odom_frame

    @property
    def base_frame(self) -> str:
        return self.poses.base_frame

    @property
    def pose(self) -> Odometry | None:
        """The newest."""
        return self.poses.newest

    @property
    def inputs(self) -> list[Input]:
        """It grows when another lidar turns up on a topic."""
        return [*self._lidars.all, self.odometry]

    def fault(self) -> str | None:
        """Why the robot cannot be driven on these sensors now. One lidar that lives is enough."""
        if self._is_frozen():
            return "use_sim_time is on, and /clock is not running"
        now = self.clock.now()
        lidars = self._lidars.faults(now)
        faults = [self.odometry.fault(now), *(lidars if len(lidars) == len(self._lidars.all) else ())]
        return "; ".join(filter(None, faults)) or None

    def lost_lidars(self) -> str | None:
        """What is wrong with the lidars that it is doing without."""
        return "; ".join(self._lidars.faults(self.clock.now())) or None

    def odom_from(self, frame: str) -> Transform:
        """The present pose of any frame in the odometry frame."""
        if self.pose is None:
            raise UnusableReading(f"there is no odometry yet on {self.odometry.topic}")
        return self.poses.odom_from(frame, self.pose)

    def moves_with_robot(self, frame: str) -> bool:
        return self.poses.moves_with_robot(frame)

    def poll(self) -> None:
        """Take in whatever odometry and transforms have arrived."""
        self._watch_clock()
        self.frames.poll()  # first, since it may say that the odometry follows a sensor
        self._poll_odometry()

    def _tick(self) -> None:
        self.poll()
        self._step()  # if a lidar that was waited for has not come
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
        for part in (self.poses, self._intake, self._batcher):
            part.reset()
        for source in self.inputs:
            source.reset()
        for listener in self.on_reset:
            listener(reason)

    def _new_stamp(self, message: Message, source: Input) -> float | None:
        """The stamp to go by, if the message is recent and newer than the last."""
        stamp = stamp_of(message)
        if self._config.use_arrival_time:
            repeated, self._own_stamps[source] = stamp and stamp == self._own_stamps.get(source), stamp
            stamp = -math.inf if repeated else seconds_of(time_message(self._last_time))
        elif abs(offset := self._last_time - stamp) > self._config.max_stamp_offset:
            side = "behind" if offset > 0 else "ahead of"
            hint = "synchronise the clocks, check use_sim_time, or set ros.use_arrival_time"
            source.refuse(f"its stamps are {abs(offset):.2f} s {side} this node's clock; {hint}")
            return None
        if stamp <= source.stamp:
            source.refuse("its stamps do not advance")
            return None
        return stamp

    def _poll_odometry(self) -> None:
        self._watch_clock()
        for message in self._mailbox:
            try:
                if (stamp := self._new_stamp(message, self.odometry)) is not None:
                    self._take_odometry(stamp, message)
            except UnusableReading as fault:
                self.odometry.refuse(fault)

    def _take_odometry(self, stamp: float, message: OdometryMessage) -> None:
        before, frames = self.pose, (self.odom_frame, self.base_frame)
        pose = self.poses.add_odometry(stamp, message)
        if before and (jump := self._jump(before, pose, frames, stamp - self.odometry.stamp)):
            self._reset(jump)
            self.poses.add_odometry(stamp, message)
        self.odometry.accept(stamp)
        if (finding := self.poses.twist.finding) and finding != self._finding:
            self._logger.warning(f"{self.odometry.topic}: {finding}")
        self._finding = finding

    def _jump(self, before: Odometry, pose: Odometry, frames: tuple[str, str], elapsed: float) -> str | None:
        moved = math.hypot(pose.x - before.x, pose.y - before.y)
        turned = abs(math.remainder(pose.yaw - before.yaw, math.tau))
        if frames != (self.odom_frame, self.base_frame):
            return f"the odometry's frames changed to {self.odom_frame!r} and {self.base_frame!r}"
        if moved > ODOMETRY_JUMP + 2 * self._robot.max_speed * elapsed:
            return f"the odometry jumped by {moved:.1f} m"
        if turned > ODOMETRY_JUMP + 2 * self._robot.max_turn_rate * elapsed:
            return f"the odometry jumped by {turned:.1f} rad"
        return None

    def _take_reading(self, lidar: Lidar, message: Message) -> None:
        heard, arrived = self.clock.now(), time.perf_counter()
        self._poll_odometry()
        if (stamp := self._new_stamp(message, lidar)) is None:
            return
        try:
            reading = replace(reading_from(message, lidar.name), stamp=stamp)
            age = None if self._config.use_arrival_time else self._last_time - stamp
            reading = self._placed(lidar.beam_times.checked(reading, age), frame_of(message))
        except UnusableReading as fault:
            lidar.fail(fault)
            self._tick()
            return
        lidar.accept(stamp)
        header_stamp = time_message(stamp) if self._config.use_arrival_time else message.header.stamp
        self._batcher.add(lidar.name, stamp, _Arrival(lidar, reading, header_stamp, heard, arrived), heard)
        self._step()

    def _placed(self, reading: Scan | Cloud, frame: str) -> Scan | Cloud:
        self.poses.odometry(reading.stamp)  # without it the base frame is not known either
        try:
            return self.poses.placed(reading, frame, reading.stamp)
        except UnusableReading:
            self.frames.poll()  # ticks read TF, to keep it off the way from a scan to its command
            return self.poses.placed(reading, frame, reading.stamp)

    def _step(self) -> None:
        if not (batch := self._batcher.take(self.clock.now())):
            return
        newest = batch[-1]
        try:
            odometry = self.poses.odometry(newest.reading.stamp)
            sweeps = self._intake.read([arrival.reading for arrival in batch], odometry)
        except UnusableReading as fault:
            for arrival in batch:
                arrival.lidar.fail(self._intake.faults.get(arrival.lidar.name, fault))
            self._tick()
            return
        faults = self._intake.faults
        for lidar in (arrival.lidar for arrival in batch if arrival.lidar.name in faults):
            lidar.fail(faults[lidar.name])
        header = Header(stamp=newest.stamp, frame_id=self.odom_frame)
        taken = Reading(header, newest.reading.stamp, sweeps, odometry, newest.heard, newest.arrived)
        for listener in self.on_reading:
            listener(taken)
