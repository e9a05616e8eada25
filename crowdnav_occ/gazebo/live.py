"""Gazebo running freely in real time, with the crowd following its clock."""

from collections.abc import Callable
from typing import Any

import numpy as np

from crowdnav_occ.gazebo.install import find_gazebo
from crowdnav_occ.gazebo.models import world_sdf
from crowdnav_occ.gazebo.server import serving
from crowdnav_occ.gazebo.stage import SERVICES, TRUTH, Stage, true_pose
from crowdnav_occ.gazebo.transport import connected, stamp_of
from crowdnav_occ.gazebo.worlds import GazeboScenario
from crowdnav_occ.sim.world import World


def play(
    scenario: GazeboScenario, seed: int, gui: bool, partition: str, check: Callable[[], None], say: Callable[[str], Any]
) -> None:
    """Until `check` raises. Pausing Gazebo pauses the crowd, and resetting it starts the scene again."""
    install, world, rows = find_gazebo(), World(scenario, seed=seed), np.arange(1)
    with (
        serving(install, partition, world_sdf(scenario, live=True), seed, check, gui) as check_all,
        connected(install, partition, {TRUTH: "Odometry"}, check_all) as transport,
    ):
        transport.call(f"{SERVICES}/control", "WorldControl", pause=False)
        stage, shown = None, 0.0
        while True:
            if (heard := transport.receive(1.0)) is None:
                continue
            if stage is None or stamp_of(heard[1]) < shown:  # a reset removes whatever was not in the world's file
                world.reset(rows, [seed])
                stage = Stage(transport, world)
                stage.build()
                say(_introduction(scenario.world_of(seed), world))
                shown = stamp_of(heard[1])
            while heard:  # under load the crowd skips ahead, rather than falling behind
                stage.follow(heard[1])
                now, heard = stamp_of(heard[1]), transport.receive(0.0)
            if now >= shown:
                stage.copy_base()
                world.advance(rows, (now - shown) / world.episodes["period"][0])
                stage.move_people()
                shown = now


def _introduction(name: str, world: World) -> str:
    scene = world.setups[0].scene
    x, y = true_pose(world).inverse().apply(scene.goal)
    return f"{name} with {scene.people} people; give any goal, such as the green mark at ({x:.2f}, {y:.2f}) in odom"
