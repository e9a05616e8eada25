"""Why the robot is doing what it does."""

from enum import Enum, IntEnum

from crowdnav_occ.records import Record, dtype_of


class Status(str, Enum):
    DRIVING = "driving"
    MANOEUVRING = "driving: manoeuvring in a tight place"
    LOOKING = "turning to see the way"
    ARRIVED = "arrived"
    TURNING = "turning to the goal's heading"
    WAITING = "waiting: somebody is on the goal"
    BLOCKED = "blocked: it is getting no nearer, and keeps trying"
    UNREACHABLE = "stopped: the goal is unreachable"
    STUCK = "stopped: it is making no progress, and has found no way round"
    BLIND = "stopped: the lidar has never returned anything"
    KEEP_OUT = "stopped: the robot is inside a keep-out area"
    NO_GOAL = "no goal"
    NO_ODOMETRY = "stopped: no odometry"
    OBSTACLE = "guard: an obstacle is in the way"
    PERSON = "guard: somebody is in the way"
    UNSEEN = "guard: the lidar cannot see that way"
    TOO_NEAR = "guard: creeping where the lidar is blind"
    HIDDEN_EDGE = "guard: slowing past unseen space"
    PASSING = "guard: slowing to pass somebody"

    def __str__(self) -> str:
        return str(self.value)

    @property
    def ends_goal(self) -> bool:
        return self in (Status.ARRIVED, Status.UNREACHABLE, Status.STUCK)


class Activity(IntEnum):
    """What the planner is about. These and the objections are the statuses that kernels give, under the same names."""

    DRIVING = 0
    MANOEUVRING = 1
    ARRIVED = 2
    TURNING = 3
    WAITING = 4
    BLOCKED = 5
    UNREACHABLE = 6
    STUCK = 7
    BLIND = 8
    KEEP_OUT = 9
    LOOKING = 10


class Objection(IntEnum):
    """Why the guard changed a command."""

    NONE = 0
    OBSTACLE = 1
    PERSON = 2
    UNSEEN = 3
    TOO_NEAR = 4
    HIDDEN_EDGE = 5
    PASSING = 6


class Verdict(Record):
    objection: int
    cause_x: float  # where the thing is that the guard objected to, in the odometry frame
    cause_y: float


VERDICT = dtype_of(Verdict)


def status_of(activity: int, objection: int) -> Status:
    """The guard's objection is the news while the robot is getting somewhere; otherwise, that it is not."""
    if objection != Objection.NONE and activity in (Activity.DRIVING, Activity.MANOEUVRING, Activity.TURNING):
        return Status[Objection(objection).name]
    return Status[Activity(activity).name]
