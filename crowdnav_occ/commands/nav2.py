"""`crowdnav-occ nav2`: the two steps of nav2.launch.py, also for launch files of your own."""

import argparse
import gc
import json
import sys
from pathlib import Path

from crowdnav_occ.errors import InputError
from crowdnav_occ.presets import DEFAULT_PRESET
from crowdnav_occ.ros.process import add_robot_argument, add_ros_arguments, ros_session

MASKS = {"keep_out": "black is never entered", "speed_mask": "each percent of grey takes a percent off the top speed"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    steps = parser.add_subparsers(dest="step", required=True)
    fit = steps.add_parser("fit", help="write parameters for Nav2 and for the policy that agree with each other")
    fit.add_argument("params", type=Path, metavar="NAV2_PARAMS", help="Nav2's parameter file, which is only read")
    fit.add_argument("--out", type=Path, required=True, help="a folder for fitted_nav2.yaml and fitted_policy.yaml")
    fit.add_argument(
        "--stock", action="store_true", help="the file is Nav2's own, so the robot's shape and limits hold"
    )
    fit.add_argument("--planner-only", action="store_true", help="Nav2 only localises and plans")
    fit.add_argument("--namespace", default="", help="the robot's")
    for name, meaning in MASKS.items():
        fit.add_argument(f"--{name.replace('_', '-')}", default="", metavar="YAML", help=f"a map file: {meaning}")
    add_robot_argument(fit)
    serve = steps.add_parser("serve", help="serve follow_path, with the policy node as the controller")
    serve.add_argument("--controller-id", default="FollowPath", help="the one that is replaced (default: %(default)s)")
    add_ros_arguments(serve)


def run(args: argparse.Namespace) -> None:
    (_fit if args.step == "fit" else _serve)(args)


def _fit(args: argparse.Namespace) -> None:
    from crowdnav_occ.ros.nav2.fitting import Fitting
    from crowdnav_occ.ros.nav2.params_file import read_params, write_params
    from crowdnav_occ.settings import load_settings

    namespace = args.namespace.strip("/")
    fitting = Fitting(read_params(args.params.expanduser(), namespace), load_settings(args.robot), namespace)
    try:
        if args.stock:
            fitting.describe_robot()
        masks = {name: Path(file).expanduser() for name in MASKS if (file := getattr(args, name))}
        servers = [server for name, file in masks.items() for server in fitting.add_mask(name, file)]
        (fitting.agree_on_planning if args.planner_only else fitting.agree)(robot_is_named=args.robot != DEFAULT_PRESET)
    except (ValueError, TypeError) as error:  # such as a word where Nav2 needs a number
        raise InputError(f"{args.params}: {error}") from None
    args.out.mkdir(parents=True, exist_ok=True)
    write_params(args.out / "fitted_nav2.yaml", fitting.nodes)
    write_params(args.out / "fitted_policy.yaml", {"/**": fitting.policy})
    facts = {
        "controller_id": fitting.controller_id,
        "global_frame": fitting.nodes["bt_navigator"].get("global_frame", "map"),
        "speed_limit_topic": fitting.nodes["controller_server"].get("speed_limit_topic", "speed_limit"),
        "mask_servers": servers,
        "tf": [fitting.settings.topics.tf, fitting.settings.topics.tf_static],
    }
    (args.out / "fitted.json").write_text(json.dumps(facts), encoding="utf-8")
    print(*fitting.notes, sep="\n", end="\n" * bool(fitting.notes))


def _serve(args: argparse.Namespace) -> None:
    with ros_session(args.ros_args) as is_interrupted:
        from crowdnav_occ.ros.spinning import spin_until

        try:
            from crowdnav_occ.ros.nav2.controller import ControllerNode
        except ImportError as error:
            raise InputError(f"it needs the nav2_msgs package: {error}") from None

        node = ControllerNode(args.controller_id)
        sys.setswitchinterval(0.001)  # a cancellation waits this long, several times, for the thread that reads a path
        gc.freeze()
        node.get_logger().info("ready: follow_path")
        spin_until(is_interrupted, node, last_word=node.close)
