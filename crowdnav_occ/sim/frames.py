"""A simulated robot's present moment, with the truth round it, as pictures and pages take it."""

import numpy as np

from crowdnav_occ.datatypes import Command
from crowdnav_occ.drawing.frames import Frame
from crowdnav_occ.sim.fleet import Fleet
from crowdnav_occ.sim.state import Outcome


def frame_of(fleet: Fleet, command: np.ndarray, row: int = 0) -> Frame:
    world, planner, forecasts = fleet.world, fleet.planner, fleet.pipeline.forecasts[row]
    episode, verdict, guarded = world.episodes[row], planner.verdicts[row], planner.guarded[row]
    people, posts, walls = (getattr(world, name)[row, : episode[name]] for name in ("people", "posts", "walls"))
    people, outcome = people[people["id"] != 0], Outcome(episode["outcome"])
    drift = world.believed_pose(row) @ world.true_pose(row).inverse()

    def placed(records: np.ndarray, x: str, y: str) -> np.ndarray:
        return drift.apply(np.column_stack([records[x], records[y]]))

    return Frame(
        time=float(episode["time"]),
        sweeps=world.sweeps_of(row).copy(),
        forecasts=forecasts[forecasts["id"] != 0],
        command=Command(*command),
        status=outcome.name.lower().replace("_", " ") if outcome else str(planner.status(row)),
        goal=world.goals()[row],
        route=planner.route(row),
        wanted=Command(*planner.wanted[row]) if guarded else None,
        cause=(verdict["cause_x"], verdict["cause_y"]) if guarded else None,
        keep_out=world.keep_out(row),
        hidden=fleet.pipeline.encoded.hidden[row],
        people=np.column_stack([placed(people, "x", "y"), people["radius"]]),
        posts=np.column_stack([placed(posts, "x", "y"), posts["radius"]]),
        walls=np.column_stack([placed(walls, "x1", "y1"), placed(walls, "x2", "y2")]),
    )
