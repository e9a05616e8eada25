"""The whole pipeline for one robot, without ROS."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from crowdnav_occ.control.pilot import Pilot
from crowdnav_occ.datatypes import Cloud, Command, Decision, Mount, Odometry, Scan
from crowdnav_occ.errors import UnusableReading
from crowdnav_occ.perception.intake import Intake
from crowdnav_occ.perception.mapping.encoder import OccupancyEncoder
from crowdnav_occ.perception.people import people_in
from crowdnav_occ.perception.prediction.predictor import Predictor
from crowdnav_occ.perception.tracker import Tracker
from crowdnav_occ.robot import Robot
from crowdnav_occ.settings import NavigatorConfig


class Navigator:
    """Turns each lidar reading into a velocity command."""

    def __init__(self, robot: Robot, config: NavigatorConfig | None = None) -> None:
        config = config or NavigatorConfig()
        self.intake = Intake(robot, config.perception)
        self.occupancy = OccupancyEncoder(model=config.models.encoder)
        self.tracker = Tracker(model=config.models.detector)
        self.predictor = Predictor(model=config.models.predictor)
        self.pilot = Pilot(robot, config.control, config.models.policy, self.occupancy.fingerprint)
        self.robot, self.speed_cap = self.pilot.robot, config.control.speed_cap
        self.sweeps: np.ndarray | None = None
        self.forecasts: np.ndarray | None = None

    def step(
        self,
        scan: Scan | Cloud,
        odometry: Odometry | None,
        goal: Sequence[float] | None = None,
        *,
        path: ArrayLike | None = None,
        detections: ArrayLike | None = None,
        mount: Mount | None = None,
    ) -> Decision:
        """Decide on one reading. Without a goal or without odometry it only perceives.

        All in the odometry frame: `goal` is (x, y) or (x, y, heading); `path` is (n, 2) points of a global plan
        that ends at the goal; `detections` is (n, 2) people from your own detector, replacing the built-in one
        (in the robot's frame when there is no odometry).
        `mount` stands in for the robot's `lidar_mount`. `sweeps` and `forecasts` keep this step's, for display.
        """
        try:
            sweeps = self.intake.read(scan, odometry, scan.mount or mount)
            tracks = self.tracker.update(sweeps, detections, from_base=odometry is None)
        except UnusableReading as fault:
            self.sweeps = self.forecasts = None
            self.pilot.stop()
            return Decision(Command(), (), guarded=True, status=str(fault))
        latents = self.occupancy.update(sweeps)
        forecasts = self.predictor.update(sweeps["stamp"], tracks)
        self.sweeps, self.forecasts = sweeps, forecasts
        decision = self.decide(sweeps, odometry, forecasts, latents, goal, path)
        return replace(decision, people=people_in(tracks[0], None if odometry else sweeps[0]))

    def decide(
        self,
        sweeps: np.ndarray,
        odometry: Odometry | None,
        forecasts: np.ndarray,
        latents: np.ndarray,
        goal: Sequence[float] | None,
        path: ArrayLike | None = None,
        age: float = 0.0,
    ) -> Decision:
        """The second half of `step`, where perception runs elsewhere. `age` is the seconds since the scan."""
        self.pilot.speed_cap = self.speed_cap
        command, guarded, status = self.pilot.step(sweeps, odometry, forecasts, latents, goal, path, age)
        return Decision(command, (), guarded, status)

    def stop(self) -> None:
        """Note that the robot has been told to stand still. What it has seen stays."""
        self.pilot.stop()

    @property
    def route(self) -> np.ndarray:
        return self.pilot.route

    @property
    def attention(self) -> dict[int, float]:
        return self.pilot.attention

    def reset(self) -> None:
        """Forget everything seen so far."""
        for stage in (self.intake, self.occupancy, self.tracker, self.predictor, self.pilot):
            stage.reset()
        self.sweeps = self.forecasts = None
