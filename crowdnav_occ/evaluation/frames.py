"""What the robot saw and decided at one moment: the input of every picture and report."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from crowdnav_occ.datatypes import Command, Decision
from crowdnav_occ.jit import Record
from crowdnav_occ.perception.sensing.transforms import Transform

if TYPE_CHECKING:
    from crowdnav_occ.navigator import Navigator

COLOURS = {
    "hidden": "#c9cfd8",
    "free": "#fbfbf8",
    "ink": "#1d2430",
    "truth": "#7c8594",
    "person": "#e8590c",
    "pale person": "#fbd9c3",
    "coasting": "#9c4dcc",
    "pale coasting": "#e4d2f0",
    "robot": "#1864d6",
    "route": "#12915a",
    "alert": "#d61f3c",
}


@dataclass(frozen=True)
class Frame:
    """Positions are in the odometry frame. The last three fields are the truth, where it is known."""

    time: float  # s
    sweep: Record  # one SWEEP
    forecasts: NDArray[Any]  # the filled FORECAST rows
    command: Command
    status: str
    guarded: bool = False
    goal: Sequence[float] | None = None
    route: NDArray[Any] | None = None  # (n, 2)
    people: NDArray[Any] | None = None  # (n, 3): x, y, radius
    posts: NDArray[Any] | None = None  # (n, 3): x, y, radius
    walls: NDArray[Any] | None = None  # (n, 4): x1, y1, x2, y2

    @classmethod
    def of(
        cls, navigator: "Navigator", decision: Decision, time: float, goal: Sequence[float] | None = None, **truth: Any
    ) -> "Frame | None":
        """The navigator's last step; None if its reading was unusable."""
        if navigator.sweeps is None or navigator.forecasts is None:
            return None
        forecasts = navigator.forecasts[0]
        filled = forecasts.take(np.flatnonzero(forecasts["id"]))  # a copy, since the predictor reuses its array
        status = str(decision.status)
        route = navigator.route if goal is not None else None
        return cls(time, navigator.sweeps[0], filled, decision.command, status, decision.guarded, goal, route, **truth)

    @property
    def pose(self) -> Transform:
        """The base in the odometry frame."""
        return Transform.planar(float(self.sweep["x"]), float(self.sweep["y"]), float(self.sweep["yaw"]))
