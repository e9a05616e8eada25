"""Why the robot is doing what it does."""

from enum import Enum, IntEnum


class Status(str, Enum):
    DRIVING = "driving"
    ARRIVED = "arrived"
    TURNING = "turning to the goal's heading"
    WAITING = "waiting: somebody is on the goal"
    UNREACHABLE = "stopped: the goal is unreachable"
    NO_GOAL = "no goal"
    NO_ODOMETRY = "stopped: no odometry"
    OBSTACLE = "guard: an obstacle is in the way"
    PERSON = "guard: somebody is in the way"
    UNSEEN = "guard: the lidar cannot see that way"
    HIDDEN_EDGE = "guard: slowing past hidden space"

    def __str__(self) -> str:
        return str(self.value)


class Code(IntEnum):
    """The statuses that kernels give, under the same names."""

    DRIVING = 0
    ARRIVED = 1
    TURNING = 2
    WAITING = 3
    UNREACHABLE = 4
    OBSTACLE = 5  # from here on, the guard has changed the command
    PERSON = 6
    UNSEEN = 7
    HIDDEN_EDGE = 8
