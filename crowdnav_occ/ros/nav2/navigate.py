"""The `navigate_to_pose` server, for use without Nav2's navigator."""

from collections.abc import Callable

from nav2_msgs.action import NavigateToPose
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.duration import Duration
from rclpy.node import Node

from crowdnav_occ.errors import UnusableReading
from crowdnav_occ.ros.io.goals import Goals
from crowdnav_occ.ros.io.outgoing import header_message, stamped_pose
from crowdnav_occ.ros.io.sensors import Sensors
from crowdnav_occ.ros.nav2.served_goal import ServedGoal

FEEDBACK_PERIOD = 0.2  # s
FAILED = 9000  # the error_code that later Nav2 releases call UNKNOWN


class NavigateServer:
    """Each goal ends once: succeeded, cancelled, or aborted with the reason, as a pre-empted one is in Nav2."""

    def __init__(self, node: Node, sensors: Sensors, goals: Goals, is_active: Callable[[], bool], speed: float) -> None:
        self._node, self._sensors, self._goals, self._speed = node, sensors, goals, speed
        self._handle: ServerGoalHandle | None = None
        self._began = self._last_feedback = 0.0
        ActionServer(
            node,
            NavigateToPose,
            "navigate_to_pose",
            lambda handle: NavigateToPose.Result(),  # never called: `_begin` gives each goal its own
            goal_callback=lambda request: GoalResponse.ACCEPT if is_active() else GoalResponse.REJECT,
            handle_accepted_callback=self._begin,
            cancel_callback=self._cancel,
        )
        sensors.on_tick.append(self._give_feedback)

    def _begin(self, handle: ServerGoalHandle) -> None:
        served = ServedGoal(self._node, NavigateToPose, handle)

        def on_end(reached: bool, reason: str) -> None:
            self._handle = None
            served.end(0 if reached else FAILED, reason)

        self._goals.take_pose(handle.request.pose, on_end)
        if not served.has_ended:
            self._handle, self._began = handle, self._sensors.clock.now()

    def _cancel(self, handle: ServerGoalHandle) -> CancelResponse:
        if handle is self._handle:
            self._goals.end("cancelled")
        return CancelResponse.ACCEPT

    def _give_feedback(self) -> None:
        sensors, goal, now = self._sensors, self._goals.current, self._sensors.clock.now()
        if self._handle is None or goal is None or 0 <= now - self._last_feedback < FEEDBACK_PERIOD:
            return
        self._last_feedback = now
        try:
            remaining = self._goals.distance_left()
            pose = sensors.odom_from(goal.frame).inverse() @ sensors.odom_from(sensors.base_frame)
        except UnusableReading:
            return  # the status says why
        feedback = NavigateToPose.Feedback(
            current_pose=stamped_pose(header_message(sensors.clock.stamp(), goal.frame), pose),
            navigation_time=Duration(seconds=max(now - self._began, 0)).to_msg(),
            estimated_time_remaining=Duration(seconds=min(remaining / self._speed, 1e9)).to_msg(),
            distance_remaining=float(min(remaining, 1e9)),
        )
        self._handle.publish_feedback(feedback)
