"""The `follow_path` server, which stands where Nav2's controller did and hands each path to the policy node.

It has a process of its own. rclpy holds the interpreter for 20 ms while it reads 1,000 poses, which would delay
commands; and somebody has to tell Nav2 when the policy node has died.
"""

import time
from dataclasses import replace

from action_msgs.msg import GoalStatus
from nav2_msgs.action import FollowPath
from rclpy.action import ActionClient, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.task import Future
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import String

from crowdnav_occ.errors import UnusableReading
from crowdnav_occ.perception.sensing.messages import Message, frame_of, pose_from
from crowdnav_occ.ros import STOCK_FOLLOW_PATH
from crowdnav_occ.ros.io.endpoints import Mailbox
from crowdnav_occ.ros.io.paths import points_of
from crowdnav_occ.ros.nav2.handover import IN_ORDER, PERIOD, REPORTS, REQUESTS, ErrorCode, Report, Request
from crowdnav_occ.ros.nav2.prompt_server import PromptActionServer
from crowdnav_occ.ros.nav2.served_goal import ServedGoal

POLICY_PATIENCE = 2.0  # s of wall time
GRACE = 0.3  # s for which cancelling a goal also stops the goal that replaced it
_KEEP_RESULTS = 60  # s


class ControllerNode(Node):
    """Goals for a controller other than `controller_id`, such as a docking one, are passed to Nav2's own server."""

    def __init__(self, controller_id: str) -> None:
        super().__init__("crowdnav_controller")
        self._controller_id = controller_id
        self._goal: ServedGoal | None = None
        self._replaced: list[tuple[ServedGoal, float]] = []  # and when
        self._request, self._heard = Request(), 0.0
        self._passed_on: Future | None = None  # the acceptance of the goal that Nav2's server has
        self._requests = self.create_publisher(PointCloud2, REQUESTS, IN_ORDER)
        self._reports = Mailbox(self, String, REPORTS, IN_ORDER)
        self._stock = ActionClient(self, FollowPath, STOCK_FOLLOW_PATH)
        self._server = PromptActionServer(
            self,
            FollowPath,
            "follow_path",
            lambda handle: FollowPath.Result(),  # never called: each ServedGoal brings its own
            handle_accepted_callback=self._begin,
            cancel_callback=self._cancel,
            result_timeout=_KEEP_RESULTS,
        )
        self.create_timer(PERIOD, self._tick, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def close(self) -> None:
        self._end(ErrorCode.CONTROLLER_TIMED_OUT, "the follow_path server has exited")

    def _begin(self, handle: ServerGoalHandle) -> None:
        if self._goal:
            self._replaced.append((self._goal, time.monotonic()))
        self._goal, wish = ServedGoal(self, FollowPath, handle), handle.request
        try:
            if self._server.overtaken:
                self._end(ErrorCode.UNKNOWN, "cancelled")
            elif wish.controller_id in ("", self._controller_id):
                self._hand_over(wish.path)
            else:
                self._pass_on(self._goal)
        except UnusableReading as fault:
            self._end(ErrorCode.INVALID_PATH, f"path refused: {fault}")
        wish.path.poses = []  # rclpy keeps each goal until its result expires

    def _hand_over(self, path: Message) -> None:
        points = points_of(path)
        if not (frame_of(path) and abs(points).max() < 1e8):
            raise UnusableReading("a position is too large" if frame_of(path) else "its header has no frame_id")
        heading = pose_from(path.poses[-1].pose, "its last pose").yaw
        self._recall_from_stock()
        if not self._request.ticket:
            self._heard = time.monotonic()
        self._request = Request(time.time_ns(), frame_of(path), points, heading)
        self._requests.publish(self._request.message())

    def _pass_on(self, goal: ServedGoal) -> None:
        def on_result(answer: Future) -> None:
            if goal is self._goal:
                failed = answer.result().status != GoalStatus.STATUS_SUCCEEDED
                error_code = getattr(answer.result().result, "error_code", 0) or ErrorCode.UNKNOWN * failed
                self._passed_on = None
                self._end(error_code, f"{name} has failed")

        def on_acceptance(acceptance: Future) -> None:
            if acceptance.result().accepted:
                acceptance.result().get_result_async().add_done_callback(on_result)
            elif goal is self._goal:
                self._end(ErrorCode.INVALID_CONTROLLER, f"Nav2's controller server has refused a goal for {name}")

        def on_feedback(message: Message) -> None:
            if goal is self._goal:
                goal.handle.publish_feedback(message.feedback)

        name = repr(goal.handle.request.controller_id)
        self._recall_from_policy()
        if not self._stock.server_is_ready():
            self._end(ErrorCode.INVALID_CONTROLLER, f"there is no controller {name}, only {self._controller_id!r}")
            return
        self._passed_on = self._stock.send_goal_async(goal.handle.request, on_feedback)
        self._passed_on.add_done_callback(on_acceptance)

    def _cancel(self, handle: ServerGoalHandle) -> CancelResponse:
        # A tree that is halted while its next path is on the way here cancels only the path before.
        for goal, _ in self._replaced:
            if goal.handle is handle:
                goal.end(ErrorCode.UNKNOWN, "cancelled")
        self._end(ErrorCode.UNKNOWN, "cancelled")
        return CancelResponse.ACCEPT

    def _tick(self) -> None:
        while self._replaced and time.monotonic() - self._replaced[0][1] > GRACE:
            self._replaced.pop(0)[0].end(ErrorCode.UNKNOWN, "pre-empted by a new path")
        for message in self._reports:
            try:
                self._take(Report.read(message))
            except UnusableReading as fault:
                self.get_logger().warning(str(fault), throttle_duration_sec=10.0)
        if not self._request.ticket:
            return
        if time.monotonic() - self._heard > POLICY_PATIENCE:
            self._end(ErrorCode.CONTROLLER_TIMED_OUT, "the policy node does not answer")
        else:
            self._requests.publish(self._request.message())

    def _take(self, report: Report) -> None:
        self._heard = time.monotonic()
        if self._goal is None or report.ticket != self._request.ticket:
            return
        self._request = replace(self._request, points=self._request.points[:0])
        if report.error_code is None:
            feedback = FollowPath.Feedback(distance_to_goal=float(report.distance), speed=float(report.speed))
            self._goal.handle.publish_feedback(feedback)
        else:
            self._end(report.error_code, report.reason)

    def _end(self, error_code: int, reason: str) -> None:
        self._recall_from_policy()
        self._recall_from_stock()
        goal, self._goal = self._goal, None
        if goal:
            goal.end(error_code, reason)
            if error_code and reason != "cancelled":  # Jazzy's trees log only that it failed
                self.get_logger().warning(f"{reason} (error code {int(error_code)})")

    def _recall_from_policy(self) -> None:
        if self._request.ticket:
            self._request = Request()
            self._requests.publish(self._request.message())

    def _recall_from_stock(self) -> None:
        acceptance, self._passed_on = self._passed_on, None
        if acceptance is not None:
            acceptance.add_done_callback(lambda done: done.result().accepted and done.result().cancel_goal_async())
