"""A scenario: the family of episodes that seeds are drawn from."""

from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any, Literal

from pydantic import Field, model_validator

from crowdnav_occ.config import Config, read_yaml
from crowdnav_occ.plugins import Plugin
from crowdnav_occ.robot import Robot
from crowdnav_occ.sim.hardware import NAMED_HARDWARE, Lidar, equipment_of, random_lidar, random_robot
from crowdnav_occ.sim.narrow import narrow
from crowdnav_occ.sim.places import PLACES
from crowdnav_occ.sim.population import Crowd, populate
from crowdnav_occ.sim.recordings import load_tape, street
from crowdnav_occ.sim.scene import Leg, Scene, width_of
from crowdnav_occ.sim.sites import Site, drawn_site, load_site
from crowdnav_occ.sim.staging import load_staging, plan_path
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
    global_path: bool = False  # the robot is sent the paths of the scene's legs


class Episodes(Config):
    """The part of a scenario that fits on a command line."""

    place: Place = Field(
        default="benchmark", description=f"one of {', '.join(_MIX)}, narrow, or mixed, the training mix"
    )
    scenario: Path | None = Field(default=None, description="a scenario file, or an example such as head_on")
    site: Path | None = Field(default=None, description="a YAML scene or map_server map, to use as the place")
    hardware: Hardware | None = Field(
        default=None,
        description="benchmark (holonomic, 4 Hz), wheeled (differential, 10 Hz, 100 ms delay), "
        "cart (0.90 x 0.58 m, two lidars) or varied (random); "
        "by default benchmark on the benchmark, a blend on mixed, and wheeled elsewhere",
    )
    people: int | None = Field(default=None, ge=0, le=MAX_PEOPLE, description="by default what suits the place")
    crowd: Crowd = Field(default="varied", description="varied, ignoring, yielding, groups, runners or social_force")
    crowd_model: Plugin | None = Field(default=None, description="your own, as my_module:MyCrowd")
    predictor: Plugin | None = Field(default=None, description="your own, as my_module:MyPredictor")
    global_path: bool | None = Field(
        default=None, description="send the robot a path planned on the walls; by default only in a scenario file"
    )
    data: Path | None = Field(default=None, description="folder with the ETH/UCY recordings, which street needs")
    tracks: Literal["lidar", "in_view", "in_range", "all"] = Field(
        default="lidar",
        description="lidar (the robot's tracker), or for experiments the true people: in_view, in_range or all",
    )

    @model_validator(mode="after")
    def _check(self) -> "Episodes":
        if self.crowd_model and self.data and self.place in ("street", "mixed"):
            raise ValueError("recorded people take no crowd_model")
        if self.scenario is not None and self.site is not None:
            raise ValueError("give either scenario or site; a scenario file names its own site")
        if self.scenario is not None or self.site is not None:
            return self
        if self.place == "street" and (self.data is None or self.people is not None):
            raise ValueError("street plays recorded people: give the ETH/UCY folder as data, and no number of people")
        if self.place in ("benchmark", "street") and self.crowd != "varied":
            raise ValueError(f"the people of {self.place} are fixed; choose another place for crowd {self.crowd}")
        return self


class Scenario(Episodes):
    robot: Robot | None = Field(default=None, description="in place of the hardware's robot: a preset or YAML file")
    lidar: Lidar | None = Field(default=None, description="in place of the hardware's lidar: a YAML file")

    @model_validator(mode="before")
    @classmethod
    def _read_files(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        values, own = dict(values), None
        if isinstance(values.get("robot"), str | Path):
            values["robot"], own = equipment_of(str(values["robot"]))
        if isinstance(values.get("lidar"), str | Path):
            values["lidar"] = (own or Lidar()).updated(read_yaml(Path(values["lidar"])))
        return values | {"lidar": own} if own and not values.get("lidar") else values

    def floor(self) -> Site | None:
        """The user's site, without any keep-outs."""
        return load_staging(self.scenario).floor if self.scenario else load_site(self.site) if self.site else None

    def draw(self, seed: int) -> Setup:
        """The episode that a seed stands for."""
        rng = Random(seed)
        place: str = "file" if self.scenario or self.site else self.place
        mixed = place == "mixed"
        hardware = self.hardware or ("benchmark" if place == "benchmark" else "wheeled")
        if mixed:
            place = rng.choices(list(_MIX), list(_MIX.values()))[0]
            place = "plaza" if place == "street" and self.data is None else place
            blend = [13, 6, 1] if place == "benchmark" else [0, 1, 1]
            hardware = self.hardware or rng.choices(["benchmark", "wheeled", "varied"], blend)[0]  # type: ignore[assignment]
        robot, lidar = (random_robot(rng), random_lidar(rng)) if hardware == "varied" else NAMED_HARDWARE[hardware]
        if mixed and self.hardware is None and lidar.period < _SLOW_PERIOD and rng.random() < _SLOW_SHARE:
            lidar = lidar.model_copy(update={"period": _SLOW_PERIOD})
        robot, lidar = self.robot or robot, self.lidar or lidar

        scene = self._scene(rng, place, robot)
        if mixed and place == hardware == "benchmark":
            scene.people = max(scene.people, rng.randint(*_CROWDED))
        if mixed and place == "corridor" and not scene.narrow:
            scene.people += rng.randint(0, _RUSH_HOUR)
        if self.people is not None and place != "street":
            scene.people = min(len(scene.walkers) + self.people, MAX_PEOPLE)
        if self.crowd in ("ignoring", "yielding"):
            for walker in scene.walkers:
                walker.yields = self.crowd == "yielding"
        if scene.trails and (scene.people > len(scene.walkers) or not self.scenario):
            populate(rng, scene, self.crowd, must_yield=robot.max_speed < _TOO_SLOW_TO_DODGE)
        if self.scenario:  # scripted people avoid one another, and by ORCA unless asked otherwise
            scene.model = CrowdModel.SOCIAL_FORCE if self.crowd == "social_force" else CrowdModel.ORCA
        legs = scene.model != CrowdModel.BENCHMARK and rng.random() < 0.75
        global_path = bool(self.scenario) if self.global_path is None else self.global_path
        if global_path and not scene.legs:
            lines = [[wall[:2], wall[2:]] for wall in scene.walls]
            floor = self.floor() or drawn_site(lines, scene.posts, [scene.start, scene.goal])
            scene.legs = [Leg(scene.goal, plan_path(floor, scene.start, scene.goal, width_of(robot)))]
        return Setup(scene, robot, lidar, legs, worn=hardware == "varied", global_path=global_path)

    def _scene(self, rng: Random, place: str, robot: Robot) -> Scene:
        if self.scenario:
            return load_staging(self.scenario).scene(rng, robot)
        if self.site:
            return load_site(self.site).scene(rng, width_of(robot), 2 * robot.circumscribed_radius)
        if place == "street":
            return street(rng, load_tape(self.data))
        return narrow(rng, robot) if place == "narrow" else PLACES[place](rng, 2 * robot.circumscribed_radius)
