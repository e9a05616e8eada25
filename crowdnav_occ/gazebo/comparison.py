"""The same seeded episodes in Gazebo and in the 2D simulator."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from time import perf_counter
from typing import Any, Protocol

import numpy as np
from tabulate import tabulate
from tqdm import tqdm

from crowdnav_occ.datatypes import Command
from crowdnav_occ.evaluation.episodes import Trial
from crowdnav_occ.gazebo.lockstep import Lockstep
from crowdnav_occ.gazebo.scoring import SCORE, Answer, Scorer
from crowdnav_occ.gazebo.worlds import GazeboScenario
from crowdnav_occ.settings import NavigatorConfig
from crowdnav_occ.sim.state import Outcome
from crowdnav_occ.sim.world import World

_ROWS = {  # a summary's key: the row's title and format
    "episodes": ("Episodes", "{}"),
    "success": ("Success %", "{0[0]:.1f} ({0[1]:.1f}-{0[2]:.1f})"),
    "collision": ("Collision %", "{0[0]:.1f}"),
    "at_fault": ("At fault %", "{0[0]:.1f}"),
    "timeout": ("Timeout %", "{0[0]:.1f}"),
    "wall_contacts": ("Wall contacts", "{}"),
    "time": ("Time to goal s", "{:.1f}"),
    "clearance": ("Least clearance m", "{:.2f}"),
    "guarded": ("Guarded %", "{:.1f}"),
    "mota": ("Tracking MOTA %", "{:.1f}"),
    "recall": ("Tracking recall %", "{:.1f}"),
    "precision": ("Tracking precision %", "{:.1f}"),
    "track_error": ("Tracking error m", "{:.3f}"),
    "speed_error": ("Speed less command m/s", "{:.3f}"),
    "turn_error": ("Turn rate less command rad/s", "{:.3f}"),
    "drift": ("Odometry drift m", "{:.3f}"),
}


class Driver(Protocol):
    """What drives in Gazebo: `ros.gazebo.graph.Graph`."""

    def episode(self, gazebo: Lockstep, bag: Path | None) -> AbstractContextManager: ...

    def answer(self, gazebo: Lockstep) -> Answer: ...


def play(world: World, answer: Callable[[], Answer], step: Callable[[Command], Outcome]) -> tuple:
    """The `SCORE` of the episode that `world` has just begun."""
    scorer, outcome = Scorer(world), Outcome.RUNNING
    while outcome == Outcome.RUNNING:
        scorer.before_step(answered := answer())
        outcome = step(answered.command)
        scorer.after_step(answered)
    return scorer.score()


def run_in_gazebo(
    gazebo: Lockstep, driver: Driver, seeds: Sequence[int], bags: Path | None = None
) -> tuple[np.ndarray, float]:
    """One `SCORE` for each seed, and the speed in times real time, changes of scene included."""
    scenario, scores, started = gazebo.scenario, np.zeros(len(seeds), SCORE), perf_counter()
    by_crowd = sorted(range(len(seeds)), key=lambda index: scenario.draw(seeds[index]).scene.people)
    for index in tqdm(by_crowd, desc="Gazebo", unit="episode", leave=False, disable=None):  # nobody is created twice
        seed = seeds[index]
        gazebo.begin(scenario.draw(seed), seed)
        with driver.episode(gazebo, bags / f"{scenario.world_of(seed)}_{seed}" if bags else None):
            scores[index] = play(gazebo.world, lambda: driver.answer(gazebo), gazebo.step)
    return scores, float(scores["time"].sum()) / (perf_counter() - started)


def run_in_2d(
    scenario: GazeboScenario, seeds: Sequence[int], config: NavigatorConfig, check: Callable[[], None] = lambda: None
) -> np.ndarray:
    """One `SCORE` for each seed."""
    trial, scores = Trial(scenario, "stack", seeds[:1], config), np.zeros(len(seeds), SCORE)
    fleet = trial.fleet

    def answer() -> Answer:
        command, forecasts = Command(*trial.decide()[0].tolist()), fleet.pipeline.forecasts[0]
        guarded = bool(fleet.planner.guarded[0])
        return Answer(command, guarded, forecasts[forecasts["id"] != 0])

    for index, seed in enumerate(tqdm(seeds, desc="2D", unit="episode", leave=False, disable=None)):
        check()
        trial.reset(np.arange(1), [seed])
        scores[index] = play(fleet.world, answer, fleet.world.obey)
    return scores


def side_by_side(summaries: dict[str, dict[str, Any]]) -> str:
    """A Markdown table with a column for each named result of `summarise_scores`."""
    rows = [
        [title, *("-" if summary[key] is None else spec.format(summary[key]) for summary in summaries.values())]
        for key, (title, spec) in _ROWS.items()
    ]
    return tabulate(rows, ["", *summaries], "github", disable_numparse=True)
