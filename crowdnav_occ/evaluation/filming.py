"""One simulated episode, frame by frame."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from crowdnav_occ.datatypes import Command
from crowdnav_occ.drawing.frames import Frame
from crowdnav_occ.evaluation.episodes import Trial
from crowdnav_occ.sim.fleet import Fleet
from crowdnav_occ.sim.state import Outcome
from crowdnav_occ.sim.world import World


def truth_of(world: World) -> dict[str, Any]:
    """The people, posts and walls of a world of one robot, as a `Frame` takes them."""
    episode = world.episodes[0]
    people, posts, walls = (getattr(world, name)[:, : episode[name]] for name in ("people", "posts", "walls"))
    people = people[people["id"] != 0][None]

    def columns(records: np.ndarray, x: str, y: str) -> list[np.ndarray]:
        return [column[0] for column in world.to_odometry(records[x], records[y])]

    return {
        "people": np.column_stack([*columns(people, "x", "y"), people["radius"][0]]),
        "posts": np.column_stack([*columns(posts, "x", "y"), posts["radius"][0]]),
        "walls": np.column_stack([*columns(walls, "x1", "y1"), *columns(walls, "x2", "y2")]),
    }


def frame_of(fleet: Fleet, command: np.ndarray) -> Frame:
    """The present moment of a fleet of one robot."""
    world, planner, forecasts = fleet.world, fleet.planner, fleet.pipeline.forecasts[0]
    outcome, verdict = Outcome(world.episodes["outcome"][0]), planner.verdicts[0]
    return Frame(
        time=world.sweeps["stamp"][0],
        sweeps=world.sweeps.copy(),
        forecasts=forecasts[forecasts["id"] != 0],
        command=Command(*command),
        status=outcome.name.lower().replace("_", " ") if outcome else str(planner.status(0)),
        goal=world.goals()[0],
        route=planner.route(0),
        wanted=Command(*planner.wanted[0]) if planner.guarded[0] else None,
        cause=(verdict["cause_x"], verdict["cause_y"]) if planner.guarded[0] else None,
        keep_out=world.keep_out(),
        **truth_of(world),
    )


def film(trial: Trial) -> Iterator[Frame]:
    """The frames of a trial of one robot, up to the one that shows its outcome."""
    world = trial.fleet.world
    while True:
        commands = trial.decide(perceive=True)
        yield frame_of(trial.fleet, commands[0])
        if world.episodes["outcome"][0]:
            return
        world.step(commands)
