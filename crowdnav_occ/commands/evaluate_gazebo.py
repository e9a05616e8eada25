"""`crowdnav-occ evaluate --gazebo`: the same episodes in Gazebo, through the ROS nodes, and in the 2D simulator."""

import json
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from pydantic import Field

from crowdnav_occ.config import Config
from crowdnav_occ.errors import InputError
from crowdnav_occ.evaluation.csv_files import write_rows
from crowdnav_occ.evaluation.metrics import RESULT, success_difference
from crowdnav_occ.files import replacing
from crowdnav_occ.gazebo.comparison import run_in_2d, run_in_gazebo, side_by_side
from crowdnav_occ.gazebo.film import Film
from crowdnav_occ.gazebo.install import find_gazebo
from crowdnav_occ.gazebo.lockstep import lockstep
from crowdnav_occ.gazebo.processes import interruption
from crowdnav_occ.gazebo.scoring import summarise_scores
from crowdnav_occ.gazebo.worlds import GazeboScenario
from crowdnav_occ.presets import DEFAULT_PRESET
from crowdnav_occ.ros.process import ros_session
from crowdnav_occ.settings import load_settings

if TYPE_CHECKING:
    from crowdnav_occ.commands.evaluate import Options

_EPISODES = 100


class GazeboOptions(Config):
    gazebo: Literal["2d", "3d"] | None = Field(
        default=None,
        description=f"with this lidar, compare Gazebo with the 2D simulator: by default on {_EPISODES} episodes "
        "of the places plaza, corridor and lobby in turn",
    )
    bags: Path | None = Field(default=None, description="with --gazebo: record each episode into this folder")
    film: Path | None = Field(default=None, description="with --gazebo and one episode: a GIF rendered by Gazebo")
    require: float | None = Field(
        default=None, ge=0, le=100, description="with --gazebo: fail below this success in %, or on touching a wall"
    )


_EPISODE_KEYS = {"scenario", "site", "people", "crowd", "global_path"}
_SHARED = {
    *_EPISODE_KEYS,
    "place",
    "style",
    "rows",
    "robot",
    "policy",
    "seed",
    "episodes",
    "out",
    *GazeboOptions.model_fields,
}


def compare(options: "Options") -> int:
    """Returns the exit status."""
    given = options.model_fields_set
    if options.gazebo is None:
        raise InputError(f"--{min(given & set(GazeboOptions.model_fields))} needs --gazebo")
    if unused := given - _SHARED:
        raise InputError(f"--{min(unused)} does not go with --gazebo")
    settings = load_settings(options.robot).sandboxed()
    settings = settings.updated({"models": {"policy": options.policy}}) if options.policy else settings
    settings = settings.updated({"control": {"style": options.style}}) if options.style else settings
    world = options.place if "place" in given else None
    chosen = {"world": world, "robot": options.robot or DEFAULT_PRESET, **options.model_dump(include=_EPISODE_KEYS)}
    scenario = GazeboScenario(**chosen, sensor=options.gazebo)
    scenario.draw(options.seed)
    seeds = range(options.seed, options.seed + (options.episodes if "episodes" in given else _EPISODES))
    if options.film and len(seeds) > 1:
        raise InputError("--film shows one episode: add --episodes 1")
    find_gazebo()
    if options.bags:
        options.bags.mkdir(parents=True, exist_ok=True)

    film = Film() if options.film else None
    arguments = ["-r", f"__ns:=/gazebo_{os.getpid()}", "-p", "use_sim_time:=true", "--log-level", "error"]
    with ros_session(arguments, sandbox=True) as is_interrupted:
        from crowdnav_occ.ros.gazebo.graph import Graph

        check, graph = interruption(is_interrupted), Graph(settings, scenario)
        flat = run_in_2d(scenario, seeds, settings, check)
        with lockstep(scenario, options.seed, film, check) as gazebo:
            real, speed = run_in_gazebo(gazebo, graph, seeds, options.bags)

    report = _report(scenario, {"Gazebo": real, "2D simulator": flat}, speed)
    _print(report)
    if options.out:
        with replacing(options.out) as scratch:
            used = options.model_dump(mode="json", include=_SHARED) | {"place": world, "episodes": len(seeds)}
            scratch.write_text(json.dumps({"options": used, **report}, indent=1))
    if options.rows:
        columns = list(RESULT.names or ())
        write_rows(options.rows, {"Gazebo": real[columns], "2D simulator": flat[columns]})
    if film and options.film:
        film.save(options.film)
    summary = report["results"]["Gazebo"]
    if options.require is not None and (summary["success"][0] < options.require or summary["wall_contacts"]):
        print(f"Failed: Gazebo needs {options.require:g}% success and no wall contact", file=sys.stderr)
        return 1
    return 0


def _report(scenario: GazeboScenario, scores: dict[str, np.ndarray], speed: float) -> dict[str, Any]:
    real, flat = scores.values()
    worlds = np.array([scenario.world_of(seed) for seed in real["seed"].tolist()])
    return {
        "results": {name: summarise_scores(each) for name, each in scores.items()},
        "worlds": {
            world: {name: summarise_scores(each[worlds == world]) for name, each in scores.items()}
            for world in dict.fromkeys(worlds.tolist())
        },
        "success_difference": success_difference(real, flat),
        "times_real_time": speed,
    }


def _print(report: dict[str, Any]) -> None:
    print(side_by_side(report["results"]), end="\n\n")
    for world, summaries in report["worlds"].items():
        rates = ", ".join(f"{name} {summary['success'][0]:.1f}%" for name, summary in summaries.items())
        print(f"Success in {world}, {summaries['Gazebo']['episodes']} episodes: {rates}")
    print(
        "Success of Gazebo less 2D, paired: {:+.1f} points ({:+.1f} to {:+.1f})".format(*report["success_difference"])
    )
    for name, summary in report["results"].items():
        print(f"Failed seeds in {name}:", *[f"{seed}:{how}" for seed, how in summary["failed"].items()] or ["none"])
    print(f"Gazebo ran at {report['times_real_time']:.1f} times real time")
