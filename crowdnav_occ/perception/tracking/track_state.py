"""A body: the tracker's full record of one object, with its Kalman filter and what it has looked like."""

import math

import numpy as np

from crowdnav_occ.geometry import clamp, length
from crowdnav_occ.jit import Record, finite_kernel

_REALS = (
    *("x", "y", "vx", "vy"),  # in the odometry frame
    *("position_variance", "covariance", "velocity_variance"),  # the same along either axis
    *("radius", "radius_variance"),  # of its widest piece
    *("stance_x", "stance_y"),  # from the centre to one leg, when both were last seen; fades as it walks on
    *("anchor_x", "anchor_y", "anchor_age"),  # a point of its surface that it will leave free if it moves
    *("age", "hidden", "absent"),  # s since first seen, since last seen, and missing from free space
    *("round", "paired", "whole", "stayed"),  # running shares of the sightings
    "motion",  # s of recent evidence that it moves
    "sightings",
    "girth",  # the running mean width of its widest piece
    *("first_x", "first_y"),  # where it was first seen
    *("error_x", "error_y"),  # of the last prediction
    "left",  # 1 if the last sweep saw through its anchor
    "belief",  # the judge's log odds that it is a person
)
MEMORY_SIZE = 24
BODY = np.dtype(
    [
        ("id", "i4"),
        ("legs_seen", "i4"),  # in this sweep; a torso counts as two
        ("main", "i4"),  # its pieces in this sweep: -1 if unseen, and the same if it has only one
        ("other", "i4"),
        *((name, "f8") for name in _REALS),
        ("person", "?"),
        ("proven", "?"),  # the judge has been sure of it
        ("returning", "?"),  # hidden, but on course to come back into view
        ("memory", "f4", MEMORY_SIZE),  # the judge's
    ],
    align=True,
)

_SPEED_SIGMA = 0.9  # m/s along either axis, before a second sighting
_AGILITY = 0.15  # m^2/s^3, the power of a walker's acceleration
_TOP_SPEED = 4.0
_MOVING = 0.12  # s of evidence


@finite_kernel
def is_torso(body: Record) -> bool:
    return body.round > 0.4 and body.paired < 0.3 and body.radius > 0.12


@finite_kernel
def is_moving(body: Record) -> bool:
    return body.motion > _MOVING


@finite_kernel
def is_fixture(body: Record) -> bool:
    return body.stayed > 0.6 and body.age > 0.6 and not is_moving(body)


@finite_kernel
def start_filter(body: Record, x: float, y: float, sigma: float) -> None:
    body.x, body.y, body.vx, body.vy = x, y, 0.0, 0.0
    body.position_variance, body.covariance, body.velocity_variance = sigma**2, 0.0, _SPEED_SIGMA**2


@finite_kernel
def predict(body: Record, dt: float) -> None:
    """Constant velocity, with white noise in the acceleration."""
    body.x, body.y = body.x + body.vx * dt, body.y + body.vy * dt
    body.position_variance += dt * (2 * body.covariance + dt * (body.velocity_variance + dt * _AGILITY / 3))
    body.covariance += dt * (body.velocity_variance + dt * _AGILITY / 2)
    body.velocity_variance += dt * _AGILITY
    body.age, body.hidden, body.anchor_age = body.age + dt, body.hidden + dt, body.anchor_age + dt
    fade = 1 / (1 + 5 * dt * max(length(body.vx, body.vy) - 0.15, 0.0))
    body.stance_x, body.stance_y = body.stance_x * fade, body.stance_y * fade
    body.legs_seen, body.main, body.other = 0, -1, -1


@finite_kernel
def correct(body: Record, x: float, y: float, sigma: float) -> None:
    error_x, error_y = x - body.x, y - body.y
    body.error_x, body.error_y = error_x, error_y
    spread = body.position_variance + sigma**2
    position_gain, velocity_gain = body.position_variance / spread, body.covariance / spread
    body.x, body.y = body.x + position_gain * error_x, body.y + position_gain * error_y
    body.vx, body.vy = body.vx + velocity_gain * error_x, body.vy + velocity_gain * error_y
    body.velocity_variance -= velocity_gain * body.covariance
    body.position_variance *= 1 - position_gain
    body.covariance *= 1 - position_gain
    excess = max(length(body.vx, body.vy) / _TOP_SPEED, 1.0)
    body.vx, body.vy = body.vx / excess, body.vy / excess


@finite_kernel
def correct_radius(body: Record, radius: float, sigma: float) -> None:
    body.radius_variance += 0.003**2 + 0.02 * (radius - body.radius) ** 2 * (sigma < 0.07)  # real outlines change
    gain = body.radius_variance / (body.radius_variance + sigma**2)
    body.radius += gain * (radius - body.radius)
    body.radius_variance *= 1 - gain


@finite_kernel
def running_share(body: Record, dt: float, memory: float) -> float:
    """The weight of a new sighting in an average over about `memory` seconds."""
    return max(1 / body.sightings, clamp(dt / memory, 0.0, 1.0))


@finite_kernel
def position_sigma(body: Record) -> float:
    return math.sqrt(body.position_variance)


@finite_kernel
def travel(body: Record) -> float:
    """How far it is from where it was first seen."""
    return length(body.x - body.first_x, body.y - body.first_y)
