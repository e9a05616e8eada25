"""Starting and ending ROS in a process."""

import argparse
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

from crowdnav_occ.errors import InputError
from crowdnav_occ.presets import DEFAULT_PRESET, Topics, preset_names
from crowdnav_occ.ros.sandbox import SANDBOX_REMAPPINGS, sandbox_environment


def add_robot_argument(parser: argparse.ArgumentParser) -> None:
    choices = f"{', '.join(preset_names())}, or a file (default: %(default)s)"
    parser.add_argument("--robot", default=DEFAULT_PRESET, metavar="PRESET_OR_YAML", help=choices)


def add_ros_arguments(parser: argparse.ArgumentParser) -> None:
    example = "the rest goes to ROS, such as -r __ns:=/robot1 -p use_sim_time:=true"
    parser.add_argument("--ros-args", nargs=argparse.REMAINDER, default=[], help=example)


def prepare_ros(ros_arguments: Sequence[str], topics: Topics, sandbox: bool) -> list[str]:
    """The arguments to start ROS with. The user's rules come first, since the first that matches wins.

    A `sandbox` gets a domain and a namespace of its own, and plain topic names whatever the robot's YAML says.
    """
    if sandbox:
        os.environ.update(sandbox_environment())
    rules = SANDBOX_REMAPPINGS if sandbox else topics.remappings()
    defaults = [word for name, target in rules for word in ("-r", f"{name}:={target}")]
    return ["--ros-args", *ros_arguments, "--ros-args", *defaults]


@contextmanager
def ros_session(
    ros_arguments: Sequence[str] = (), topics: Topics | None = None, sandbox: bool = False
) -> Iterator[Callable[[], bool]]:
    """Yields a function that says whether a signal has asked the process to end.

    rclpy's own handlers would shut ROS down first, and then no stop command could be sent.
    """
    if find_spec("rclpy") is None:
        raise InputError("ROS 2 was not found: source its setup.bash, or use the environment that `make setup` builds")
    import rclpy
    from rclpy.signals import SignalHandlerOptions

    try:
        rclpy.init(
            args=["crowdnav-occ", *prepare_ros(ros_arguments, topics or Topics(), sandbox)],
            signal_handler_options=SignalHandlerOptions.NO,
        )
    except RuntimeError as error:
        raise InputError(" ".join(str(error).split(", at ")[0].split())) from None
    received = watched = False

    def note(*_: Any) -> None:
        nonlocal received
        first, received = not received, True
        if first and not watched:  # still starting, which can take minutes, and nothing has moved yet
            raise KeyboardInterrupt

    def is_interrupted() -> bool:
        nonlocal watched
        watched = True
        return received

    previous = {number: signal.signal(number, note) for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)}
    try:
        yield is_interrupted
    finally:
        rclpy.try_shutdown()
        if not received:  # launch and the terminal may each send one, and the second must not spoil the exit
            for number, handler in previous.items():
                signal.signal(number, handler)
