"""The policy's view for RViz, in the odometry frame. Markers are slow to build, so lines share as few as they can."""

import math
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise

import numpy as np
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Vector3
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from crowdnav_occ.datatypes import Command, Decision, Odometry
from crowdnav_occ.drawing.hidden_spots import hidden_spots
from crowdnav_occ.perception.sensing.transforms import Transform
from crowdnav_occ.ros.io.outgoing import point_message, pose_message

Colour = tuple[float, float, float, float]
Point = Sequence[float]

# rviz/crowdnav.rviz has the key to these.
ROBOT: Colour = (0.3, 0.65, 1.0, 1.0)
PERSON: Colour = (1.0, 0.55, 0.1, 1.0)
OBJECT: Colour = (0.6, 0.6, 0.6, 0.8)
PREDICTION: Colour = (1.0, 0.85, 0.2, 0.9)
UNCERTAINTY: Colour = (1.0, 0.85, 0.2, 0.4)
ATTENTION: Colour = (1.0, 0.6, 0.8, 0.7)
MAY_COME: Colour = (0.7, 0.5, 1.0, 0.8)
COMMAND: Colour = (0.1, 0.9, 0.3, 1.0)
TEXT: Colour = (1.0, 1.0, 1.0, 1.0)
GUARD: Colour = (1.0, 0.85, 0.2, 1.0)
FAULT: Colour = (1.0, 0.25, 0.25, 1.0)
_SURE = 0.9  # a lower probability of being a person is shown
_HEIGHT = 0.1  # m above the grids, which would hide anything lower
_LETTER, _LINE_LENGTH, _MOST_LINES = 0.3, 40, 6  # m; letters
_LIFETIME = Duration(sec=2)  # so that a dead node's last view does not stay up; a live one draws each second


class Sketch:
    """A MarkerArray that replaces the one before it. Each kind of thing has its namespace, for RViz's check boxes."""

    def __init__(self, frame: str) -> None:
        self._header = Header(frame_id=frame)  # stamp 0 is drawn at once, with the latest transform
        self.message = MarkerArray(markers=[Marker(header=self._header, action=Marker.DELETEALL)])

    def robot(self, pose: Odometry, outline: Sequence[Point], command: Command, colour: Colour = ROBOT) -> None:
        nose = max(corner[0] for corner in outline), 0.0
        *corners, nose = Transform.planar(pose.x, pose.y, pose.yaw).apply([*outline, outline[0], nose]).tolist()
        self._lines("robot", [*pairwise(corners), ((pose.x, pose.y), nose)], 0.05, colour)
        self._lines("command", pairwise(_one_second_of(command, pose)), 0.06, COMMAND)

    def status(self, pose: Odometry, radius: float, status: str, colour: Colour) -> None:
        """Below the robot, when seen from above: blank lines keep it there however the view is turned."""
        lines = textwrap.wrap(status, _LINE_LENGTH, max_lines=_MOST_LINES, placeholder=" ...")
        padding = [" "] * (len(lines) + math.ceil(2 * radius / _LETTER) + 1)
        self._text("status", pose.x, pose.y, "\n".join([*padding, *lines]), colour)

    def guard(self, pose: Odometry, decision: Decision) -> None:
        if decision.wanted:
            self._lines("wanted", pairwise(_one_second_of(decision.wanted, pose)), 0.03, TEXT)
        if decision.cause:
            x, y = decision.cause
            self._lines("cause", [((x - 0.15, y + side), (x + 0.15, y - side)) for side in (-0.15, 0.15)], 0.04, TEXT)

    def goal(self, x: float, y: float, heading: float) -> None:
        self._disc("goal", x, y, 0.12, COMMAND)
        self._add("goal", Marker.ARROW, Transform.planar(x, y, heading), Vector3(x=0.6, y=0.08, z=0.08), COMMAND)

    def route(self, points: np.ndarray) -> None:
        self._lines("route", pairwise(points.tolist()), 0.03, ROBOT)

    def people(self, forecasts: np.ndarray, attention: Mapping[int, float], robot: Odometry) -> None:
        velocities: list[tuple[Point, Point]] = []
        predictions: list[tuple[Point, Point]] = []
        funnels: list[tuple[Point, Point]] = []
        for track in forecasts:
            number, x, y = int(track["id"]), float(track["x"]), float(track["y"])
            red, green, blue, alpha = PERSON if track["person"] else OBJECT
            fading = 0.35 if track["hidden"] > 0.2 else 1.0
            self._disc("tracks", x, y, max(track["radius"], 0.05), (red, green, blue, alpha * fading))
            if track["person"]:
                doubt = f" ({track['probability']:.0%})" if track["probability"] < _SURE else ""
                self._text("ids", x, y, f"{number}{doubt}", TEXT)
            velocities.append(((x, y), (x + track["vx"], y + track["vy"])))
            predictions += pairwise([(x, y), *zip(x + track["dx"][1::2], y + track["dy"][1::2], strict=True)])
            funnels += _funnel(track) if track["person"] else ()
            if (weight := attention.get(number, 0.0)) > 0.05:
                self._lines("attention", [((robot.x, robot.y), (x, y))], 0.12 * weight, ATTENTION)
        self._lines("velocities", velocities, 0.05, PERSON)
        self._lines("predictions", predictions, 0.025, PREDICTION)
        self._lines("uncertainty", funnels, 0.02, UNCERTAINTY)

    def hidden_people(self, hidden: np.ndarray, scan: Odometry) -> None:
        """From one robot's `Occupancy.hidden`, and its pose at that scan."""
        spots, base = hidden_spots(hidden), Transform.planar(scan.x, scan.y, scan.yaw) @ Transform(z=_HEIGHT / 4)
        for side in np.unique(spots[:, 2]).tolist():
            squares = self._add("hidden people", Marker.POINTS, base, Vector3(x=side, y=side), MAY_COME)
            squares.points = [point_message(x, y) for x, y, _ in spots[spots[:, 2] == side].tolist()]

    def _disc(self, name: str, x: float, y: float, radius: float, colour: Colour) -> None:
        size = Vector3(x=2 * float(radius), y=2 * float(radius), z=_HEIGHT)
        self._add(name, Marker.CYLINDER, Transform(x, y, _HEIGHT / 2), size, colour)

    def _text(self, name: str, x: float, y: float, text: str, colour: Colour) -> None:
        size = Vector3(x=0.35 * _LETTER, z=_LETTER)  # x is the width of a space
        self._add(name, Marker.TEXT_VIEW_FACING, Transform(x, y, 0.5), size, colour).text = text

    def _lines(self, name: str, segments: Iterable[tuple[Point, Point]], width: float, colour: Colour) -> None:
        if points := [point_message(*end) for segment in segments for end in segment]:
            above = Transform(z=1.5 * _HEIGHT)
            self._add(name, Marker.LINE_LIST, above, Vector3(x=float(width)), colour).points = points

    def _add(self, name: str, shape: int, pose: Transform, size: Vector3, colour: Colour) -> Marker:
        marker = Marker(
            header=self._header,
            ns=name,
            id=len(self.message.markers),
            type=shape,
            pose=pose_message(pose),
            scale=size,
            color=ColorRGBA(r=colour[0], g=colour[1], b=colour[2], a=colour[3]),
            lifetime=_LIFETIME,
        )
        self.message.markers.append(marker)
        return marker


def _one_second_of(command: Command, start: Odometry, steps: int = 8) -> list[Point]:
    pose, points = Transform.planar(start.x, start.y, start.yaw), [(start.x, start.y)]
    for _ in range(steps):
        pose @= Transform.planar(command.vx / steps, command.vy / steps, command.wz / steps)
        points.append((pose.x, pose.y))
    return list(points)


def _funnel(forecast: np.ndarray) -> Iterable[tuple[Point, Point]]:
    """The outline of one standard deviation about a forecast: out along one side, round its end, and back."""
    start, sigmas = complex(forecast["x"], forecast["y"]), forecast["sigma"][5::6]
    way = start + forecast["dx"][5::6].astype(float) + 1j * forecast["dy"][5::6].astype(float)
    ahead = np.exp(1j * np.angle(way[-1] - start))
    end = way[-1] + sigmas[-1] * ahead * np.exp(1j * np.linspace(-math.pi / 2, math.pi / 2, 5))
    corners = [start, way[0] - 1j * ahead * sigmas[0], *end, way[0] + 1j * ahead * sigmas[0], start]
    if abs(way[-1] - start) < sigmas[-1]:  # somebody who stands
        corners = list(way[-1] + sigmas[-1] * np.exp(1j * np.linspace(0, math.tau, 11)))
    return pairwise((corner.real, corner.imag) for corner in corners)
