"""What goes into and comes out of a `Navigator`. SI units throughout."""

from dataclasses import dataclass

from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Scan:
    """One planar scan in the lidar's frame, with the conventions of sensor_msgs/LaserScan."""

    stamp: float
    ranges: ArrayLike
    angle_min: float
    angle_increment: float
    range_min: float
    range_max: float


@dataclass(frozen=True)
class Cloud:
    """One 3D sweep: `points` is (n, 3) in the lidar's frame."""

    stamp: float
    points: ArrayLike


@dataclass(frozen=True)
class Odometry:
    """The base's pose in the odometry frame at the scan's stamp, and its velocity in its own frame."""

    x: float
    y: float
    yaw: float
    vx: float = 0.0
    vy: float = 0.0
    wz: float = 0.0


@dataclass(frozen=True)
class Command:
    """A velocity in the robot's frame."""

    vx: float = 0.0
    vy: float = 0.0
    wz: float = 0.0


@dataclass(frozen=True)
class Person:
    """A tracked person in the odometry frame, or in the robot's frame when there is no odometry."""

    id: int
    x: float
    y: float
    vx: float
    vy: float


@dataclass(frozen=True)
class Decision:
    """The answer to one scan."""

    command: Command
    people: tuple[Person, ...]
    guarded: bool  # the command is not the network's own
    status: str  # why it is doing that; a `Status`, or the fault in the input
