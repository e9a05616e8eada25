"""An evaluation as CSV: a row for each episode, and everybody's motion at each scan."""

import csv
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from crowdnav_occ.evaluation.metrics import RESULT
from crowdnav_occ.files import replacing
from crowdnav_occ.geometry import rotate
from crowdnav_occ.sim.state import Outcome
from crowdnav_occ.sim.world import World


@contextmanager
def _table(path: Path, columns: tuple[str, ...]) -> Iterator[Any]:
    with replacing(path) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(columns)
        yield writer


def _as_text(name: str) -> str:
    """A spreadsheet would run a cell that begins like a formula."""
    return f"'{name}" if name.startswith(("=", "+", "-", "@", "\t", "\r")) else name


def write_rows(path: Path, results: Mapping[str, np.ndarray]) -> None:
    with _table(path, ("driver", *(RESULT.names or ()))) as writer:
        for driver, rows in results.items():
            for seed, outcome, *figures in rows.tolist():
                rounded = (round(figure, 4) for figure in figures)
                writer.writerow([_as_text(driver), seed, Outcome(outcome).name.lower(), *rounded])


class Trajectories:
    """In the world frame, from the simulator's truth. The robot's `id` is 0. An episode's lines stay together."""

    COLUMNS = ("driver", "seed", "time", "id", "x", "y", "heading", "vx", "vy", "guarded")

    def __init__(self, writer: Any) -> None:
        self._writer = writer
        self._lines: dict[int, list[tuple]] = {}

    def add(self, world: World, rows: np.ndarray, guarded: np.ndarray) -> None:
        """Call at each scan, once the commands are known."""
        for row in rows.tolist():
            self._add(world, row, guarded[row])

    def finish(self, driver: str, world: World, row: int) -> None:
        self._add(world, row, False)
        self._writer.writerows((_as_text(driver), world.seeds[row], *line) for line in self._lines.pop(row))

    def _add(self, world: World, row: int, guarded: bool) -> None:
        episode, base, people = world.episodes[row], world.bases[row], world.people[row]
        velocity = rotate(base["vx"], base["vy"], math.cos(base["yaw"]), math.sin(base["yaw"]))
        people, time = people[: episode["people"]], round(float(episode["time"]), 3)
        lines = self._lines.setdefault(row, [])
        lines.append((time, 0, *np.round([base["x"], base["y"], base["yaw"], *velocity], 3).tolist(), int(guarded)))
        columns = np.column_stack([people[name] for name in ("x", "y", "heading", "vx", "vy")]).round(3).tolist()
        lines += [(time, id_, *values, "") for id_, values in zip(people["id"].tolist(), columns, strict=True) if id_]


@contextmanager
def writing_trajectories(path: Path) -> Iterator[Trajectories]:
    with _table(path, Trajectories.COLUMNS) as writer:
        yield Trajectories(writer)
