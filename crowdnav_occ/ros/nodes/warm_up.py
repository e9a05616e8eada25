"""A second of made-up readings. Running each stage on them compiles its kernels before the robot can move."""

import math
from collections.abc import Iterator

import numpy as np

from crowdnav_occ.datatypes import Cloud, Odometry, Scan
from crowdnav_occ.perception.intake import Intake
from crowdnav_occ.perception.tracking.tracks import MAX_TRACKS, TRACK
from crowdnav_occ.robot import Robot
from crowdnav_occ.settings import Settings

_ODOMETRY = Odometry(0.0, 0.0, 0.0, vx=0.2)
_BEAMS = 360


def warm_up_sweeps(settings: Settings) -> Iterator[np.ndarray]:
    """A round room in which something walks up to the robot."""
    intake, angles = Intake(Robot(), settings.perception), np.arange(_BEAMS) * math.tau / _BEAMS - math.pi
    height = (settings.perception.min_height + settings.perception.max_height) / 2
    for step in range(10):
        stamp, distance = step / 10, 1.25 - step / 10
        ranges = np.where(abs(angles) < 0.2 / distance, distance, 4.0).astype(np.float32)
        points = np.stack([ranges * np.cos(angles), ranges * np.sin(angles), np.full(_BEAMS, height)], axis=1)
        times = np.linspace(0, 0.05, _BEAMS, dtype=np.float32) if step % 2 else None  # with and without deskewing
        readings: dict[str, Scan | Cloud] = {
            "scan": Scan(stamp, ranges, -math.pi, math.tau / _BEAMS, 0.05, 8.0, step % 2 * 1e-4, name="scan"),
            "points": Cloud(stamp, points.astype(np.float32), times, name="points"),
        }
        yield intake.read([readings[kind] for kind in sorted(set(settings.lidar_topics.values()))], _ODOMETRY)


def warm_up_tracks() -> np.ndarray:
    """TRACK[1, MAX_TRACKS] with one person."""
    tracks = np.zeros((1, MAX_TRACKS), TRACK)
    for name, value in {"id": 1, "person": 1, "x": 1.0, "vx": -1.0, "radius": 0.3, "age": 1.0}.items():
        tracks[name][0, 0] = value
    return tracks
