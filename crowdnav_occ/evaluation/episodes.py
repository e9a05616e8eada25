"""Runs seeded episodes through the real stages and measures each."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from tqdm import tqdm

from crowdnav_occ.evaluation.csv_files import Trajectories
from crowdnav_occ.evaluation.metrics import RESULT, Meter
from crowdnav_occ.evaluation.planner import SamplingPlanner
from crowdnav_occ.settings import NavigatorConfig
from crowdnav_occ.sim.drivers import orca_commands, social_force_commands
from crowdnav_occ.sim.fleet import Fleet
from crowdnav_occ.sim.scenario import Scenario
from crowdnav_occ.sim.world import World

# `stack` is what a robot runs: the policy behind the guard. The last two know where people truly are.
Driver = Literal["stack", "policy", "planner", "orca", "social_force"]
_BATCH = 64  # robots; a larger batch wastes more on waiting for the last episodes


_FROM_TRUTH = {"orca": orca_commands, "social_force": social_force_commands}


class Trial:
    """A driver in charge of one robot for each seed."""

    def __init__(
        self, scenario: Scenario, driver: Driver, seeds: Sequence[int], config: NavigatorConfig, routing: bool = True
    ) -> None:
        self._from_truth = _FROM_TRUTH.get(driver)
        world, switches = World(scenario, len(seeds)), {"routing": routing, "guarded": driver == "stack"}
        if driver in ("stack", "policy"):
            self.fleet = Fleet(world, config, "policy", **switches)
        else:
            self.fleet = Fleet(world, config, SamplingPlanner(len(seeds)) if driver == "planner" else None, **switches)
        self.reset(np.arange(len(seeds)), seeds)

    def reset(self, rows: np.ndarray, seeds: Sequence[int]) -> None:
        self.fleet.reset(rows, seeds)

    def decide(self, *, perceive: bool = False) -> np.ndarray:
        """(robots, 3) commands. `perceive` runs the stages even for a driver that does not need them."""
        if self._from_truth is None:
            return self.fleet.decide()
        if perceive:
            self.fleet.plan()
        return self._from_truth(self.fleet.world)


def run_episodes(
    scenario: Scenario,
    driver: Driver,
    seeds: Sequence[int],
    config: NavigatorConfig | None = None,
    routing: bool = True,
    trajectories: Trajectories | None = None,
) -> np.ndarray:
    """One `RESULT` for each seed, in order."""
    started = min(_BATCH, len(seeds))
    trial = Trial(scenario, driver, seeds[:started], config or NavigatorConfig(), routing)
    world, meter, results = trial.fleet.world, Meter(started), np.zeros(len(seeds), RESULT)
    job = np.arange(started)  # the index of the seed that each row plays; -1 once there are no more
    with tqdm(total=len(seeds), desc=driver, unit="episode", leave=False, disable=None) as progress:
        while (job >= 0).any():
            ended = world.step(trial.decide())
            meter.add(world, trial.fleet.planner.guarded)
            for row in ended[job[ended] >= 0]:
                results[job[row]] = meter.result(world, row)
                job[row], started = started if started < len(seeds) else -1, started + 1
                progress.update()
            trial.reset(ended, [seeds[index] for index in job[ended]])
            meter.reset(ended)
    return results
