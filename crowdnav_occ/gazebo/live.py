"""Gazebo running freely in real time, with the crowd following its clock."""

import os
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import numpy as np

from crowdnav_occ.errors import InputError
from crowdnav_occ.gazebo.film import behind_robot
from crowdnav_occ.gazebo.install import find_gazebo
from crowdnav_occ.gazebo.models import world_sdf
from crowdnav_occ.gazebo.server import serving, watching
from crowdnav_occ.gazebo.stage import SERVICES, TRUTH, Stage
from crowdnav_occ.gazebo.transport import Transport, connected, stamp_of
from crowdnav_occ.gazebo.worlds import GazeboScenario
from crowdnav_occ.sim.world import World

_ROWS = np.arange(1)


def play(
    scenario: GazeboScenario, seed: int, gui: bool, partition: str, check: Callable[[], None], say: Callable[[str], Any]
) -> None:
    """Until `check` raises. Pausing Gazebo pauses the crowd, and resetting it starts the scene again."""
    if gui and not os.environ.get("DISPLAY"):
        raise InputError("Gazebo's window needs a screen, and DISPLAY is not set; turn gui off")
    install, world = find_gazebo(), World(scenario, seed=seed)
    with (
        serving(install, partition, world_sdf(scenario, behind_robot(world)), seed, check) as check_all,
        connected(install, partition, {TRUTH: "Pose"}, check_all) as transport,
    ):
        while True:  # a reset removes whatever was not in the world's file, but not from the window
            (stage := Stage(transport, world)).build()
            transport.call(f"{SERVICES}/control", "WorldControl", pause=False)
            say(_introduction(scenario.world_of(seed), world))
            with watching(install, partition) if gui else nullcontext():
                _follow_until_reset(transport, stage, world)
            world.reset(_ROWS, [seed])


def _follow_until_reset(transport: Transport, stage: Stage, world: World) -> None:
    shown = None
    while True:
        now = None
        heard = transport.receive(1.0)
        while heard:  # under load the crowd skips ahead, rather than falling behind
            stage.follow(heard[1])
            now, heard = stamp_of(heard[1]), transport.receive(0.0)
        if now is None:
            continue
        if shown is not None:
            if now < shown:
                return
            stage.copy_base()
            world.advance(_ROWS, (now - shown) / world.episodes["period"][0])
        stage.move_people()
        shown = now


def _introduction(name: str, world: World) -> str:
    scene = world.setups[0].scene
    x, y = world.true_pose().inverse().apply(scene.goal)
    return f"{name} with {scene.people} people; give any goal, such as the green mark at ({x:.2f}, {y:.2f}) in odom"
