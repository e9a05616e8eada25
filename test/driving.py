"""Drives a `Navigator` through scenes that a test lays out."""

from dataclasses import dataclass, field
from functools import cache

import numpy as np

from crowdnav_occ import Navigator, NavigatorConfig, Robot
from crowdnav_occ.sim.hardware import Lidar
from crowdnav_occ.sim.scenario import Scenario, Setup
from crowdnav_occ.sim.scene import outline
from crowdnav_occ.sim.state import Outcome
from crowdnav_occ.sim.world import World

WHEELED, LIDAR = Robot(), Lidar()


def box(x1, y1, x2, y2):
    return outline([(x1, y1), (x2, y1), (x2, y2), (x1, y2)], closed=True)


def configured(**groups):
    """For a robot that has been switched on in a room before, so that it knows its lidar to work."""
    return NavigatorConfig(perception={"trust_no_return": True}).updated(groups)


@cache
def _navigator(robot):
    return Navigator(robot, configured())


def fresh_navigator(robot=WHEELED):
    navigator = _navigator(robot)
    navigator.reset()
    navigator.speed_cap = 10.0
    return navigator


def staged(scene, robot=WHEELED, lidar=LIDAR, legs=True, yaw=0.0, seed=0):
    world = World(Scenario())
    world.begin(Setup(scene, robot, lidar, legs), seed=seed)
    world.bases["yaw"] = world.bases["odom_yaw"] = yaw
    world.advance(np.array([0]), 0.0)
    return world


@dataclass
class Trip:
    outcome: Outcome = Outcome.RUNNING
    decisions: list = field(default_factory=list)
    poses: list = field(default_factory=list)

    @property
    def commands(self):
        return np.array([(d.command.vx, d.command.vy, d.command.wz) for d in self.decisions])

    @property
    def statuses(self):
        return {decision.status for decision in self.decisions}


def drive(world, navigator=None, until=None, heading=(), sensor=None, base=None, **inputs):
    """Until the episode ends or, if `until` is given, until that status, a contact or the time limit.

    `sensor` changes the list of scans, and `base` each command, on their way.
    """
    navigator, trip = navigator or fresh_navigator(world.setups[0].robot), Trip()
    while world.episodes["time"][0] < world.episodes["time_limit"][0]:
        scans, odometry = world.readings()
        decision = navigator.step(sensor(scans) if sensor else scans, odometry, (*world.goals()[0], *heading), **inputs)
        trip.decisions.append(decision)
        trip.poses.append((odometry.x, odometry.y, odometry.yaw))
        trip.outcome = world.obey(base(decision.command) if base else decision.command)
        if decision.status == until or trip.outcome > (Outcome.SUCCESS if until else Outcome.RUNNING):
            break
    return trip


def assert_same_observation(one, other):
    """Of two pipelines' first robots. It does not depend on the policy's weights: the tolerance is float32's."""
    for mine, theirs in zip(
        (*one.planner.observation, one.latents), (*other.planner.observation, other.latents), strict=True
    ):
        np.testing.assert_allclose(mine[0], theirs[0], rtol=1e-3, atol=1e-3)


def follow_suit(pipeline, leader, turn=1):
    """Make a pipeline remember the leader's commands, so that the policy's rounding does not feed back."""
    pipeline.planner.histories[:] = history = leader.planner.histories
    aim = turn * (history["aim_x"] + 1j * history["aim_y"])
    pipeline.planner.histories["aim_x"], pipeline.planner.histories["aim_y"] = aim.real, aim.imag
