"""Frames made by hand, for the measures, the pictures and the pages."""

import math

import numpy as np

from crowdnav_occ.datatypes import Command
from crowdnav_occ.drawing.frames import Frame
from crowdnav_occ.perception.sensing.sweep import SWEEP, aim_beams
from crowdnav_occ.perception.tracking.tracks import FORECAST
from crowdnav_occ.robot import Robot

CART = Robot(footprint=[(0.9, 0.3), (-0.3, 0.3), (-0.3, -0.3), (0.9, -0.3)])


def frame_at(time, *people, pose=(0.0, 0.0, 0.0), lidars=(0.0,), status="driving", **extras):
    """Each lidar sees the half plane round its heading out to a round wall at 4 m; one without a heading is silent.

    People are dicts of FORECAST fields.
    """
    sweeps = np.zeros(len(lidars), SWEEP)
    sweeps["stamp"], sweeps["ranges"], sweeps["range_max"] = time, 4.0, 8.0
    sweeps["x"], sweeps["y"], sweeps["yaw"] = pose
    for sweep, heading in zip(sweeps, lidars, strict=True):
        if heading is not None:
            aim_beams(sweep, heading - math.pi / 2, math.pi / 180, 181)
    forecasts = np.zeros(len(people), FORECAST)
    for row, person in zip(forecasts, people, strict=True):
        for name, value in ({"id": 1, "person": 1, "radius": 0.25} | person).items():
            row[name] = value
    return Frame(time, sweeps, forecasts, Command(0.5), status, **extras)
