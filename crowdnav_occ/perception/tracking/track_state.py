"""The tracker's full record of one object, with its Kalman filter and what it has looked like."""

import math
from typing import Annotated

import numpy as np

from crowdnav_occ.geometry import length
from crowdnav_occ.jit import finite_kernel
from crowdnav_occ.perception.sensing.sweep import UPPER_LAYER
from crowdnav_occ.perception.tracking.features import Features
from crowdnav_occ.perception.tracking.segments import TORSO_RADIUS
from crowdnav_occ.records import Record

MEMORY_SIZE = 32  # units of the classifier's recurrent state
NEW_SPEED_SIGMA = 0.9  # m/s along either axis, before a second sighting
PRESENCE_MEMORY = 1.5  # s
_AGILITY = 0.15  # m^2/s^3, the power of a walker's acceleration
_TOP_SPEED = 4.0  # m/s
_MOVING = 0.12  # s of evidence
_SETTLING = 0.6  # s that something must have been watched before it is taken to be static


class TrackState(Record):
    id: int  # 0 once it has ended
    x: float  # in the odometry frame
    y: float
    vx: float
    vy: float
    position_variance: float  # the filter's covariance, the same along either axis
    covariance: float
    velocity_variance: float
    radius: float  # of its widest segment
    radius_variance: float
    age: float  # s since it was first seen
    unseen: float  # s since it was last seen
    hidden: float  # the same once the lidar that saw it has missed it; until then 0
    absent: float  # s for which it has been missing from free space
    sightings: float

    lidar: int  # the last one to see it
    in_upper: bool  # it did so in a cloud's upper layer
    head: float  # the running share of such sightings that showed a head over shoulders
    top: float  # m over the floor of its highest point, if a cloud has seen over it
    excused: bool  # from the layer at hand
    legs_seen: int  # by that lidar's latest sweep; a torso counts as two
    main: int  # its segments in the sweep at hand: -1 if unseen, and the same if it has only one
    other: int
    error_x: float  # of the last prediction
    error_y: float
    stance_x: float  # from the centre to one leg, when both were last seen; fades as it walks on
    stance_y: float

    round: float  # running shares of the sightings: as a torso,
    paired: float  # as two legs,
    uneven: float  # of those, as two that differ or have shifted, which posts do not,
    whole: float  # with both edges showing,
    stayed: float  # and where earlier sweeps had a return too
    presence: float  # the running share of the sweeps that saw it, of those that should have
    width: float  # the running mean of its widest segment's
    beams: float  # and of the number of its returns
    motion: float  # s of recent evidence that it moves
    first_x: float  # where it was first seen
    first_y: float
    view_x: float  # the direction in which it was first seen
    view_y: float
    parallax: float  # the sine of the widest angle from that at which it has been seen
    anchor_x: float  # a point of its surface that it will leave free if it moves
    anchor_y: float
    anchor_age: float
    left_anchor: bool  # the last sweep saw through that point
    passed_anchor: bool  # and had returns from behind it

    person: bool  # it has been named one
    presumed: bool  # it passes for one at this sighting
    was_named: bool  # at any time
    followed: bool  # it was named and in view at the last step
    confirmed: bool  # it has walked, and the classifier has been sure of it
    returning: bool  # hidden, but on course to come back into view
    described: bool  # `features` await the classifier
    described_age: float  # its age when they were last written
    log_odds: float  # that it is a person
    memory: Annotated[np.ndarray, "f4", MEMORY_SIZE]  # the classifier's
    features: Features


@finite_kernel
def is_torso(track: TrackState) -> bool:
    return track.round > 0.4 and track.paired < 0.3 and track.radius > TORSO_RADIUS


@finite_kernel
def is_moving(track: TrackState) -> bool:
    return track.motion > _MOVING


@finite_kernel
def is_static(track: TrackState) -> bool:
    return track.stayed > 0.6 and track.age > _SETTLING and track.motion <= _MOVING


@finite_kernel
def is_low(track: TrackState) -> bool:
    """A cloud has shown that it ends below the upper layer."""
    return track.top < UPPER_LAYER[0]


@finite_kernel
def predict(track: TrackState, dt: float) -> None:
    """Constant velocity, with white noise in the acceleration."""
    track.x, track.y = track.x + track.vx * dt, track.y + track.vy * dt
    track.position_variance += dt * (2 * track.covariance + dt * (track.velocity_variance + dt * _AGILITY / 3))
    track.covariance += dt * (track.velocity_variance + dt * _AGILITY / 2)
    track.velocity_variance += dt * _AGILITY
    track.age, track.unseen, track.anchor_age = track.age + dt, track.unseen + dt, track.anchor_age + dt
    track.hidden = track.unseen if track.hidden > 0 else 0.0
    fade = 1 / (1 + 5 * dt * max(length(track.vx, track.vy) - 0.15, 0.0))  # the stance is gone within 0.2 m of walking
    track.stance_x, track.stance_y = track.stance_x * fade, track.stance_y * fade


@finite_kernel
def correct(track: TrackState, x: float, y: float, sigma: float) -> None:
    error_x, error_y = x - track.x, y - track.y
    track.error_x, track.error_y = error_x, error_y
    spread = track.position_variance + sigma**2
    position_gain, velocity_gain = track.position_variance / spread, track.covariance / spread
    track.x, track.y = track.x + position_gain * error_x, track.y + position_gain * error_y
    track.vx, track.vy = track.vx + velocity_gain * error_x, track.vy + velocity_gain * error_y
    track.velocity_variance -= velocity_gain * track.covariance
    track.position_variance *= 1 - position_gain
    track.covariance *= 1 - position_gain
    excess = max(length(track.vx, track.vy) / _TOP_SPEED, 1.0)
    track.vx, track.vy = track.vx / excess, track.vy / excess


@finite_kernel
def correct_radius(track: TrackState, radius: float, sigma: float) -> None:
    track.radius_variance += 0.003**2 + 0.02 * (radius - track.radius) ** 2 * (sigma < 0.07)  # real outlines change
    gain = track.radius_variance / (track.radius_variance + sigma**2)
    track.radius += gain * (radius - track.radius)
    track.radius_variance *= 1 - gain


@finite_kernel
def position_sigma(track: TrackState) -> float:
    return math.sqrt(track.position_variance)


@finite_kernel
def travel(track: TrackState) -> float:
    """How far it is from where it was first seen."""
    return length(track.x - track.first_x, track.y - track.first_y)
