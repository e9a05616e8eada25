"""A user's controller as a driver: it is shown what one robot senses, and returns a velocity."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from crowdnav_occ.datatypes import Command, KeepOut, Odometry, Scan
from crowdnav_occ.plugins import checked_answer, for_episode
from crowdnav_occ.robot import Robot
from crowdnav_occ.sim.world import World


@dataclass(frozen=True)
class View:
    """What a robot knows at one scan; none of it is the simulator's truth. Positions are in the odometry frame."""

    robot: Robot
    scans: list[Scan]  # one for each lidar, in its own frame
    odometry: Odometry
    goal: np.ndarray  # (2,)
    path: np.ndarray | None  # (n, 2)
    keep_out: KeepOut | None
    tracks: np.ndarray | None  # the filled FORECAST rows; None without perception
    latent: np.ndarray | None  # of the occupancy history


class CustomController:
    def __init__(self, plugin: Callable[..., Any], world: World) -> None:
        self._plugin, self._world = plugin, world
        self._controllers: dict[int, Callable[[View], Any]] = {}

    def reset(self, rows: np.ndarray) -> None:
        for row in rows.tolist():
            self._controllers.pop(row, None)

    def commands(
        self, rows: np.ndarray, forecasts: np.ndarray | None = None, latents: np.ndarray | None = None
    ) -> np.ndarray:
        """(robots, 3), and zero but in `rows`."""
        world = self._world
        goals, commands = world.goals(), np.zeros((len(world.episodes), 3))
        for row in rows.tolist():
            if row not in self._controllers:
                self._controllers[row] = for_episode(self._plugin)
            tracks = None if forecasts is None else forecasts[row].take(np.flatnonzero(forecasts[row]["id"]))
            robot, (scans, odometry) = world.setups[row].robot, world.readings(row)
            latent = None if latents is None else latents[row].copy()
            view = View(robot, scans, odometry, goals[row], world.path(row), world.keep_out(row), tracks, latent)
            answer = self._controllers[row](view)
            answer = (answer.vx, answer.vy, answer.wz) if isinstance(answer, Command) else answer
            commands[row] = checked_answer(answer, (3,), "controller (vx, vy, wz)")
        return commands
