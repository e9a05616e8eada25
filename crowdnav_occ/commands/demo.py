"""`crowdnav-occ demo`: the nodes drive through a simulated busy building, and leave a bag, a report and a GIF."""

import argparse
import os
from pathlib import Path

from crowdnav_occ.cli import main
from crowdnav_occ.commands.feed import Episode
from crowdnav_occ.config import add_options, from_options
from crowdnav_occ.ros.process import add_robot_argument, ros_session


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, default=Path("demo"), help="folder for the outputs (default: %(default)s)")
    add_robot_argument(parser)
    add_options(parser, Episode)


def run(args: argparse.Namespace) -> int:
    from crowdnav_occ.settings import load_settings

    settings = load_settings(args.robot).sandboxed()
    world, bag = from_options(args, Episode).world(settings.robot), args.out / "bag"
    args.out.mkdir(parents=True, exist_ok=True)
    with ros_session(["-r", f"__ns:=/demo_{os.getpid()}"], sandbox=True) as is_interrupted:  # two demos must not mix
        from crowdnav_occ.ros.tools.demo import drive_and_record

        simulator = drive_and_record(world, args.robot, settings.ros.stamped_commands, bag, is_interrupted)
    failed = main(["replay", str(bag), f"--robot={args.robot}", f"--out={args.out}", f"--gif={args.out / 'demo.gif'}"])
    print(f"The robot {simulator.verdict}. The animation is {args.out / 'demo.gif'} and the bag is {bag}.")
    return failed or int(not simulator.arrived)
