"""Simulated robots that run the pipeline, as `Navigator` does for a real one."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field

from crowdnav_occ.config import Config
from crowdnav_occ.control.limits import within_limits
from crowdnav_occ.control.local_planner import Orders, Scorer
from crowdnav_occ.jit import kernel
from crowdnav_occ.pipeline import Pipeline
from crowdnav_occ.settings import NavigatorConfig
from crowdnav_occ.sim.custom_predictor import CustomPredictor
from crowdnav_occ.sim.true_tracks import TrueTracks
from crowdnav_occ.sim.world import World


class StageOptions(Config):
    """The perception models that a command which simulates may replace."""

    predictor_model: Path | None = Field(default=None, description="in place of the shipped predictor")
    occupancy_model: Path | None = Field(default=None, description="in place of the shipped occupancy encoder")


class Fleet:
    """The pipeline reads only what a robot has: sweeps, odometry, its limits and its orders. Keywords are `Pipeline`'s.

    fleet.reset(fleet.world.step(fleet.decide()))
    """

    def __init__(
        self,
        world: World,
        config: NavigatorConfig | None = None,
        scorer: Scorer | Literal["policy"] | None = "policy",
        **switches: Any,
    ) -> None:
        self.world, robots = world, len(world.episodes)
        self.pipeline = Pipeline(config or NavigatorConfig(), robots, scorer, **switches)
        self.planner = self.pipeline.planner
        if world.scenario.tracks != "lidar":
            self.pipeline.tracker = TrueTracks(world)  # type: ignore[assignment]
        if world.scenario.predictor:
            self.pipeline.predictor = CustomPredictor(world.scenario.predictor, robots)  # type: ignore[assignment]
        self.pipeline.encoding &= not world.scenario.blank_occupancy
        self._set_styles(range(robots))

    def decide(self) -> np.ndarray:
        """(robots, 3) commands for the current sweeps. Call this or `plan` once for each step."""
        world = self.world
        self._perceive()
        return self.pipeline.decide(world.limits, world.sweeps, world.velocities(), self._orders())

    def plan(self) -> None:
        """Run only the stages before the policy, for a caller that goes on with the planner itself."""
        world = self.world
        self._perceive()
        self.planner.plan(world.limits, world.sweeps, world.velocities(), self.pipeline.forecasts, self._orders())

    def guard(self, wanted: np.ndarray) -> np.ndarray:
        """After `plan`: any (robots, 3) velocities, held to the limits and then checked by any guard."""
        return self.planner.guard(_limited(self.planner.states, np.ascontiguousarray(wanted, np.float64)))

    def reset(self, rows: np.ndarray, seeds: Sequence[int] | None = None) -> None:
        """Start new episodes in these rows."""
        if len(rows):
            self.world.reset(rows, seeds)
            self.pipeline.reset(rows)
            self._set_styles(rows.tolist())

    def _set_styles(self, rows: Sequence[int]) -> None:
        for row in rows:
            self.planner.set_style(row, self.world.setups[row].style, self.world.setups[row].keep)

    def _perceive(self) -> None:
        self.pipeline.perceive(self.world.sweeps)
        self.pipeline.remember(self.world.limits, self.world.sweeps)

    def _orders(self) -> Orders:
        goals = np.full((len(self.world.episodes), 3), np.nan)
        goals[:, :2] = self.world.goals()
        return Orders(goals, *self.world.routes())


@kernel
def _limited(states: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    commands = np.empty_like(wanted)
    for row in range(len(states)):
        velocity = within_limits(states[row].limits, (wanted[row, 0], wanted[row, 1], wanted[row, 2]))
        commands[row, 0], commands[row, 1], commands[row, 2] = velocity
    return commands
