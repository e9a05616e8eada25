"""One step of every episode: move the base and the crowd, and check for the end."""

import numpy as np

from crowdnav_occ.geometry import length
from crowdnav_occ.jit import kernel
from crowdnav_occ.sim.attentive import stop_short
from crowdnav_occ.sim.base import drive
from crowdnav_occ.sim.crowd import WORKSPACE, choose_velocities, walk
from crowdnav_occ.sim.termination import check_termination


@kernel
def drive_all(episodes: np.ndarray, bases: np.ndarray, limits: np.ndarray, commands: np.ndarray) -> None:
    for row in range(len(episodes)):
        base, x, y = bases[row], bases[row].x, bases[row].y
        drive(base, limits[row], commands[row, 0], commands[row, 1], commands[row, 2], episodes[row].period)
        episodes[row].path_length += length(base.x - x, base.y - y)


@kernel
def advance_all(
    rows: np.ndarray,
    periods: float,
    episodes: np.ndarray,
    bases: np.ndarray,
    limits: np.ndarray,
    people: np.ndarray,
    walls: np.ndarray,
    posts: np.ndarray,
    tape: np.ndarray,
) -> None:
    """Move the crowds of `rows` on by some scan periods (0 just starts them), and check for the end."""
    workspace = np.empty(1, WORKSPACE)
    for row in rows:
        episode, base, footprint = episodes[row], bases[row], limits[row].footprint
        until = episode.time + periods * episode.period
        while episode.next_choice <= until + 1e-9:
            stop_short(episode, people[row], base, footprint, episode.next_choice - episode.time)
            walk(episode, people[row], episode.next_choice - episode.time)
            episode.time = episode.next_choice
            choose_velocities(episode, people[row], walls[row], posts[row], base, footprint, tape, workspace[0])
        stop_short(episode, people[row], base, footprint, until - episode.time)
        walk(episode, people[row], until - episode.time)
        episode.time = until
        check_termination(episode, base, footprint, people[row], walls[row], posts[row])
