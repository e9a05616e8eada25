"""Whatever comes in, there is no crash, no hang and no command outside the robot's limits.

Messages and the transform buffer have their own property tests in perception/.
"""

import math
from dataclasses import replace
from random import Random

import numpy as np
import pytest

from crowdnav_occ import Cloud, InputError, Navigator, NavigatorConfig, Robot
from crowdnav_occ.config import read_yaml
from crowdnav_occ.evaluation.timing import as_cloud
from crowdnav_occ.paths import shipped
from crowdnav_occ.settings import load_settings
from crowdnav_occ.sim.hardware import random_robot
from crowdnav_occ.sim.scenario import Scenario
from crowdnav_occ.sim.world import World

ODD = [0.0, -0.0, 1e-30, 1e-4, -1.0, 0.05, 0.31, 3.0, math.pi, 99.0, -99.0, 1e7, -1e7, 1e12, 1e38, 1e300]
ODD += [math.inf, -math.inf, math.nan]
SITE = "walls:\n  - [[0, 0], [12, 0], [12, 6], [0, 6], [0, 0]]\n  - [[6, 0], [6, 4]]\nposts:\n  - [3, 3, 0.2]\n"
SCRAPS = [*"[]{}:,-#&*!|>'\"\n\t \0?%", "1e308", "-1e308", ".nan", ".inf", "null", "2024-13-45", "!!binary ", "<<: "]
SCRAPS += ["9" * 5000, "!!set ", "!!int ", "? [a]", "\n---\n", "preset: ", "models: ", "robot: ", "0x", "\ufeff", "~"]


def spoil_values(rng, values):
    values = np.array(values, float)
    kind = rng.randrange(5)
    if kind == 0:
        return values[: rng.choice([0, 1, 2, 3, 7, len(values) // 2])]
    if kind == 1:
        return np.tile(values.T, rng.choice([2, 30])).T
    noise = np.random.default_rng(rng.getrandbits(32))
    spoilt = noise.random(values.shape) < rng.choice([0.01, 0.5, 1.0])
    other = (noise.choice(ODD, values.shape), noise.uniform(0, 6, values.shape), rng.choice(ODD))[kind - 2]
    return np.where(spoilt, other, values)


def spoil_field(rng, record):
    name = rng.choice(list(vars(record)))
    value = spoil_values(rng, getattr(record, name)) if name in ("ranges", "points") else rng.choice(ODD)
    return replace(record, **{name: value})


def spoil(rng, call):
    part, odd = rng.choice(["scan"] * 5 + ["odometry", "goal", "path", "detections", "mount"]), rng.choice(ODD)
    if part == "scan":
        return call | {"scan": spoil_field(rng, call["scan"])}
    if part == "odometry":
        return call | {part: rng.choice([None, call[part] and spoil_field(rng, call[part])])}
    if part == "goal":
        return call | {part: rng.choice([None, (odd, 1.0), (1.0, 2.0, odd), (odd,), (odd, odd)])}
    if part == "mount":
        return call | {part: tuple(rng.choice(ODD) if rng.random() < 0.2 else 0.0 for _ in range(6))}
    return call | {part: spoil_values(rng, [(rng.uniform(-6, 6), rng.uniform(-6, 6)) for _ in range(12)])}


@pytest.mark.parametrize("seed", range(8))
def test_spoilt_readings_never_give_a_wild_command(seed):
    rng = Random(seed)
    robot = random_robot(rng).updated({"lidar_mount": (0, 0, 0.5, 0, 0, 0)})
    config = NavigatorConfig(
        perception={"zero_is_no_return": rng.random() < 0.3, "max_range": rng.choice([2, 20, 100])}
    )
    navigator, world = Navigator(robot, config), World(Scenario(place="lobby", robot=robot), seed=seed)
    sensor, moved, spell = as_cloud(8000) if seed % 3 == 0 else lambda scan: scan, 0, None
    for step in range(160):
        scan, odometry = world.reading()
        call = {"scan": sensor(scan), "odometry": odometry, "goal": tuple(world.goals()[0])}
        spell = rng.choice([None, rng.random(), rng.random()]) if step % 4 == 0 else spell  # a fault lasts a few scans
        for repeat in range(rng.randint(1, 2) if spell and step > 8 else 0):
            call = spoil(Random(spell + repeat), call)
        decision = navigator.step(**call)
        vx, vy, wz = vars(decision.command).values()
        assert math.hypot(vx, vy) <= robot.max_speed + 1e-6 and -vx <= robot.max_reverse_speed + 1e-6, call
        assert abs(wz) <= robot.max_turn_rate + 1e-6 and (vy == 0 or robot.drive == "holonomic"), call
        assert all(math.isfinite(sum(vars(person).values())) for person in decision.people), call
        moved += abs(vx) + abs(wz) > 0
        world.obey(decision.command)
    assert moved > 8


def mangled(rng, text):
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(text) + 1)
        text = text[:start] + rng.choice(SCRAPS) * rng.choice([1, 1, 1, 600]) + text[start + rng.choice([0, 1, 3]) :]
    return text


@pytest.mark.parametrize("seed", range(4))
def test_mangled_yaml_is_read_or_refused_in_one_line(tmp_path, seed):
    rng, refusals = Random(seed), []
    robot = (shipped("config") / "jackal.yaml").read_text()
    for number in range(60):
        path = tmp_path / f"{number}.yaml"
        path.write_text(mangled(rng, SITE if number % 2 else robot), encoding="utf-8")
        try:
            World(Scenario(site=path)) if number % 2 else load_settings(str(path))
        except InputError as error:
            refusals.append(str(error))
    assert 20 < len(refusals) < 60 and all("\n" not in line and len(line) < 500 for line in refusals)


def test_yaml_that_expands_hugely_is_refused(tmp_path):
    lines = ["a0: &a0 [1, 2]", *(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, 12))]
    (tmp_path / "bomb.yaml").write_text("\n".join(lines))
    with pytest.raises(InputError, match="limit"):
        read_yaml(tmp_path / "bomb.yaml")


@pytest.mark.parametrize(
    ("reading", "limit"),
    [
        ({"scan": Cloud(0.0, np.zeros((2_000_001, 3), np.float32))}, "2000000"),
        ({"detections": np.zeros((257, 2))}, "256"),
        ({"path": np.zeros((100_001, 2))}, "100000"),
        ({"path": np.zeros((0, 2))}, "1 to"),
    ],
)
def test_input_past_a_limit_stops_the_robot_and_names_the_limit(reading, limit):
    scan, odometry = World(Scenario()).reading()
    decision = Navigator(Robot()).step(**{"scan": scan, "odometry": odometry, "goal": (3.0, 0.0)} | reading)
    assert limit in decision.status and not any(vars(decision.command).values())
