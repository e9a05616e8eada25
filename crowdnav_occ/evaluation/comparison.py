"""One HTML page that compares drivers on the same episodes, and plays the worst trips of each."""

import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from crowdnav_occ.drawing.frames import Frame
from crowdnav_occ.evaluation.episodes import Trial
from crowdnav_occ.evaluation.filming import film
from crowdnav_occ.evaluation.metrics import success_difference, summarise
from crowdnav_occ.evaluation.player.events import Event
from crowdnav_occ.evaluation.player.film import MAX_BYTES
from crowdnav_occ.evaluation.player.pages import write_page
from crowdnav_occ.evaluation.player.people import gap_to_disc
from crowdnav_occ.evaluation.player.playback import Playback
from crowdnav_occ.evaluation.tables import MEANS, RATES, table_cells
from crowdnav_occ.files import replacing
from crowdnav_occ.sim.state import Outcome

WORST = 4  # trips of each driver
CLOSE = 0.5  # m; the timeline marks a true gap below this


class Trip(NamedTuple):
    driver: str
    seed: int
    outcomes: dict[str, str]  # every driver's, on this seed
    time: float
    clearance: float
    played: str  # how it ended when it was filmed
    playback: Playback


def write_comparison(
    path: Path, results: Mapping[str, np.ndarray], trial: Callable[[str, int], Trial], options: Mapping[str, Any]
) -> None:
    """`results` holds each driver's `RESULT`s on the same seeds. `trial` sets up one driver and seed, to film it."""
    worst = [(driver, index) for driver, rows in results.items() for index in worst_first(rows)[:WORST]]
    trips = []
    for driver, index in worst:
        row, outcomes = results[driver][index], {name: _words(rows["outcome"][index]) for name, rows in results.items()}
        played, playback = _play(trial(driver, int(row["seed"])), MAX_BYTES // len(worst))
        trips.append(Trip(driver, int(row["seed"]), outcomes, row["time"], row["clearance"], played, playback))
    first, *others = results
    values = {
        "episodes": len(results[first]),
        "options": options,
        "figures": {driver: table_cells(summarise(rows), [*RATES, *MEANS]) for driver, rows in results.items()},
        "outcomes": {driver: _tally(rows["outcome"]) for driver, rows in results.items()},
        "differences": [(first, other, *success_difference(results[first], results[other])) for other in others],
        "trips": trips,
    }
    with replacing(path) as scratch:
        write_page(scratch, "comparison.html", [trip.playback for trip in trips], values)


def worst_first(results: np.ndarray) -> np.ndarray:
    """Indices: the gravest outcomes, then the least clearance. Kinds of failure take turns, so that each is shown."""
    order = np.lexsort((results["clearance"], -results["outcome"]))
    outcomes = results["outcome"][order]
    turn = np.arange(len(order)) - np.searchsorted(-outcomes, -outcomes)
    return order[np.lexsort((turn, outcomes == Outcome.SUCCESS))]


def _play(trial: Trial, max_bytes: int) -> tuple[str, Playback]:
    world = trial.fleet.world
    playback = Playback(world.setups[0].robot, ["trueGap"], max_bytes)
    for frame in film(trial):
        gap, place = _nearest_person(frame, playback)
        playback.add(frame, gap)
        if gap < CLOSE:
            playback.events.note(frame, Event("close", f"A true gap of {gap:.2f} m to somebody.", -gap, point=place))
    return _words(world.episodes["outcome"][0]), playback


def _nearest_person(frame: Frame, playback: Playback) -> tuple[float, list[float] | None]:
    people = [] if frame.people is None else frame.people.tolist()
    gaps = [(gap_to_disc(playback.footprint, frame.sweep, *person), person[:2]) for person in people]
    return min(gaps) if gaps else (math.nan, None)


def _tally(outcomes: np.ndarray) -> dict[str, int]:
    return {
        _words(outcome): int(count) for outcome, count in zip(*np.unique(outcomes, return_counts=True), strict=True)
    }


def _words(outcome: int) -> str:
    return Outcome(outcome).name.lower().replace("_", " ")
