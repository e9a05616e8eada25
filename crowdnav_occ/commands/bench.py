"""`crowdnav-occ bench`: how long each stage and interface takes on one core of this computer."""

import argparse
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Annotated, Any

import numpy as np
import torch
from pydantic import Field
from tabulate import tabulate

from crowdnav_occ.config import Config, add_options, from_options
from crowdnav_occ.evaluation.episodes import run_episodes
from crowdnav_occ.evaluation.replay.timing import time_replay
from crowdnav_occ.evaluation.timing import cases, time_steps
from crowdnav_occ.sim.drivers import orca_commands
from crowdnav_occ.sim.fleet import Fleet
from crowdnav_occ.sim.scenario import Scenario
from crowdnav_occ.sim.world import World

_ROBOTS = 256


class Options(Config):
    steps: int = Field(default=1000, ge=10, le=1_000_000, description="scans for each case")
    bag_minutes: tuple[Annotated[float, Field(ge=0.01, le=600)], ...] = Field(
        default=(1, 60), description="lengths of the bags to replay"
    )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_options(parser, Options)


def _seconds(work: Callable[[], Any]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def _simulate(fleet: Fleet, steps: int) -> None:
    for _ in range(steps):
        fleet.plan()
        fleet.reset(fleet.world.step(orca_commands(fleet.world)))


def _simulator_rate(steps: int, routing: bool) -> float:
    fleet = Fleet(World(Scenario(), _ROBOTS), scorer=None, routing=routing, guarded=False)
    _simulate(fleet, 2)
    return _ROBOTS * steps / _seconds(lambda: _simulate(fleet, steps))


def run(args: argparse.Namespace) -> None:
    options = from_options(args, Options)
    steps = options.steps
    torch.set_num_threads(1)
    rows: list[dict[str, Any]]
    rows = [{"Navigator.step, ms": name, **time_steps(scenario, sensor, steps)} for name, scenario, sensor in cases()]
    print(tabulate(rows, "keys", "github", floatfmt=".2f"), end="\n\n")

    rows = [{"replay, minutes": minutes, **time_replay(minutes)} for minutes in options.bag_minutes]
    print(tabulate(rows, "keys", "github", floatfmt=".1f"), end="\n\n")

    alone, routed = (_simulator_rate(steps // 10, routing) for routing in (False, True))
    print(f"Simulator with perception, {_ROBOTS} robots on the benchmark: {alone:,.0f} steps/s")
    print(f"The same with the route: {routed:,.0f} steps/s")
    run_episodes(Scenario(), "stack", [0])
    seconds = _seconds(lambda: run_episodes(Scenario(), "stack", range(steps // 2)))
    print(f"{steps // 2} benchmark episodes: {seconds:.1f} s")
    command = [sys.executable, "-m", "crowdnav_occ", "--help"]
    print(f"--help: {np.median([_seconds(lambda: subprocess.check_output(command)) for _ in range(3)]):.2f} s")
