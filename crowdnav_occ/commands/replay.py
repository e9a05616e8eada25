"""`crowdnav-occ replay`: a recorded bag through the pipeline, without ROS."""

import argparse
from pathlib import Path
from typing import Any

from pydantic import Field
from tqdm import tqdm

from crowdnav_occ.bags.topics import Selection
from crowdnav_occ.config import add_options, from_options
from crowdnav_occ.errors import InputError
from crowdnav_occ.evaluation.bags.recording import Recording
from crowdnav_occ.evaluation.player.wording import counted
from crowdnav_occ.evaluation.replay.headlines import headlines
from crowdnav_occ.evaluation.replay.truth import find_truth
from crowdnav_occ.settings import Settings, load_settings

MAX_GOAL = 1e7  # m; room for an odometry frame in UTM coordinates


class Options(Selection):
    out: Path | None = Field(default=None, description="folder for the outputs (default: ./BAG_replay)")
    robot: str | None = Field(default=None, description="preset or YAML file of the robot and the pipeline's settings")
    truth: str | None = Field(default=None, description="topic or CSV file of true positions, or 'none'")
    gif: Path | None = Field(default=None, description="also write an animation to this file")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bag", type=Path, metavar="BAG", help="a rosbag2 folder, or a .mcap, .db3 or ROS 1 .bag file")
    parser.add_argument(
        "--goal", type=float, nargs=2, metavar=("X", "Y"), help="in the odometry frame; replaces the bag's goals"
    )
    add_options(parser, Options)


def run(args: argparse.Namespace) -> None:
    options = from_options(args, Options)
    if args.goal and not all(abs(part) <= MAX_GOAL for part in args.goal):
        raise InputError(f"--goal needs two finite numbers within {MAX_GOAL:.0e} m")
    if options.gif and (options.gif.suffix.lower() != ".gif" or options.gif.is_dir()):
        raise InputError(f"--gif {options.gif}: give the name of a .gif file")
    settings = load_settings(options.robot) if options.robot else Settings()
    selection = options.updated({"goal_topic": "none"}) if args.goal else options
    recording = Recording(args.bag, selection, settings=settings)
    truth = find_truth(recording, options.truth)

    # Only now, so that a wrong bag is refused without waiting for torch to load.
    from crowdnav_occ.drawing.animation import Animation
    from crowdnav_occ.drawing.frames import Frame
    from crowdnav_occ.drawing.painter import Painter
    from crowdnav_occ.evaluation.replay.report import OUTPUTS, write_outputs
    from crowdnav_occ.evaluation.replay.session import Replay

    bag = args.bag.resolve()
    out = options.out or Path(f"{(bag.parent if bag.name == 'metadata.yaml' else bag).stem}_replay")
    if truth and Path(truth.source).resolve() in [(out / name).resolve() for name in OUTPUTS]:
        raise InputError(f"--truth {truth.source} would be overwritten; move it, or choose another --out")
    if out.exists() and not out.is_dir():
        raise InputError(f"--out {out}: is a file, not a folder")
    replay = Replay(recording, settings.robot, settings, args.goal, truth)
    animation = Animation(Painter(settings.robot, span=16))
    whole = options.start == 0 and options.end is None
    scans = recording.bag.topics[recording.topics.lidar].count if whole and len(recording.survey.lidars) == 1 else None
    with tqdm(total=scans, unit="scan", disable=None, leave=False) as progress:

        def watch(frame: Frame) -> None:
            progress.update()
            if options.gif:
                animation.add(frame)

        summary = write_outputs(replay, out, watch)
    if options.gif:
        animation.save(options.gif)
    print(*_outline(summary), f"Wrote {out / 'report.html'}, tracks.csv and summary.json.", sep="\n")


def _outline(summary: dict[str, Any]) -> list[str]:
    seconds, lidar = summary["end"] - summary["start"], ", ".join(summary["topics"]["lidars"])
    lines = [f"{counted(summary['scans'], 'scan')} of {lidar} over {seconds:.1f} s."]
    lines += [
        f"{line.topic}: {line.verdict[0].lower()}{line.verdict[1:]}. {line.detail}".strip()
        for line in headlines(summary)[:-1]
    ]
    lines += summary["notes"]
    lines += [
        f"Fault, {fault['count']}x from {fault['first']:.1f} s: {fault['message']}" for fault in summary["faults"]
    ]
    if summary["tracking"] and (scores := summary["tracking"]["everyone"])["truths"]:
        lines.append(f"MOTA {scores['mota']:.1%} and IDF1 {scores['idf1']:.1%} against {summary['tracking']['truth']}.")
    return lines
