"""Runs seeded episodes through the real stages and measures each."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from crowdnav_occ.control.status import Objection
from crowdnav_occ.evaluation.csv_files import Trajectories
from crowdnav_occ.evaluation.custom_controller import CustomController
from crowdnav_occ.evaluation.metrics import RESULT, Meter
from crowdnav_occ.evaluation.planner import SamplingPlanner
from crowdnav_occ.plugins import Plugin, load_plugin, name_of
from crowdnav_occ.settings import NavigatorConfig
from crowdnav_occ.sim.drivers import orca_commands, social_force_commands
from crowdnav_occ.sim.fleet import Fleet
from crowdnav_occ.sim.scenario import Scenario
from crowdnav_occ.sim.world import World

# `stack` is what a robot runs: the policy behind the guard. The last two know where people truly are.
DRIVERS = ("stack", "policy", "planner", "orca", "social_force")
_FROM_TRUTH = {"orca": orca_commands, "social_force": social_force_commands}
_BATCH = 64  # robots; a larger batch wastes more on waiting for the last episodes


class Custom(NamedTuple):
    """A user's controller, and how much of our stack it runs with."""

    controller: Plugin
    perception: bool = True
    guard: bool = False


Driver = Custom | Plugin  # one of `DRIVERS`, or the user's own


class Trial:
    """A driver in charge of one robot for each seed. `scenario` has the robot as the policy, if any, may drive it."""

    def __init__(
        self, scenario: Scenario, driver: Driver, seeds: Sequence[int], config: NavigatorConfig, routing: bool = True
    ) -> None:
        world = World(scenario, len(seeds), seeds[0])
        self._driver = driver if driver in DRIVERS or isinstance(driver, Custom) else Custom(driver)
        if isinstance(self._driver, Custom):
            self._controller = CustomController(load_plugin(self._driver.controller, "driver", DRIVERS), world)
            self.fleet = Fleet(world, config, None, routing=False, guarded=self._driver.guard)
        elif driver in ("stack", "policy"):
            self.fleet = Fleet(world, config, "policy", routing=routing, guarded=driver == "stack")
        else:
            scorer = SamplingPlanner(len(seeds)) if driver == "planner" else None
            self.fleet = Fleet(world, config, scorer, routing=routing, guarded=False)
        if scenario.robot and self.fleet.planner.scorer:  # capped or refused, as on a real robot
            world.scenario = scenario.model_copy(
                update={"robot": self.fleet.planner.scorer.trained_range.fit(scenario.robot)}
            )
        self.scenario = world.scenario
        self.reset(np.arange(len(seeds)), seeds)

    def reset(self, rows: np.ndarray, seeds: Sequence[int]) -> None:
        self.fleet.reset(rows, seeds)
        if isinstance(self._driver, Custom):
            self._controller.reset(rows)

    def decide(self, *, perceive: bool = False, rows: np.ndarray | None = None) -> np.ndarray:
        """(robots, 3) commands, of which only `rows` matter. `perceive` runs the stages even if it needs none."""
        fleet, driver = self.fleet, self._driver
        if isinstance(driver, Custom):
            return self._ask(driver, perceive, np.arange(len(fleet.world.seeds)) if rows is None else rows)
        if driver not in _FROM_TRUTH:
            return fleet.decide()
        if perceive:
            fleet.plan()
        return _FROM_TRUTH[str(driver)](fleet.world)

    def _ask(self, driver: Custom, perceive: bool, rows: np.ndarray) -> np.ndarray:
        fleet, pipeline = self.fleet, self.fleet.pipeline
        if perceive or driver.guard:
            fleet.plan()
        elif driver.perception:
            pipeline.perceive(fleet.world.sweeps)
        wanted = self._controller.commands(rows, *((pipeline.forecasts, pipeline.latents) if driver.perception else ()))
        return fleet.guard(wanted) if driver.guard else wanted


def run_episodes(
    scenario: Scenario,
    driver: Driver,
    seeds: Sequence[int],
    config: NavigatorConfig | None = None,
    routing: bool = True,
    trajectories: Trajectories | None = None,
) -> np.ndarray:
    """One `RESULT` for each seed, in order."""
    started, name = min(_BATCH, len(seeds)), name_of(driver.controller if isinstance(driver, Custom) else driver)
    trial = Trial(scenario, driver, seeds[:started], config or NavigatorConfig(), routing)
    world, meter, results = trial.fleet.world, Meter(started), np.zeros(len(seeds), RESULT)
    job = np.arange(started)  # the index of the seed that each row plays; -1 once there are no more
    with tqdm(total=len(seeds), desc=name, unit="episode", leave=False, disable=None) as progress:
        while len(playing := np.flatnonzero(job >= 0)):
            commands, guarded = trial.decide(rows=playing), trial.fleet.planner.guarded
            if trajectories:
                trajectories.add(world, playing, guarded)
            ended = world.step(commands)
            meter.add(world, guarded, trial.fleet.planner.verdicts["objection"] == Objection.PASSING)
            for row in ended[job[ended] >= 0]:
                results[job[row]] = meter.result(world, row)
                if trajectories:
                    trajectories.finish(name, world, row)
                job[row], started = started if started < len(seeds) else -1, started + 1
                progress.update()
            trial.reset(ended, [seeds[index] for index in job[ended]])
            meter.reset(ended)
    return results
