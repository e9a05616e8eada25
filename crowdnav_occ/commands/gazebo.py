"""`crowdnav-occ gazebo`: a Gazebo world and its bridge in place of a real robot, for `up --sandbox`."""

import argparse
import os
import shutil
import signal
import subprocess
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from pydantic import Field

from crowdnav_occ.config import Config, add_options, from_options
from crowdnav_occ.errors import InputError
from crowdnav_occ.gazebo.install import isolation
from crowdnav_occ.gazebo.processes import interruption, running
from crowdnav_occ.gazebo.topics import topic_list
from crowdnav_occ.presets import Topics, read_robot
from crowdnav_occ.ros.process import add_robot_argument, add_ros_arguments, prepare_ros, ros_session


class Shared(Config):
    partition: str = Field(default="crowdnav", pattern=r"^\w+$", description="of Gazebo's topics; the same for both")


class WorldOptions(Shared):
    world: str = Field(default="plaza", description="plaza, corridor, lobby or narrow")
    scenario: Path | None = Field(default=None, description="a scenario file, or an example, in place of the world")
    people: int | None = Field(default=None, description="up to 30; by default what suits the world")
    crowd: str = Field(default="varied", description="varied, ignoring, yielding, groups, runners or social_force")
    lidar: Literal["2d", "3d"] = Field(default="2d", description="2d, or 3d for 16 rings")
    seed: int = Field(default=0, ge=0, lt=1 << 30, description="chooses the layout and the crowd")
    gui: bool = Field(default=False, description="also open Gazebo's window")


class BridgeOptions(Shared):
    bridge: Literal["auto", "own"] = Field(default="auto", description="auto takes ros_gz_bridge if it is installed")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parts = parser.add_subparsers(dest="part", required=True)
    for name, config, summary in (
        ("world", WorldOptions, "Gazebo and the crowd"),
        ("bridge", BridgeOptions, "its topics in ROS"),
    ):
        part = parts.add_parser(name, help=summary)
        add_robot_argument(part)
        add_options(part, config)
        add_ros_arguments(part)


def run(args: argparse.Namespace) -> None:
    given = argparse.Namespace(**{name: value for name, value in vars(args).items() if value != ""})  # launch's unset
    with suppress(KeyboardInterrupt):  # the normal way to end
        _world(given) if args.part == "world" else _bridge(given)


def _world(args: argparse.Namespace) -> None:
    from crowdnav_occ.gazebo.worlds import GazeboScenario

    options = from_options(args, WorldOptions)
    chosen = options.model_dump(include={"world", "scenario", "people", "crowd"})
    scenario = GazeboScenario(**chosen, sensor=options.lidar, robot=args.robot)
    scenario.draw(options.seed)
    with ros_session(args.ros_args, sandbox=True) as is_interrupted:
        from crowdnav_occ.ros.gazebo.live import run_world

        run_world(scenario, options.seed, options.gui, options.partition, interruption(is_interrupted))


def _bridge(args: argparse.Namespace) -> None:
    options = from_options(args, BridgeOptions)
    stamped = bool((read_robot(args.robot).get("ros") or {}).get("stamped_commands"))
    prefixes = os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)
    program = shutil.which("parameter_bridge", path=os.pathsep.join(f"{each}/lib/ros_gz_bridge" for each in prefixes))
    with ros_session(args.ros_args, sandbox=True) as is_interrupted:
        if program and options.bridge == "auto":
            command = [program, *prepare_ros(args.ros_args, Topics(), sandbox=True)]
            _run_ros_gz_bridge(command, options.partition, stamped, interruption(is_interrupted))
        else:
            from crowdnav_occ.ros.gazebo.bridge import run_bridge

            run_bridge(options.partition, stamped, interruption(is_interrupted))


def _run_ros_gz_bridge(command: list[str], partition: str, stamped: bool, check: Callable[[], None]) -> None:
    with TemporaryDirectory() as folder:
        (topics := Path(folder) / "bridge.yaml").write_text(topic_list(stamped))
        command = [*command, "-p", f"config_file:={topics}"]
        with running(command, signal.SIGINT, env=os.environ | isolation(partition)) as bridge:
            while bridge.returncode is None:
                check()
                with suppress(subprocess.TimeoutExpired):
                    bridge.wait(0.2)
    raise InputError(f"ros_gz_bridge has ended with status {bridge.returncode}")
