"""The simulator's true state, in the world frame. None of it reaches a deployed input."""

from enum import IntEnum

import numpy as np

MAX_PEOPLE = 100
MAX_WALLS = 512
MAX_POSTS = 128
MAX_WAYPOINTS = 8
MAX_PENDING = 96  # commands on their way to the wheels: 2 s of delay at 40 Hz
CROWD_PERIOD = 0.25  # s between people's choices of velocity


class Outcome(IntEnum):
    RUNNING = 0
    SUCCESS = 1
    TIMEOUT = 2
    WALKED_INTO = 3  # touched by a person while not moving towards them
    DROVE_INTO_PERSON = 4
    HIT_OBSTACLE = 5


class CrowdModel(IntEnum):
    BENCHMARK = 0  # ORCA, with the goals and replacements of the benchmark's protocol
    ORCA = 1
    SOCIAL_FORCE = 2
    HEEDLESS = 3  # people avoid walls but not one another
    RECORDED = 4


def _floats(*names: str) -> list[tuple]:
    return [(name, "f8") for name in names]


WALL = np.dtype(_floats("x1", "y1", "x2", "y2"))
POST = np.dtype(_floats("x", "y", "radius"))

WALKER = np.dtype(
    [
        ("id", "i8"),  # 0 while nobody is there
        *_floats("x", "y", "vx", "vy", "radius", "heading", "walked"),
        *_floats("leg_radius", "stance", "stride"),  # stance: half the distance between the legs
        *_floats("speed_cap", "pace", "sight", "goal_x", "goal_y", "next_vx", "next_vy", "last_vx", "last_vy"),
        *_floats("pause_rate", "pause_left", "stuck_for", "sway", "veer"),
        ("yields", "?"),  # makes way for the robot
        ("waypoint", "i8"),
        ("onward", "i8"),  # +1 or -1 along the trail
        ("trail_length", "i8"),
        ("trail", "f8", (MAX_WAYPOINTS, 2)),
    ],
    align=True,
)

BASE = np.dtype(
    [
        *_floats("x", "y", "yaw", "vx", "vy", "wz"),  # the velocity is in the base's own frame
        *_floats("odom_x", "odom_y", "odom_yaw", "odom_scale", "odom_turn_scale", "odom_veer"),
        *_floats("odom_vx", "odom_vy", "odom_wz", "odom_lag"),  # drivers report a smoothed velocity
        *_floats("delay", "lag"),  # the true dead time, and the time constant of the wheels' speed loop
        ("sent", "i8"),
        ("pending", "f8", (MAX_PENDING, 3)),
    ],
    align=True,
)

EPISODE = np.dtype(
    [
        *_floats("time", "time_limit", "period", "goal_x", "goal_y"),
        *_floats("noise", "dropped", "mixed"),  # of the lidar
        *_floats("person_gap", "obstacle_gap", "path_length"),  # the gaps are the current ones
        *_floats("personal_space", "next_choice"),
        *((name, "i8") for name in ("outcome", "model", "people", "walls", "posts", "last_id", "choices", "frame")),
        ("legs", "?"),  # the lidar is at ankle height
        ("must_stop", "?"),  # arriving counts only at rest
        ("crowd_random", "u8", (1,)),  # separate streams, so that two drivers meet the same crowd
        ("lidar_random", "u8", (1,)),
    ],
    align=True,
)

TAPE = np.dtype([("id", "i8"), *_floats("x", "y")])  # (frames, MAX_PEOPLE) of recorded walking, CROWD_PERIOD apart
