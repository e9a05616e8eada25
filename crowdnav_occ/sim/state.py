"""The simulator's true state, in the world frame. None of it reaches a deployed input."""

from enum import IntEnum
from typing import Annotated

import numpy as np

from crowdnav_occ.records import Record, dtype_of

MAX_PEOPLE = 100
MAX_WALLS = 512
MAX_POSTS = 128
MAX_FENCES = 128  # edges of keep-out areas
MAX_WAYPOINTS = 32
MAX_PENDING = 96  # commands on their way to the wheels: 2 s of delay at 40 Hz
CROWD_PERIOD = 0.25  # s between people's choices of velocity
SENSING_GAP = 5.0  # m between bodies, within which the benchmark's protocol lets a robot know of a person
INTRUSION_DISTANCE, INTRUSION_STEPS = 0.6, 5  # m between centres; crowd periods ahead
OFF_STAGE = 1e9  # m along x, where people wait who have not come in


class Outcome(IntEnum):
    RUNNING = 0
    SUCCESS = 1
    TIMEOUT = 2
    WALKED_INTO = 3  # touched by a person while not moving towards them
    DROVE_INTO_PERSON = 4
    HIT_OBSTACLE = 5
    ENTERED_KEEP_OUT = 6


class CrowdModel(IntEnum):
    BENCHMARK = 0  # ORCA, with the goals and replacements of the benchmark's protocol
    ORCA = 1
    SOCIAL_FORCE = 2
    HEEDLESS = 3  # people avoid walls but not one another
    RECORDED = 4
    ATTENTIVE = 5  # see `sim.attentive`


class AtEnd(IntEnum):
    """What somebody does at the end of their trail."""

    RETURN = 0
    STAND = 1
    LEAVE = 2


class Segment(Record):
    x1: float
    y1: float
    x2: float
    y2: float


class Disc(Record):
    x: float
    y: float
    radius: float


class Pedestrian(Record):
    id: int  # 0 while nobody is there
    x: float
    y: float
    vx: float
    vy: float
    radius: float
    heading: float
    walked: float  # m, which sets the phase of the gait
    leg_radius: float
    stance: float  # half the distance between the legs
    stride: float
    speed_cap: float
    pace: float  # the speed that they like
    sight: float  # m within which they avoid others
    goal_x: float  # on the benchmark's circle
    goal_y: float
    next_vx: float  # the velocity being chosen
    next_vy: float
    last_vx: float  # the velocity before the latest choice
    last_vy: float
    pause_rate: float  # stops a second
    pause_left: float  # s
    stuck_for: float  # s
    sway: float  # rad of random change in `veer` at each choice
    veer: float  # rad off the trail
    enters: float  # s on the episode's clock at which they next come in, at the trail's start
    cycle: float  # s between one entry and the next
    at_end: int  # an AtEnd
    yields: bool  # makes way for the robot
    aware: bool  # and has noticed it
    # These seven are for attentive people.
    notices: float  # m from the robot
    reaction: float  # s from then until they act
    watched: float  # s so far
    berth: float  # m that they like to leave it
    side: float  # their liking for passing on the left, or less than zero on the right
    patience: float  # s of being held up by it, after which they turn back
    held_for: float
    party: int  # shared by people who talk or queue together; 0 for none
    waypoint: int
    onward: int  # +1 or -1 along the trail
    trail_length: int
    trail: Annotated[np.ndarray, "f8", MAX_WAYPOINTS, 2]


class Base(Record):
    x: float
    y: float
    yaw: float
    vx: float  # the velocity is in the base's own frame
    vy: float
    wz: float
    odom_x: float
    odom_y: float
    odom_yaw: float
    odom_scale: float  # reported over true distance
    odom_turn_scale: float
    odom_veer: float  # rad of false turning for each metre
    odom_vx: float
    odom_vy: float
    odom_wz: float
    odom_lag: float  # s; drivers report a smoothed velocity
    delay: float  # the true dead time
    lag: float  # the time constant of the wheels' speed loop
    sent: int  # commands so far
    pending: Annotated[np.ndarray, "f8", MAX_PENDING, 3]


class Conduct(Record):
    """The robot's manners. Gaps are from its footprint."""

    speed: float
    passing_gap: float  # to the nearest person who is not behind it
    unaware_gap: float  # to the nearest walker who will not make way
    party_gap: float  # from its centre to the nearest line between two of a party
    keeping_left: float  # from 0 to 1: how far it is set to pass somebody oncoming on that side
    keeping_right: float
    imposing: float  # m/s by which people are put off their course, over everybody
    holding_up: float  # how many of them it keeps waiting
    longest_hold: float  # s so far, of one person


class Episode(Record):
    conduct: Conduct
    time: float
    time_limit: float
    period: float  # s between scans
    goal_x: float
    goal_y: float
    noise: float  # these four are the `Lidar`'s
    dropped: float
    mixed: float
    dust: float
    person_gap: float  # from the footprint, now
    obstacle_gap: float
    path_length: float
    personal_space: float
    next_choice: float  # s at which people next choose their velocities
    outcome: int  # an Outcome
    model: int  # a CrowdModel
    people: int  # rows in use, as are the next two
    walls: int
    posts: int
    fences: int  # rows that follow the walls; neither lidars nor people notice them
    last_id: int
    choices: int  # of velocity, so far
    frame: int  # where a recorded crowd started on the tape
    legs: bool  # the lidar is at ankle height
    must_stop: bool  # arriving counts only at rest
    steered: bool  # a user's crowd model sets people's velocities
    crowd_random: Annotated[np.ndarray, "u8", 1]  # separate streams, so that two drivers meet the same crowd
    lidar_random: Annotated[np.ndarray, "u8", 1]


class Sighting(Record):
    """A tape of recorded walking is (frames, MAX_PEOPLE) of these, CROWD_PERIOD apart."""

    id: int
    x: float
    y: float


WALL, POST, WALKER, BASE, EPISODE, TAPE = map(dtype_of, (Segment, Disc, Pedestrian, Base, Episode, Sighting))
