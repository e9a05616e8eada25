"""Tracks as the `Person` values that users see."""

import math

import numpy as np

from crowdnav_occ.datatypes import Person
from crowdnav_occ.perception.sensing.sweep import Sweep


def people_in(tracks: np.ndarray, sweep: Sweep | None = None) -> tuple[Person, ...]:
    """The people among one robot's tracks: in the odometry frame, or in the base frame of `sweep` if given."""
    called = np.flatnonzero((tracks["person"] != 0) & (tracks["id"] != 0))
    rows = zip(*(tracks[field][called].tolist() for field in ("id", "x", "y", "vx", "vy", "probability")), strict=True)
    if sweep is None:
        return tuple(Person(*row) for row in rows)
    base, turn = complex(sweep["x"], sweep["y"]), complex(math.cos(sweep["yaw"]), -math.sin(sweep["yaw"]))
    people = []
    for number, x, y, vx, vy, probability in rows:
        at, velocity = (complex(x, y) - base) * turn, complex(vx, vy) * turn
        people.append(Person(number, at.real, at.imag, velocity.real, velocity.imag, probability))
    return tuple(people)
