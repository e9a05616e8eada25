"""The `crowdnav-occ` command."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module

from crowdnav_occ import __version__
from crowdnav_occ.errors import InputError

COMMANDS = {
    "up": "start the nodes without ros2 launch",
    "nav2": "fit a Nav2 parameter file to the robot, or serve Nav2's follow_path",
    "demo": "let the nodes drive through a simulated crowd, and record it",
    "feed": "stand in for a robot with the simulator or a bag",
    "gazebo": "stand in for a robot with a crowd world in Gazebo",
    "rviz": "start RViz with the shipped view",
    "doctor": "listen to a live robot and suggest its configuration",
    "replay": "run a recorded bag through the pipeline and write a report",
    "simulate": "draw one simulated episode as an animation",
    "evaluate": "measure drivers on simulated episodes",
    "train": "train the detector, predictor, occupancy encoder or policy",
    "study": "rerun the paper's experiments, and write their tables and plots",
    "measure": "measure the predictor and the occupancy latent",
    "bench": "time each stage and interface",
}


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    parser = argparse.ArgumentParser(prog="crowdnav-occ", description="Lidar-only crowd navigation under occlusion.")
    parser.add_argument("--version", action="version", version=__version__)
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, description=summary)
        if argv and argv[0] == name:  # only the chosen command pays for its imports
            command = import_module(f"crowdnav_occ.commands.{name}")
            command.add_arguments(subparser)
    args = parser.parse_args(argv)
    try:
        return command.run(args) or 0
    except (InputError, OSError) as error:
        print(f"crowdnav-occ {args.command}: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
