"""The robot's own state at one scan, and the commands that it has been sent.

Throughout control, positions are in the base frame at the scan's stamp unless said otherwise.
"""

from typing import Annotated

import numpy as np

from crowdnav_occ.control.limits import Limits
from crowdnav_occ.control.manner import Manner
from crowdnav_occ.records import Record, dtype_of

RECENT_COMMANDS = 32


class RobotState(Record):
    limits: Limits  # the robot's, less what the speed cap and the lidars' view forbid
    manner: Manner
    own_reverse_speed: float  # whatever the view
    field_of_view: float  # rad, of all its lidars
    blind: bool  # none of them has ever returned anything
    squeezing: bool  # the route passes close by something that has a person's shape and has never moved
    crowded: bool  # a few people will get past a slow robot, but of this many that cannot be counted on
    may_dodge: bool  # in a crowd; or in a wide place, where that cannot end in a side aisle and in somebody's way
    started: bool
    stamp: float
    heading: float  # of the base frame in the odometry frame
    period: float  # s since the last scan
    hold: float  # s until the next, at most
    decided_at: float
    since_decision: float
    due: bool  # the policy steps on this scan
    # The base at the moment when a command sent now takes effect.
    x: float
    y: float
    yaw: float
    vx: float
    vy: float
    wz: float


class Intent(Record):
    """What the policy asks for: a direction of travel from that of the sub-goal, and a share of the top speed."""

    cos: float
    sin: float
    share: float


class Deadband(Record):
    least: float  # the smallest command that the base is taken to obey
    ignored_for: float  # s


class CommandHistory(Record):
    sent: int
    sent_at: Annotated[np.ndarray, "f8", RECENT_COMMANDS]
    commands: Annotated[np.ndarray, "f8", RECENT_COMMANDS, 3]
    cut_short: bool  # the last one is the guard's stop, which is not ramped
    intent: Intent
    aim_x: float  # the intent's direction times its share, in the odometry frame
    aim_y: float
    speed_deadband: Deadband
    turn_deadband: Deadband


ROBOT_STATE, INTENT, COMMAND_HISTORY = dtype_of(RobotState), dtype_of(Intent), dtype_of(CommandHistory)
