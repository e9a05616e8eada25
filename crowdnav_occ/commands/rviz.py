"""`crowdnav-occ rviz`: RViz with the shipped view, pointed at the robot's topics."""

import argparse
import os
import shutil

from crowdnav_occ.errors import InputError
from crowdnav_occ.paths import shipped
from crowdnav_occ.presets import Topics, read_robot
from crowdnav_occ.ros.process import add_robot_argument, add_ros_arguments, prepare_ros


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_robot_argument(parser)
    parser.add_argument("--sandbox", action="store_true", help="watch `up --sandbox`")
    add_ros_arguments(parser)


def run(args: argparse.Namespace) -> None:
    topics = Topics().updated(read_robot(args.robot).get("topics") or {})
    if (program := shutil.which("rviz2")) is None:
        raise InputError("rviz2 is not installed")
    arguments = prepare_ros(args.ros_args, topics, args.sandbox)
    os.execv(program, [program, "-d", str(shipped("rviz") / "crowdnav.rviz"), *arguments])
