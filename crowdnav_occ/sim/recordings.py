"""Recorded walking (ETH/UCY) as a crowd that ignores the robot."""

import math
from functools import cache
from pathlib import Path
from random import Random

import numpy as np

from crowdnav_occ.errors import InputError
from crowdnav_occ.sim.scene import Scene
from crowdnav_occ.sim.state import CROWD_PERIOD, MAX_PEOPLE, TAPE, CrowdModel

# The scenes that shipped models may learn from, with their frames a second; `biwi_eth` is stored about twice too fast.
TRAINING_SCENES = {"students001": 25.0, "uni_examples": 25.0, "crowds_zara03": 25.0, "biwi_eth": 15.0}
_MIRROR_PACE = 1.15
_GAP = 600  # empty frames after each scene, so that no episode runs into the next


def read_walks(folder: Path, name: str) -> np.ndarray:
    """The rows of frame, id, x, y in a scene's file, which may lie anywhere under `folder`."""
    path = next(folder.rglob(f"{name}.txt"), None)
    if path is None:
        raise InputError(f"{folder}: {name}.txt of the ETH/UCY data is not in it")
    try:
        return np.loadtxt(path, usecols=range(4), ndmin=2, encoding="utf-8-sig")
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None


def _to_tape(rows: np.ndarray, frame_rate: float) -> np.ndarray:
    ticks = (rows[:, 0] - rows[:, 0].min()) / frame_rate / CROWD_PERIOD
    tape = np.zeros((int(ticks.max()) + _GAP, MAX_PEOPLE), TAPE)
    for number, person in enumerate(np.unique(rows[:, 1]), start=1):
        own = rows[:, 1] == person
        frames = np.arange(math.ceil(ticks[own].min()), int(ticks[own].max()) + 1)
        slot = np.argmin(tape["id"][frames].any(axis=0))
        tape["id"][frames, slot] = number
        for axis, column in (("x", 2), ("y", 3)):
            tape[axis][frames, slot] = np.interp(frames, ticks[own], rows[own, column])
    return tape


@cache
def load_tape(folder: Path | None) -> np.ndarray:
    """The training scenes one after another, then mirrored and a little faster; an empty tape without a folder."""
    if folder is None:
        return np.zeros((2, MAX_PEOPLE), TAPE)
    scenes = [(read_walks(folder, name), rate) for name, rate in TRAINING_SCENES.items()]
    scenes += [(rows * (1, 1, 1, -1), _MIRROR_PACE * rate) for rows, rate in scenes]
    return np.concatenate([_to_tape(*scene) for scene in scenes])


def street(rng: Random, tape: np.ndarray) -> Scene:
    """A trip between two places where people were at some time, starting at a random busy moment."""
    while True:
        frame = rng.randrange(len(tape) - _GAP)
        now = tape[frame][tape[frame]["id"] > 0]
        if rng.random() > (len(now) - 2) / 15:
            continue
        window = tape[max(frame - 160, 0) : frame + 160 : 8]
        visited = window[window["id"] > 0]
        later = tape[frame + 24 : frame + 120 : 8]
        later = later[later["id"] > 0]
        for _ in range(30):
            start, goal = (visited[rng.randrange(len(visited))].item()[1:] for _ in range(2))
            # Nobody may be upon the start already, or stand on the goal for most of the episode.
            standing = np.count_nonzero(np.hypot(later["x"] - goal[0], later["y"] - goal[1]) < 0.6) > 4
            if (
                math.dist(start, goal) > 7
                and np.hypot(now["x"] - start[0], now["y"] - start[1]).min() > 2.2
                and not standing
            ):
                rows = np.flatnonzero(tape["id"][frame : frame + _GAP].any(axis=0))[-1] + 1
                return Scene(start, goal, model=CrowdModel.RECORDED, people=int(rows), frame=frame)
