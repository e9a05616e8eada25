"""One simulated episode, frame by frame."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from crowdnav_occ.control.status import Code, Status
from crowdnav_occ.datatypes import Command
from crowdnav_occ.evaluation.episodes import Trial
from crowdnav_occ.evaluation.frames import Frame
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


def film(trial: Trial) -> Iterator[Frame]:
    """The frames of a trial of one robot, up to the one that shows its outcome."""
    world, controller = trial.fleet.world, trial.fleet.controller
    while True:
        commands, outcome = trial.decide(perceive=True), Outcome(world.episodes["outcome"][0])
        sweeps, forecasts = world.sweeps.copy(), trial.fleet.forecasts[0]
        code = Code(controller.situations["code"][0])
        yield Frame(
            time=sweeps["stamp"][0],
            sweeps=sweeps,
            forecasts=forecasts[forecasts["id"] != 0],
            command=Command(*commands[0]),
            status=outcome.name.lower().replace("_", " ") if outcome else str(Status[code.name]),
            goal=world.goals()[0],
            route=controller.route(0),
            **truth_of(world),
        )
        if outcome:
            return
        world.step(commands)
