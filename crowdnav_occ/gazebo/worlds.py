"""The three worlds and the two lidars, as episodes that both simulators can play."""

from typing import Literal

from pydantic import Field, model_validator

from crowdnav_occ.robot import Robot
from crowdnav_occ.sim.hardware import Lidar
from crowdnav_occ.sim.scenario import Place, Scenario, Setup

MAX_PEOPLE = 30
WorldName = Literal["plaza", "corridor", "lobby"]
LidarKind = Literal["2d", "3d"]

_PLACES: dict[str, Place] = {"plaza": "plaza", "corridor": "corner", "lobby": "lobby"}
LIDARS = {"2d": Lidar(range_max=12.0, dropped=0.0), "3d": Lidar(beams=1024, range_max=20.0, dropped=0.0)}
HEIGHTS = {"2d": 0.25, "3d": 0.6}  # m


class GazeboScenario(Scenario):
    """Of the fields that it inherits, `people`, `crowd` and `robot` apply."""

    world: WorldName | None = Field(default=None, description="by default each in turn, by the seed")
    sensor: LidarKind = "2d"
    robot: Robot = Robot()

    @model_validator(mode="after")
    def _check(self) -> "GazeboScenario":
        if self.robot.drive != "differential":
            raise ValueError("Gazebo's robot has a differential drive; choose such a robot")
        if not 0.1 <= self.robot.circumscribed_radius <= 0.5:
            raise ValueError(f"Gazebo's robot has a radius of 0.1 to 0.5 m, not {self.robot.circumscribed_radius:g}")
        if (self.people or 0) > MAX_PEOPLE:
            raise ValueError(f"people: the Gazebo worlds hold at most {MAX_PEOPLE}, not {self.people}")
        return self

    def world_of(self, seed: int) -> str:
        return self.world or list(_PLACES)[seed % len(_PLACES)]

    def draw(self, seed: int) -> Setup:
        place, lidar = _PLACES[self.world_of(seed)], LIDARS[self.sensor]
        setup = Scenario(place=place, people=self.people, crowd=self.crowd, robot=self.robot, lidar=lidar).draw(seed)
        del setup.scene.walkers[MAX_PEOPLE:]
        setup.scene.people = len(setup.scene.walkers)
        setup.legs = self.sensor == "2d"  # a flattened cloud shows mostly torsos
        return setup
