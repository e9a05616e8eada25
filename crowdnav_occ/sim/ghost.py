"""A ghost sets out from its robot, chooses manoeuvres of its own, and sees by the robot's lidar.

People, lidar noise and tracking errors are the same for both, so their returns differ by little but their choices.
A ghost needs no crowd and no perception of its own. That holds only near its robot, so it soon rejoins it.
"""

import copy
import math

import numpy as np

from crowdnav_occ.control.controller import face_sub_goal
from crowdnav_occ.control.motion import ride_out_delay
from crowdnav_occ.control.policy.features import Observation
from crowdnav_occ.geometry import length, rotate
from crowdnav_occ.jit import kernel
from crowdnav_occ.sim.stepping import drive_all
from crowdnav_occ.sim.task import Actors, Inputs, Task
from crowdnav_occ.sim.termination import check_termination


class Ghosts(Actors):
    """One for each robot of a task that has observed. They choose before the robots step; the rest comes after."""

    def __init__(self, task: Task) -> None:
        super().__init__(copy.copy(task.world), task.controller, task.reward)
        self._task, self._viewpoints = task, task.world.bases
        self.world.bases, self.world.episodes = task.world.bases.copy(), task.world.episodes.copy()
        self._situations = task.controller.situations.copy()
        self._observation = Observation(*map(np.copy, task.controller.observation))
        self._share_scans()

    def observe(self) -> Inputs:
        """Meaningless for a ghost whose robot has begun a new episode."""
        self._share_scans()
        _displace(self._situations, self._task.controller.situations, self.world.bases, self._task.world.bases)
        return Inputs(*self.controller.observe(), self._task.fleet.latents)

    def distances(self) -> np.ndarray:
        """From each ghost to its robot."""
        ghosts, robots = self.world.bases, self._task.world.bases
        return np.hypot(ghosts["x"] - robots["x"], ghosts["y"] - robots["y"])

    def rejoin(self, rows: np.ndarray) -> None:
        _copy(self.world.bases, self._task.world.bases, rows)
        _copy(self._situations, self._task.controller.situations, rows)
        for own, seen in zip(self._observation, self._task.controller.observation, strict=True):
            own[rows] = seen[rows]

    def _move(self, commands: np.ndarray) -> None:
        world = self.world
        _copy(world.episodes, self._task.world.episodes, np.arange(len(commands)))
        drive_all(world.episodes, world.bases, world.limits, commands)
        _check_all(world.episodes, world.bases, world.limits, world.people, world.walls, world.posts)

    def _share_scans(self) -> None:
        self.controller = copy.copy(self._task.controller)
        self.controller.situations, self.controller.observation = self._situations, self._observation


@kernel
def _copy(target: np.ndarray, source: np.ndarray, rows: np.ndarray) -> None:
    """NumPy copies records field by field, which is slow."""
    for row in rows:
        target[row] = source[row]


@kernel
def _check_all(
    episodes: np.ndarray,
    bases: np.ndarray,
    limits: np.ndarray,
    people: np.ndarray,
    walls: np.ndarray,
    posts: np.ndarray,
) -> None:
    for row in range(len(episodes)):
        check_termination(episodes[row], bases[row], limits[row].footprint, people[row], walls[row], posts[row])


@kernel
def _displace(situations: np.ndarray, seen: np.ndarray, ghosts: np.ndarray, robots: np.ndarray) -> None:
    """Give each ghost its robot's situation, but for its own commands and pose. The frame stays the robot's."""
    earlier = np.empty(1, situations.dtype)
    for row in range(len(situations)):
        earlier[0] = situations[row]
        situations[row] = seen[row]
        situation, own, ghost, robot = situations[row], earlier[0], ghosts[row], robots[row]
        situation.commands[:] = own.commands
        situation.intent, situation.aim_x, situation.aim_y = own.intent, own.aim_x, own.aim_y
        situation.arrived, situation.aligned, situation.code = own.arrived, own.aligned, own.code
        onward = situation.remaining - length(situation.goal_x - situation.x, situation.goal_y - situation.y)
        ride_out_delay(situation, (ghost.odom_vx, ghost.odom_vy, ghost.odom_wz))
        x, y = rotate(situation.x, situation.y, math.cos(ghost.yaw), math.sin(ghost.yaw))
        x, y = rotate(x + ghost.x - robot.x, y + ghost.y - robot.y, math.cos(robot.yaw), -math.sin(robot.yaw))
        situation.x, situation.y, situation.yaw = x, y, situation.yaw + ghost.yaw - robot.yaw
        situation.remaining = onward + length(situation.goal_x - x, situation.goal_y - y)
        face_sub_goal(situation)
