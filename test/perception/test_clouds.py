import numpy as np
import pytest
from made_scans import hits, room_cloud

from crowdnav_occ import Odometry, Robot
from crowdnav_occ.datatypes import Cloud
from crowdnav_occ.errors import InputError, UnusableReading
from crowdnav_occ.perception.config import PerceptionConfig
from crowdnav_occ.perception.intake import Intake
from crowdnav_occ.perception.sensing.clouds import MAX_CLOUD_POINTS

TABLE_TOP = ((2.0, -0.6, 0.7), (3.0, 0.6, 0.75))
LAMP = ((-4.5, -0.5, 2.0), (-3.5, 0.5, 2.4))


def read(points, config=None, **robot):
    return Intake(Robot(**robot), config).read(Cloud(0.0, points), Odometry(0.0, 0.0, 0.0))


def inside_the_walls(points):
    return points[np.maximum(np.abs(points.real), np.abs(points.imag)) < 5.7]


@pytest.mark.parametrize("degrees", [0, 5, -5])
@pytest.mark.parametrize(("height", "told"), [(0.4, True), (0.4, False), (1.2, True), (1.2, False)])
def test_only_the_table_top_is_an_obstacle(degrees, height, told):
    cloud = room_cloud(height, np.radians(degrees), [TABLE_TOP, LAMP])
    points = hits(read(cloud, lidar_mount=(0, 0, height * told, 0, 0, 0)))
    inner = inside_the_walls(points)
    assert len(points) == 720 and len(inner) > 40
    assert (np.abs(inner.real - 2.5) < 0.6).all() and (np.abs(inner.imag) < 0.7).all()


def test_a_lidar_mounted_at_a_slant_is_levelled():
    points = hits(read(room_cloud(0.8, 0.3, [TABLE_TOP]), lidar_mount=(0, 0, 0.8, 0, 0.3, 0)))
    inner = inside_the_walls(points)
    assert inner.real.min() == pytest.approx(2.0, abs=0.06) and np.abs(inner.imag).max() < 0.7


def test_a_wide_low_platform_is_not_taken_for_the_floor():
    platform = ((1.0, -5.0, 0.0), (6.0, 5.0, 0.3))
    assert np.abs(hits(read(room_cloud(0.6, 0.0, [platform]))) - 1.0).min() < 0.1


def test_without_a_floor_in_sight_or_a_height_nothing_is_dismissed():
    cloud = room_cloud(1.0, half=1.0, solids=[((0.6, -0.2, 0.0), (0.8, 0.2, 0.8))])
    assert np.abs(hits(read(cloud)) - 0.6).min() < 0.06


def test_missing_returns_and_the_body_are_ignored():
    junk = [[0, 0, 0], [np.nan] * 3, [np.inf, 0, 0], [1, 1, np.nan], [0.2, 0.1, 0.0]] * 50
    assert len(inside_the_walls(hits(read(np.vstack([junk, room_cloud()]))))) == 0


def test_a_lidar_with_few_columns_leaves_no_gaps_and_one_that_looks_ahead_knows_nothing_behind():
    cloud = room_cloud(columns=512)
    assert len(hits(read(cloud))) == 720
    sweep = read(cloud[cloud[:, 0] > 0])[0]
    assert np.isnan(sweep["ranges"][: sweep["count"]][sweep["cos"][: sweep["count"]] < -0.1]).all()


def test_an_empty_height_band_is_reported():
    with pytest.raises(UnusableReading, match="height band is empty"):
        read(room_cloud(), PerceptionConfig(min_height=3.0, max_height=4.0))
    with pytest.raises(InputError, match="min_height must be below"):
        PerceptionConfig(min_height=2.0)


@pytest.mark.parametrize(
    ("points", "cause"),
    [
        (np.zeros((100, 3)), "no usable point"),
        (np.zeros((0, 3)), "no usable point"),
        (np.ones((100, 2)), "shape"),
        (np.broadcast_to(1.0, (MAX_CLOUD_POINTS + 1, 3)), "shape"),
        ([["a", "b", "c"]], "not numbers"),
    ],
)
def test_an_unusable_cloud_names_its_cause(points, cause):
    with pytest.raises(UnusableReading, match=cause):
        read(points)
