"""What the robot saw and decided at one moment: the input of every picture and report."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np
from numpy.typing import NDArray

from crowdnav_occ.datatypes import Command, Decision, KeepOut
from crowdnav_occ.drawing.hidden_spots import hidden_spots
from crowdnav_occ.perception.sensing.sweep import Sweep
from crowdnav_occ.perception.sensing.transforms import Transform

if TYPE_CHECKING:
    from crowdnav_occ.navigator import Navigator

HIDDEN_AFTER = 0.3  # s that no lidar has seen a tracked person; a scan or two may miss anybody

COLOURS = {
    "unseen": "#c9cfd8",
    "free": "#fbfbf8",
    "ink": "#1d2430",
    "truth": "#7c8594",
    "person": "#e8590c",
    "pale person": "#fbd9c3",
    "hidden": "#9c4dcc",
    "pale hidden": "#e4d2f0",
    "may come": "#e0b020",
    "robot": "#1864d6",
    "route": "#12915a",
    "alert": "#d61f3c",
    "keep out": "#f0b8c0",
}


@dataclass(frozen=True)
class Frame:
    """Positions are in the odometry frame. The last three fields are the truth, where it is known."""

    time: float  # s
    sweeps: NDArray[Any]  # a SWEEP for each lidar
    forecasts: NDArray[Any]  # the filled FORECAST rows
    command: Command
    status: str
    goal: Sequence[float] | None = None
    route: NDArray[Any] | None = None  # (n, 2)
    wanted: Command | None = None  # as in a `Decision`
    cause: tuple[float, float] | None = None
    recorded: Command | None = None  # what the robot of a recording was told
    keep_out: KeepOut | None = None
    hidden: NDArray[Any] | None = None  # the robot's `Occupancy.hidden`, which is in the base frame
    people: NDArray[Any] | None = None  # (n, 3): x, y, radius
    posts: NDArray[Any] | None = None  # (n, 3): x, y, radius
    walls: NDArray[Any] | None = None  # (n, 4): x1, y1, x2, y2

    @classmethod
    def of(
        cls, navigator: "Navigator", decision: Decision, time: float, goal: Sequence[float] | None = None, **more: Any
    ) -> "Frame | None":
        """The navigator's last step; None if its reading was unusable."""
        if navigator.sweeps is None or navigator.forecasts is None:
            return None
        # Copies, since the stages reuse their arrays. `take` is far faster than `copy` on records.
        sweeps, forecasts = navigator.sweeps.take(range(len(navigator.sweeps))), navigator.forecasts[0]
        filled = forecasts.take(np.flatnonzero(forecasts["id"]))
        route = navigator.route if goal is not None else None
        command, status = decision.command, str(decision.status)
        more["hidden"] = navigator.pipeline.encoded.hidden[0]
        return cls(time, sweeps, filled, command, status, goal, route, decision.wanted, decision.cause, **more)

    @property
    def sweep(self) -> Sweep:
        """The first lidar's, for the stamp and the base's pose, which all share."""
        return self.sweeps[0]

    @property
    def pose(self) -> Transform:
        """The base in the odometry frame."""
        sweep = self.sweep
        return Transform.planar(float(sweep["x"]), float(sweep["y"]), float(sweep["yaw"]))

    @property
    def spots(self) -> NDArray[np.float64]:
        """`hidden_spots` in the odometry frame. Their sides run along the base's axes."""
        spots = np.zeros((0, 3)) if self.hidden is None else hidden_spots(self.hidden)
        return np.column_stack([self.pose.apply(spots[:, :2]), spots[:, 2]])

    @property
    def guarded(self) -> bool:
        """The guard has changed the policy's command."""
        return self.wanted is not None


def outlines_of(keep_out: KeepOut) -> list[NDArray[np.float64]]:
    """Polygons in the odometry frame through the centres of its outermost cells; one inside another is a hole."""
    contours, _ = cv2.findContours(
        np.asarray(keep_out.cells, bool).astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE
    )
    origin = Transform.planar(*keep_out.origin)
    return [origin.apply((contour[:, 0] + 0.5) * keep_out.resolution) for contour in contours]
