"""Tracks as the `Person` values that users see."""

import math

import numpy as np

from crowdnav_occ.datatypes import Person
from crowdnav_occ.jit import Record


def people_in(tracks: np.ndarray, sweep: Record | None = None) -> tuple[Person, ...]:
    """The people among one robot's tracks: in the odometry frame, or in the base frame of `sweep` if given."""
    called = np.flatnonzero((tracks["person"] != 0) & (tracks["id"] != 0))
    rows = zip(*(tracks[field][called].tolist() for field in ("id", "x", "y", "vx", "vy")), strict=True)
    if sweep is None:
        return tuple(Person(*row) for row in rows)
    base, turn = complex(sweep["x"], sweep["y"]), complex(math.cos(sweep["yaw"]), -math.sin(sweep["yaw"]))
    turned = ((number, (complex(x, y) - base) * turn, complex(vx, vy) * turn) for number, x, y, vx, vy in rows)
    return tuple(Person(number, at.real, at.imag, velocity.real, velocity.imag) for number, at, velocity in turned)
