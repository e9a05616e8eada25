"""The arrays of records that the local planner's kernels take, each with a row for every robot."""

from typing import NamedTuple

import numpy as np


class Robots(NamedTuple):
    states: np.ndarray
    histories: np.ndarray
    goals: np.ndarray
    scenes: np.ndarray
    verdicts: np.ndarray


class Plans(NamedTuple):
    routes: np.ndarray
    progress: np.ndarray
    tight_places: np.ndarray
    looks: np.ndarray
    activities: np.ndarray


class Evidence(NamedTuple):
    """The sweeps, (robots, lidars), and the local map's arrays."""

    sweeps: np.ndarray
    beams: np.ndarray
    maps: np.ndarray
    obstacles: np.ndarray
    free_space: np.ndarray
