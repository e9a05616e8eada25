"""Simulated lidars and bases: the named ones, and random ones over the range that the policy is trained for."""

import math
from random import Random
from typing import Any

from pydantic import Field

from crowdnav_occ.config import Config
from crowdnav_occ.datatypes import MAX_LIDARS, Mount
from crowdnav_occ.perception.sensing.sweep import MAX_BEAMS
from crowdnav_occ.robot import Robot
from crowdnav_occ.settings import load_settings

_SLOWEST = 0.1  # m/s; the planner keeps to a lower cap itself, where the policy would refuse so slow a base
_PARTIAL_VIEW: dict[str, Any] = {"field_of_view": 270, "beams": 540}  # of each lidar, where a robot has several


class Lidar(Config):
    """A model of lidar, and where the robot carries one or several of it. They scan at the same moment."""

    period: float = Field(default=0.1, ge=0.025, le=0.25, description="s between scans")
    beams: int = Field(default=720, ge=90, le=MAX_BEAMS)
    field_of_view: float = Field(default=360.0, ge=60, le=360, description="degrees, centred on the lidar's x axis")
    range_min: float = Field(default=0.05, ge=0, le=1.5, description="m; anything nearer reads as NaN")
    range_max: float = Field(default=8.0, ge=2, le=100)
    noise: float = Field(default=0.015, ge=0, le=0.2, description="standard deviation of a range, m")
    dropped: float = Field(default=0.01, ge=0, lt=1, description="share of beams that are lost")
    mixed: float = Field(default=0.0, ge=0, le=1, description="share of edges that give a range between two surfaces")
    dust: float = Field(default=0.0, ge=0, le=0.5, description="share of beams that may end on a speck in the air")
    mounts: dict[str, Mount] = Field(
        default={}, max_length=MAX_LIDARS, description="by name; by default there is one, at the robot's lidar_mount"
    )

    def mounted_on(self, robot: Robot) -> dict[str, Mount]:
        """Each lidar's name and mount. The simulator is flat, so they are all level."""
        mounts = self.mounts or {"": robot.lidar_mount}
        return {name: (x, y, z, 0.0, 0.0, yaw) for name, (x, y, z, _, _, yaw) in mounts.items()}


def corner_lidars(robot: Robot, lidar: Lidar | None = None) -> Lidar:
    """Two of 270 degrees that see all round between them, on the front left and rear right corners."""
    (front, left), (back, right) = (pick(robot.outline, key=sum) for pick in (max, min))
    mounts = {"front": (front, left, 0.2, 0, 0, math.pi / 4), "rear": (back, right, 0.2, 0, 0, -3 * math.pi / 4)}
    return (lidar or Lidar()).updated(_PARTIAL_VIEW | {"mounts": mounts})


def equipment_of(preset_or_yaml: str) -> tuple[Robot, Lidar | None]:
    """A configured robot under its speed cap, and its lidars if it has several: at `frames.mounts`, or at corners."""
    settings = load_settings(preset_or_yaml)
    speed = min(settings.robot.max_speed, max(settings.control.speed_cap, _SLOWEST))
    robot = settings.robot.updated(
        {"max_speed": speed, "max_reverse_speed": min(settings.robot.max_reverse_speed, speed)}
    )
    if len(mounts := settings.frames.mounts) > 1:
        return robot, Lidar(**_PARTIAL_VIEW, mounts=mounts)
    robot = robot.updated({"lidar_mount": next(iter(mounts.values()), robot.lidar_mount)})
    return robot, corner_lidars(robot) if len(settings.topics.named("scan")) > 1 else None


BENCHMARK_LIDAR = Lidar(period=0.25, range_max=5.3, noise=0.01, dropped=0.0)
BENCHMARK_ROBOT = Robot(
    drive="holonomic", max_reverse_speed=1.0, max_acceleration=8.0, max_turn_acceleration=16.0, command_delay=0.0
)
CART = Robot(
    footprint=((0.45, 0.29), (-0.45, 0.29), (-0.45, -0.29), (0.45, -0.29)),
    max_speed=1.2,
    max_turn_rate=1.2,
    max_acceleration=0.8,
    max_turn_acceleration=2.0,
)
NAMED_HARDWARE = {
    "benchmark": (BENCHMARK_ROBOT, BENCHMARK_LIDAR),
    "wheeled": (Robot(), Lidar()),
    "cart": (CART, corner_lidars(CART, Lidar(range_max=12.0))),
    "fast": (Robot(max_speed=1.6, max_acceleration=1.1), Lidar()),  # indoors, it cannot stop within what it sees
}

# What `random_robot` covers. A policy's file carries this, and a robot outside it is capped or refused.
ROBOT_RANGE = {
    "radius": (0.15, 0.5),
    "max_speed": (0.25, 2.0),
    "max_turn_rate": (0.8, 4.0),
    "max_acceleration": (0.5, 8.0),
    "max_turn_acceleration": (1.5, 16.0),
    "command_delay": (0.0, 0.2),
}


def random_robot(rng: Random) -> Robot:
    def draw(name: str, typical: float) -> float:
        low, high = ROBOT_RANGE[name]
        return rng.uniform(low, typical) if rng.random() < 0.5 else typical + (high - typical) * rng.random() ** 1.5

    holonomic, speed = rng.random() < 0.3, draw("max_speed", 1.0)
    return Robot(
        drive="holonomic" if holonomic else "differential",
        radius=draw("radius", 0.3),
        max_speed=speed,
        max_reverse_speed=speed * rng.choice([0.5, 1.0, 1.0] if holonomic else [0.0, 0.15, 0.3, 0.3, 0.5, 1.0]),
        max_turn_rate=draw("max_turn_rate", 2.0),
        max_acceleration=draw("max_acceleration", 2.0),
        max_turn_acceleration=draw("max_turn_acceleration", 4.0),
        command_delay=draw("command_delay", 0.1),
        lidar_mount=(rng.choice([0.0, rng.uniform(-0.1, 0.14)]), 0, 0, 0, 0, 0),
    )


def random_outline(rng: Random, robot: Robot) -> Robot:
    """The robot as a rectangle that its circle would just hold, not always steered from its middle."""
    angle, radius = rng.uniform(0.55, 0.8), robot.circumscribed_radius
    front, side = radius * math.cos(angle), radius * math.sin(angle)
    back = -front * rng.choice([1.0, 1.0, 0.6])
    values = robot.model_dump(exclude={"radius", "footprint"})
    return Robot(**values, footprint=((front, side), (back, side), (back, -side), (front, -side)))


def random_lidar(rng: Random) -> Lidar:
    """The policy steps at most at 10 Hz, so the faster lidars, which only track better, are drawn seldom."""
    return Lidar(
        period=rng.choices([0.25, 0.2, 0.14, 0.1, 0.05, 0.025], [15, 15, 20, 47, 2, 1])[0],
        beams=rng.choice([360, 360, 450, 540, 720]),
        field_of_view=rng.choice([360, 360, 360, 360, 360, 270, 240, 180]),
        range_max=rng.uniform(5, 12),
        noise=rng.uniform(0.003, 0.025),
        dropped=rng.choice([0.0, 0.01, 0.03]),
        mixed=rng.choice([0.0, 0.1, 0.4]),
    )
