"""What is measured in an episode, from the simulator's truth, and how results are summed up."""

import math
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from crowdnav_occ.evaluation.manners import FAULTS, FIGURES, MannersMeter
from crowdnav_occ.geometry import length, rotate
from crowdnav_occ.jit import kernel
from crowdnav_occ.records import Record, dtype_of
from crowdnav_occ.sim.state import CROWD_PERIOD, INTRUSION_DISTANCE, INTRUSION_STEPS, Episode, Outcome
from crowdnav_occ.sim.world import World

RESULT = np.dtype(
    [
        ("seed", "i8"),
        ("outcome", "i8"),
        ("time", "f8"),
        ("path_length", "f8"),
        ("clearance", "f8"),  # the least gap to a person or obstacle, m
        ("intrusion", "f8"),  # share of steps spent where somebody is about to walk
        ("jerk", "f8"),  # root mean square, m/s^3
        ("guarded", "f8"),  # share of commands that the guard changed
        ("slowed", "f8"),  # and that it slowed, to pass somebody
        *((name, "f8") for name in (*FAULTS, *FIGURES)),
    ]
)
_TRAIL = 64  # scans: more than those steps take at 40 Hz
_FAR = 10.0  # m; clearance is capped here


class _Tally(Record):
    closeness: float  # _FAR less the least gap, so that a tally starts at zero
    intrusions: float
    jerk: float  # the sum of its squares
    guarded: float
    slowed: float
    vx: float  # the last velocity and acceleration, in the world frame
    vy: float
    ax: float
    ay: float
    steps: int
    x: Annotated[np.ndarray, "f8", _TRAIL]
    y: Annotated[np.ndarray, "f8", _TRAIL]
    intruded: Annotated[np.ndarray, "u1", _TRAIL]


@kernel
def _count_intrusions(tally: _Tally, episode: Episode, people: np.ndarray) -> None:
    """Mark the earlier steps at which the robot stood where somebody is now."""
    for ahead in range(1, INTRUSION_STEPS + 1):
        step = tally.steps - round(ahead * CROWD_PERIOD / episode.period)
        slot = step % _TRAIL
        if step < 0 or tally.intruded[slot]:
            continue
        for index in range(episode.people):
            walker = people[index]
            if walker.id != 0 and length(walker.x - tally.x[slot], walker.y - tally.y[slot]) < INTRUSION_DISTANCE:
                tally.intruded[slot] = True
        tally.intrusions += tally.intruded[slot]


@kernel
def _add(tallies: np.ndarray, episodes: np.ndarray, bases: np.ndarray, people: np.ndarray, guarded: np.ndarray) -> None:
    for row in range(len(tallies)):
        tally, episode, base, slot = tallies[row], episodes[row], bases[row], tallies[row].steps % _TRAIL
        tally.x[slot], tally.y[slot], tally.intruded[slot] = base.x, base.y, False
        _count_intrusions(tally, episode, people[row])
        vx, vy = rotate(base.vx, base.vy, math.cos(base.yaw), math.sin(base.yaw))
        ax, ay = (vx - tally.vx) / episode.period, (vy - tally.vy) / episode.period
        tally.jerk += (length(ax - tally.ax, ay - tally.ay) / episode.period) ** 2
        tally.vx, tally.vy, tally.ax, tally.ay = vx, vy, ax, ay
        tally.closeness = max(tally.closeness, _FAR - min(episode.person_gap, episode.obstacle_gap))
        tally.guarded += guarded[row]
        tally.steps += 1


class Meter:
    """Accumulates the measures of the episodes under way."""

    def __init__(self, robots: int) -> None:
        self._tallies = np.zeros(robots, dtype_of(_Tally))
        self._manners = MannersMeter(robots)

    def reset(self, rows: Any = slice(None)) -> None:
        self._tallies[rows] = 0
        self._manners.reset(rows)

    def add(self, world: World, guarded: np.ndarray, slowed: ArrayLike = False) -> None:
        """Call after each step, with the rows whose command the guard changed, and slowed to pass somebody."""
        self._tallies["slowed"] += slowed
        self._manners.add(world)
        _add(self._tallies, world.episodes, world.bases, world.people, guarded)

    def result(self, world: World, row: int) -> tuple:
        """The values of a `RESULT`."""
        tally, episode = self._tallies[row], world.episodes[row]
        intrusion, jerk, *guarded = (
            tally[name] / tally["steps"] for name in ("intrusions", "jerk", "guarded", "slowed")
        )
        facts = world.seeds[row], episode["outcome"], episode["time"], episode["path_length"]
        return (
            *facts,
            _FAR - tally["closeness"],
            intrusion,
            math.sqrt(jerk),
            *guarded,
            *self._manners.result(world, row),
        )


def rate(events: np.ndarray) -> tuple[float, float, float]:
    """A percentage and its 95% Wilson interval."""
    low, high = stats.binomtest(int(events.sum()), len(events)).proportion_ci(method="wilson")
    return 100 * float(events.mean()), 100 * float(low), 100 * float(high)


def is_clean(results: np.ndarray) -> np.ndarray:
    return (results["outcome"] == Outcome.SUCCESS) & (sum(results[name] for name in FAULTS) == 0)


def summarise(results: np.ndarray) -> dict[str, Any]:
    """Rates over all episodes; means over the successful ones."""
    outcome = results["outcome"]
    reached = results[outcome == Outcome.SUCCESS]
    means = ("time", "path_length", "clearance", "jerk", "slowness", "detour", "turning", "imposed")
    met = results["met"].sum()
    return {
        "episodes": len(results),
        "success": rate(outcome == Outcome.SUCCESS),
        "collision": rate(outcome > Outcome.TIMEOUT),
        "at_fault": rate(outcome >= Outcome.DROVE_INTO_PERSON),
        "timeout": rate(outcome == Outcome.TIMEOUT),
        "clean": rate(is_clean(results)),
        **{name: 100 * float(results[name].mean()) for name in FAULTS},
        "kept_right": 100 * float(results["kept_right"].sum() / met) if met else None,
        **{name: float(reached[name].mean()) if len(reached) else None for name in means},
        **{
            name: 100 * float(np.average(results[name], weights=results["time"]))
            for name in ("intrusion", "guarded", "slowed")
        },
        "failed": {
            int(row["seed"]): Outcome(row["outcome"]).name.lower() for row in results[outcome != Outcome.SUCCESS]
        },
    }


def success_difference(first: np.ndarray, second: np.ndarray) -> tuple[float, float, float]:
    """The `paired_difference` in success between two drivers' results."""
    return paired_difference(first["outcome"] == Outcome.SUCCESS, second["outcome"] == Outcome.SUCCESS)


def paired_difference(first: np.ndarray, second: np.ndarray) -> tuple[float, float, float]:
    """One rate less another on the same seeds, in points, with a 95% interval (Agresti and Min, 2005)."""
    won = first.astype(int) - second
    wins, losses, count = (won > 0).sum() + 0.5, (won < 0).sum() + 0.5, len(won) + 2
    centre, spread = (wins - losses) / count, 1.96 * math.sqrt(wins + losses - (wins - losses) ** 2 / count) / count
    return 100 * float(won.mean()), 100 * max(float(centre - spread), -1), 100 * min(float(centre + spread), 1)
