"""A top-down picture of one `Frame`."""

import math
from collections import deque
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from crowdnav_occ.drawing.frames import COLOURS, HIDDEN_AFTER, Frame, outlines_of
from crowdnav_occ.perception.sensing.sweep import Sweep, clear_ranges, sees_all_round
from crowdnav_occ.robot import Robot

Image = NDArray[Any]

RGB = {name: tuple(bytes.fromhex(colour[1:])) for name, colour in COLOURS.items()}
FORECAST_STEPS_DRAWN = 8  # two seconds; further ahead the lines only clutter a crowd
TRAIL_POINTS = 5000

_SHIFT = 4  # OpenCV takes positions in sixteenths of a pixel
_FINE = 2  # the map is drawn this many times too large, then shrunk: OpenCV's own smoothing blots thin shapes
_BAR = 26  # pixels of text above and below the map
_LEGEND = {
    "unseen": "unseen",
    "person": "person",
    "hidden": "hidden",
    "may come": "may come",
    "truth": "truth",
    "robot": "path",
    "route": "route",
    "keep out": "keep-out",
}


class Painter:
    """Draws successive frames, and the path that the robot has taken through them.

    The map is `span` metres and `size` pixels wide, round `centre` in the odometry frame. Without a centre the view
    stays still until the robot nears its edge.
    """

    def __init__(
        self, robot: Robot, span: float = 14.0, centre: Sequence[float] | None = None, size: int = 560
    ) -> None:
        self._outline, self._span, self._size, self._scale = np.array(robot.outline), span, size, size / span
        self._follows = centre is None
        self._centre = None if centre is None else np.array(centre[:2], dtype=float)
        self._trail: deque[tuple[float, float]] = deque(maxlen=TRAIL_POINTS)
        self._blank = np.full((_FINE * size, _FINE * size, 3), RGB["unseen"], np.uint8)
        self._map = self._blank.copy()

    def follow(self, frame: Frame) -> None:
        """Add a frame to the robot's path without drawing it."""
        position = float(frame.sweep["x"]), float(frame.sweep["y"])
        if not self._trail or math.dist(position, self._trail[-1]) > 0.02:
            self._trail.append(position)
        if self._centre is None:
            self._centre = np.array(position)
        elif self._follows:
            self._centre = np.clip(
                self._centre, np.subtract(position, self._span / 5), np.add(position, self._span / 5)
            )

    def draw(self, frame: Frame) -> NDArray[np.uint8]:
        """An RGB image of (size + 52, size, 3)."""
        self.follow(frame)
        np.copyto(self._map, self._blank)
        hits = [self._free_space(frame, sweep) for sweep in frame.sweeps if sweep["count"]]
        self._keep_out(frame)
        self._spots(frame)
        self._truth(frame)
        if frame.route is not None and len(frame.route):
            self._line(frame.route, "route", 1.5)
        self._line(list(self._trail), "robot", 2)
        if frame.goal is not None:
            self._circle(frame.goal[:2], 0.25, "route", 2)
            self._circle(frame.goal[:2], 0.08, "route", cv2.FILLED)
        for forecast in frame.forecasts:
            self._track(forecast)
        for points in hits:
            self._dots(points)
        self._robot(frame)
        shrunk = cv2.resize(self._map, (self._size, self._size), interpolation=cv2.INTER_AREA)
        self._ids(shrunk, frame)
        image = cv2.copyMakeBorder(shrunk, _BAR, _BAR, 0, 0, cv2.BORDER_CONSTANT, value=RGB["free"])
        self._captions(image, frame)
        return np.asarray(image, np.uint8)

    def _free_space(self, frame: Frame, sweep: Sweep) -> NDArray[np.float64]:
        """Light up what one lidar sees, and return its hits."""
        count, clear = sweep["count"], np.empty(sweep["count"], np.float32)
        clear_ranges(sweep, clear)
        origin = np.array([sweep["origin_x"], sweep["origin_y"]])
        beams = np.stack([sweep["cos"][:count], sweep["sin"][:count]], axis=1)
        outline = origin + beams * np.minimum(clear, 2 * self._span)[:, None]
        outline = outline if sees_all_round(sweep) else np.vstack([outline, origin])
        cv2.fillPoly(self._map, [self._pixels(frame.pose.apply(outline))], RGB["free"], cv2.LINE_8, _SHIFT)
        hit = np.isfinite(sweep["ranges"][:count])
        return frame.pose.apply(origin + beams[hit] * sweep["ranges"][:count][hit, None])

    def _keep_out(self, frame: Frame) -> None:
        if frame.keep_out is not None and (outlines := outlines_of(frame.keep_out)):
            cv2.fillPoly(self._map, list(map(self._pixels, outlines)), RGB["keep out"], cv2.LINE_8, _SHIFT)
            for outline in outlines:
                self._line([*outline, outline[0]], "keep out", frame.keep_out.resolution * self._scale)

    def _spots(self, frame: Frame) -> None:
        spots = frame.spots
        square = frame.pose.apply([(0.5, 0.5), (-0.5, 0.5), (-0.5, -0.5), (0.5, -0.5)]) - frame.pose.apply([(0, 0)])
        corners = self._pixels(spots[:, None, :2] + spots[:, None, 2:] * square).reshape(-1, 4, 2)
        cv2.fillPoly(self._map, list(corners), RGB["may come"], cv2.LINE_8, _SHIFT)

    def _truth(self, frame: Frame) -> None:
        for wall in () if frame.walls is None else frame.walls:
            self._line(np.reshape(wall, (2, 2)), "truth", 2)
        for discs, thickness in ((frame.posts, cv2.FILLED), (frame.people, 1)):
            for x, y, radius in () if discs is None else discs:
                self._circle((x, y), radius, "truth", thickness)

    def _track(self, track: Any) -> None:
        centre, radius = np.array([track["x"], track["y"]]), float(track["radius"])
        if not track["person"]:
            self._circle(centre, 0.06, "truth", cv2.FILLED)
            return
        colour = "hidden" if track["hidden"] > HIDDEN_AFTER else "person"
        future = centre + np.stack([track["dx"], track["dy"]], axis=1)[:FORECAST_STEPS_DRAWN]
        self._circle(centre, radius, f"pale {colour}", cv2.FILLED)
        self._circle(centre, radius, colour, 1.5)
        if math.dist(future[-1], centre) > radius:
            self._circle(future, 1.8 / self._scale, colour, cv2.FILLED)
        self._line([centre, centre + 0.5 * np.array([track["vx"], track["vy"]])], colour, 1.5)

    def _ids(self, image: Image, frame: Frame) -> None:
        for track in frame.forecasts[frame.forecasts["person"] != 0]:
            corner = np.add((track["x"], track["y"]), 0.75 * track["radius"])
            x, y = (self._pixels(corner)[0] >> _SHIFT) // _FINE
            _text(image, str(track["id"]), x + 3, y - 2, "ink", 0.38)

    def _dots(self, points: NDArray[np.float64]) -> None:
        x, y = (self._pixels(points) >> _SHIFT).T
        inside = (np.minimum(x, y) >= _FINE) & (np.maximum(x, y) < _FINE * (self._size - 1))
        square = np.arange(-_FINE, _FINE)
        self._map[y[inside, None, None] + square[:, None], x[inside, None, None] + square] = RGB["ink"]

    def _robot(self, frame: Frame) -> None:
        outline = frame.pose.apply(self._outline)
        if frame.guarded:
            self._line([*outline, outline[0]], "alert", 5)
        cv2.fillPoly(self._map, [self._pixels(outline)], RGB["robot"], cv2.LINE_8, _SHIFT)
        self._line(frame.pose.apply([(0, 0), (self._outline[:, 0].max(), 0)]), "free", 2)
        if frame.cause is not None:
            self._circle(frame.cause, 5 / self._scale, "alert", 2)

    def _captions(self, image: Image, frame: Frame) -> None:
        bottom = self._size + _BAR
        image[[_BAR - 1, bottom]] = RGB["truth"]
        speed = math.hypot(frame.command.vx, frame.command.vy)
        _text(image, f"{frame.time:.1f} s", 8, 18, "ink")
        _text(image, f"{speed:.2f} m/s", 72, 18, "ink")
        _text(image, frame.status, 156, 18, "alert" if frame.guarded else "ink")
        absent = {"truth": frame.people is None, "route": frame.route is None or not len(frame.route)}
        absent["keep out"] = frame.keep_out is None
        x = 8
        for colour, label in _LEGEND.items():
            if not absent.get(colour):
                cv2.rectangle(image, (x, bottom + 9), (x + 9, bottom + 18), RGB[colour], cv2.FILLED)
                x += 22 + _text(image, label, x + 14, bottom + 18, "ink", 0.4)
        right, y = self._size - 10, bottom - 10
        cv2.line(image, (right - round(self._scale), y), (right, y), RGB["ink"], 2)
        _text(image, "1 m", right - 24, y - 6, "ink", 0.38)

    def _pixels(self, points: ArrayLike) -> NDArray[np.int32]:
        """(n, 2) positions in OpenCV's fixed point, with x to the right and y up."""
        offsets = (np.reshape(points, (-1, 2)) - self._centre) * (self._scale, -self._scale)
        pixels = (offsets + self._size / 2) * _FINE
        return np.rint(pixels.clip(-30_000, 30_000) * 2**_SHIFT).astype(np.int32)

    def _line(self, points: ArrayLike, colour: str, width: float) -> None:
        cv2.polylines(self._map, [self._pixels(points)], False, RGB[colour], round(width * _FINE), cv2.LINE_8, _SHIFT)

    def _circle(self, centres: ArrayLike, radius: float, colour: str, width: float) -> None:
        size = round(float(radius) * self._scale * _FINE * 2**_SHIFT)
        for position in self._pixels(centres).tolist():
            cv2.circle(self._map, position, size, RGB[colour], round(width * _FINE), cv2.LINE_8, _SHIFT)


def _text(image: Image, text: str, x: int, y: int, colour: str, scale: float = 0.46) -> int:
    """Returns its width in pixels."""
    cv2.putText(image, text, (int(x), int(y)), cv2.FONT_HERSHEY_SIMPLEX, scale, RGB[colour], 1, cv2.LINE_AA)
    return cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, scale, 1)[0][0]
