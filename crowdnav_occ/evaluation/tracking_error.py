"""How far the tracker that a robot runs is from the simulator's truth."""

from collections import defaultdict
from pathlib import Path

import numpy as np
from pydantic import Field
from tqdm import tqdm

from crowdnav_occ.config import Config
from crowdnav_occ.perception.tracker import Tracker
from crowdnav_occ.sim.drivers import orca_commands
from crowdnav_occ.sim.scenario import Hardware, Place, Scenario
from crowdnav_occ.sim.world import World

SETTINGS: list[tuple[Place, Hardware]] = [
    ("benchmark", "benchmark"),
    ("benchmark", "wheeled"),
    ("corridor", "wheeled"),
    ("street", "wheeled"),
    ("plaza", "varied"),
    ("lobby", "varied"),
]
_NEAR = 4.0  # m from the robot
_GATE = 0.4  # m from a person to their track
_SETTLED = 0.6  # s into an episode
_LONGEST = 15.0  # s of one episode


class TrackingError(Config):
    scans: int = Field(default=5000, ge=10, le=10**7, description="for each setting")
    data: Path | None = Field(default=None, description="ETH/UCY folder; adds the street of recorded walkers")
    seed: int = Field(default=0, ge=0, description="of the first episode")


def measure(config: TrackingError) -> dict[str, dict[str, float]]:
    settings = [(place, hardware) for place, hardware in SETTINGS if place != "street" or config.data]
    return {
        f"{place}, {hardware}": _measure_one(Scenario(place=place, hardware=hardware, data=config.data), config)
        for place, hardware in tqdm(settings, desc="tracking", unit="setting")
    }


def _measure_one(scenario: Scenario, config: TrackingError) -> dict[str, float]:
    world, tracker = World(scenario, 1, config.seed), Tracker()
    samples: dict[str, list[np.ndarray]] = defaultdict(list)
    for _ in range(config.scans):
        tracks = tracker.update(world.sweeps)[0]
        if world.episodes["time"][0] > _SETTLED:
            for name, values in _compare(world, tracks[tracks["id"] > 0]).items():
                samples[name].append(values)
        if len(world.step(orca_commands(world))) or world.episodes["time"][0] > _LONGEST:
            world.reset(np.zeros(1, int))
            tracker.reset()
    pooled = {name: np.concatenate(values) for name, values in samples.items()}
    row = {name: float(pooled[name].mean()) for name in ("tracked", "named", "false movers")}
    for name in ("centre", "velocity", "radius"):
        row[f"{name} p50"], row[f"{name} p95"] = np.percentile(pooled[name], [50, 95])
    return row | {"in 2.45 sigma": float(pooled["covered"].mean())}


def _compare(world: World, tracks: np.ndarray) -> dict[str, np.ndarray]:
    """Errors for the near people whom at least three beams hit, and the count of near tracks that move with nobody."""
    sweep, base = world.sweeps[0], world.bases[0]
    people = world.people[0, : world.episodes["people"][0]]
    people = people[people["id"] > 0]
    x, y = world.to_odometry(people["x"][None], people["y"][None])
    truth, robot, place = x[0] + 1j * y[0], sweep["x"] + 1j * sweep["y"], tracks["x"] + 1j * tracks["y"]
    beams = np.flatnonzero(np.isfinite(sweep["ranges"][: sweep["count"]]))
    hits = sweep["origin_x"] + sweep["ranges"][beams] * (sweep["cos"][beams] + 1j * sweep["sin"][beams])
    hits = robot + (hits + 1j * sweep["origin_y"]) * np.exp(1j * sweep["yaw"])
    hit = (np.abs(hits[:, None] - truth) < people["radius"] + 0.06).sum(axis=0) >= 3
    visible = hit & (np.abs(truth - robot) < _NEAR)

    apart, velocity = np.abs(truth[:, None] - place), tracks["vx"] + 1j * tracks["vy"]
    stray = (apart.min(axis=0, initial=9) > 2 * _GATE) & (np.abs(place - robot) < _NEAR) & (np.abs(velocity) > 0.3)
    tracked = visible & (apart.min(axis=1, initial=9) < _GATE)
    match = apart[tracked].argmin(axis=1) if tracked.any() else np.zeros(0, int)
    true_velocity = (people["vx"] + 1j * people["vy"]) * np.exp(1j * (base["odom_yaw"] - base["yaw"]))
    error = np.abs(velocity[match] - true_velocity[tracked])
    return {
        "tracked": tracked[visible],
        "named": tracks["person"][match],
        "false movers": stray.sum(keepdims=True),
        "centre": np.abs(place[match] - truth[tracked]),
        "velocity": error,
        "radius": np.abs(tracks["radius"][match] - people["radius"][tracked]),
        "covered": error < 2.45 * tracks["velocity_sigma"][match],
    }
