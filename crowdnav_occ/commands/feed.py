"""`crowdnav-occ feed`: a simulated robot or a bag in place of a real robot, for `up --sandbox`."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from crowdnav_occ.bags.topics import Selection
from crowdnav_occ.config import Config, add_options, from_options
from crowdnav_occ.ros.process import add_robot_argument, add_ros_arguments, ros_session

if TYPE_CHECKING:
    from crowdnav_occ.robot import Robot
    from crowdnav_occ.sim.world import World


class Episode(Config):
    place: str = Field(default="building", description="as for `evaluate`")
    people: int | None = Field(default=None, description="how many; by default 10 in a building, and otherwise 20")
    site: Path | None = Field(default=None, description="a YAML scene or map_server map, to use as the place")
    lidars: int = Field(default=1, ge=1, le=2, description="1, or 2 of 270 degrees on opposite corners")
    seed: int = Field(default=0, ge=0, lt=2**31, description="chooses the scene")

    def world(self, robot: "Robot") -> "World":
        from crowdnav_occ.sim.hardware import corner_lidars
        from crowdnav_occ.sim.scenario import Scenario
        from crowdnav_occ.sim.world import World

        scenario = Scenario(hardware="wheeled", robot=robot, lidar=corner_lidars(robot) if self.lidars == 2 else None)
        usual = 10 if self.place == "building" and not self.site else 20
        people = usual if self.people is None else self.people
        scenario = scenario.updated(
            {"place": "plaza" if self.site else self.place, "people": people, "site": self.site}
        )
        return World(scenario, seed=self.seed)


class Simulation(Episode):
    then: Literal["stay", "exit"] = Field(default="stay", description="after the first goal: stay for more, or exit")


class Playback(Selection):
    rate: float = Field(default=1.0, ge=0.01, le=100, description="times real time")
    then: Literal["loop", "exit"] = Field(default="exit", description="at the end: loop or exit")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    sources = parser.add_subparsers(dest="source", required=True)
    simulation = sources.add_parser("sim", help="a robot in a simulated crowd")
    playback = sources.add_parser("bag", help="a recording")
    playback.add_argument("bag", type=Path, metavar="BAG")
    for source, config in ((simulation, Simulation), (playback, Playback)):
        add_robot_argument(source)
        add_options(source, config)
        add_ros_arguments(source)


def run(args: argparse.Namespace) -> int:
    given = argparse.Namespace(**{name: value for name, value in vars(args).items() if value != ""})  # launch's unset
    return _simulate(given) if args.source == "sim" else _play(given)


def _simulate(args: argparse.Namespace) -> int:
    from crowdnav_occ.settings import load_settings

    options, settings = from_options(args, Simulation), load_settings(args.robot).sandboxed()
    world = options.world(settings.robot)
    with ros_session(args.ros_args, sandbox=True) as is_interrupted:
        from crowdnav_occ.ros.tools.simulator import Simulator

        simulator = Simulator(world, settings.ros.stamped_commands)
        simulator.spin_until(lambda: is_interrupted() or (options.then == "exit" and simulator.verdict))
    return int(options.then == "exit" and not simulator.arrived)


def _play(args: argparse.Namespace) -> int:
    from crowdnav_occ.evaluation.bags.recording import Recording
    from crowdnav_occ.settings import load_settings

    options, settings = from_options(args, Playback), load_settings(args.robot)
    recording = Recording(args.bag, options, settings=settings)
    with ros_session(args.ros_args, sandbox=True) as is_interrupted:
        from crowdnav_occ.ros.tools.player import Player

        player = Player(recording, settings, options.rate, loop=options.then == "loop")
        player.spin_until(lambda: is_interrupted() or player.finished)
    return 0
