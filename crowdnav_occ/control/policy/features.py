"""The policy's inputs. Vectors are in the sub-goal's frame: x towards it, y to its left, the origin on the robot."""

import math
from typing import NamedTuple

import numpy as np

from crowdnav_occ.control.policy.manoeuvres import COUNT
from crowdnav_occ.control.policy.outlook import OUTLOOK_FEATURES, along, last_aim
from crowdnav_occ.geometry import length, rotate
from crowdnav_occ.jit import Record, finite_kernel
from crowdnav_occ.perception.tracking.tracks import SAMPLE_PERIOD

ROBOT_FEATURES = 20
PEOPLE = 8
PERSON_FEATURES = 20
_PERSON_STEPS = (0, 1, 2, 3, 4, 5, 8)  # of the forecast: now, the paper's five, and two seconds on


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
def describe_robot(out: np.ndarray, situation: Record, sweep: Record) -> None:
    limits = situation.limits
    cos, sin = along(situation, math.cos(situation.yaw), math.sin(situation.yaw))
    vx, vy = rotate(situation.vx, situation.vy, cos, sin)
    aim_x, aim_y = last_aim(situation, sweep)
    to_sub_goal = length(situation.sub_goal_x - situation.x, situation.sub_goal_y - situation.y)
    for index, value in enumerate(
        (
            min(to_sub_goal, 4.0) / 2 - 1,
            min(situation.remaining, 10.0) / 5 - 1,
            1 / (1 + situation.remaining),
            cos,
            sin,
            vx,
            vy,
            situation.wz / 2,
            aim_x,
            aim_y,
            1.0 if limits.holonomic else -1.0,
            (limits.radius - 0.3) * 5,
            2 * (limits.max_speed - 1),
            2 * limits.max_reverse_speed - 1,
            math.log(limits.max_turn_rate / 2),
            math.log(limits.max_acceleration / 2),
            math.log(limits.max_turn_acceleration / 4),
            10 * limits.command_delay - 1,
            10 * min(max(situation.since_decision, 0.1), 0.25) - 1.75,
            sweep.count * sweep.angle_step / math.pi - 2,
        )
    ):
        out[index] = value


@finite_kernel
def describe_people(out: np.ndarray, situation: Record, forecasts: np.ndarray) -> None:
    out[:] = 0
    for slot in range(min(situation.tracks, PEOPLE)):
        track, reach = forecasts[situation.track_row[slot]], situation.track_radius[slot] + situation.limits.radius
        start_x, start_y = situation.track_x[slot, 0], situation.track_y[slot, 0]
        x, y = along(situation, start_x - situation.x, start_y - situation.y)
        out[slot, 0], out[slot, 1], out[slot, 2] = 1.0, 3 * (reach - 0.6), min(track.hidden, 2.0)
        out[slot, 3], out[slot, 4] = 3 * situation.track_sigma[slot, 4], 1 / (1 + 2 * track.age)
        out[slot, 5], out[slot, 6], out[slot, 7] = 1 / (0.5 + max(length(x, y) - reach, 0.0)), x / 3, y / 3
        for index in range(1, len(_PERSON_STEPS)):
            step = _PERSON_STEPS[index]
            dx, dy = along(situation, situation.track_x[slot, step] - start_x, situation.track_y[slot, step] - start_y)
            out[slot, 6 + 2 * index], out[slot, 7 + 2 * index] = (
                dx / (step * SAMPLE_PERIOD),
                dy / (step * SAMPLE_PERIOD),
            )
