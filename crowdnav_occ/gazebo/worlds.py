"""Gazebo's worlds and lidars, as episodes that both simulators can play."""

from typing import Literal

import numpy as np
from pydantic import Field, model_validator
from scipy.spatial import KDTree

from crowdnav_occ.errors import InputError
from crowdnav_occ.robot import Robot
from crowdnav_occ.sim.hardware import Lidar
from crowdnav_occ.sim.scenario import Place, Scenario, Setup
from crowdnav_occ.sim.scene import Scene, width_of

MAX_PEOPLE = 30
MAX_WALLS = 3000  # within sight of the robot's way
WorldName = Literal["plaza", "corridor", "lobby", "narrow"]
LidarKind = Literal["2d", "3d"]

_PLACES: dict[str, Place] = {"plaza": "plaza", "corridor": "corner", "lobby": "lobby", "narrow": "narrow"}
_IN_TURN = ("plaza", "corridor", "lobby")
LIDARS = {"2d": Lidar(range_max=12.0, dropped=0.0), "3d": Lidar(beams=1024, range_max=20.0, dropped=0.0)}
HEIGHTS = {"2d": 0.25, "3d": 0.6}  # m


class GazeboScenario(Scenario):
    """`place`, `hardware`, `data` and `tracks` do not apply; of `lidar`, only the mounts and field of view do."""

    world: WorldName | None = Field(default=None, description="by default each in turn, by the seed")
    sensor: LidarKind = "2d"
    robot: Robot = Robot()

    @model_validator(mode="after")
    def _check(self) -> "GazeboScenario":
        if self.robot.drive != "differential":
            raise ValueError("Gazebo's robot has a differential drive; choose such a robot")
        if width_of(self.robot) < 0.15 or self.robot.circumscribed_radius > 1:
            raise ValueError("Gazebo's robot is at least 0.15 m wide, and within a radius of 1 m")
        if (self.people or 0) > MAX_PEOPLE:
            raise ValueError(f"people: the Gazebo worlds hold at most {MAX_PEOPLE}, not {self.people}")
        return self

    @property
    def lidars(self) -> Lidar:
        """The sensor, where the robot has its lidars, at the height that suits it and clear of the body."""
        given = self.lidar or LIDARS[self.sensor]
        mounts = [(x, y, HEIGHTS[self.sensor], 0, 0, yaw) for x, y, *_, yaw in given.mounted_on(self.robot).values()]
        names = ["lidar", *(f"lidar_{number}" for number in range(2, len(mounts) + 1))]
        beams = round(LIDARS[self.sensor].beams * given.field_of_view / 360)
        layout = {"field_of_view": given.field_of_view, "beams": beams, "mounts": dict(zip(names, mounts, strict=True))}
        return LIDARS[self.sensor].updated(layout)

    def world_of(self, seed: int) -> str:
        own = self.scenario or self.site
        return own.stem if own else self.world or _IN_TURN[seed % len(_IN_TURN)]

    def draw(self, seed: int) -> Setup:
        shared = self.model_dump(include={"scenario", "site", "people", "crowd", "global_path"})
        place = "plaza" if self.scenario or self.site else _PLACES[self.world_of(seed)]
        setup = Scenario(**shared, place=place, robot=self.robot, lidar=self.lidars).draw(seed)
        scene = setup.scene
        if self.scenario and len(scene.walkers) > MAX_PEOPLE:
            raise InputError(f"{self.scenario}: it needs {len(scene.walkers)} people, and Gazebo holds {MAX_PEOPLE}")
        del scene.walkers[MAX_PEOPLE:]
        scene.people = len(scene.walkers)
        if len(scene.walls) > MAX_WALLS:
            _keep_walls_in_sight(scene, setup.lidar.range_max)
        setup.legs = self.sensor == "2d"  # a flattened cloud shows mostly torsos
        return setup


def _keep_walls_in_sight(scene: Scene, reach: float) -> None:
    way = np.vstack([leg.path for leg in scene.legs] or [np.linspace(scene.start, scene.goal)])
    ends = scene.wall_table().reshape(-1, 2, 2)
    distances = KDTree(way).query(ends.mean(axis=1))[0] - np.hypot(*(ends[:, 1] - ends[:, 0]).T) / 2
    scene.walls = [wall for wall, distance in zip(scene.walls, distances, strict=True) if distance < reach]
    scene.tabled = None
    if len(scene.walls) > MAX_WALLS:
        raise InputError(f"{len(scene.walls)} pieces of wall are in sight of the route, and Gazebo takes {MAX_WALLS}")
