"""One robot's way into the pipeline, without ROS: it checks the input, and words the answer."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from crowdnav_occ.control.limits import LIMITS, limits_of
from crowdnav_occ.control.local_planner import Orders
from crowdnav_occ.control.policy.scorer import PolicyScorer
from crowdnav_occ.control.status import Status
from crowdnav_occ.datatypes import Command, Decision, KeepOut, Mount, Odometry
from crowdnav_occ.errors import UnusableReading
from crowdnav_occ.perception.intake import Intake, Reading
from crowdnav_occ.perception.mapping.forecast import Occupancy
from crowdnav_occ.perception.people import people_in
from crowdnav_occ.perception.sensing.sweep import SWEEP, aim_beams
from crowdnav_occ.perception.sensing.twist_check import TwistCheck
from crowdnav_occ.pipeline import Pipeline
from crowdnav_occ.precompile import precompile
from crowdnav_occ.robot import Robot
from crowdnav_occ.settings import NavigatorConfig

_LONGEST_PAUSE = 1.0  # s between scans, after which earlier commands and the policy's state mean nothing
_FARTHEST = 1e8  # m
_SLOWEST = 0.01  # m/s; a lower cap counts as zero


class Navigator:
    """Turns lidar readings into velocity commands. `speed_cap`, in m/s, may be lowered and raised while driving."""

    def __init__(self, robot: Robot, config: NavigatorConfig | None = None) -> None:
        config = config or NavigatorConfig()
        precompile()
        self.intake, self.pipeline = Intake(robot, config.perception), Pipeline(config)
        assert isinstance(self.pipeline.planner.scorer, PolicyScorer)
        self._planner, self._policy = self.pipeline.planner, self.pipeline.planner.scorer
        self._twist = TwistCheck()
        self.robot = self._policy.trained_range.fit(robot)
        self._limits = np.array([limits_of(self.robot)], LIMITS)
        self.sweeps: np.ndarray | None = None
        self.forecasts: np.ndarray | None = None
        self._warm_up()
        self.speed_cap = config.control.speed_cap

    def step(
        self,
        scan: Reading | Sequence[Reading],
        odometry: Odometry | None,
        goal: Sequence[float] | None = None,
        *,
        path: ArrayLike | None = None,
        keep_out: KeepOut | None = None,
        detections: ArrayLike | None = None,
        mount: Mount | None = None,
    ) -> Decision:
        """Decide on one reading, or on one from each of several lidars. Without a goal or odometry it only perceives.

        All in the odometry frame: `goal` is (x, y) or (x, y, heading); `path` is (n, 2) points of a global plan
        that ends at the goal; `detections` is (n, 2) people from your own detector, replacing the built-in one
        (in the robot's frame when there is no odometry).
        `mount` stands in for the robot's `lidar_mount`. `sweeps` and `forecasts` keep this step's, for display.
        """
        pipeline = self.pipeline
        try:
            odometry = odometry and self._twist.checked(_newest_stamp(scan), odometry)
            sweeps = self.intake.read(scan, odometry, mount)
            pipeline.perceive(sweeps, detections, from_base=odometry is None)
        except UnusableReading as fault:
            self.sweeps = self.forecasts = None
            self.stop()
            return Decision(Command(), (), guarded=True, status=str(fault))
        people = people_in(pipeline.tracks[0], None if odometry else sweeps[0])
        decision = self.decide(sweeps, odometry, pipeline.forecasts, pipeline.encoded, goal, path, keep_out=keep_out)
        self.sweeps, self.forecasts = sweeps, pipeline.forecasts
        return replace(decision, people=people)

    def decide(
        self,
        sweeps: np.ndarray,
        odometry: Odometry | None,
        forecasts: np.ndarray,
        occupancy: Occupancy,
        goal: Sequence[float] | None,
        path: ArrayLike | None = None,
        age: float = 0.0,
        *,
        keep_out: KeepOut | None = None,
    ) -> Decision:
        """The second half of `step`, where perception runs elsewhere. `age` is the seconds since the scan."""
        self.pipeline.forecasts, self.pipeline.encoded, idle = forecasts, occupancy, goal is None and path is None
        if odometry is None:
            self.stop()
            return Decision(Command(), (), False, Status.NO_GOAL if idle else Status.NO_ODOMETRY)
        self._keep_time(float(sweeps[0]["stamp"]))
        self.pipeline.remember(self._limits, sweeps)
        if idle:
            self.stop()
            return Decision(Command(), (), False, Status.NO_GOAL)
        try:
            orders = self._checked_orders(len(sweeps), goal, path, keep_out)
            self._planner.speed_cap, self._driving = self.speed_cap, True
            velocity = np.array([[odometry.vx, odometry.vy, odometry.wz]], np.float64)
            command = self.pipeline.decide(self._limits, sweeps, velocity, orders, age)[0].tolist()
        except UnusableReading as fault:
            self.stop()
            return Decision(Command(), (), True, f"stopped: {fault}")
        if not math.isfinite(sum(command) + self._policy.scores.sum()):
            self._forget()
            return Decision(Command(), (), True, "stopped: the policy's input or output is not finite")
        return self._worded(Command(*command), sweeps)

    def stop(self) -> None:
        """Note that the robot has been told to stand still. What it has seen stays."""
        if self._driving:
            self._planner.halt()
        self._driving = False

    def reset(self) -> None:
        """Forget everything seen so far, but not what has been learned of the lidars."""
        self.intake.reset()
        self._twist.reset()
        self.pipeline.reset()
        self.sweeps = self.forecasts = None
        self._stamp: float | None = None
        self._driving, self._odd_stamps, self._elapsed = False, 0, 0.0

    @property
    def route(self) -> np.ndarray:
        """(n, 2) points in the odometry frame, from the robot to where it is heading; none while it is idle."""
        return self._planner.route(0) if self._driving else np.empty((0, 2))

    @property
    def attention(self) -> dict[int, float]:
        """The policy's attention on each track id."""
        scene = self._planner.scenes[0]
        ids = self.pipeline.forecasts["id"][0, scene["track_row"][: scene["tracks"] * self._driving]]
        return dict(zip(ids.tolist(), self._policy.attention[0].tolist(), strict=False))

    def _forget(self) -> None:
        self.pipeline.local_map.reset()
        self._planner.reset()
        self._driving = False

    def _keep_time(self, stamp: float) -> None:
        self._elapsed = _LONGEST_PAUSE if self._stamp is None else stamp - self._stamp
        self._stamp, self._odd_stamps = stamp, 0 if 0 < self._elapsed <= _LONGEST_PAUSE else self._odd_stamps + 1
        if self._elapsed < 0:
            self._forget()
        elif self._elapsed > _LONGEST_PAUSE:
            self.stop()

    def _checked_orders(
        self, lidars: int, goal: Sequence[float] | None, path: ArrayLike | None, keep_out: KeepOut | None
    ) -> Orders:
        if self._odd_stamps > lidars:  # once is a repeated message, a pause or a restarted clock
            raise UnusableReading(f"the scans' stamps are {self._elapsed:g} s apart, where 0.025 to 0.25 s is expected")
        if not self.speed_cap >= _SLOWEST:
            raise UnusableReading("the speed cap is zero")
        if goal is not None and (len(goal) not in (2, 3) or not all(abs(value) < _FARTHEST for value in goal)):
            raise UnusableReading(f"a goal must be finite x, y and optionally heading, not {goal}")
        goals = np.array([(*(() if goal is None else goal), math.nan, math.nan, math.nan)[:3]], np.float64)
        return Orders(goals, {} if path is None else {0: path}, {} if keep_out is None else {0: keep_out})

    def _worded(self, command: Command, sweeps: np.ndarray) -> Decision:
        status, verdict = self._planner.status(0), self._planner.verdicts[0]
        silent = [sweep["name"].decode(errors="ignore") for sweep in sweeps if sweep["count"] == 0]
        said = f"{status}; the lidar {' and '.join(silent)} is silent" if silent and not status.ends_goal else status
        if not verdict["objection"]:
            return Decision(command, (), False, said)
        cause = float(verdict["cause_x"]), float(verdict["cause_y"])
        return Decision(command, (), True, said, Command(*self._planner.wanted[0].tolist()), cause)

    def _warm_up(self) -> None:
        """Load the kernels and run the network, so that the first real scan is as quick as any other."""
        self.reset()
        self.speed_cap, sweeps = 1.0, np.zeros(1, SWEEP)
        aim_beams(sweeps[0], -math.pi, math.tau / 360, 360)
        sweeps["ranges"], sweeps["range_max"] = 2.0, 8.0
        inputs = Odometry(0, 0, 0), self.pipeline.forecasts, self.pipeline.encoded
        self.decide(sweeps, *inputs, (1.0, 0.0), [(0.0, 0.0), (1.0, 0.0)], keep_out=KeepOut([[True]], 0.1, (3, 3, 0)))
        self.reset()


def _newest_stamp(scan: Reading | Sequence[Reading]) -> float:
    return scan.stamp if isinstance(scan, Reading) else max((reading.stamp for reading in scan), default=math.nan)
