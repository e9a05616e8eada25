"""What the tracker and the predictor hand on: arrays of (robots, MAX_TRACKS) records in the odometry frame."""

import numpy as np

MAX_TRACKS = 128
SAMPLE_PERIOD = 0.25  # s between the samples of every history and forecast, at any scan rate
FUTURE_STEPS = 12

_TRACK_FIELDS: list[tuple] = [
    ("id", "i4"),  # from 1, never reused; 0 marks an empty row. Filled rows come first, in no particular order.
    ("person", "u1"),  # 1: a person. 0: something else that moves, or may be about to; it is avoided all the same.
    ("x", "f8"),  # of the centre
    ("y", "f8"),
    ("vx", "f4"),
    ("vy", "f4"),
    ("radius", "f4"),  # of the body, also when only legs are seen
    ("position_sigma", "f4"),
    ("velocity_sigma", "f4"),
    ("age", "f4"),  # s since it was first seen
    ("hidden", "f4"),  # s since it was last seen
]
TRACK = np.dtype(_TRACK_FIELDS, align=True)
FORECAST = np.dtype(
    [
        *_TRACK_FIELDS,
        ("dx", "f4", FUTURE_STEPS),  # from (x, y), after 1, 2, ... sample periods
        ("dy", "f4", FUTURE_STEPS),
        ("sigma", "f4", FUTURE_STEPS),  # standard deviation of each, along either axis
    ],
    align=True,
)
