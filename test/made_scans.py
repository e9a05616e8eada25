"""Scans and clouds of simple scenes, cast independently of the simulator. Points are complex numbers."""

import math

import numpy as np

from crowdnav_occ import Odometry, Robot, Scan
from crowdnav_occ.perception.intake import Intake
from crowdnav_occ.perception.sensing.sweep import SWEEP, aim_beams
from crowdnav_occ.perception.tracker import Tracker


def box(half_x, half_y, centre=0j):
    corners = (
        centre + np.array([1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j]).real * half_x + np.array([1j, 1j, -1j, -1j]) * half_y
    )
    return list(zip(corners, np.roll(corners, 1), strict=True))


def cast(origin, angles, discs=(), walls=()):
    """Ranges to (centre, radius) discs and (start, end) walls."""
    back, ranges = np.exp(-1j * angles), np.full(len(angles), np.inf)
    with np.errstate(invalid="ignore", divide="ignore"):
        for centre, radius in discs:
            local = (centre - origin) * back
            ranges = np.fmin(ranges, np.where(local.real > 0, local.real - np.sqrt(radius**2 - local.imag**2), np.inf))
        for start, end in walls:
            a, b = (start - origin) * back, (end - origin) * back
            reach = a.real - a.imag * (b.real - a.real) / (b.imag - a.imag)
            ranges = np.fmin(ranges, np.where((a.imag * b.imag <= 0) & (reach > 0), reach, np.inf))
    return ranges


def legs(start, velocity, time):
    """The two legs of someone walking straight."""
    ahead = velocity / abs(velocity) if velocity else 1
    offset = ahead * (0.22 * np.sin(2 * np.pi * abs(velocity) * time / 1.25) + 0.11j)
    return [(start + velocity * time + side * offset, 0.065) for side in (1, -1)]


def torso(start, velocity, time, radius=0.22):
    return [(start + velocity * time, radius)]


def scan_of(time, discs=(), walls=(), at=0j, yaw=0.0, beams=720, noise=0.01, range_max=10.0):
    angles = 2 * np.pi * (np.arange(beams) / beams - 0.5)
    ranges = cast(at, angles + yaw, discs, walls) + np.random.default_rng(round(time * 1000)).normal(0, noise, beams)
    return Scan(time, ranges, -np.pi, 2 * np.pi / beams, 0.05, range_max)


def watch(discs_at, seconds, walls=(), rate=10, pose_at=lambda time: (0j, 0.0), odometry_at=None, **lidar):
    """{time: tracks} for a scene. The odometry is the true pose unless `odometry_at` says otherwise."""
    intake, tracker, seen = Intake(Robot()), Tracker(), {}
    for step in range(round(seconds * rate) + 1):
        time = step / rate
        at, yaw = (odometry_at or pose_at)(time)
        scan = scan_of(time, discs_at(time), walls, *pose_at(time), **lidar)
        tracks = tracker.update(intake.read(scan, Odometry(at.real, at.imag, yaw)))[0]
        seen[time] = tracks[tracks["id"] > 0].copy()
    return seen


def places(tracks):
    return tracks["x"] + 1j * tracks["y"]


def velocities(tracks):
    return tracks["vx"] + 1j * tracks["vy"]


def nearest(tracks, place):
    return tracks[np.abs(places(tracks) - place).argmin()]


def room_cloud(height=0.6, pitch=0.0, solids=(), half=6.0, ceiling=2.4, rings=32, columns=1024):
    """What a lidar `height` over the floor sees of a square room with (low corner, high corner) solids in it."""
    up, around = np.meshgrid(
        np.radians(np.linspace(-22, 22, rings)), np.linspace(0, 2 * np.pi, columns, endpoint=False)
    )
    rays = np.stack([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)], -1).reshape(-1, 3)
    cos, sin = np.cos(pitch), np.sin(pitch)
    world = rays @ np.array([[cos, 0, sin], [0, 1, 0], [-sin, 0, cos]]).T + 1e-12

    def crossings(low, high):
        planes = (np.array([low, high]) - [0, 0, height])[:, None] / world
        return planes.min(0).max(1), planes.max(0).min(1)

    reach = crossings((-half, -half, 0), (half, half, ceiling))[1]
    for solid in solids:
        enter, leave = crossings(*solid)
        reach = np.where((enter > 0) & (enter < leave), np.minimum(reach, enter), reach)
    return rays * (reach + np.random.default_rng(0).normal(0, 0.015, len(reach)))[:, None]


def hits(sweeps):
    """A sweep's returns in the base frame."""
    sweep = sweeps[0]
    ranges, cos, sin = (sweep[name][: sweep["count"]] for name in ("ranges", "cos", "sin"))
    found = np.isfinite(ranges)
    return sweep["origin_x"] + 1j * sweep["origin_y"] + ranges[found] * (cos + 1j * sin)[found]


def sweep_of(discs, stamp=0.0, pose=(0.0, 0.0, 0.0), beams=720, view=math.tau, origin=(0.0, 0.0)):
    """An exact scan of (x, y, radius) discs in the odometry frame."""
    sweeps = np.zeros(1, SWEEP)
    sweep = sweeps[0]
    aim_beams(sweep, -view / 2, view / beams, beams)
    sweep["stamp"], sweep["range_max"] = stamp, 8.0
    sweep["x"], sweep["y"], sweep["yaw"] = pose
    sweep["origin_x"], sweep["origin_y"] = origin
    directions = sweep["cos"][:beams] + 1j * sweep["sin"][:beams]
    ranges = np.full(beams, np.inf)
    for x, y, radius in discs:
        centre = (complex(x - pose[0], y - pose[1]) * np.exp(-1j * pose[2]) - complex(*origin)) / directions
        hit = (centre.real > 0) & (np.abs(centre.imag) < radius)
        ranges[hit] = np.minimum(ranges[hit], centre.real[hit] - np.sqrt(radius**2 - centre.imag[hit] ** 2))
    sweep["ranges"][:beams] = ranges
    return sweeps
