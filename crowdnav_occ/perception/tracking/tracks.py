"""What the tracker and the predictor hand on: arrays of (robots, MAX_TRACKS) records in the odometry frame."""

from typing import Annotated

import numpy as np

from crowdnav_occ.records import Record, dtype_of

MAX_TRACKS = 128
SAMPLE_PERIOD = 0.25  # s between the samples of every history and forecast, at any scan rate
FUTURE_STEPS = 12
LIKELY_PERSON = 0.3  # the probability from which a track gets a person's room, named or not


class Track(Record):
    id: Annotated[int, "i4"]  # from 1, never reused; 0 marks an empty row. Filled rows come first, in any order.
    person: Annotated[int, "u1"]  # 1: named a person. 0: something else that moves, or may; it is avoided all the same
    x: float  # of the centre
    y: float
    vx: Annotated[float, "f4"]
    vy: Annotated[float, "f4"]
    radius: Annotated[float, "f4"]  # of the body, also when only legs are seen
    position_sigma: Annotated[float, "f4"]
    velocity_sigma: Annotated[float, "f4"]
    age: Annotated[float, "f4"]  # s since it was first seen
    hidden: Annotated[float, "f4"]  # s since it was last seen; 0 while the latest sweep of some lidar shows it
    probability: Annotated[float, "f4"]  # that it is a person


class Forecast(Track):
    dx: Annotated[np.ndarray, "f4", FUTURE_STEPS]  # from (x, y), after 1, 2, ... sample periods
    dy: Annotated[np.ndarray, "f4", FUTURE_STEPS]
    sigma: Annotated[np.ndarray, "f4", FUTURE_STEPS]  # standard deviation of each, along either axis


TRACK, FORECAST = dtype_of(Track), dtype_of(Forecast)
