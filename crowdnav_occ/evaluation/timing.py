"""Times `Navigator.step`, stage by stage, on simulated drives."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from crowdnav_occ.datatypes import Cloud, Scan
from crowdnav_occ.navigator import Navigator
from crowdnav_occ.robot import Robot
from crowdnav_occ.sim.hardware import Lidar
from crowdnav_occ.sim.scenario import Scenario
from crowdnav_occ.sim.world import World

_STAGES = {**dict.fromkeys(("tracker", "occupancy", "predictor", "local_map"), "update"), "planner": "step"}
_RINGS, _MOUNT_HEIGHT, _TALL = 64, 0.5, 1.8

Sensor = Callable[[Scan], Scan | Cloud]


def with_beams(beams: int) -> Sensor:
    """The simulator casts at most `MAX_BEAMS`, so a denser scan repeats its nearest beams."""

    def resample(scan: Scan) -> Scan:
        ranges = np.asarray(scan.ranges)
        nearest = np.arange(beams) * len(ranges) // beams
        return replace(scan, ranges=ranges[nearest], angle_increment=scan.angle_increment * len(ranges) / beams)

    return resample


def as_cloud(points: int) -> Sensor:
    """A multi-ring lidar that sees each return as an upright surface on a floor; no return is (0, 0, 0)."""
    slope = np.tan(np.linspace(-0.39, 0.39, _RINGS, dtype=np.float32))[:, None]
    to_floor = np.where(slope < 0, -_MOUNT_HEIGHT / slope, np.inf)

    def extrude(scan: Scan) -> Cloud:
        scan = with_beams(points // _RINGS)(scan)  # type: ignore[assignment]
        ranges = np.asarray(scan.ranges)
        angles = (scan.angle_min + scan.angle_increment * np.arange(len(ranges))).astype(np.float32)
        reach = np.minimum(np.where(ranges * slope < _TALL - _MOUNT_HEIGHT, ranges, np.inf), to_floor)
        reach[reach > 40] = 0
        return Cloud(
            scan.stamp, np.stack([reach * np.cos(angles), reach * np.sin(angles), reach * slope], 2).reshape(-1, 3)
        )

    return extrude


def cases() -> Iterator[tuple[str, Scenario, Sensor]]:
    dense = Lidar(beams=1200)
    yield "20 people, 720 beams", Scenario(hardware="wheeled"), with_beams(720)
    yield "nobody, 360 beams", Scenario(place="plaza", people=0), with_beams(360)
    yield "rooms, 1081 beams", Scenario(place="rooms", lidar=dense), with_beams(1081)
    yield "100 people, 3200 beams", Scenario(place="plaza", people=100, crowd="yielding", lidar=dense), with_beams(3200)
    for points in (30_000, 130_000, 260_000):
        yield f"lobby, {points:,} points", Scenario(place="lobby", lidar=dense), as_cloud(points)


def _timed(function: Callable[..., Any], log: list[float]) -> Callable[..., Any]:
    def wrapper(*args: Any, **keywords: Any) -> Any:
        began = time.perf_counter()
        result = function(*args, **keywords)
        log.append(1000 * (time.perf_counter() - began))
        return result

    return wrapper


def time_steps(scenario: Scenario, sensor: Sensor, steps: int) -> dict[str, float]:
    """In ms: the median and 99th percentile of a whole step, and each stage's median."""
    navigator, world = Navigator(Robot(lidar_mount=(0, 0, _MOUNT_HEIGHT, 0, 0, 0))), World(scenario)
    logs: dict[str, list[float]] = defaultdict(list)
    step = _timed(navigator.step, logs["step"])
    for name, method in {"intake": "read", **_STAGES}.items():
        stage = getattr(navigator.pipeline if name in _STAGES else navigator, name)
        setattr(stage, method, _timed(getattr(stage, method), logs[name]))
    for _ in range(steps):
        scan, odometry = world.reading()
        if world.obey(step(sensor(scan), odometry, tuple(world.goals()[0])).command):
            world.reset(np.array([0]))
            navigator.reset()
    p50, p99 = np.percentile(logs.pop("step"), [50, 99])
    return {"p50": p50, "p99": p99, **{name: float(np.median(log)) for name, log in logs.items()}}
