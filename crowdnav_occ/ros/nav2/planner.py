"""A client of Nav2's planner server, for use without the rest of Nav2."""

import math

import numpy as np
from action_msgs.msg import GoalStatus
from nav2_msgs.action import ComputePathToPose
from rclpy.action import ActionClient
from rclpy.node import Node
from rclpy.task import Future

from crowdnav_occ.errors import UnusableReading
from crowdnav_occ.ros.io.goals import Goal, Goals
from crowdnav_occ.ros.io.outgoing import header_message, stamped_pose
from crowdnav_occ.ros.io.sensors import Sensors

REPLAN_PERIOD = 1.0  # s
PLANNER_PATIENCE = 5.0  # s for one answer
MAX_PLANNER_FAILURES = 5  # in a row
_PLANNER_ERRORS = {  # Jazzy's planner gives only the code
    201: "it has several planners, or none",
    202: "it cannot locate the robot or the goal on the map; give the initial pose",
    203: "the robot is outside the map",
    204: "the goal is outside the map",
    205: "the robot is in an obstacle on the map",
    206: "the goal is in an obstacle on the map",
    207: "it ran out of time",
    208: "the map has no way there",
}


class Planner:
    """Asks `compute_path_to_pose` for the way to each goal that came without one, and again every second."""

    def __init__(self, node: Node, sensors: Sensors, goals: Goals) -> None:
        self._sensors, self._goals = sensors, goals
        self._client = ActionClient(node, ComputePathToPose, "compute_path_to_pose")
        self._name = node.resolve_topic_name("compute_path_to_pose")
        self._goal: Goal | None = None  # the one being planned for
        self._question: object | None = None  # the one whose answer is awaited
        self._asked, self._failures, self._reason = -math.inf, 0, ""
        sensors.on_tick.append(self._tick)

    def fault(self) -> str | None:
        """The robot does not set off across a building without a plan."""
        if self._goals.current is None or self._goals.current.path:
            return None
        return f"waiting for a path from {self._name}" + (f": {self._reason}" if self._failures else "")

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
            cause = _PLANNER_ERRORS.get(getattr(answer.result, "error_code", 0), "it found none")
            raise UnusableReading(getattr(answer.result, "error_msg", "") or cause)
        return self._goals.read_path(answer.result.path)

    def _fail(self, reason: object) -> None:
        self._question, self._failures, self._reason = None, self._failures + 1, str(reason)
        if self._failures >= MAX_PLANNER_FAILURES:
            self._goals.end(f"no path from {self._name}: {reason}")
