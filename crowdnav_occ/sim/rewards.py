"""Rewards for one step of every robot.

Each takes the world after the step, the planner that acted, how much nearer each base came to its
sub-goal, and how much its intent changed, in top speeds.
"""

import numpy as np

from crowdnav_occ.control.local_planner import LocalPlanner
from crowdnav_occ.control.status import Objection
from crowdnav_occ.jit import kernel
from crowdnav_occ.sim.state import CROWD_PERIOD, INTRUSION_DISTANCE, INTRUSION_STEPS, Outcome
from crowdnav_occ.sim.world import World

_CONTACT = {Outcome.WALKED_INTO: -10.0, Outcome.DROVE_INTO_PERSON: -12.0, Outcome.HIT_OBSTACLE: -12.0}
_CONTACT_BY_OUTCOME = np.array([_CONTACT.get(outcome, 0.0) for outcome in Outcome])
_LOST_SECOND = np.array([0.055, 0.16])  # differential, holonomic: a base that can sidestep needs less caution
_PERSON_SPACE, _OBSTACLE_SPACE = 0.28, 0.15  # m
# For each second at no gap. Near misses are many times more common than contacts, and teach the same lesson.
_CROWDING, _NEAR_MISS, _SCRAPING = 2.0, 8.0, 1.5
_GUARDED = 0.5  # for each second
_CHANGE = 0.03


def lost_time(world: World, planner: LocalPlanner, progress: np.ndarray, change: np.ndarray) -> np.ndarray:
    """Zero for driving straight at top speed; costs for delay, closeness, needing the guard, dithering and contact."""
    episodes, dt = world.episodes, world.episodes["period"]
    lost = dt - progress / world.limits["max_speed"]
    lost *= _LOST_SECOND[planner.states["limits"]["holonomic"].astype(int)]
    intrusion = (1 - episodes["person_gap"] / _PERSON_SPACE).clip(0, 1) ** 2
    rate = _CROWDING * intrusion + _NEAR_MISS * intrusion**3
    rate += _SCRAPING * (1 - episodes["obstacle_gap"] / _OBSTACLE_SPACE).clip(0, 1) ** 2
    objections = planner.verdicts["objection"]
    rate += _GUARDED * ((objections == Objection.OBSTACLE) | (objections == Objection.PERSON))
    return _CONTACT_BY_OUTCOME[episodes["outcome"]] - lost - rate * dt - _CHANGE * change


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


def paper(world: World, planner: LocalPlanner, progress: np.ndarray, change: np.ndarray) -> np.ndarray:
    """AttnGraph's reward, with its penalty for standing where somebody is about to walk."""
    outcome, gap = world.episodes["outcome"], world.episodes["person_gap"]
    cases = [outcome == Outcome.TIMEOUT, outcome > Outcome.TIMEOUT, outcome == Outcome.SUCCESS, gap < 0.25]
    reward = np.select(cases, [0.0, -20.0, 10.0, 2.5 * (gap - 0.25)], 2 * progress)
    return reward - _intrusion_penalties(world.episodes, world.bases, world.people)


REWARDS = {"lost_time": lost_time, "paper": paper}
