"""Rewards for one step of every robot."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from crowdnav_occ.jit import kernel
from crowdnav_occ.plugins import Plugin, checked_answer, for_episode, load_plugin
from crowdnav_occ.sim.conduct import BRUSH_GAP, BRUSH_SPEED
from crowdnav_occ.sim.state import CROWD_PERIOD, INTRUSION_DISTANCE, INTRUSION_STEPS, CrowdModel, Outcome
from crowdnav_occ.sim.world import World

_WALKED_INTO, _AT_FAULT = -12.0, -16.0
_LOST_SECOND = np.array([0.055, 0.16])  # differential, holonomic: a base that can sidestep needs less caution
_PERSON_SPACE, _OBSTACLE_SPACE = 0.28, 0.15  # m
# For each second at no gap. Near misses are many times more common than contacts, and teach the same lesson.
_CROWDING, _NEAR_MISS, _SCRAPING = 2.0, 8.0, 1.5
_GUARDED = 0.5  # for each second
_CHANGE = 0.03

# What a considerate robot pays. For each second:
_TIME, _BRUSHING, _NEARLY_BRUSHING, _LOOMING, _IN_THE_WAY = 0.3, 28.0, 10.0, 0.1, 4.0
_WRONG_SIDE, _CUTTING_THROUGH, _HOLDING_UP, _SLOWED = 0.5, 2.5, 0.3, 0.25
_TURNING, _RETREATING, _IMPOSING = 0.2, 0.7, 0.1  # for each rad, and each m
# Among people who may never notice it, waiting, retreating or darting past can be the only way through.
_WARY_TIME, _WARY_TURNING, _WARY_RETREATING, _WARY_BRUSHING = 0.09, 0.06, 0.1, 4.0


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
    manner: np.ndarray  # records of `control.manner`
    slowed: np.ndarray  # by the guard, to pass somebody


Reward = Callable[[Step], np.ndarray]


def _within(gap: np.ndarray, space: float) -> np.ndarray:
    """From 0 at the edge of a space to 1 at no gap."""
    return (1 - gap / space).clip(0, 1) ** 2


def _is_noticed(step: Step) -> np.ndarray:
    return step.world.episodes["model"] == CrowdModel.ATTENTIVE


def _ill_manners(step: Step) -> np.ndarray:
    """The cost of a second. Somebody who has seen the robot and squeezes past it costs nothing while it goes slowly."""
    conduct, keep = step.world.episodes["conduct"], step.manner["keep"]
    gap, speed = conduct["passing_gap"], conduct["speed"]
    brushing = ((BRUSH_GAP + 0.08 - gap) / 0.12).clip(0, 1) * ((speed - BRUSH_SPEED + 0.01) / 0.06).clip(0, 1)
    # A fast brush is over sooner, and must not be the cheaper for it.
    price = np.where(gap < BRUSH_GAP, _BRUSHING, _NEARLY_BRUSHING) * (speed / BRUSH_SPEED) ** 1.5
    brushing *= np.where(_is_noticed(step), price, _WARY_BRUSHING)
    rate = brushing + (_LOOMING * _within(gap, 1.0) + _CROWDING * _within(gap, 0.15)) * speed
    rate += _IN_THE_WAY * _within(conduct["unaware_gap"], _PERSON_SPACE) ** 2
    wrong_side = conduct["keeping_left"] * (keep > 0) + conduct["keeping_right"] * (keep < 0)
    rate += _WRONG_SIDE * wrong_side * _is_noticed(step)
    rate += _CUTTING_THROUGH * _within(conduct["party_gap"], 0.6) + _SLOWED * step.slowed
    rate += _HOLDING_UP * conduct["holding_up"] + _IMPOSING * conduct["imposing"]
    retreating = np.where(_is_noticed(step), _RETREATING, _WARY_RETREATING)
    turning = np.where(_is_noticed(step), _TURNING, _WARY_TURNING)
    return rate + turning * np.abs(step.world.bases["wz"]) + retreating * (-step.progress / step.period).clip(0)


def lost_time(step: Step, haste: float = 1.0) -> np.ndarray:
    """Zero for driving straight at top speed; costs for delay, needing the guard, dithering and contact; and for
    closeness if the robot is agile, or ill manners if it is considerate."""
    considerate, intrusion = step.manner["scored_so"], _within(step.person_gap, _PERSON_SPACE)
    price = np.where(_is_noticed(step), _TIME, _WARY_TIME)
    price = np.where(considerate, price, _LOST_SECOND[step.holonomic.astype(int)])
    price *= np.where(considerate & ~_is_noticed(step), 1.0, haste)  # a wary robot needs its patience
    lost = price * (step.period - step.progress / step.world.limits["max_speed"])
    rate = np.where(considerate, _ill_manners(step), _CROWDING * intrusion + _NEAR_MISS * intrusion**3)
    rate += _GUARDED * step.guarded + _SCRAPING * _within(step.obstacle_gap, _OBSTACLE_SPACE)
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


REWARDS: dict[str, Reward] = {"lost_time": lost_time, "hurried": partial(lost_time, haste=1.7), "paper": paper}


def load_reward(reward: Plugin) -> Reward:
    """One of `REWARDS`, or the user's own."""
    if isinstance(reward, str) and reward in REWARDS:
        return REWARDS[reward]
    own = for_episode(load_plugin(reward, "reward", REWARDS))
    return lambda step: checked_answer(own(step), step.progress.shape, "reward").copy()
