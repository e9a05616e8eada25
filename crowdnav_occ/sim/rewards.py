"""Rewards for one step of every robot. Positions are complex numbers, x + iy.

Each takes the world after the step, the situations that were acted on, each base's position and yaw before the
step, and how much its intent changed, in top speeds.
"""

import numpy as np

from crowdnav_occ.sim.state import Outcome
from crowdnav_occ.sim.world import World

_CONTACT = {Outcome.WALKED_INTO: -10.0, Outcome.DROVE_INTO_PERSON: -12.0, Outcome.HIT_OBSTACLE: -12.0}
_CONTACT_BY_OUTCOME = np.array([_CONTACT.get(outcome, 0.0) for outcome in Outcome])
_LOST_SECOND = np.array([0.09, 0.22])  # differential, holonomic: a base that can sidestep needs less caution
_PERSON_SPACE, _OBSTACLE_SPACE = 0.28, 0.15  # m
_CROWDING = 3.0  # for each second at no gap
_CHANGE = 0.03


def _moved(world: World, position: np.ndarray, yaw: np.ndarray) -> np.ndarray:
    """The step's displacement in the base frame that it started from."""
    return (world.bases["x"] + 1j * world.bases["y"] - position) * np.exp(-1j * yaw)


def _progress(situations: np.ndarray, moved: np.ndarray) -> np.ndarray:
    sub_goal = situations["sub_goal_x"] + 1j * situations["sub_goal_y"]
    return np.abs(sub_goal) - np.abs(sub_goal - moved)


def lost_time(
    world: World, situations: np.ndarray, position: np.ndarray, yaw: np.ndarray, change: np.ndarray
) -> np.ndarray:
    """Zero for driving straight at top speed; costs for delay, closeness, dithering and contact."""
    episodes, dt = world.episodes, world.episodes["period"]
    lost = dt - _progress(situations, _moved(world, position, yaw)) / world.limits["max_speed"]
    lost *= _LOST_SECOND[situations["limits"]["holonomic"].astype(int)]
    closeness = (1 - episodes["person_gap"] / _PERSON_SPACE).clip(0, 1) ** 2
    closeness += 0.5 * (1 - episodes["obstacle_gap"] / _OBSTACLE_SPACE).clip(0, 1) ** 2
    return _CONTACT_BY_OUTCOME[episodes["outcome"]] - lost - _CROWDING * closeness * dt - _CHANGE * change


def paper(
    world: World, situations: np.ndarray, position: np.ndarray, yaw: np.ndarray, change: np.ndarray
) -> np.ndarray:
    """AttnGraph's reward, with its penalty for standing where somebody is predicted to walk."""
    outcome, gap, moved = world.episodes["outcome"], world.episodes["person_gap"], _moved(world, position, yaw)
    cases = [outcome == Outcome.TIMEOUT, outcome > Outcome.TIMEOUT, outcome == Outcome.SUCCESS, gap < 0.25]
    reward = np.select(cases, [0.0, -20.0, 10.0, 2.5 * (gap - 0.25)], 2 * _progress(situations, moved))
    predicted = situations["track_x"][..., 1:6] + 1j * situations["track_y"][..., 1:6]
    tracked = np.arange(predicted.shape[1]) < situations["tracks"][:, None]
    intrudes = (np.abs(predicted - moved[:, None, None]) < 0.6) & tracked[..., None]
    return reward - (intrudes * 20 / 2.0 ** np.arange(2, 7)).max(axis=(1, 2))


REWARDS = {"lost_time": lost_time, "paper": paper}
