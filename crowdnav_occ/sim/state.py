"""The simulator's true state, in the world frame. None of it reaches a deployed input."""

from enum import IntEnum

import numpy as np

from crowdnav_occ.records import floats

MAX_PEOPLE = 100
MAX_WALLS = 512
MAX_POSTS = 128
MAX_WAYPOINTS = 8
MAX_PENDING = 96  # commands on their way to the wheels: 2 s of delay at 40 Hz
CROWD_PERIOD = 0.25  # s between people's choices of velocity
SENSING_GAP = 5.0  # m between bodies, within which the benchmark's protocol lets a robot know of a person
INTRUSION_DISTANCE, INTRUSION_STEPS = 0.6, 5  # m between centres; crowd periods ahead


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


WALL = np.dtype(floats("x1", "y1", "x2", "y2"))
POST = np.dtype(floats("x", "y", "radius"))

WALKER = np.dtype(
    [
        ("id", "i8"),  # 0 while nobody is there
        *floats("x", "y", "vx", "vy", "radius", "heading", "walked"),
        *floats("leg_radius", "stance", "stride"),  # stance: half the distance between the legs
        *floats("speed_cap", "pace", "sight", "goal_x", "goal_y", "next_vx", "next_vy", "last_vx", "last_vy"),
        *floats("pause_rate", "pause_left", "stuck_for", "sway", "veer"),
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
        *floats("x", "y", "yaw", "vx", "vy", "wz"),  # the velocity is in the base's own frame
        *floats("odom_x", "odom_y", "odom_yaw", "odom_scale", "odom_turn_scale", "odom_veer"),
        *floats("odom_vx", "odom_vy", "odom_wz", "odom_lag"),  # drivers report a smoothed velocity
        *floats("delay", "lag"),  # the true dead time, and the time constant of the wheels' speed loop
        ("sent", "i8"),
        ("pending", "f8", (MAX_PENDING, 3)),
    ],
    align=True,
)

EPISODE = np.dtype(
    [
        *floats("time", "time_limit", "period", "goal_x", "goal_y"),
        *floats("noise", "dropped", "mixed"),  # of the lidar
        *floats("person_gap", "obstacle_gap", "path_length"),  # the gaps are the current ones
        *floats("personal_space", "next_choice"),
        *((name, "i8") for name in ("outcome", "model", "people", "walls", "posts", "last_id", "choices", "frame")),
        ("legs", "?"),  # the lidar is at ankle height
        ("must_stop", "?"),  # arriving counts only at rest
        ("crowd_random", "u8", (1,)),  # separate streams, so that two drivers meet the same crowd
        ("lidar_random", "u8", (1,)),
    ],
    align=True,
)

TAPE = np.dtype([("id", "i8"), *floats("x", "y")])  # (frames, MAX_PEOPLE) of recorded walking, CROWD_PERIOD apart
