"""The `player` node: any bag that `replay` reads, as a live robot on simulated time. Its commands are not played."""

import math
import time
from collections.abc import Iterator

from rosgraph_msgs.msg import Clock

from crowdnav_occ.control.status import Status
from crowdnav_occ.datatypes import Odometry
from crowdnav_occ.errors import InputError, UnusableReading
from crowdnav_occ.evaluation.bags.recording import Moment, Recording
from crowdnav_occ.perception.intake import Intake
from crowdnav_occ.perception.sensing.transforms import Transform
from crowdnav_occ.ros.io.outgoing import time_message
from crowdnav_occ.ros.tools.feed import LIDAR, Feed
from crowdnav_occ.settings import Settings

TICK = 0.02  # s between /clock messages
EPOCH = 100.0  # s on the clock at the bag's start; ROS reads 0 as no time at all
NEW_GOAL = 0.25  # m that the recorded goal must move to be sent again


class Player(Feed):
    """Waits for the nodes, then plays. Where the bag has no odometry, scan matching supplies it."""

    def __init__(self, recording: Recording, settings: Settings, rate: float, loop: bool) -> None:
        super().__init__("player")
        self._recording, self._robot, self._rate, self._loop = recording, settings.robot, rate, loop
        self._intake = Intake(settings.robot, settings.perception)
        self._clock_publisher = self.create_publisher(Clock, "/clock", 1)
        self._frames: dict[str, str] = {}  # by lidar
        self._rewind()
        self.finished = False
        self.create_timer(TICK, self._tick)

    def _rewind(self) -> None:
        self._moments: Iterator[Moment] = iter(self._recording)
        self._next = next(self._moments, None)
        if self._next is None:
            raise InputError(f"{self._recording.bag.path}: no usable readings in that time")
        self._time, self._ticked = self._next.time, time.monotonic()
        self._goal: tuple[float, float, float] | None = None
        self._intake.reset()

    def _tick(self) -> None:
        before, self._ticked = self._ticked, time.monotonic()
        if self.status is None or self._next is None:
            return
        # The clock waits for each reading: on a slow computer time slows down, rather than readings going stale.
        self._time = min(self._time + self._rate * (self._ticked - before), self._next.time + self._rate * TICK)
        self._clock_publisher.publish(Clock(clock=time_message(EPOCH + min(self._time, self._next.time))))
        if self._time < self._next.time:
            return
        self._play(self._next)
        self._next = next(self._moments, None)
        if self._next is None and self._loop:
            self._rewind()
        self.finished = self._next is None

    def _play(self, moment: Moment) -> None:
        stamp = EPOCH + moment.time
        if odometry := moment.odometry or self._matched(moment):
            self.publish_odometry(stamp, odometry)
        for reading in moment.readings:
            frame = self._frames.setdefault(reading.name, f"{LIDAR}_{len(self._frames) + 1}" if self._frames else LIDAR)
            self.publish_mount(Transform.from_mount(reading.mount or self._robot.lidar_mount), frame)
            self.publish_reading(stamp + (reading.stamp - moment.reading.stamp), reading, frame)
        is_ready = self.status == Status.UNREACHABLE or not (self.status or "").startswith("stopped")
        if moment.goal and is_ready and (self._goal is None or math.dist(moment.goal[:2], self._goal[:2]) > NEW_GOAL):
            self._goal = moment.goal
            self.publish_goal(stamp, Transform.planar(*moment.goal))

    def _matched(self, moment: Moment) -> Odometry | None:
        try:
            sweep = self._intake.read(moment.readings, None)[0]
        except UnusableReading:
            return None  # the nodes will say why
        return Odometry(float(sweep["x"]), float(sweep["y"]), float(sweep["yaw"]))
