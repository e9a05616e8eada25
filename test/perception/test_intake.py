from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from made_scans import box, cast, hits, legs, scan_of

from crowdnav_occ import Odometry, Robot, Scan
from crowdnav_occ.errors import UnusableReading
from crowdnav_occ.perception.intake import Intake
from crowdnav_occ.perception.mapping.grids import PartialGrids
from crowdnav_occ.perception.sensing.scans import MAX_SCAN_BEAMS
from crowdnav_occ.perception.tracker import Tracker

STILL = Odometry(0.0, 0.0, 0.0)
ROOM = box(3.1, 2.3, 0.6 + 0.4j)
POST = [(1.5 + 1.1j, 0.25)]


def read(scan, **robot):
    return Intake(Robot(**robot)).read(scan, STILL)


def mounted_scan(x, y, roll, yaw, step):
    angles = 0.3 + step * np.arange(720)
    return Scan(0.0, cast(x + 1j * y, yaw + np.cos(roll) * angles, POST, ROOM), 0.3, step, 0.05, 10.0)


@pytest.mark.parametrize(
    ("x", "y", "roll", "yaw", "direction"),
    [(0, 0, 0, 0, -1), (0, 0, np.pi, 0, 1), (0.12, -0.08, 0, np.pi / 2, 1), (-0.1, 0.05, np.pi, 2.0, -1)],
    ids=["negative step", "upside down", "yawed and offset", "all at once"],
)
def test_every_mount_gives_the_same_grid(x, y, roll, yaw, direction):
    def occupied(sweeps):
        partial = PartialGrids()
        partial.draw(sweeps)
        return partial.grids == 1

    plain = occupied(read(mounted_scan(0, 0, 0, 0, np.pi / 360)))
    other = occupied(
        read(mounted_scan(x, y, roll, yaw, direction * np.pi / 360), lidar_mount=(x, y, 0.2, roll, 0, yaw))
    )
    assert (plain & other).sum() > 0.9 * (plain | other).sum() > 50


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.floats(-0.2, 0.2), st.floats(-7, 7), st.sampled_from([0, np.pi]), st.sampled_from([1, -1]))
def test_returns_land_where_the_surfaces_are(x, yaw, roll, direction):
    points = hits(read(mounted_scan(x, 0.1, roll, yaw, direction * np.pi / 360), lidar_mount=(x, 0.1, 0, roll, 0, yaw)))
    local = points - (0.6 + 0.4j)
    misses = np.abs([np.abs(local.real) - 3.1, np.abs(local.imag) - 2.3, np.abs(points - POST[0][0]) - 0.25])
    assert len(points) == 720 and misses.min(axis=0).max() < 1e-3


def test_a_tilted_lidar_gives_level_ranges_and_ignores_the_floor():
    angles, pitch = np.radians(np.arange(-20, 21.0)), np.radians(10)
    mount = (0, 0, 0.5, 0, pitch, 0)
    wall = Scan(0.0, 2 / np.cos(angles) / np.cos(pitch), angles[0], np.radians(1), 0.05, 10.0)
    assert hits(read(wall, lidar_mount=mount)).real == pytest.approx(2, abs=0.01)
    floor = read(replace(wall, ranges=0.5 / np.sin(pitch) / np.cos(angles)), lidar_mount=mount)
    assert len(hits(floor)) == 0 and floor["range_max"][0] < 2.9


def test_hits_on_the_body_are_ignored_but_an_obstacle_just_outside_is_not():
    points = hits(read(scan_of(0.0, [(0.2j, 0.03), (0.45, 0.1)], noise=0)))
    assert len(points) > 20 and np.abs(points - 0.45).max() < 0.101


def test_each_kind_of_bad_range_keeps_its_meaning():
    scan = Scan(0.0, [2, 0, np.nan, np.inf, 99, 0.1, -3, -np.inf], 0.0, 0.01, 0.4, 8.0)
    expected = [2, np.nan, np.nan, np.inf, np.inf, np.nan, np.nan, 0.4]
    np.testing.assert_allclose(read(scan)["ranges"][0, :8], expected)


def test_pooling_a_dense_scan_keeps_a_thin_obstacle():
    ranges = np.full(3200, 5.0)
    ranges[1601] = 1.0
    points = hits(read(Scan(0.0, ranges, -np.pi, np.pi / 1600, 0.05, 10.0)))
    assert np.abs(points - 1).min() < 0.01


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"ranges": np.full(720, np.nan)}, "no usable reading"),
        ({"ranges": np.zeros(720)}, "no usable reading"),
        ({"ranges": []}, "0 beams"),
        ({"ranges": np.ones(MAX_SCAN_BEAMS + 1)}, "20001 beams"),
        ({"ranges": ["near", "far"]}, "not numbers"),
        ({"angle_increment": 0.0}, "angles"),
        ({"angle_min": np.nan}, "angles"),
        ({"range_max": 0.0}, "range limits"),
        ({"stamp": np.inf}, "stamp"),
    ],
)
def test_an_unusable_scan_names_its_cause(change, cause):
    with pytest.raises(UnusableReading, match=cause):
        read(replace(scan_of(0.0, walls=ROOM), **change))


def test_bad_odometry_and_mounts_are_refused():
    intake, scan = Intake(Robot()), scan_of(0.0, walls=ROOM)
    with pytest.raises(UnusableReading, match="odometry"):
        intake.read(scan, Odometry(0.0, 0.0, 0.0, wz=np.nan))
    with pytest.raises(UnusableReading, match="mount"):
        intake.read(scan, STILL, (0, 0, 0, 0, 0, np.nan))
    with pytest.raises(UnusableReading, match="tilted"):
        intake.read(scan, STILL, (0, 0, 0, 0, 1.0, 0))


def test_no_returns_is_an_open_square_unless_walls_have_just_vanished():
    intake = Intake(Robot())
    intake.read(scan_of(0.0, legs(1.0, 1j, 0.0)), STILL)
    assert len(hits(intake.read(scan_of(0.1), STILL))) == 0
    intake.read(scan_of(0.2, walls=ROOM), STILL)
    for step in range(3, 60):
        with pytest.raises(UnusableReading, match="vanished"):
            intake.read(scan_of(step / 10), STILL)
    assert len(hits(intake.read(scan_of(6.0, walls=ROOM), STILL))) == 720


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(
        arrays(np.float32, st.integers(2, 400), elements=st.floats(width=32) | st.floats(0.25, 4, width=32)), max_size=4
    ),
    st.floats(-0.9, 0.9) | st.floats(0.002, 0.02),
    st.sampled_from([None, STILL]),
)
def test_any_ranges_give_finite_tracks_or_a_refusal(scans, increment, odometry):
    intake, tracker = Intake(Robot()), Tracker()
    for step, ranges in enumerate(scans):
        try:
            sweeps = intake.read(Scan(step / 10, ranges, 1.0, increment, 0.0, 10.0), odometry)
        except UnusableReading:
            continue
        tracks = tracker.update(sweeps)
        assert all(np.isfinite(tracks[name]).all() for name in tracks.dtype.names)
        assert np.isfinite([sweeps[name] for name in ("x", "y", "yaw")]).all()


def test_scan_matching_follows_a_turning_robot_among_walkers():
    intake = Intake(Robot(lidar_mount=(0.2, 0, 0, 0, 0, 0)))
    for step in range(60):
        time = step / 10
        yaw = 0.08 * time**2
        at = 1.2j * (1 - np.exp(1j * yaw))
        walkers = legs(-2 - 1j, 0.8, time) + legs(3 - 1.5j, -0.7 + 0.1j, time)
        sweep = intake.read(scan_of(time, walkers, box(5, 4, 1j), at + 0.2 * np.exp(1j * yaw), yaw), None)[0]
        assert abs(sweep["x"] + 1j * sweep["y"] - at) < 0.05 and abs(sweep["yaw"] - yaw) < 0.02


def test_scan_matching_does_not_take_a_lone_walker_for_the_world():
    intake = Intake(Robot())
    for step in range(30):
        sweep = intake.read(scan_of(step / 10, [(2 + 0.05j * step, 0.3)]), None)[0]
    assert (sweep["x"], sweep["y"], sweep["yaw"]) == (0, 0, 0)


@pytest.mark.parametrize(("increment", "offset"), [(0.1 / 720, 0.0), (0.1 / 720, -0.1), (-0.1 / 720, 0.1)])
def test_motion_during_a_sweep_is_taken_out(increment, offset):
    angles, times = 2 * np.pi * (np.arange(720) / 720 - 0.5), offset + increment * np.arange(720)
    at = 1.0 * (np.exp(2j * times) - 1) / 2j  # 1 m/s and 2 rad/s
    scan = Scan(0.0, cast(at, angles + 2 * times, POST, ROOM), -np.pi, np.pi / 360, 0.05, 10.0, increment, offset)

    def worst_miss(scan):
        points = hits(Intake(Robot()).read(scan, Odometry(0, 0, 0, vx=1.0, wz=2.0)))
        local = points - (0.6 + 0.4j)
        return np.abs([abs(local.real) - 3.1, abs(local.imag) - 2.3, abs(points - POST[0][0]) - 0.25]).min(0).max()

    assert worst_miss(scan) < 0.045 and worst_miss(replace(scan, time_increment=0.0, time_offset=0.0)) > 0.3


def test_an_older_lidar_is_carried_into_the_newest_frame_until_it_falls_silent():
    intake = Intake(Robot())
    intake.read(replace(scan_of(0.0, POST, noise=0), name="rear"), STILL)
    sweeps = intake.read(replace(scan_of(0.1, at=0.2, yaw=0.5), name="front"), Odometry(0.2, 0.0, 0.5))
    assert sweeps["repeated"].tolist() == [True, False] and sweeps["age"] == pytest.approx([0.1, 0])
    assert np.abs(hits(sweeps) * np.exp(0.5j) + 0.2 - POST[0][0]) == pytest.approx(0.25, abs=1e-3)
    assert intake.read(replace(scan_of(0.5), name="front"), STILL)["count"].tolist() == [0, 720]


def test_one_unusable_reading_does_not_stop_the_other_lidars():
    intake, good = Intake(Robot()), replace(scan_of(0.0, walls=ROOM), name="front")
    sweeps = intake.read([good, replace(good, name="rear", ranges=np.full(720, np.nan))], STILL)
    assert sweeps["count"].tolist() == [720, 0] and "no usable reading" in intake.faults["rear"]
    with pytest.raises(UnusableReading, match="its own name or mount"):
        intake.read([good, good], STILL)
