"""`crowdnav-occ evaluate`: drivers on the same seeded episodes, as a table."""

import argparse
import json
from pathlib import Path

import torch
from pydantic import Field

from crowdnav_occ.commands.episode_options import EpisodeOptions
from crowdnav_occ.commands.evaluate_gazebo import GazeboOptions, compare
from crowdnav_occ.config import add_options, from_options
from crowdnav_occ.errors import InputError
from crowdnav_occ.evaluation.episodes import Driver, run_episodes
from crowdnav_occ.evaluation.metrics import success_difference, summarise
from crowdnav_occ.evaluation.tables import results_table
from crowdnav_occ.files import replacing

_LISTED_FAILURES = 20


class Options(GazeboOptions, EpisodeOptions):
    episodes: int = Field(default=500, ge=1, le=1_000_000)
    drivers: tuple[Driver, ...] = Field(
        default=("stack",),
        description="stack (the policy behind the guard), policy (alone), planner, orca or social_force",
    )
    out: Path | None = Field(default=None, description="also write the figures and every failed seed to this JSON file")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_options(parser, Options)


def run(args: argparse.Namespace) -> int:
    options = from_options(args, Options)
    torch.set_num_threads(1)
    if options.out:
        options.out.parent.mkdir(parents=True, exist_ok=True)
        if options.out.is_dir():
            raise InputError(f"--out {options.out}: is a folder, not a file")
    if options.model_fields_set & set(GazeboOptions.model_fields):
        return compare(options)
    scenario, seeds = options.to_scenario(), range(options.seed, options.seed + options.episodes)
    stages = options.stages()
    results = {driver: run_episodes(scenario, driver, seeds, stages, options.route) for driver in options.drivers}
    summaries = {str(driver): summarise(result) for driver, result in results.items()}
    print(results_table(summaries), end="\n\n")
    first, *others = results
    for other in others:
        difference, low, high = success_difference(results[first], results[other])
        print(f"Success of {first} less {other}, paired: {difference:+.1f} points ({low:+.1f} to {high:+.1f})")
    for driver, summary in summaries.items():
        failed = [f"{seed}:{outcome}" for seed, outcome in summary["failed"].items()]
        more = [f"and {len(failed) - _LISTED_FAILURES} more"] * (len(failed) > _LISTED_FAILURES)
        print(f"Failed seeds of {driver}:", *failed[:_LISTED_FAILURES] or ["none"], *more)
    if options.out:
        with replacing(options.out) as scratch:
            scratch.write_text(json.dumps({"options": options.model_dump(mode="json"), "results": summaries}, indent=1))
    return 0
