"""One simulated episode, frame by frame."""

from collections.abc import Iterator

from crowdnav_occ.drawing.frames import Frame
from crowdnav_occ.evaluation.episodes import Trial
from crowdnav_occ.sim.frames import frame_of


def film(trial: Trial) -> Iterator[Frame]:
    """The frames of a trial of one robot, up to the one that shows its outcome."""
    world = trial.fleet.world
    while True:
        commands = trial.decide(perceive=True)
        yield frame_of(trial.fleet, commands[0])
        if world.episodes["outcome"][0]:
            return
        world.step(commands)
