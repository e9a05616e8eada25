"""Examples for the predictor: what the robot's own tracker reports in the simulator, and where people truly went."""

from pathlib import Path

import numpy as np
from tqdm import tqdm

from crowdnav_occ.perception.prediction.inputs import Inputs, TrackHistory
from crowdnav_occ.perception.tracker import Tracker
from crowdnav_occ.perception.tracking.tracks import SAMPLE_PERIOD
from crowdnav_occ.sim.drivers import orca_commands
from crowdnav_occ.sim.state import MAX_PEOPLE
from crowdnav_occ.sim.world import World
from crowdnav_occ.training.forecasting import Examples, join, label, times_ahead

_SAME_PERSON = 0.25  # m outside a body, within which a track is that person's
_NOBODY = 0.8  # m outside every body, beyond which a track is of something that stands still
_NEAR = 4.0  # m; tracks further from the robot are kept ever more seldom
_UNCLEAR, _THING = -2, -1  # in place of a person's row
_TRACK_IDS = 4096  # remembered for each robot, by id modulo this
_STRETCH = 400  # scans whose truth is held at once


def collect(world: World, scans: int, seed: int, detector: Path | None = None) -> Examples:
    """Drive every robot of `world` by ORCA for `scans` scans."""
    collector = _Collector(world, seed, detector)
    with tqdm(total=scans * len(world.bases), desc="simulating", unit="scan", mininterval=1.0) as progress:
        lengths = [min(_STRETCH, scans - start) for start in range(0, scans, _STRETCH)]
        return join([part for length in lengths for part in collector.stretch(length, progress)])


class _Collector:
    def __init__(self, world: World, seed: int, detector: Path | None) -> None:
        robots = len(world.bases)
        self.world, self.rng = world, np.random.default_rng(seed)
        self.tracker, self.history = Tracker(robots, detector), TrackHistory(robots)
        # A hidden track stays with the person it was last seen on.
        self.rows = np.full((robots, _TRACK_IDS), _UNCLEAR)
        self.names = np.zeros((robots, _TRACK_IDS), np.int64)

    def stretch(self, scans: int, progress: tqdm) -> list[Examples]:
        world = self.world
        places = np.empty((scans, len(world.bases), MAX_PEOPLE), np.complex64)
        names = np.empty(places.shape, np.int64)  # of people, unique across episodes
        moments = []
        for scan in range(scans):
            places[scan] = world.people["x"] + 1j * world.people["y"]
            names[scan] = (world.seeds[:, None] << 16) + world.people["id"]
            moments.append(self._observe(places[scan], names[scan]))
            ended = world.step(orca_commands(world))
            for stage in (world, self.tracker, self.history):
                stage.reset(ended)
            progress.update(len(world.bases))
        parts = [_label(places[scan:], names[scan:], *moment) for scan, moment in enumerate(moments)]
        return [part.take(np.isfinite(part.surprise[:, 0, 0])) for part in parts]

    def _observe(self, places: np.ndarray, names: np.ndarray) -> tuple:
        world = self.world
        table = self.tracker.update(world.sweeps)
        inputs = self.history.update(world.sweeps["stamp"][:: world.lidars], table)
        robots, columns = np.nonzero(table["id"])
        tracks, bases = table[robots, columns], world.bases
        turn = np.exp(1j * (bases["odom_yaw"] - bases["yaw"]))[robots]
        offset = tracks["x"] - bases["odom_x"][robots] + 1j * (tracks["y"] - bases["odom_y"][robots])
        in_world = (bases["x"] + 1j * bases["y"])[robots] + offset / turn

        seen, key = tracks["hidden"] == 0, (robots, tracks["id"] % _TRACK_IDS)
        people = world.people[:, : max(world.episodes["people"].max(), 1)]
        radii = np.where(people["id"] != 0, people["radius"], -np.inf).astype(np.float32)
        gaps = np.abs(places[robots, : radii.shape[1]] - in_world.astype(np.complex64)[:, None]) - radii[robots]
        nearest, gap = gaps.argmin(1), gaps.min(1)
        match = np.select([gap < _SAME_PERSON, gap > _NOBODY], [nearest, _THING], _UNCLEAR)
        rows = self.rows[key] = np.where(seen, match, self.rows[key])
        wanted = self.names[key] = np.where(seen, names[robots, nearest], self.names[key])

        periods = world.episodes["period"][robots]
        chance = np.minimum(_NEAR / (np.abs(offset) + 1e-9), 1) ** 2 * periods / SAMPLE_PERIOD
        kept = (rows != _UNCLEAR) & (self.rng.random(len(rows)) < chance)
        return tuple(column[kept] for column in (*inputs, tracks, robots, rows, wanted, periods, in_world, turn))


def _label(
    places: np.ndarray,
    names: np.ndarray,
    own: np.ndarray,
    neighbours: np.ndarray,
    tracks: np.ndarray,
    robots: np.ndarray,
    rows: np.ndarray,
    wanted: np.ndarray,
    periods: np.ndarray,
    in_world: np.ndarray,
    turn: np.ndarray,
) -> Examples:
    """`places` and `names` are the truth from the tracks' scan onwards; the rest has a row for each track."""
    scans = times_ahead(SAMPLE_PERIOD) / periods[:, None]
    after = np.ceil(scans - 1e-4).astype(int)
    known = after < len(places)
    early, late = ((np.minimum(scan, len(places) - 1), robots[:, None], rows[:, None]) for scan in (after - 1, after))
    known &= names[late] == wanted[:, None]
    moved = np.where(known, places[late] + (after - scans) * (places[early] - places[late]) - in_world[:, None], np.nan)
    moved[rows == _THING] = 0
    futures = (tracks["x"] + 1j * tracks["y"])[:, None] + moved * turn[:, None]
    return label(Inputs(own, neighbours), tracks, futures, SAMPLE_PERIOD)
