"""A scenario: the family of episodes that seeds are drawn from."""

from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any, Literal, get_args

from pydantic import Field, model_validator

from crowdnav_occ.config import Config, read_yaml
from crowdnav_occ.control.config import Keep, Style
from crowdnav_occ.plugins import Plugin
from crowdnav_occ.robot import Robot
from crowdnav_occ.sim.hardware import NAMED_HARDWARE, Lidar, equipment_of, random_lidar, random_robot
from crowdnav_occ.sim.indoors import aisles, building, encounter
from crowdnav_occ.sim.narrow import narrow
from crowdnav_occ.sim.places import PLACES
from crowdnav_occ.sim.population import Crowd, populate
from crowdnav_occ.sim.recordings import load_tape, street
from crowdnav_occ.sim.scene import Leg, Scene, width_of
from crowdnav_occ.sim.sites import Site, drawn_site, load_site
from crowdnav_occ.sim.staging import load_staging, plan_path
from crowdnav_occ.sim.state import MAX_PEOPLE, CrowdModel
from crowdnav_occ.sim.training_mix import draw_hardware, draw_place

Place = Literal[
    "benchmark", "encounter", "building", "aisles", "plaza", "street", "corridor", "corner", "hallway", "lobby",
    "rooms", "narrow", "mixed",
]  # fmt: skip
Hardware = Literal["benchmark", "wheeled", "cart", "fast", "varied"]

_OWN_PEOPLE = ("benchmark", "street", "encounter", "building", "aisles")
_USUAL_HARDWARE = {"benchmark": "benchmark", "aisles": "fast"}
_SEEDS_TO_A_PLAN, _MIXED_SEEDS_TO_A_PLAN = 8, 256  # a floor plan takes as long to make as several trips to drive
# Among 20 people, a robot that can sidestep is boxed in too seldom to learn from.
_CROWDED = (15, 32)
_RUSH_HOUR = 8  # further people in a corridor, at most
_STRAIGHT_ON = 0.6  # share of hallways; in the other models people shun walls, so that hugging one would always be safe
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
    style: Style | None = None  # these two in place of the robot's own settings
    keep: Keep | None = None


class Episodes(Config):
    """The part of a scenario that fits on a command line."""

    place: Place = Field(
        default="benchmark", description=f"one of {', '.join(get_args(Place))}; the last is the training mix"
    )
    style: Style | None = Field(
        default=None, description="considerate or agile; by default agile on the benchmark, both on mixed"
    )
    scenario: Path | None = Field(default=None, description="a scenario file, or an example such as head_on")
    site: Path | None = Field(default=None, description="a YAML scene or map_server map, to use as the place")
    hardware: Hardware | None = Field(
        default=None,
        description="benchmark (holonomic, 4 Hz), wheeled (differential, 10 Hz, 100 ms delay), "
        "cart (0.90 x 0.58 m, two lidars), fast (1.6 m/s, weak brakes) or varied (random); "
        "by default benchmark on the benchmark, fast in aisles, a blend on mixed, and wheeled elsewhere",
    )
    people: int | None = Field(default=None, ge=0, le=MAX_PEOPLE, description="by default what suits the place")
    crowd: Crowd = Field(default="varied", description="varied, ignoring, yielding, groups, runners or social_force")
    crowd_model: Plugin | None = Field(default=None, description="your own, as my_module:MyCrowd")
    predictor: Plugin | None = Field(default=None, description="your own, as my_module:MyPredictor")
    global_path: bool | None = Field(
        default=None,
        description="send the robot a path planned on the walls; by default in a scenario file or a building",
    )
    data: Path | None = Field(default=None, description="folder with the ETH/UCY recordings, which street needs")
    tracks: Literal["lidar", "in_view", "in_range", "all"] = Field(
        default="lidar",
        description="lidar (the robot's tracker), or for experiments the true people: in_view, in_range or all",
    )
    blank_occupancy: bool = Field(default=False, description="for experiments: zero the latent and the forecast")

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
        if self.place in _OWN_PEOPLE and self.crowd != "varied":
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
        hardware: str = self.hardware or _USUAL_HARDWARE.get(place, "wheeled")
        style, keep = self.style or ("agile" if place == "benchmark" else None), None
        if mixed:
            place, style, keep = drawn = draw_place(rng, self.style)
            place = "plaza" if place == "street" and self.data is None else place
        if mixed and self.hardware is None:
            hardware, robot, lidar = draw_hardware(rng, drawn)
        else:
            robot, lidar = NAMED_HARDWARE.get(hardware) or (random_robot(rng), random_lidar(rng))
        robot, lidar = self.robot or robot, self.lidar or lidar

        scene = self._scene(rng, place, robot, seed // (_MIXED_SEEDS_TO_A_PLAN if mixed else _SEEDS_TO_A_PLAN))
        if mixed and place == hardware == "benchmark":
            scene.people = max(scene.people, rng.randint(*_CROWDED))
        if mixed and place == "corridor" and style == "agile" and not scene.narrow:
            scene.people += rng.randint(0, _RUSH_HOUR)
        if self.people is not None and place not in _OWN_PEOPLE[1:]:
            scene.people = min(len(scene.walkers) + self.people, MAX_PEOPLE)
        if self.crowd in ("ignoring", "yielding"):
            for walker in scene.walkers:
                walker.yields = self.crowd == "yielding"
        if scene.trails and (scene.people > len(scene.walkers) or not self.scenario):
            populate(rng, scene, self.crowd, must_yield=robot.max_speed < _TOO_SLOW_TO_DODGE)
        if mixed and place == "hallway" and rng.random() < _STRAIGHT_ON:
            scene.model = CrowdModel.HEEDLESS
        if self.scenario:  # scripted people avoid one another, and by ORCA unless asked otherwise
            scene.model = CrowdModel.SOCIAL_FORCE if self.crowd == "social_force" else CrowdModel.ORCA
        legs = scene.model != CrowdModel.BENCHMARK and rng.random() < 0.75
        usual = bool(self.scenario) or place == "building" or (mixed and bool(scene.legs) and rng.random() < 0.3)
        global_path = usual if self.global_path is None else self.global_path
        if global_path and not scene.legs:
            lines = [[wall[:2], wall[2:]] for wall in scene.walls]
            floor = self.floor() or drawn_site(lines, scene.posts, [scene.start, scene.goal])
            scene.legs = [Leg(scene.goal, plan_path(floor, scene.start, scene.goal, width_of(robot)))]
        return Setup(scene, robot, lidar, legs, hardware == "varied", global_path, style, keep)

    def _scene(self, rng: Random, place: str, robot: Robot, plan: int) -> Scene:
        if self.scenario:
            return load_staging(self.scenario).scene(rng, robot)
        if self.site:
            return load_site(self.site).scene(rng, width_of(robot), 2 * robot.circumscribed_radius)
        if place == "street":
            return street(rng, load_tape(self.data))
        if place == "building":
            return building(rng, robot, self.people, plan)
        if place in PLACES:
            return PLACES[place](rng, 2 * robot.circumscribed_radius)
        if place == "narrow":
            return narrow(rng, robot)
        return (encounter if place == "encounter" else aisles)(rng, robot, self.people)
