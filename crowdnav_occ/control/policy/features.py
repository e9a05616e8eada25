"""The policy's inputs. Vectors are in the sub-goal's frame: x towards it, y to its left, the origin on the robot.

Each is scaled to be of order one.
"""

import math
from typing import NamedTuple

import numpy as np

from crowdnav_occ.control.batch import Robots
from crowdnav_occ.control.planning.goal import GoalState, along
from crowdnav_occ.control.policy.manoeuvres import COUNT
from crowdnav_occ.control.policy.outlook import OUTLOOK_FEATURES, describe_outlook, last_aim
from crowdnav_occ.control.policy.trained_range import ACCELERATION, DELAY, RADIUS, SPEED, TURN_ACCELERATION, TURN_RATE
from crowdnav_occ.control.scene import Scene
from crowdnav_occ.control.state import CommandHistory, RobotState
from crowdnav_occ.geometry import clamp, length, rotate
from crowdnav_occ.jit import finite_kernel, kernel
from crowdnav_occ.perception.tracking.tracks import SAMPLE_PERIOD

ROBOT_FEATURES = 22
CONSIDERATE = 20  # the column that is 1 in that style, and otherwise 0
PEOPLE = 8
# A person's columns. From _VELOCITIES on come x and y of their mean velocity up to each of _FORECAST_STEPS.
_PRESENT, _REACH, _HIDDEN, _SIGMA, _NOVELTY, _CLOSENESS, _X, _Y, _VELOCITIES = range(9)
_FORECAST_STEPS = (1, 2, 3, 4, 5, 8)  # the paper's five, and two seconds on
PERSON_FEATURES = _VELOCITIES + 2 * len(_FORECAST_STEPS)
_ONE_SECOND = 4  # steps


class Observation(NamedTuple):
    robot: np.ndarray  # (robots, ROBOT_FEATURES)
    people: np.ndarray  # (robots, PEOPLE, PERSON_FEATURES); the first feature is 1 for a person and 0 for padding
    outlook: np.ndarray  # (robots, OUTLOOK_FEATURES, manoeuvres)

    @classmethod
    def zeros(cls, *leading: int, outlook: bool = True) -> "Observation":
        """For a policy that has no use for the outlook, it has no columns."""
        shapes = (ROBOT_FEATURES,), (PEOPLE, PERSON_FEATURES), (OUTLOOK_FEATURES, COUNT * outlook)
        return cls(*(np.zeros((*leading, *shape), np.float32) for shape in shapes))


@finite_kernel
def _known(bounds: np.ndarray, limit: int, value: float) -> float:
    return clamp(value, bounds[limit, 0], bounds[limit, 1])


@finite_kernel
def _radius(state: RobotState, bounds: np.ndarray) -> float:
    """Of the round robot that it is most like."""
    return _known(bounds, RADIUS, (state.limits.radius + state.limits.footprint.half_width) / 2)


@finite_kernel
def _describe_robot(
    out: np.ndarray, state: RobotState, history: CommandHistory, goal: GoalState, bounds: np.ndarray
) -> None:
    limits = state.limits
    cos, sin = along(goal, math.cos(state.yaw), math.sin(state.yaw))
    vx, vy = rotate(state.vx, state.vy, cos, sin)
    aim_x, aim_y = last_aim(state, history, goal)
    to_sub_goal = length(goal.sub_goal_x - state.x, goal.sub_goal_y - state.y)
    for index, value in enumerate(
        (
            min(to_sub_goal, 4.0) / 2 - 1,
            min(goal.remaining, 10.0) / 5 - 1,
            1 / (1 + goal.remaining),
            cos,
            sin,
            vx,
            vy,
            state.wz / 2,
            aim_x,
            aim_y,
            1.0 if limits.holonomic else -1.0,
            (_radius(state, bounds) - 0.3) * 5,
            2 * (_known(bounds, SPEED, limits.max_speed) - 1),
            2 * limits.max_reverse_speed - 1,
            math.log(_known(bounds, TURN_RATE, limits.max_turn_rate) / 2),
            math.log(_known(bounds, ACCELERATION, limits.max_acceleration) / 2),
            math.log(_known(bounds, TURN_ACCELERATION, limits.max_turn_acceleration) / 4),
            10 * _known(bounds, DELAY, limits.command_delay) - 1,
            10 * min(max(state.since_decision, 0.1), 0.25) - 1.75,
            state.field_of_view / math.pi - 2,
            1.0 * state.manner.scored_so,
            state.manner.keep,
        )
    ):
        out[index] = value


@finite_kernel
def _describe_people(
    out: np.ndarray, state: RobotState, goal: GoalState, scene: Scene, forecasts: np.ndarray, radius: float
) -> None:
    for slot in range(PEOPLE):
        for column in range(PERSON_FEATURES):
            out[slot, column] = 0
    for slot in range(min(scene.tracks, PEOPLE)):
        track, reach = forecasts[scene.track_row[slot]], scene.track_radius[slot] + radius
        start_x, start_y = scene.track_x[slot, 0], scene.track_y[slot, 0]
        x, y = along(goal, start_x - state.x, start_y - state.y)
        out[slot, _PRESENT], out[slot, _REACH], out[slot, _HIDDEN] = 1.0, 3 * (reach - 0.6), min(track.hidden, 2.0)
        out[slot, _SIGMA], out[slot, _NOVELTY] = 3 * scene.track_sigma[slot, _ONE_SECOND], 1 / (1 + 2 * track.age)
        out[slot, _CLOSENESS], out[slot, _X], out[slot, _Y] = 1 / (0.5 + max(length(x, y) - reach, 0.0)), x / 3, y / 3
        for index, step in enumerate(_FORECAST_STEPS):
            dx, dy = scene.track_x[slot, step] - start_x, scene.track_y[slot, step] - start_y
            vx, vy = along(goal, dx / (step * SAMPLE_PERIOD), dy / (step * SAMPLE_PERIOD))
            out[slot, _VELOCITIES + 2 * index], out[slot, _VELOCITIES + 2 * index + 1] = vx, vy


@kernel
def describe_all(
    robots: Robots,
    forecasts: np.ndarray,
    hidden: np.ndarray,
    bounds: np.ndarray,
    workspace: np.ndarray,
    robot: np.ndarray,
    people: np.ndarray,
    outlook: np.ndarray,
) -> None:
    """Fill an `Observation`. `bounds` is `TrainedRange`'s."""
    for row in range(len(robot)):
        state, history, goal, scene = robots.states[row], robots.histories[row], robots.goals[row], robots.scenes[row]
        if state.due:
            _describe_robot(robot[row], state, history, goal, bounds)
            _describe_people(people[row], state, goal, scene, forecasts[row], _radius(state, bounds))
            if outlook.size:
                describe_outlook(outlook[row], state, history, goal, scene, hidden[row], workspace[0])
