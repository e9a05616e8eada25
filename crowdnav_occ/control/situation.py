"""What control knows at one scan. Positions are in the base frame at the scan's stamp unless said otherwise."""

import numpy as np

from crowdnav_occ.control.limits import LIMITS
from crowdnav_occ.perception.sensing.sweep import MAX_BEAMS
from crowdnav_occ.perception.tracking.tracks import FUTURE_STEPS
from crowdnav_occ.records import floats

NEAREST = 20  # tracks that are looked ahead against
SECTORS = 64  # each gives its nearest static return
RECENT_COMMANDS = 32

# What a beam hit.
STATIC, STANDING, MOVING, WALKING = range(4)  # WALKING: moving, and known to be a person

# Where to go, in the odometry frame.
GOAL = np.dtype(
    [
        *floats("x", "y", "heading"),  # heading: NaN for any
        ("onward", "f8"),  # m of a global path that remain after this point; 0 for the goal itself
    ]
)

# What a driver asks for: a direction of travel from that of the sub-goal, and a share of the top speed.
INTENT = np.dtype(floats("cos", "sin", "share"))

SITUATION = np.dtype(
    [
        ("limits", LIMITS),  # the robot's, less what the lidar's view forbids
        *floats("stamp", "period", "decided_at", "since_decision"),
        ("due", "?"),  # the policy steps on this scan
        ("arrived", "?"),
        ("aligned", "?"),
        ("goal_taken", "?"),  # somebody stands on it
        ("code", "i8"),
        # The base at the moment when a command sent now takes effect.
        *floats("x", "y", "yaw", "vx", "vy", "wz"),
        *floats("goal_x", "goal_y", "remaining", "sub_goal_x", "sub_goal_y", "ahead_x", "ahead_y"),  # ahead: unit
        ("intent", INTENT),
        *floats("aim_x", "aim_y"),  # the intent's direction times its share, in the odometry frame
        ("sent", "i8"),
        ("sent_at", "f8", RECENT_COMMANDS),
        ("commands", "f8", (RECENT_COMMANDS, 3)),
        # The nearest tracks, nearest first, from that moment on in steps of one sample period.
        ("tracks", "i8"),
        ("track_row", "i8", NEAREST),
        ("track_radius", "f4", NEAREST),
        ("track_x", "f4", (NEAREST, FUTURE_STEPS + 1)),
        ("track_y", "f4", (NEAREST, FUTURE_STEPS + 1)),
        ("track_sigma", "f4", (NEAREST, FUTURE_STEPS + 1)),
        ("obstacles", "i8"),
        ("obstacle_x", "f4", SECTORS),
        ("obstacle_y", "f4", SECTORS),
        ("hit", "u1", MAX_BEAMS),
    ],
    align=True,
)
