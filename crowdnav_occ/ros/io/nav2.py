"""Nav2's interfaces: the `navigate_to_pose` server and a client of the planner. Imported only where nav2_msgs is."""

import math
from collections.abc import Callable

import numpy as np
from action_msgs.msg import GoalStatus
from nav2_msgs.action import ComputePathToPose, NavigateToPose
from rclpy.action import ActionClient, ActionServer, CancelResponse, GoalResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.task import Future

from crowdnav_occ.errors import UnusableReading
from crowdnav_occ.ros.io.goals import Goal, Goals
from crowdnav_occ.ros.io.outgoing import header_message, stamped_pose
from crowdnav_occ.ros.io.sensors import Sensors

FEEDBACK_PERIOD = 0.2  # s
REPLAN_PERIOD = 1.0  # s
PLANNER_PATIENCE = 5.0  # s for one answer
MAX_PLANNER_FAILURES = 5  # in a row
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
        ending = Future(executor=self._node.executor)

        def on_end(reached: bool, reason: str) -> None:
            self._handle = None
            ending.set_result((reached, reason))

        async def conclude(_: ServerGoalHandle) -> NavigateToPose.Result:
            reached, reason = await ending
            result = NavigateToPose.Result()
            if reached:
                handle.succeed()
            elif handle.is_cancel_requested:
                handle.canceled()
            else:
                handle.abort()
                if hasattr(result, "error_msg"):  # Humble's result is empty
                    result.error_code, result.error_msg = FAILED, reason
            return result

        self._goals.take_pose(handle.request.pose, on_end)
        if not ending.done():
            self._handle, self._began = handle, self._sensors.clock.now()
        handle.execute(conclude)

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
            target, path = self._goals.locate()
            base = sensors.odom_from(sensors.base_frame)
            pose = sensors.odom_from(goal.frame).inverse() @ base
        except UnusableReading:
            return  # the status says why
        remaining = math.dist(base[:2], target[:2]) if path is None else _length_left(path, base[:2])
        feedback = NavigateToPose.Feedback(
            current_pose=stamped_pose(header_message(sensors.clock.stamp(), goal.frame), pose),
            navigation_time=Duration(seconds=max(now - self._began, 0)).to_msg(),
            estimated_time_remaining=Duration(seconds=min(remaining / self._speed, 1e9)).to_msg(),
            distance_remaining=float(min(remaining, 1e9)),
        )
        self._handle.publish_feedback(feedback)


def _length_left(path: np.ndarray, position: tuple[float, ...]) -> float:
    distances = np.linalg.norm(path - position, axis=1)
    nearest = distances.argmin()
    return distances[nearest] + np.linalg.norm(np.diff(path[nearest:], axis=0), axis=1).sum()


class Planner:
    """Asks `compute_path_to_pose` for the way to each goal that came without one, and again every second."""

    def __init__(self, node: Node, sensors: Sensors, goals: Goals) -> None:
        self._sensors, self._goals = sensors, goals
        self._client = ActionClient(node, ComputePathToPose, "compute_path_to_pose")
        self._name = node.resolve_topic_name("compute_path_to_pose")
        self._goal: Goal | None = None  # the one being planned for
        self._question: object | None = None  # the one whose answer is awaited
        self._asked, self._failures = -math.inf, 0
        sensors.on_tick.append(self._tick)

    def fault(self) -> str | None:
        """The robot does not set off across a building without a plan."""
        return f"waiting for a path from {self._name}" if self._goals.current and not self._goals.current.path else None

    def _tick(self) -> None:
        goal, now = self._goals.current, self._sensors.clock.now()
        if goal is not self._goal:
            self._goal = goal if goal and goal.path is None else None
            self._question, self._asked, self._failures = None, -math.inf, 0
        if self._goal is None:
            return
        if self._question and now - self._asked > PLANNER_PATIENCE:
            self._fail("it does not answer")
        elif not self._question and now - self._asked >= REPLAN_PERIOD:
            self._asked = now
            self._ask(self._goal)

    def _ask(self, goal: Goal) -> None:
        if not self._client.server_is_ready():
            self._fail("it is not running")
            return
        self._question = question = object()

        def is_wanted() -> bool:
            return question is self._question and goal is self._goals.current

        def on_answer(future: Future) -> None:
            try:
                if is_wanted():
                    goal.path = self._path_in(future.result())
                    self._question, self._failures = None, 0
            except UnusableReading as fault:
                self._fail(fault)

        def on_acceptance(future: Future) -> None:
            if future.result().accepted:
                future.result().get_result_async().add_done_callback(on_answer)
            elif is_wanted():
                self._fail("it rejects goals")

        pose = stamped_pose(header_message(0.0, goal.frame), goal.pose)  # stamp 0 asks for the latest transform
        self._client.send_goal_async(ComputePathToPose.Goal(goal=pose)).add_done_callback(on_acceptance)

    def _path_in(self, answer: "ComputePathToPose.Impl.GetResultService.Response") -> tuple[str, np.ndarray]:
        if answer.status != GoalStatus.STATUS_SUCCEEDED:
            raise UnusableReading(getattr(answer.result, "error_msg", "") or "it found none")
        return self._goals.read_path(answer.result.path)

    def _fail(self, reason: object) -> None:
        self._question, self._failures = None, self._failures + 1
        if self._failures >= MAX_PLANNER_FAILURES:
            self._goals.end(f"no path from {self._name}: {reason}")
