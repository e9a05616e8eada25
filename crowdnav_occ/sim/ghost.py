"""A ghost sets out from its robot, chooses manoeuvres of its own, and sees by the robot's lidar.

People, lidar noise and tracking errors are the same for both, so their returns differ by little but their choices.
A ghost needs no crowd and no perception of its own. That holds only near its robot, so it soon rejoins it.
"""

import copy
import math

import numpy as np

from crowdnav_occ.control.motion import ride_out_delay
from crowdnav_occ.control.planning.goal import face_sub_goal, locate_goal
from crowdnav_occ.control.policy.features import Observation
from crowdnav_occ.geometry import rotate
from crowdnav_occ.jit import kernel
from crowdnav_occ.records import copy_rows
from crowdnav_occ.sim.state import Outcome
from crowdnav_occ.sim.stepping import drive_all
from crowdnav_occ.sim.task import Actors, Inputs, Task
from crowdnav_occ.sim.termination import check_termination

_OWN = ("states", "histories", "goals", "verdicts", "activities")  # of the planner's records; it shares the rest


class Ghosts(Actors):
    """One for each robot of a task that has observed. They choose before the robots step; the rest comes after."""

    def __init__(self, task: Task) -> None:
        super().__init__(copy.copy(task.world), task.planner, task.reward)
        self._task, self._viewpoints = task, task.world.bases
        self.world.bases, self.world.episodes = task.world.bases.copy(), task.world.episodes.copy()
        self._own = {name: getattr(task.planner, name).copy() for name in _OWN}
        self._observation = Observation(*map(np.copy, task.planner.observation))
        self._share_scans()

    def observe(self) -> Inputs:
        """Meaningless for a ghost whose robot has begun a new episode."""
        self._share_scans()
        own, seen = self.planner, self._task.planner
        own.activities[:] = seen.activities
        _displace(own.states, own.histories, own.goals, seen.states, seen.goals, self.world.bases, self._viewpoints)
        return Inputs(
            *self.planner.observe(self._task.fleet.pipeline.encoded.hidden), self._task.fleet.pipeline.latents
        )

    def distances(self) -> np.ndarray:
        """From each ghost to its robot."""
        ghosts, robots = self.world.bases, self._task.world.bases
        return np.hypot(ghosts["x"] - robots["x"], ghosts["y"] - robots["y"])

    def rejoin(self, rows: np.ndarray) -> None:
        copy_rows(self.world.bases, self._task.world.bases, rows)
        for name, records in self._own.items():
            copy_rows(records, getattr(self._task.planner, name), rows)
        for own, seen in zip(self._observation, self._task.planner.observation, strict=True):
            own[rows] = seen[rows]

    def _move(self, commands: np.ndarray) -> None:
        world = self.world
        copy_rows(world.episodes, self._task.world.episodes, np.arange(len(commands)))
        drive_all(world.episodes, world.bases, world.limits, commands)
        _check_all(world.episodes, world.bases, world.limits, world.people, world.walls, world.posts)
        for row in world.with_further_goals():
            if world.episodes["outcome"][row] == Outcome.SUCCESS:
                world.episodes["outcome"][row] = Outcome.RUNNING

    def _share_scans(self) -> None:
        self.planner = copy.copy(self._task.planner)
        vars(self.planner).update(self._own, observation=self._observation)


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
def _displace(
    states: np.ndarray,
    histories: np.ndarray,
    goals: np.ndarray,
    robots_states: np.ndarray,
    robots_goals: np.ndarray,
    ghosts: np.ndarray,
    robots: np.ndarray,
) -> None:
    """Give each ghost its robot's state and goal, but for its own commands and pose. The frame stays the robot's."""
    for row in range(len(states)):
        arrived, aligned = goals[row].arrived, goals[row].aligned
        states[row], goals[row] = robots_states[row], robots_goals[row]
        state, goal, ghost, robot = states[row], goals[row], ghosts[row], robots[row]
        goal.arrived, goal.aligned = arrived, aligned
        ride_out_delay(state, histories[row], (ghost.odom_vx, ghost.odom_vy, ghost.odom_wz))
        x, y = rotate(state.x, state.y, math.cos(ghost.yaw), math.sin(ghost.yaw))
        x, y = rotate(x + ghost.x - robot.x, y + ghost.y - robot.y, math.cos(robot.yaw), -math.sin(robot.yaw))
        state.x, state.y, state.yaw = x, y, state.yaw + ghost.yaw - robot.yaw
        locate_goal(goal, state)
        face_sub_goal(goal, state)
