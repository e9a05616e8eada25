"""A robot's progress along the legs of a scene, and what a navigation server would send it meanwhile."""

import math

import cv2
import numpy as np

from crowdnav_occ.datatypes import KeepOut
from crowdnav_occ.errors import InputError
from crowdnav_occ.perception.sensing.transforms import IDENTITY, Transform
from crowdnav_occ.sim.map_file import MAX_CELLS
from crowdnav_occ.sim.scene import Leg, Point, Scene, distances_along

WAYPOINT_REACH = 1.5  # m within which a waypoint counts as passed
_WINDOW, _LOOKAHEAD = 2.0, 1.5  # m of path ahead: in which the robot is looked for; and of `aim`
_DRIFT = 0.05  # m by which the odometry may shift things nearby before they are sent again
_STRIDE = 0.7  # m
_CELL = 0.05  # m, of the keep-out mask


class Itinerary:
    """`path` and `keep_out` are in the odometry frame, and stay the same objects until they change."""

    def __init__(self, scene: Scene, with_path: bool) -> None:
        self._legs, self._with_path = list(scene.legs), with_path
        self._mask = rasterise(scene.keep_outs) if scene.keep_outs else None
        self._odom_from_world = IDENTITY
        self.path: np.ndarray | None = None
        self.keep_out = self._mask
        self.leg: Leg | None = None
        self._waypoints: list[Point] = []
        self._along, self._passed = np.zeros(1), 0
        self._next_leg()

    def follow(self, true: Transform, believed: Transform) -> None:
        """Take the robot's pose in the world and in its odometry frame."""
        while self._waypoints and math.dist(self._waypoints[0], true[:2]) < WAYPOINT_REACH:
            del self._waypoints[0]
        if self.leg:
            ahead = self.leg.path[self._passed : np.searchsorted(self._along, self._along[self._passed] + _WINDOW) + 1]
            self._passed += int(np.hypot(*(ahead - true[:2]).T).argmin())
        assumed = self._odom_from_world @ true
        if math.dist(assumed[:2], believed[:2]) + 5 * abs((assumed.inverse() @ believed).yaw) > _DRIFT:
            self._odom_from_world = believed @ true.inverse()
            self._send_path()
            if self._mask:
                origin = self._odom_from_world @ Transform.planar(*self._mask.origin)
                self.keep_out = KeepOut(self._mask.cells, _CELL, (origin.x, origin.y, origin.yaw))

    def arrive(self) -> bool:
        """The robot is at the leg's goal. Returns whether that is the end, and otherwise moves on if it may."""
        return not self._waypoints and not self._next_leg()

    @property
    def stride(self) -> float:
        """Metres that the robot may drive before `follow` is needed again."""
        return 0.0 if self._mask or self._waypoints else _STRIDE

    @property
    def goes_on(self) -> bool:
        return bool(self._legs or self._waypoints)

    @property
    def goal(self) -> Point | None:
        """Without a path to lead it past the waypoints, the robot is sent to each."""
        if self._waypoints and not self._with_path:
            return self._waypoints[0]
        return self.leg.goal if self.leg else None

    @property
    def aim(self) -> Point | None:
        """A little way along the path, for a driver that cannot follow one."""
        if not (self.leg and self._with_path):
            return self.goal
        index = np.searchsorted(self._along, self._along[self._passed] + _LOOKAHEAD)
        return tuple(self.leg.path[min(index, len(self._along) - 1)])

    def _next_leg(self) -> bool:
        if not self._legs:
            return False
        self.leg = self._legs.pop(0)
        self._waypoints, self._along, self._passed = list(self.leg.waypoints), distances_along(self.leg.path), 0
        self._send_path()
        return True

    def _send_path(self) -> None:
        if self.leg and self._with_path:
            self.path = self._odom_from_world.apply(self.leg.path[self._passed :]).copy()
            self.path.flags.writeable = False  # a user's controller is handed it


def rasterise(areas: list[list[Point]]) -> KeepOut:
    """Every cell that an area touches is marked."""
    corners = np.concatenate(areas)
    origin, size = corners.min(axis=0) - 2 * _CELL, np.ceil(np.ptp(corners, axis=0) / _CELL) + 5
    if size.prod() > MAX_CELLS:
        raise InputError(f"keep_outs: they span more than the limit of {MAX_CELLS * _CELL**2:g} square metres")
    cells = np.zeros(size[::-1].astype(int), np.uint8)
    for area in areas:
        cv2.fillPoly(cells, [((np.array(area) - origin) // _CELL).astype(np.int32)], 1)
    return KeepOut(cv2.dilate(cells, np.ones((3, 3), np.uint8)).astype(bool), _CELL, (origin[0], origin[1], 0.0))
