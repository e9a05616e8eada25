"""Where the robot is to go, and how it stands towards that."""

import math

from crowdnav_occ.control.state import RobotState
from crowdnav_occ.geometry import length, rotate
from crowdnav_occ.jit import kernel
from crowdnav_occ.records import Record, dtype_of


class Goal(Record):
    """In the odometry frame."""

    x: float  # the goal, or a point some way along a global path
    y: float
    onward: float  # m of path that remain after that point; 0 for the goal itself
    end_x: float  # the goal itself
    end_y: float
    heading: float  # NaN for any


class GoalState(Record):
    x: float
    y: float
    heading: float
    tolerance: float
    onward: float
    remaining: float  # m, as the crow flies and then along the path
    sub_goal_x: float
    sub_goal_y: float
    ahead_x: float  # the unit vector towards the sub-goal
    ahead_y: float
    arrived: bool
    aligned: bool
    taken: float  # m round the goal that are filled by somebody who stands on it; 0 for nobody


GOAL, GOAL_STATE = dtype_of(Goal), dtype_of(GoalState)


@kernel
def along(goal: GoalState, x: float, y: float) -> tuple[float, float]:
    """A vector in the sub-goal's frame."""
    return rotate(x, y, goal.ahead_x, -goal.ahead_y)


@kernel
def locate_goal(goal: GoalState, state: RobotState) -> None:
    goal.remaining = length(goal.x - state.x, goal.y - state.y) + goal.onward
    goal.arrived = goal.remaining < (goal.tolerance if goal.arrived else 0.8 * goal.tolerance) and goal.onward == 0


@kernel
def face_sub_goal(goal: GoalState, state: RobotState) -> None:
    direction = math.atan2(goal.sub_goal_y - state.y, goal.sub_goal_x - state.x)
    goal.ahead_x, goal.ahead_y = math.cos(direction), math.sin(direction)
