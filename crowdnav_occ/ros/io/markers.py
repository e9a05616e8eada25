"""The policy's view for RViz, in the odometry frame. Markers are slow to build, so lines share as few as they can."""

import math
from collections.abc import Iterable, Mapping
from itertools import pairwise

import numpy as np
from geometry_msgs.msg import Vector3
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from crowdnav_occ.datatypes import Command, Odometry
from crowdnav_occ.perception.sensing.transforms import Transform
from crowdnav_occ.ros.io.outgoing import point_message, pose_message

Colour = tuple[float, float, float, float]
Point = tuple[float, float]

ROBOT: Colour = (0.2, 0.5, 1.0, 0.9)
PERSON: Colour = (1.0, 0.55, 0.1, 0.9)
HIDDEN_PERSON: Colour = (1.0, 0.55, 0.1, 0.35)
OBJECT: Colour = (0.6, 0.6, 0.6, 0.6)
PREDICTION: Colour = (1.0, 0.85, 0.2, 0.9)
ATTENTION: Colour = (1.0, 0.2, 0.5, 0.8)
COMMAND: Colour = (0.1, 0.9, 0.3, 1.0)
TEXT: Colour = (1.0, 1.0, 1.0, 1.0)
_HEIGHT = 0.1  # m above the grids, which would hide anything lower


class Sketch:
    """A MarkerArray that replaces the one before it. Each kind of thing has its namespace, for RViz's check boxes."""

    def __init__(self, frame: str) -> None:
        self._header = Header(frame_id=frame)  # stamp 0 is drawn at once, with the latest transform
        self.message = MarkerArray(markers=[Marker(header=self._header, action=Marker.DELETEALL)])

    def robot(self, pose: Odometry, radius: float, command: Command, status: str) -> None:
        self._disc("robot", pose.x, pose.y, radius, ROBOT)
        nose = pose.x + radius * math.cos(pose.yaw), pose.y + radius * math.sin(pose.yaw)
        self._lines("robot", [((pose.x, pose.y), nose)], 0.05, TEXT)
        self._lines("command", pairwise(_one_second_of(command, pose)), 0.06, COMMAND)
        self._text("status", pose.x, pose.y - radius - 0.3, status)

    def goal(self, x: float, y: float) -> None:
        self._disc("goal", x, y, 0.15, COMMAND)

    def people(self, forecasts: np.ndarray, attention: Mapping[int, float], robot: Odometry) -> None:
        velocities: list[tuple[Point, Point]] = []
        predictions: list[tuple[Point, Point]] = []
        for track in forecasts:
            number, x, y = int(track["id"]), float(track["x"]), float(track["y"])
            colour = (HIDDEN_PERSON if track["hidden"] > 0.2 else PERSON) if track["person"] else OBJECT
            self._disc("tracks", x, y, max(track["radius"], 0.05), colour)
            if track["person"]:
                self._text("ids", x, y, str(number))
            velocities.append(((x, y), (x + track["vx"], y + track["vy"])))
            predictions += pairwise([(x, y), *zip(x + track["dx"][1::2], y + track["dy"][1::2], strict=True)])
            if (weight := attention.get(number, 0.0)) > 0.05:
                self._lines("attention", [((robot.x, robot.y), (x, y))], 0.12 * weight, ATTENTION)
        self._lines("velocities", velocities, 0.05, PERSON)
        self._lines("predictions", predictions, 0.025, PREDICTION)

    def _disc(self, name: str, x: float, y: float, radius: float, colour: Colour) -> None:
        size = Vector3(x=2 * float(radius), y=2 * float(radius), z=_HEIGHT)
        self._add(name, Marker.CYLINDER, Transform(x, y, _HEIGHT / 2), size, colour)

    def _text(self, name: str, x: float, y: float, text: str) -> None:
        self._add(name, Marker.TEXT_VIEW_FACING, Transform(x, y, 0.5), Vector3(z=0.25), TEXT).text = text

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
        )
        self.message.markers.append(marker)
        return marker


def _one_second_of(command: Command, start: Odometry, steps: int = 8) -> list[Point]:
    pose, points = Transform.planar(start.x, start.y, start.yaw), [(start.x, start.y)]
    for _ in range(steps):
        pose @= Transform.planar(command.vx / steps, command.vy / steps, command.wz / steps)
        points.append((pose.x, pose.y))
    return points
