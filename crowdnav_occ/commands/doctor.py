"""`crowdnav-occ doctor`: listen to a live robot, and say how to configure it. It publishes nothing."""

import argparse

from pydantic import Field

from crowdnav_occ.config import Config, add_options, from_options
from crowdnav_occ.ros.process import add_robot_argument, add_ros_arguments, ros_session


class Options(Config):
    seconds: float = Field(default=4.0, ge=1, le=600, description="to listen for")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_robot_argument(parser)
    add_options(parser, Options)
    add_ros_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from crowdnav_occ.settings import load_settings

    options, settings = from_options(args, Options), load_settings(args.robot)
    with ros_session(args.ros_args) as is_interrupted:
        from crowdnav_occ.ros.doctor.diagnosis import Diagnosis
        from crowdnav_occ.ros.doctor.listening import listen
        from crowdnav_occ.ros.nav2.inspection import nav2_problems

        diagnosis = Diagnosis(listen(options.seconds, is_interrupted), args.robot, settings)
        diagnosis.problems += nav2_problems(diagnosis.settings)
    print(diagnosis.report())
    return int(bool(diagnosis.problems))
