"""`crowdnav-occ rviz`: RViz with the shipped view, pointed at the robot's topics and frames."""

import argparse
import shutil
import subprocess
import tempfile
from pathlib import Path

from ruamel.yaml import YAML

from crowdnav_occ.errors import InputError
from crowdnav_occ.ros.process import add_robot_argument, add_ros_arguments, prepare_ros, ros_session
from crowdnav_occ.ros.tools.view import VIEW, fitted_view


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_robot_argument(parser)
    parser.add_argument("--sandbox", action="store_true", help="watch `up --sandbox`")
    parser.add_argument("--fixed-frame", help="in which goals are sent (default: the map's, or else the odometry's)")
    parser.add_argument("--nav2", action="store_true", help="add Nav2's panel and goal tool")
    add_ros_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from crowdnav_occ.settings import load_settings

    settings = load_settings(args.robot)
    settings = settings.sandboxed() if args.sandbox else settings
    if (program := shutil.which("rviz2")) is None:
        raise InputError("rviz2 is not installed")
    with (
        ros_session(args.ros_args, settings.topics, args.sandbox) as is_interrupted,
        tempfile.TemporaryDirectory() as folder,
    ):
        from crowdnav_occ.ros.spinning import spin_until
        from crowdnav_occ.ros.tools.viewer import Viewer

        viewer = Viewer(settings.robot.lidar_mount)
        if not args.sandbox:  # whose frames are always the same
            viewer.survey()
        odom, base = viewer.frames
        if not (viewer.odometry or args.sandbox):
            viewer.get_logger().warning(
                f"no odometry on {viewer.resolve_topic_name('odom')}: assuming {odom} and {base}"
            )
        view = fitted_view(args.fixed_frame or viewer.map_frame or odom, base, list(settings.lidar_topics), args.nav2)
        YAML().dump(view, file := Path(folder, "crowdnav.rviz"))
        rules = ["-r", f"/tf:={VIEW}/tf"] if viewer.complete_tf() else []
        arguments = prepare_ros([*rules, *args.ros_args], settings.topics, args.sandbox)
        with subprocess.Popen([program, "-d", file, *arguments]) as rviz:
            try:
                spin_until(lambda: rviz.poll() is not None or is_interrupted(), viewer)
            finally:
                rviz.terminate()
        return int(rviz.returncode != 0 and not is_interrupted())
