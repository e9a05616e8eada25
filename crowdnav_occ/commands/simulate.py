"""`crowdnav-occ simulate`: one seeded episode as an animation."""

import argparse
from pathlib import Path

from pydantic import Field

from crowdnav_occ.commands.episode_options import EpisodeOptions
from crowdnav_occ.config import add_options, from_options
from crowdnav_occ.drawing.animation import Animation
from crowdnav_occ.drawing.painter import Painter
from crowdnav_occ.errors import InputError
from crowdnav_occ.evaluation.filming import film


class Options(EpisodeOptions):
    driver: str = Field(default="stack", description="as for `evaluate`")
    out: Path = Field(default=Path("episode.gif"), description="the GIF to write")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_options(parser, Options)


def run(args: argparse.Namespace) -> None:
    options = from_options(args, Options)
    if options.out.suffix.lower() != ".gif" or options.out.is_dir():
        raise InputError(f"--out {options.out}: give the name of a .gif file")
    options.check_drivers([options.driver])
    trial = options.trial(options.to_scenario(), options.driver, options.seed)
    animation = Animation(Painter(trial.fleet.world.setups[0].robot, span=14))
    for frame in film(trial):
        animation.add(frame)
    animation.save(options.out)
    print(f"Seed {options.seed}: {frame.status} after {frame.time:.1f} s. Wrote {options.out}.")
