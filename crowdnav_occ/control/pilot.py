"""Control for one robot, as `Navigator` and the policy node use it."""

import logging
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from crowdnav_occ.control.config import ControlConfig
from crowdnav_occ.control.controller import Controller
from crowdnav_occ.control.limits import LIMITS, limits_of
from crowdnav_occ.control.planning.path_following import PathFollower
from crowdnav_occ.control.policy.scorer import PolicyDriver
from crowdnav_occ.control.safety.guard import REACTION
from crowdnav_occ.control.situation import GOAL
from crowdnav_occ.control.status import Code, Status
from crowdnav_occ.datatypes import Command, Odometry
from crowdnav_occ.errors import InputError, UnusableReading
from crowdnav_occ.perception.mapping.encoder import LATENT_SIZE
from crowdnav_occ.perception.sensing.sweep import SWEEP, aim_beams
from crowdnav_occ.perception.tracking.tracks import FORECAST, MAX_TRACKS
from crowdnav_occ.robot import Robot

_LONGEST_PAUSE = 1.0  # s between scans, after which earlier commands and the policy's state mean nothing
_FARTHEST = 1e8  # m
_SLOWEST = 0.01  # m/s; a lower cap counts as zero


def fit_to_range(robot: Robot, trained: dict[str, Sequence[float]]) -> Robot:
    """The robot as a policy may drive it: capped where that is safe, refused where it is not."""
    changes = {}
    for name, (low, high) in trained.items():
        value = getattr(robot, "circumscribed_radius" if name == "radius" else name)
        # A robot can be treated as larger or weaker than it is, but not as smaller, stronger or more prompt.
        if value > high if name in ("radius", "command_delay") else value < low:
            raise InputError(f"robot {name} {value:g} is outside the policy's trained range of {low:g} to {high:g}")
        if not low <= value <= high:
            changes[name] = min(max(value, low), high)
            logging.getLogger(__name__).warning(
                "robot %s %g is outside the policy's trained range: using %g", name, value, changes[name]
            )
    return robot.updated(changes)


class Pilot:
    """Route, policy and guard. `speed_cap`, in m/s, may be lowered and raised while driving."""

    def __init__(self, robot: Robot, config: ControlConfig, model: Path | None, encoder: str) -> None:
        self._driver = PolicyDriver(encoder, model=model)
        self.robot = fit_to_range(robot, self._driver.header["robot_range"])
        self.speed_cap = config.speed_cap
        self._controller = Controller(config)
        self._limits = np.array([limits_of(self.robot)], LIMITS)
        self._goal = np.zeros(1, GOAL)
        self._stamp: float | None = None
        self._forecasts: np.ndarray | None = None
        self._waiting_since, self._odd_stamps = math.inf, 0
        self._warm_up()

    def step(
        self,
        sweeps: np.ndarray,
        odometry: Odometry | None,
        forecasts: np.ndarray,
        latents: np.ndarray,
        goal: Sequence[float] | None,
        path: ArrayLike | None = None,
        age: float = 0.0,
    ) -> tuple[Command, bool, str]:
        """The command, whether the guard changed it, and the status. `age` is the seconds since the scan, if known."""
        if (goal is None and path is None) or odometry is None:
            self.stop()
            return Command(), False, Status.NO_GOAL if goal is None and path is None else Status.NO_ODOMETRY
        stamp, x, y = (float(sweeps[name][0]) for name in ("stamp", "x", "y"))
        try:
            self._keep_time(stamp)
            self._set_limits(age)
            self._set_goal(goal, path, x, y)
        except UnusableReading as fault:
            self.stop()
            return Command(), True, f"stopped: {fault}"
        self._forecasts = forecasts
        velocity = np.array([[odometry.vx, odometry.vy, odometry.wz]], np.float64)
        self._controller.situate(self._limits, sweeps, velocity, forecasts, self._goal)
        command = self._driver.drive(self._controller, latents)[0].tolist()
        if not math.isfinite(sum(command) + self._driver.scores.sum()):
            self.reset()
            return Command(), True, "stopped: the policy's input or output is not finite"
        code = Code(self._controller.situations["code"][0])
        self._waiting_since = min(self._waiting_since, stamp) if code == Code.WAITING else math.inf
        if stamp - self._waiting_since > self._controller.config.goal_patience:
            code = Code.UNREACHABLE
        return Command(*command), code >= Code.OBSTACLE, Status[code.name]

    def stop(self) -> None:
        """Note that the robot has been told to stand still. Remembered obstacles stay."""
        if self._forecasts is not None:  # it has decided since the last stop
            self._controller.halt()
            self._driver.reset()
        self._forecasts, self._waiting_since = None, math.inf

    def reset(self) -> None:
        self._controller.reset()
        self._driver.reset()
        self._follower = PathFollower()
        self._stamp = self._forecasts = None
        self._waiting_since, self._odd_stamps = math.inf, 0

    @property
    def route(self) -> np.ndarray:
        """(n, 2) points in the odometry frame, from the robot to where it is heading; none while it is idle."""
        return np.empty((0, 2)) if self._forecasts is None else self._controller.route(0)

    @property
    def attention(self) -> dict[int, float]:
        """The policy's attention on each track id."""
        if self._forecasts is None:
            return {}
        situation = self._controller.situations[0]
        ids = self._forecasts["id"][0, situation["track_row"][: situation["tracks"]]]
        return dict(zip(ids.tolist(), self._driver.attention[0].tolist(), strict=False))

    def _keep_time(self, stamp: float) -> None:
        elapsed = _LONGEST_PAUSE if self._stamp is None else stamp - self._stamp
        odd_stamps = 0 if 0 < elapsed <= _LONGEST_PAUSE else self._odd_stamps + 1
        if elapsed < 0:
            self.reset()
        elif elapsed > _LONGEST_PAUSE:
            self.stop()
        self._stamp, self._odd_stamps = stamp, odd_stamps
        if odd_stamps > 1:  # once is a repeated message, a pause or a restarted clock
            raise UnusableReading(f"the scans' stamps are {elapsed:g} s apart, where 0.025 to 0.25 s is expected")

    def _set_limits(self, age: float) -> None:
        if not self.speed_cap >= _SLOWEST:
            raise UnusableReading("the speed cap is zero")
        self._limits["max_speed"] = speed = min(self.robot.max_speed, self.speed_cap)
        self._limits["max_reverse_speed"] = min(self.robot.max_reverse_speed, speed)
        self._limits["command_delay"] = age if age > self.robot.command_delay + REACTION else self.robot.command_delay

    def _set_goal(self, goal: Sequence[float] | None, path: ArrayLike | None, x: float, y: float) -> None:
        if goal is not None and (len(goal) not in (2, 3) or not all(abs(value) < _FARTHEST for value in goal)):
            raise UnusableReading(f"a goal must be finite x, y and optionally heading, not {goal}")
        heading = goal[2] if goal is not None and len(goal) == 3 else math.nan
        to_x, to_y, onward = 0.0, 0.0, 0.0
        if path is not None:
            to_x, to_y, onward = self._follower.target(
                path, x, y, self._controller.memories[0], self.robot.circumscribed_radius
            )
        if goal is not None and onward == 0:
            to_x, to_y = goal[:2]
        self._goal[0] = to_x, to_y, heading, onward

    def _warm_up(self) -> None:
        """Load the kernels and run the network, so that the first real scan is as quick as any other."""
        self.reset()
        sweeps = np.zeros(1, SWEEP)
        aim_beams(sweeps[0], -math.pi, math.tau / 360, 360)
        sweeps["ranges"], sweeps["range_max"] = 2.0, 8.0
        inputs = Odometry(0, 0, 0), np.zeros((1, MAX_TRACKS), FORECAST), np.zeros((1, LATENT_SIZE), np.float32)
        self.step(sweeps, *inputs, goal=(1.0, 0.0), path=[(0.0, 0.0), (1.0, 0.0)])
        self.reset()
