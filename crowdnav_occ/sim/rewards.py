"""Rewards for one step of every robot."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from crowdnav_occ.jit import kernel
from crowdnav_occ.plugins import Plugin, checked_answer, for_episode, load_plugin
from crowdnav_occ.sim.state import CROWD_PERIOD, INTRUSION_DISTANCE, INTRUSION_STEPS, Outcome
from crowdnav_occ.sim.world import World

_WALKED_INTO, _AT_FAULT = -10.0, -12.0
_LOST_SECOND = np.array([0.055, 0.16])  # differential, holonomic: a base that can sidestep needs less caution
_PERSON_SPACE, _OBSTACLE_SPACE = 0.28, 0.15  # m
# For each second at no gap. Near misses are many times more common than contacts, and teach the same lesson.
_CROWDING, _NEAR_MISS, _SCRAPING = 2.0, 8.0, 1.5
_GUARDED = 0.5  # for each second
_CHANGE = 0.03


class Step(NamedTuple):
    """What a reward is given: arrays of (robots,), and the world after the step."""

    outcome: np.ndarray
    period: np.ndarray  # s
    person_gap: np.ndarray  # m
    obstacle_gap: np.ndarray
    progress: np.ndarray  # m by which the base came nearer to its sub-goal
    change: np.ndarray  # of its intent, in top speeds
    guarded: np.ndarray  # for a person or an obstacle
    holonomic: np.ndarray  # it can slide, and see where to
    world: World


Reward = Callable[[Step], np.ndarray]


def lost_time(step: Step) -> np.ndarray:
    """Zero for driving straight at top speed; costs for delay, closeness, needing the guard, dithering and contact."""
    lost = (step.period - step.progress / step.world.limits["max_speed"]) * _LOST_SECOND[step.holonomic.astype(int)]
    intrusion = (1 - step.person_gap / _PERSON_SPACE).clip(0, 1) ** 2
    rate = _CROWDING * intrusion + _NEAR_MISS * intrusion**3 + _GUARDED * step.guarded
    rate += _SCRAPING * (1 - step.obstacle_gap / _OBSTACLE_SPACE).clip(0, 1) ** 2
    contact = _WALKED_INTO * (step.outcome == Outcome.WALKED_INTO) + _AT_FAULT * (step.outcome > Outcome.WALKED_INTO)
    return contact - lost - rate * step.period - _CHANGE * step.change


@kernel
def _intrusion_penalties(episodes: np.ndarray, bases: np.ndarray, people: np.ndarray) -> np.ndarray:
    """People are extrapolated from the truth, so that policies with different perception have the same reward."""
    penalties = np.zeros(len(episodes))
    for row in range(len(episodes)):
        for index in range(episodes[row].people):
            walker = people[row, index]
            x, y = walker.x - bases[row].x, walker.y - bases[row].y
            for ahead in range(1, INTRUSION_STEPS + 1):
                x, y = x + walker.last_vx * CROWD_PERIOD, y + walker.last_vy * CROWD_PERIOD
                if walker.id != 0 and x * x + y * y < INTRUSION_DISTANCE**2:
                    penalties[row] = max(penalties[row], 20 / 2 ** (ahead + 1))
    return penalties


def paper(step: Step) -> np.ndarray:
    """AttnGraph's reward, with its penalty for standing where somebody is about to walk."""
    outcome, gap, world = step.outcome, step.person_gap, step.world
    cases = [outcome == Outcome.TIMEOUT, outcome > Outcome.TIMEOUT, outcome == Outcome.SUCCESS, gap < 0.25]
    reward = np.select(cases, [0.0, -20.0, 10.0, 2.5 * (gap - 0.25)], 2 * step.progress)
    return reward - _intrusion_penalties(world.episodes, world.bases, world.people)


REWARDS = {"lost_time": lost_time, "paper": paper}


def load_reward(reward: Plugin) -> Reward:
    """One of `REWARDS`, or the user's own."""
    if isinstance(reward, str) and reward in REWARDS:
        return REWARDS[reward]
    own = for_episode(load_plugin(reward, "reward", REWARDS))
    return lambda step: checked_answer(own(step), step.progress.shape, "reward").copy()
