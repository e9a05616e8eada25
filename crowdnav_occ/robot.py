"""The robot's shape, limits and lidar mount."""

import ast
import math
from itertools import combinations
from typing import Any, Literal

from pydantic import Field, field_validator, model_validator

from crowdnav_occ.config import Config
from crowdnav_occ.datatypes import Mount

Point = tuple[float, float]

MAX_CORNERS = 32
_LARGEST = 2.0  # m from the base frame's origin
_LEAST_AREA = 1e-3  # m^2


class Robot(Config):
    """A base that is round, or a polygon. Commands never exceed these limits."""

    drive: Literal["differential", "holonomic"] = Field(default="differential", description="whether it can slide")
    radius: float | None = Field(
        default=0.3, gt=0, le=_LARGEST, description="of a circle that encloses the whole robot, m"
    )
    footprint: tuple[Point, ...] | None = Field(
        default=None, description="in place of radius: the corners of its outline in the base frame, m"
    )
    max_speed: float = Field(default=1.0, gt=0, le=10, description="m/s")
    max_reverse_speed: float = Field(default=0.3, ge=0, le=10, description="m/s; 0 forbids reversing")
    max_turn_rate: float = Field(default=2.0, gt=0, le=20, description="rad/s")
    max_acceleration: float = Field(default=2.0, gt=0, le=100, description="also its braking, m/s^2")
    max_turn_acceleration: float = Field(default=4.0, gt=0, le=200, description="rad/s^2")
    command_delay: float = Field(default=0.1, ge=0, le=2, description="from a scan's stamp to the wheels' response, s")
    lidar_mount: Mount = Field(
        default=(0.0, 0.0, 0.0, 0.0, 0.0, 0.0), description="x y z roll pitch yaw of the lidar in the base frame"
    )

    @property
    def circumscribed_radius(self) -> float:
        """Of the circle that it sweeps when it turns on the spot."""
        return self.radius or max(math.hypot(*corner) for corner in self.outline)

    @property
    def outline(self) -> tuple[Point, ...]:
        """Its corners in the base frame, for drawing; a round robot's lie on its circle."""
        turns = (math.tau * corner / MAX_CORNERS for corner in range(MAX_CORNERS))
        radius = self.radius or 0.0
        return self.footprint or tuple((radius * math.cos(turn), radius * math.sin(turn)) for turn in turns)

    @model_validator(mode="before")
    @classmethod
    def _read_footprint(cls, values: Any) -> Any:
        if not isinstance(values, dict) or values.get("footprint") is None:
            return values
        corners = values["footprint"]
        if isinstance(corners, str):  # as Nav2 writes it, where "" and "[]" mean a round robot
            try:
                corners = ast.literal_eval(corners.strip() or "[]")
            except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                raise ValueError(f"footprint: it should read [[x, y], [x, y], ...], not {corners!r:.60}") from None
            if corners == []:
                return values | {"footprint": None}
        return {"radius": None} | values | {"footprint": corners}

    @field_validator("footprint")
    @classmethod
    def _check_polygon(cls, given: tuple[Point, ...] | None) -> tuple[Point, ...] | None:
        if given is None:
            return None
        corners = tuple(corner for corner, following in _edges(given) if corner != following)
        if not 3 <= len(corners) <= MAX_CORNERS:
            raise ValueError(f"it needs 3 to {MAX_CORNERS} different corners, not {len(corners)}")
        if max(math.hypot(*corner) for corner in corners) > _LARGEST:
            raise ValueError(f"a corner is more than {_LARGEST:g} m from the base frame's origin; the unit is metres")
        if any(_cross(*one, *other) for one, other in combinations(_edges(corners), 2)):
            raise ValueError("its outline crosses itself; list the corners in order round the robot")
        if abs(sum(_turn((0.0, 0.0), *edge) for edge in _edges(corners))) / 2 < _LEAST_AREA:
            raise ValueError("it has no area")
        return corners

    @model_validator(mode="after")
    def _check_one_shape(self) -> "Robot":
        if (self.radius is None) == (self.footprint is None):
            raise ValueError("give either radius or footprint" + ", not both" * (self.radius is not None))
        return self


def _edges(corners: tuple[Point, ...]) -> list[tuple[Point, Point]]:
    return list(zip(corners, corners[1:] + corners[:1], strict=True))


def _turn(a: Point, b: Point, c: Point) -> float:
    """Twice the area of a triangle; positive if its corners run anticlockwise."""
    return (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])


def _cross(a: Point, b: Point, c: Point, d: Point) -> bool:
    return _turn(a, b, c) * _turn(a, b, d) < 0 and _turn(c, d, a) * _turn(c, d, b) < 0
