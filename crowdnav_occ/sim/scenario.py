"""A scenario: the family of episodes that seeds are drawn from."""

from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Literal

from pydantic import Field, model_validator

from crowdnav_occ.config import Config
from crowdnav_occ.robot import Robot
from crowdnav_occ.sim.hardware import NAMED_HARDWARE, Lidar, random_lidar, random_robot
from crowdnav_occ.sim.narrow import narrow
from crowdnav_occ.sim.places import PLACES
from crowdnav_occ.sim.population import Crowd, populate
from crowdnav_occ.sim.recordings import load_tape, street
from crowdnav_occ.sim.scene import Scene
from crowdnav_occ.sim.sites import load_site
from crowdnav_occ.sim.state import MAX_PEOPLE, CrowdModel

Place = Literal["benchmark", "plaza", "street", "corridor", "corner", "lobby", "rooms", "narrow", "mixed"]
Hardware = Literal["benchmark", "wheeled", "cart", "varied"]

_MIX = {"benchmark": 40, "plaza": 5, "street": 28, "corridor": 20, "corner": 2, "lobby": 3, "rooms": 2}
# At 4 Hz the same computing buys more driving, and each choice has an effect that stands out from chance.
_SLOW_PERIOD, _SLOW_SHARE = 0.25, 0.75
# Among 20 people, a robot that can sidestep is boxed in too seldom to learn from.
_CROWDED = (15, 32)
_RUSH_HOUR = 8  # further people in a corridor, at most
_TOO_SLOW_TO_DODGE = 0.55  # m/s


@dataclass
class Setup:
    """Everything that one episode starts from."""

    scene: Scene
    robot: Robot
    lidar: Lidar
    legs: bool  # the lidar sees legs rather than torsos
    worn: bool = False  # the odometry drifts, and the wheels answer a little differently from what the robot claims


class Episodes(Config):
    """The part of a scenario that fits on a command line."""

    place: Place = Field(
        default="benchmark", description=f"one of {', '.join(_MIX)}, narrow, or mixed, the training mix"
    )
    site: Path | None = Field(default=None, description="a YAML scene or map_server map, to use as the place")
    hardware: Hardware | None = Field(
        default=None,
        description="benchmark (holonomic, 4 Hz), wheeled (differential, 10 Hz, 100 ms delay), "
        "cart (0.90 x 0.58 m, two lidars) or varied (random); "
        "by default benchmark on the benchmark, a blend on mixed, and wheeled elsewhere",
    )
    people: int | None = Field(default=None, ge=0, le=MAX_PEOPLE, description="by default what suits the place")
    crowd: Crowd = Field(default="varied", description="varied, ignoring, yielding, groups, runners or social_force")
    data: Path | None = Field(default=None, description="folder with the ETH/UCY recordings, which street needs")
    tracks: Literal["lidar", "in_view", "in_range", "all"] = Field(
        default="lidar",
        description="lidar (the robot's tracker), or for experiments the true people: in_view, in_range or all",
    )

    @model_validator(mode="after")
    def _check(self) -> "Episodes":
        if self.site is not None:
            return self
        if self.place == "street" and (self.data is None or self.people is not None):
            raise ValueError("street plays recorded people: give the ETH/UCY folder as data, and no number of people")
        if self.place in ("benchmark", "street") and self.crowd != "varied":
            raise ValueError(f"the people of {self.place} are fixed; choose another place for crowd {self.crowd}")
        return self


class Scenario(Episodes):
    robot: Robot | None = Field(default=None, description="in place of the hardware's robot")
    lidar: Lidar | None = Field(default=None, description="in place of the hardware's lidar")

    def draw(self, seed: int) -> Setup:
        """The episode that a seed stands for."""
        rng = Random(seed)
        place: str = "site" if self.site else self.place
        hardware = self.hardware or ("benchmark" if place == "benchmark" else "wheeled")
        if place == "mixed":
            place = rng.choices(list(_MIX), list(_MIX.values()))[0]
            place = "plaza" if place == "street" and self.data is None else place
            blend = [13, 6, 1] if place == "benchmark" else [0, 1, 1]
            hardware = self.hardware or rng.choices(["benchmark", "wheeled", "varied"], blend)[0]  # type: ignore[assignment]
        robot, lidar = (random_robot(rng), random_lidar(rng)) if hardware == "varied" else NAMED_HARDWARE[hardware]
        if (
            self.place == "mixed"
            and self.hardware is None
            and lidar.period < _SLOW_PERIOD
            and rng.random() < _SLOW_SHARE
        ):
            lidar = lidar.model_copy(update={"period": _SLOW_PERIOD})
        robot, lidar = self.robot or robot, self.lidar or lidar

        if place == "street":
            scene = street(rng, load_tape(self.data))
        elif place == "narrow":
            scene = narrow(rng, robot)
        else:
            scene = (load_site(self.site).scene if self.site else PLACES[place])(rng, 2 * robot.circumscribed_radius)
        if self.place == "mixed" and place == hardware == "benchmark":
            scene.people = max(scene.people, rng.randint(*_CROWDED))
        if self.place == "mixed" and place == "corridor" and not scene.narrow:
            scene.people += rng.randint(0, _RUSH_HOUR)
        if self.people is not None and place != "street":
            scene.people = self.people
        if scene.trails:
            populate(rng, scene, self.crowd, must_yield=robot.max_speed < _TOO_SLOW_TO_DODGE)
        legs = scene.model != CrowdModel.BENCHMARK and rng.random() < 0.75
        return Setup(scene, robot, lidar, legs, worn=hardware == "varied")
