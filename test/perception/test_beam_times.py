"""When each beam was measured, from drivers that say so in different ways, or wrongly."""

import math
from dataclasses import replace
from types import SimpleNamespace

import made_bags as made
import numpy as np
import pytest

from crowdnav_occ.datatypes import Cloud, Odometry, Scan
from crowdnav_occ.perception.sensing.beam_order import BeamOrder
from crowdnav_occ.perception.sensing.beam_times import BeamTimes
from crowdnav_occ.perception.sensing.messages import cloud_from

BEAMS = 361


def checked(make, age):
    times = BeamTimes()
    return [times.checked(make(step / 10), age) for step in range(5)][-1]


@pytest.mark.parametrize(
    ("sweep", "age", "expected"),
    [
        (0.1, 0.11, (0.1, 0)),  # the first beam's stamp
        (0.1, 0.003, (0.1, -0.1)),  # the last beam's
        (0.05, 0.0, (0.05, 0)),  # a converted recording
        (0.05, None, (0.05, -0.05)),  # stamped on arrival
        (0.05, 3e7, (0.05, 0)),  # a clock of its own
        (0.1, 0.07, (0, 0)),  # neither fits well
        (0.1, -0.2, (0, 0)),
        (0.2, 0.3, (0, 0)),  # longer than the period
        (100.0, None, (0, 0)),
        (-0.1, None, (0, 0)),
        (math.nan, None, (0, 0)),
    ],
)
def test_a_scans_stated_times_are_kept_moved_or_dropped(sweep, age, expected):
    scan = checked(lambda stamp: Scan(stamp, np.ones(BEAMS), 0, 0.01, 0.1, 9, sweep / (BEAMS - 1)), age)
    assert (scan.time_increment * (BEAMS - 1), scan.time_offset) == pytest.approx(expected)


@pytest.mark.parametrize(("first", "age", "expected"), [(0, 0.12, 0), (-0.1, 0.01, -0.1), (0, 0.002, -0.1)])
def test_a_cloud_does_not_end_after_it_arrived(first, age, expected):
    cloud = checked(lambda stamp: Cloud(stamp, np.ones((5, 3)), np.linspace(first, first + 0.1, 5)), age)
    np.testing.assert_allclose(cloud.times, np.linspace(expected, expected + 0.1, 5), atol=1e-9)


TIMES = np.linspace(0, 0.1, 50)


@pytest.mark.parametrize(
    ("name", "kind", "stated", "expected"),
    [
        ("time", "f4", TIMES - 0.1, TIMES - 0.1),  # Velodyne
        ("t", "u4", TIMES * 1e9, TIMES),  # Ouster
        ("timestamp", "f8", made.EPOCH + TIMES, TIMES),  # Hesai
        ("timestamp", "f8", (made.EPOCH + TIMES) * 1e9, TIMES),  # Livox
        ("timestamp", "f8", made.EPOCH - 37 + TIMES, None),  # on another clock
        ("time", "f4", 0 * TIMES, None),
        ("intensity", "f4", TIMES, None),
    ],
)
def test_the_times_of_a_clouds_points(name, kind, stated, expected):
    points = np.zeros(len(TIMES), [("x", "f4"), ("y", "f4"), ("z", "f4"), (name, kind)])
    points[name] = stated
    message = made.build(made.ROS2, *made.cloud(0, "lidar", np.zeros((len(TIMES), 3))))
    message.fields.append(SimpleNamespace(name=name, offset=12, datatype={"u4": 6, "f4": 7, "f8": 8}[kind], count=1))
    message.point_step, message.data = points.itemsize, points.view(np.uint8)
    times = cloud_from(message).times
    assert times is None if expected is None else times == pytest.approx(expected, abs=1e-6)


def weaving(time):
    return np.sin(1.5 * time)


def jerking(time):
    """From rest to 1.7 rad/s and back at once, and between two scans."""
    return 1.7 * np.interp(time, [0.55, 1.2, 1.85, 2.4], [0, 0.65, 0.65, 0.1])


@pytest.mark.parametrize(("yaw", "roll"), [(weaving, 0.0), (weaving, math.pi), (jerking, 0.0)])
@pytest.mark.parametrize(("first", "last"), [(0, 0.1), (-0.1, 0), (0.1, 0), (0, -0.1), (0, 0)])
def test_turning_shows_in_which_order_the_beams_were_measured(first, last, yaw, roll):
    def pose_at(time):
        return Odometry(37, -12, yaw(time), wz=(yaw(time + 0.02) - yaw(time - 0.02)) / 0.04)

    rng, order, angles = np.random.default_rng(0), BeamOrder(), np.linspace(-math.pi, math.pi, BEAMS)
    stated = Scan(0, (), -math.pi, angles[1] - angles[0], 0.1, 20, 0.1 / (BEAMS - 1), mount=(0, 0, 0.2, roll, 0, 1.5))
    for stamp in np.arange(30) / 10:
        bearings = yaw(stamp + np.linspace(first, last, BEAMS)) + 1.5 + math.cos(roll) * angles
        ranges = np.minimum(abs(5 / np.cos(bearings)), abs(2 / np.sin(bearings))) + rng.normal(0, 0.01, BEAMS)
        scan = order.corrected(replace(stated, stamp=stamp, ranges=ranges), stamp, pose_at)
        assert (first, last) != (0, 0.1) or scan.time_increment == stated.time_increment  # a true word is never doubted
    assert (scan.time_offset, scan.time_offset + scan.time_increment * (BEAMS - 1)) == pytest.approx((first, last))
