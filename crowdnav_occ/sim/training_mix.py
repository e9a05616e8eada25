"""`mixed`: the places, styles and hardware that the policy learns with."""

from random import Random
from typing import NamedTuple

from crowdnav_occ.control.config import Keep, Style
from crowdnav_occ.robot import Robot
from crowdnav_occ.sim.hardware import NAMED_HARDWARE, Lidar, random_lidar, random_outline, random_robot

# Shares of the episodes. Those indoors are longer, so they make up most of the steps.
MIX: dict[tuple[str, Style], float] = {
    ("benchmark", "agile"): 20,
    ("street", "agile"): 13,
    ("corridor", "agile"): 5,
    ("plaza", "agile"): 1,
    ("encounter", "considerate"): 14,
    ("building", "considerate"): 11,
    ("aisles", "considerate"): 11,
    ("street", "considerate"): 10,
    ("hallway", "considerate"): 24,
    ("corridor", "considerate"): 3,
    ("plaza", "considerate"): 7,
    ("lobby", "considerate"): 9,
    ("corner", "considerate"): 1,
    ("rooms", "considerate"): 1,
}
# At 4 Hz the same computing buys more driving, and each choice has an effect that stands out from chance.
_SLOW_PERIOD, _SLOW_SHARE = 0.25, 0.7


class Draw(NamedTuple):
    place: str
    style: Style
    keep: Keep


def draw_place(rng: Random, style: Style | None) -> Draw:
    """Among those of one `style`, if it is given."""
    shares = {kind: share for kind, share in MIX.items() if style in (None, kind[1])}
    sides: list[Keep] = ["right", "right", "right", "left", "none"]
    return Draw(*rng.choices(list(shares), list(shares.values()))[0], rng.choice(sides))


def draw_hardware(rng: Random, draw: Draw) -> tuple[str, Robot, Lidar]:
    if draw.place == "benchmark":
        shares = {"benchmark": 13, "wheeled": 6, "varied": 1}
    elif draw.place in ("encounter", "building", "aisles"):
        shares = {"wheeled": 8, "varied": 8, "cart": 1, "fast": 10 if draw.place == "aisles" else 1}
    else:
        public = draw.style == "considerate" and draw.place in ("lobby", "plaza", "corridor")
        shares = {"wheeled": 6, "varied": 3, "cart": 9 if public else 1}
    name = rng.choices(list(shares), list(shares.values()))[0]
    robot, lidar = NAMED_HARDWARE.get(name) or (random_robot(rng), random_lidar(rng))
    if name == "fast":
        robot = robot.model_copy(update={"max_speed": rng.uniform(1.2, 1.9), "max_acceleration": rng.uniform(0.7, 1.8)})
    if name == "varied" and draw.style == "considerate":
        robot = random_outline(rng, robot) if rng.random() < 0.35 else robot
        faults = {"dust": rng.choice([0.0, 0.0, 0.001]), "range_min": rng.choice([0.05, 0.15, 0.15, 0.4])}
        lidar = lidar.model_copy(update=faults)
    if lidar.period < _SLOW_PERIOD and rng.random() < _SLOW_SHARE:
        lidar = lidar.model_copy(update={"period": _SLOW_PERIOD})
    return name, robot, lidar
