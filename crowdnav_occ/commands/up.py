"""`crowdnav-occ up`: the nodes in one process. The launch files run this too."""

import argparse
from threading import Timer

from crowdnav_occ.ros import NODES
from crowdnav_occ.ros.lean_imports import import_for_inference
from crowdnav_occ.ros.process import add_robot_argument, add_ros_arguments, ros_session


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_robot_argument(parser)
    parser.add_argument("--nodes", nargs="+", choices=NODES, default=NODES, help="which to run (default: all)")
    parser.add_argument("--check", action="store_true", help="load the settings and models, compile, and exit")
    parser.add_argument("--sandbox", action="store_true", help="away from any real robot, to go with `feed`")
    add_ros_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from crowdnav_occ.settings import load_settings

    settings = load_settings(args.robot)
    with ros_session(args.ros_args, settings.topics, sandbox=args.sandbox or args.check) as is_interrupted:
        import_for_inference()
        from crowdnav_occ.ros.host import spin, start_nodes

        notice = Timer(10, print, ["Still loading. A first start compiles for up to a minute."], {"flush": True})
        notice.start()
        try:
            nodes = start_nodes(args.nodes, settings.sandboxed() if args.sandbox else settings)
        finally:
            notice.cancel()
        if args.check:
            print(f"{args.robot}: the settings and models are in order")
        else:
            spin(nodes, is_interrupted)
