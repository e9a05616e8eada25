"""A robot's style, as kernels read it."""

from collections.abc import Sequence

from crowdnav_occ.control.config import Keep, Style
from crowdnav_occ.records import Record, dtype_of

BERTH = 0.3  # m; a considerate robot is nearer than this to somebody only at
PASSING_SPEED = 0.48  # m/s or less
_SIDES = {"right": 1.0, "left": -1.0, "none": 0.0}


class Manner(Record):
    considerate: bool  # for the route and the guard
    scored_so: bool  # for the policy, which may have learned only one style
    keep: float  # 1 for the right, -1 for the left


MANNER = dtype_of(Manner)


def manner_of(style: Style, keep: Keep, learned: Sequence[Style]) -> tuple[bool, bool, float]:
    scored_so = (style if style in learned else learned[0]) == "considerate"
    return style == "considerate", scored_so, _SIDES[keep] * scored_so
