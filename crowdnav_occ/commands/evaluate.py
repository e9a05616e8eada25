"""`crowdnav-occ evaluate`: drivers on the same seeded episodes, as a table."""

import argparse
import json
from contextlib import nullcontext
from functools import partial
from pathlib import Path

import torch
from pydantic import Field

from crowdnav_occ.commands.episode_options import EpisodeOptions
from crowdnav_occ.commands.evaluate_gazebo import GazeboOptions, compare
from crowdnav_occ.config import add_options, from_options
from crowdnav_occ.errors import InputError
from crowdnav_occ.evaluation.comparison import write_comparison
from crowdnav_occ.evaluation.csv_files import write_rows, writing_trajectories
from crowdnav_occ.evaluation.episodes import run_episodes
from crowdnav_occ.evaluation.metrics import success_difference, summarise
from crowdnav_occ.evaluation.tables import MANNERS, results_table
from crowdnav_occ.files import replacing
from crowdnav_occ.sim.scenario import Scenario
from crowdnav_occ.sim.scene import width_of
from crowdnav_occ.sim.staging import load_staging

_LISTED_FAILURES = 20
_MOST_CUT_OFF = 0.1  # of a site's floor; less is taken for cupboards and corners


class Options(GazeboOptions, EpisodeOptions):
    episodes: int = Field(default=500, ge=1, le=1_000_000)
    drivers: tuple[str, ...] = Field(
        default=("stack",),
        description="stack (the policy behind the guard), policy (alone), planner, orca, social_force, "
        "or your own as my_module:MyController",
    )
    out: Path | None = Field(default=None, description="also write the figures and every failed seed to this JSON file")
    rows: Path | None = Field(default=None, description="write a row for each driver and episode to this CSV file")
    trajectories: Path | None = Field(
        default=None, description="write everybody's motion at each scan to this CSV file"
    )
    report: Path | None = Field(default=None, description="write an HTML page that compares the drivers")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_options(parser, Options)


def run(args: argparse.Namespace) -> int:
    options = from_options(args, Options)
    torch.set_num_threads(1)
    _prepare_outputs(options)
    if options.model_fields_set & set(GazeboOptions.model_fields):
        return compare(options)
    scenario, seeds = options.to_scenario(), range(options.seed, options.seed + options.episodes)
    options.check_drivers(options.drivers)
    _report_doors(scenario)
    for driver in options.drivers:  # so that a fault is found before any has run, and all get the same robot
        scenario = options.trial(scenario, driver, options.seed).scenario
    with writing_trajectories(options.trajectories) if options.trajectories else nullcontext() as trajectories:
        results = {
            driver: run_episodes(
                scenario, options.driver_named(driver), seeds, options.stages(), options.route, trajectories
            )
            for driver in dict.fromkeys(options.drivers)
        }
    summaries = {str(driver): summarise(result) for driver, result in results.items()}
    print(results_table(summaries), results_table(summaries, ("clean", *MANNERS)), sep="\n\n", end="\n\n")
    first, *others = results
    for other in others:
        difference, low, high = success_difference(results[first], results[other])
        print(f"Success of {first} less {other}, paired: {difference:+.1f} points ({low:+.1f} to {high:+.1f})")
    for name, summary in summaries.items():
        failed = [f"{seed}:{outcome}" for seed, outcome in summary["failed"].items()]
        more = [f"and {len(failed) - _LISTED_FAILURES} more"] * (len(failed) > _LISTED_FAILURES)
        print(f"Failed seeds of {name}:", *failed[:_LISTED_FAILURES] or ["none"], *more)
    if options.out:
        with replacing(options.out) as scratch:
            scratch.write_text(json.dumps({"options": options.model_dump(mode="json"), "results": summaries}, indent=1))
    if options.rows:
        write_rows(options.rows, results)
    if options.report:
        write_comparison(
            options.report,
            results,
            partial(options.trial, scenario),
            options.model_dump(mode="json", exclude_defaults=True),
        )
    return 0


def _prepare_outputs(options: Options) -> None:
    """So that a file which cannot be written is refused before the episodes, not after."""
    chosen: dict[Path, str] = {}
    for name in ("out", "rows", "trajectories", "report", "film"):
        if path := getattr(options, name):
            path.parent.mkdir(parents=True, exist_ok=True)
            if path.is_dir():
                raise InputError(f"--{name} {path}: is a folder, not a file")
            if chosen.setdefault(path.resolve(), name) != name:
                raise InputError(f"--{name} {path}: --{chosen[path.resolve()]} writes that file")


def _report_doors(scenario: Scenario) -> None:
    """Random trips stay where the robot can go, which would flatter one that a site's doors shut out."""
    setup, floor = scenario.draw(0), scenario.floor()
    if floor is None or (scenario.scenario and load_staging(scenario.scenario).file.start):
        return
    width = width_of(setup.robot)
    share, door = floor.cut_off(width, 2 * setup.robot.circumscribed_radius)
    finding = f"a robot {width:g} m wide cannot pass {door}, and cannot reach {share:.0%} of the floor"
    if share > _MOST_CUT_OFF:
        raise InputError(
            f"{scenario.scenario or scenario.site}: {finding}; to score the rest, "
            "write a scenario file with goals there, or with keep_outs over what lies beyond"
        )
    if share >= 0.005:
        print(f"No trip goes beyond a narrow door: {finding}.", end="\n\n")
