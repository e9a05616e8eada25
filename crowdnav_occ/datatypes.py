"""What goes into and comes out of a `Navigator`. SI units throughout."""

from dataclasses import dataclass

from numpy.typing import ArrayLike

MAX_LIDARS = 4
MAX_KEEP_OUT_MARGIN = 1.0  # m
Mount = tuple[float, float, float, float, float, float]  # x y z roll pitch yaw of a lidar in the base frame


@dataclass(frozen=True)
class Scan:
    """One planar scan in the lidar's frame, with the conventions of sensor_msgs/LaserScan."""

    stamp: float
    ranges: ArrayLike
    angle_min: float
    angle_increment: float
    range_min: float
    range_max: float
    time_increment: float = 0.0  # s between beams
    time_offset: float = 0.0  # s from `stamp` to the first beam; negative where a driver stamps the last
    mount: Mount | None = None  # by default the robot's `lidar_mount`
    name: str = ""  # tells several lidars apart, and names this one in a status; by default its mount does


@dataclass(frozen=True)
class Cloud:
    """One 3D sweep: `points` is (n, 3) in the lidar's frame."""

    stamp: float
    points: ArrayLike
    times: ArrayLike | None = None  # of each point, s after `stamp`
    mount: Mount | None = None
    name: str = ""


@dataclass(frozen=True)
class Odometry:
    """The base's pose in the odometry frame at the scan's stamp, and its velocity in its own frame."""

    x: float
    y: float
    yaw: float
    vx: float = 0.0
    vy: float = 0.0
    wz: float = 0.0


@dataclass(frozen=True, eq=False)
class KeepOut:
    """Where the robot must not go: `cells[row, column]` is true there. Columns run along x, as in an OccupancyGrid."""

    cells: ArrayLike
    resolution: float  # m
    origin: tuple[float, float, float] = (0.0, 0.0, 0.0)  # x y yaw of cell (0, 0)'s corner, in the odometry frame
    margin: float = 0.0  # m to keep from them too, for the error in `origin`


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
    probability: float = 1.0  # that it is a person


@dataclass(frozen=True)
class Decision:
    """The answer to one scan."""

    command: Command
    people: tuple[Person, ...]
    guarded: bool  # the command is not the network's own
    status: str  # why it is doing that; a `Status`, or the fault in the input
    wanted: Command | None = None  # the policy's own command, where the guard has changed it
    cause: tuple[float, float] | None = None  # where the thing is that made it do so, in the odometry frame
