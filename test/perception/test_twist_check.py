"""Twists that agree with their poses pass unchanged; the others give way to the poses."""

import cmath
from dataclasses import replace

import numpy as np
import pytest

from crowdnav_occ.datatypes import Odometry
from crowdnav_occ.perception.sensing.twist_check import TwistCheck


def drive(rate, speed=1.0, seconds=12.0):
    """(stamp, true odometry) of a robot that speeds up, weaves and brakes."""
    position, yaw, samples = 37 - 12j, 2.0, []
    for step in range(round(seconds * 1000)):
        time = step / 1000
        vx, wz = speed * min(2 * time, 1, max(2 * (seconds - 1 - time), 0)), 0.8 * np.sin(time)
        if step % (1000 // rate) == 0:
            samples.append((time, Odometry(position.real, position.imag, yaw, vx, 0.0, wz)))
        position, yaw = position + cmath.rect(vx / 1000, yaw), yaw + wz / 1000
    return samples


def in_world(true):
    velocity = cmath.rect(true.vx, true.yaw)
    return replace(true, vx=velocity.real, vy=velocity.imag)


FAULTS = {
    "world frame": in_world,
    "zero": lambda true: replace(true, vx=0.0, wz=0.0),
    "rounding noise": lambda true: replace(true, vx=1e-12, vy=-1e-13, wz=1e-12),
    "backwards": lambda true: replace(true, vx=-true.vx),
    "turning the other way": lambda true: replace(true, wz=-true.wz),
    "degrees": lambda true: replace(true, wz=np.degrees(true.wz)),
    "halved": lambda true: replace(true, vx=true.vx / 2),
    "per tick": lambda true: replace(true, vx=true.vx / 50, wz=true.wz / 50),
}


@pytest.mark.parametrize(("rate", "speed"), [(10, 1.0), (50, 0.2), (200, 2.0)])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_wrong_twist_gives_way_to_the_poses(fault, rate, speed):
    check = TwistCheck()
    for stamp, true in drive(rate, speed, seconds=6):
        found = check.checked(stamp, FAULTS[fault](true))
        if 1.5 < stamp < 4.5:
            assert (found.vx, found.vy, found.wz) == pytest.approx((true.vx, 0, true.wz), abs=0.05)
    assert "taken from the poses" in check.finding


@pytest.mark.parametrize("seed", range(4))
def test_noise_lag_and_jumps_do_not_condemn_a_true_twist(seed):
    rng, check, samples = np.random.default_rng(seed), TwistCheck(), drive(50)
    for index, (stamp, true) in enumerate(samples):
        late, noise = samples[max(index - 5, 0)][1], rng.normal(0, 0.005, 4)
        pose = true.x + noise[0] + 0.2 * (stamp // 3), true.y + noise[1], true.yaw + noise[2]
        given = Odometry(*pose, 1.05 * late.vx + 1e-3, 0.0, late.wz + 1e-3)
        assert check.checked(stamp + noise[3] / 2, given) is given


def test_a_jump_or_a_restart_is_no_velocity():
    check = TwistCheck()
    for stamp, x in ((0.0, 0.0), (0.1, 0.0), (0.2, 30.0), (0.2, 30.0), (-5.0, 31.0), (9.0, 33.0)):
        assert check.checked(stamp, Odometry(x, 0.0, 0.0)).vx == 0
