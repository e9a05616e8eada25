"""The policy node's side of `follow_path`: it takes the server's paths, and reports how each is going."""

import math
import time
from collections.abc import Callable

from rclpy.node import Node
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import String

from crowdnav_occ.control.status import Status
from crowdnav_occ.errors import UnusableReading
from crowdnav_occ.perception.sensing.transforms import TransformError
from crowdnav_occ.ros.io.endpoints import Mailbox
from crowdnav_occ.ros.io.goals import Goals
from crowdnav_occ.ros.io.sensors import Sensors
from crowdnav_occ.ros.nav2.handover import IN_ORDER, PERIOD, REPORTS, REQUESTS, ErrorCode, Report, Request

SERVER_PATIENCE = 1.0  # s of wall time; the server is silent while it reads a long path
_ERROR_CODES: dict[str | None, ErrorCode] = {
    Status.ARRIVED.value: ErrorCode.NONE,
    Status.UNREACHABLE.value: ErrorCode.NO_VALID_CONTROL,
    Status.STUCK.value: ErrorCode.FAILED_TO_MAKE_PROGRESS,
}


class Following:
    """`fault` says why the robot cannot drive; the path is given up once that has lasted for `patience` seconds."""

    def __init__(
        self, node: Node, sensors: Sensors, goals: Goals, fault: Callable[[], str | None], patience: float
    ) -> None:
        self._sensors, self._goals, self._fault, self._patience = sensors, goals, fault, patience
        self._logger = node.get_logger()
        self._requests = Mailbox(node, PointCloud2, REQUESTS, IN_ORDER)
        self._reports = node.create_publisher(String, REPORTS, IN_ORDER)
        self._ticket, self._is_open = 0, False
        self._unplaced: Request | None = None  # a path that waits for its frame
        self._heard = self._reported = -math.inf
        self._held_since, self._distance = math.inf, 0.0
        sensors.on_tick.append(self._tick)

    def _tick(self) -> None:
        if self._is_open and self._goals.current is None and self._unplaced is None:
            ending = self._goals.last_ending
            self._end(_ERROR_CODES.get(ending, ErrorCode.CONTROLLER_TIMED_OUT), str(ending))
        for message in self._requests:
            try:
                self._take(Request.read(message))
            except UnusableReading as fault:
                self._logger.warning(f"ignoring a path: {fault}", throttle_duration_sec=10.0)
        if self._is_open and time.monotonic() - self._heard > SERVER_PATIENCE:
            self._end(ErrorCode.CONTROLLER_TIMED_OUT, "path dropped: the follow_path server has fallen silent")
        if self._is_open:
            self._carry_on()

    def _take(self, request: Request) -> None:
        self._heard = time.monotonic()
        if request.ticket == 0 and self._is_open:
            self._end(ErrorCode.UNKNOWN, "cancelled")
        elif request.ticket != self._ticket and len(request.points):
            self._ticket, self._unplaced, self._is_open = request.ticket, request, True

    def _carry_on(self) -> None:
        now, fault = self._sensors.clock.now(), self._fault()
        is_lost = self._goals.fault() is not None
        try:
            if request := self._unplaced:
                self._goals.follow(request.frame, request.points, request.heading)
                self._unplaced = None
        except UnusableReading as error:
            is_lost = isinstance(error, TransformError)
            if not is_lost and self._sensors.pose is not None:
                self._end(ErrorCode.INVALID_PATH, f"path refused: {error}")
                return
            fault = str(error)
            self._goals.end(f"stopped: {fault}")
        self._held_since = min(self._held_since, now) if fault else math.inf
        if now - self._held_since > self._patience:
            self._end(ErrorCode.TF_ERROR if is_lost else ErrorCode.CONTROLLER_TIMED_OUT, f"path dropped: {fault}")
        elif time.monotonic() - self._reported >= PERIOD:
            if self._goals.current and not self._goals.fault():
                self._distance = self._goals.distance_left()
            pose, self._reported = self._sensors.pose, time.monotonic()
            speed = math.hypot(pose.vx, pose.vy) if pose else 0.0
            self._reports.publish(Report(self._ticket, self._distance, speed).message())

    def _end(self, error_code: ErrorCode, reason: str) -> None:
        self._is_open, self._unplaced, self._held_since = False, None, math.inf
        self._goals.end(reason)
        self._reports.publish(Report(self._ticket, error_code=error_code, reason=reason).message())
