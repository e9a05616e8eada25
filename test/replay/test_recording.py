"""Finding topics, frames and clocks, and placing each scan."""

import math
import tracemalloc

import made_bags as made
import numpy as np
import pytest

from crowdnav_occ.bags.topics import Selection
from crowdnav_occ.errors import InputError
from crowdnav_occ.evaluation.bags.recording import Recording

SCANS = made.every(0.1, 3, "/scan", made.scan)
MOUNT = [(0.0, "/tf_static", made.mount())]


@pytest.fixture
def record(tmp_path):
    def record(entries, storage="mcap", **selection):
        bag = made.write_bag(tmp_path / f"bag{len(list(tmp_path.iterdir()))}", entries, storage)
        return Recording(bag, Selection(**selection))

    return record


def assert_placed(recording, count=30, first=0.0):
    moments = list(recording)
    assert len(moments) == count
    for index, moment in enumerate(moments):
        x, y, yaw = made.robot_at(first + index * 0.1)
        odometry = moment.odometry
        assert (odometry.x, odometry.y) == pytest.approx((x, y), abs=1e-3)
        assert math.remainder(odometry.yaw - yaw, math.tau) == pytest.approx(0, abs=1e-3)
        assert moment.mount == pytest.approx(made.MOUNT)
    return moments


def odometry_link(time):
    return made.transform(time, "/odom", "/base_link", *made.robot_at(time))


@pytest.mark.parametrize("storage", ["mcap", "sqlite3", "ros1"])
def test_starting_30_seconds_in_still_finds_the_static_transforms_and_the_goal(record, storage):
    entries = [entry for entry in made.drive(33) if not 1 < entry[0] < 28]
    recording = record([*entries, (2.0, "/goal_pose", made.goal(2, "odom", 4, 1))], storage, start=30, end=31.95)
    moments = assert_placed(recording, 20, first=30)
    assert moments[0].time == pytest.approx(30)
    assert {moment.goal for moment in moments} == {(4, 1, 0)}


def test_a_transform_recorded_50_ms_after_its_scan_is_used(record):
    moments = assert_placed(record(MOUNT + SCANS + made.every(0.1, 3, "/tf", odometry_link, late=0.05)))
    assert (moments[9].odometry.vx, moments[9].odometry.wz) == pytest.approx((made.SPEED, made.TURN_RATE), abs=1e-3)


def test_a_mount_that_is_sent_again_and_again_then_moves_is_followed(record):
    def link(time):
        return made.transform(time, "base_link", "laser", 0.2, 0.0, max(time - 1.5, 0.0))

    entries = SCANS + made.every(0.04, 3.1, "/odom", made.odometry) + made.every(0.03, 3.1, "/tf", link, late=0.02)
    for storage in ("mcap", "ros1"):
        yaws = [moment.mount[5] for moment in record(entries, storage)]
        assert yaws == pytest.approx(np.maximum(np.arange(30) * 0.1 - 1.5, 0), abs=1e-4)


def test_a_mount_sent_once_on_tf_holds(record):
    assert_placed(record([(1.0, "/tf", made.mount(1.0)), *made.drive()[1:]]))


def test_without_odometry_or_transforms_it_says_what_it_assumes(record):
    recording = record(SCANS)
    assert [(moment.odometry, moment.mount) for moment in recording] == [(None, None)] * 30
    assert "lidar_mount" in recording.survey.notes[0]
    assert "matching scans" in recording.survey.notes[1]


def test_odometry_can_be_turned_off(record):
    assert {(moment.odometry, moment.mount is None) for moment in record(made.drive(), odom="none")} == {(None, False)}


def test_several_lidars_name_the_choice(record):
    entries = made.every(0.1, 1, "/front", made.scan) + made.every(0.1, 2, "/rear", made.scan)
    with pytest.raises(InputError, match="choose with --lidar one of /front, /rear"):
        record(entries)
    with pytest.raises(InputError, match="--lidar /side is not one of /front, /rear"):
        record(entries, lidar="/side")
    assert len(list(record(entries, lidar="rear"))) == 20
    assert record(entries + SCANS).topics.lidar == "/scan"


def test_each_robot_in_a_bag_gets_its_own_topics(record):
    other = [(0.0, "/a/tf_static", made.transform(0, "base_link", "laser", 9, 9, 0))]
    other += made.every(0.1, 3, "/a/odom", lambda time: made.odometry(time + 5, time))
    assert_placed(record(other + [(time, f"/b{topic}", message) for time, topic, message in made.drive()]))


def test_topics_without_a_leading_slash(record):
    assert_placed(record([(time, topic[1:], message) for time, topic, message in made.drive()], "ros1"))


def test_unknown_types_are_passed_over(record):
    assert_placed(record([*made.drive(), (1.0, "/bump", ("acme/msg/Bump", b"\0\1\0\0junk"))]))


@pytest.mark.parametrize("offset", [-130.0, 3e7])
def test_header_and_bag_times_far_apart(record, offset):
    moments = assert_placed(record([(time + offset, *rest) for time, *rest in made.drive()]))
    assert moments[-1].time == pytest.approx(2.9, abs=1e-3)


def test_a_bag_recorded_faster_than_life_keeps_the_pace_of_its_stamps(record):
    moments = assert_placed(record([(time / 100, *rest) for time, *rest in made.drive(15)]), 150)
    assert moments[-1].time == pytest.approx(14.9, abs=1e-3)


@pytest.mark.parametrize(
    ("stamp", "note"), [(lambda time: time - 5000, "paired by time"), (lambda time: -made.EPOCH, "do not advance")]
)
def test_a_lidar_on_its_own_clock(record, stamp, note):
    entries = [entry for entry in made.drive() if entry[1] != "/scan"]
    recording = record(entries + made.every(0.1, 3, "/scan", lambda time: made.scan(time, stamp(time))))
    assert_placed(recording)
    assert note in recording.survey.notes[0]


def test_stamps_that_start_again_are_followed_and_reported(record):
    recording = record(made.drive(12) + [(time + 12.2, *rest) for time, *rest in made.drive(2)])
    moments = list(recording)
    assert [moment.odometry.yaw for moment in moments[120:]] == pytest.approx(np.arange(20) * 0.02, abs=1e-4)
    assert np.all(np.diff([moment.time for moment in moments]) > 0)
    assert [fault.message for fault in recording.faults.kinds.values()] == ["the lidar's stamps jump back by 11.900 s"]


def test_scans_without_odometry_and_broken_messages_are_counted(record):
    entries = [entry for entry in made.drive(6) if not (entry[1] == "/odom" and 1.99 < entry[0] < 4.05)]
    recording = record([*entries, (5.05, "/scan", ("sensor_msgs/msg/LaserScan", b"\0\1\0\0short"))])
    assert len(list(recording)) == 60 - 11
    faults = recording.faults.kinds.values()
    assert sum(fault.count for fault in faults if "the nearest odometry" in fault.message) == 11
    assert sum(fault.count for fault in faults if "on /scan cannot be decoded" in fault.message) == 1


def test_a_goal_in_map_follows_its_jumps_and_one_in_the_base_is_fixed(record):
    drift = made.every(0.1, 3, "/tf", lambda time: made.transform(time, "map", "odom", float(time > 1.45), 0, 0))
    goals = [
        (0.45, "/goal_pose", made.goal(0.45, "map", 4, 1)),
        (1.95, "/goal_pose", made.goal(1.95, "base_link", 1, 0)),
    ]
    found = [moment.goal for moment in record(made.drive() + drift + goals)]
    x, y, yaw = made.robot_at(2.0)
    assert found[:5] == [None] * 5
    expected = [(4, 1, 0)] * 10 + [(3, 1, 0)] * 5 + [(x + math.cos(yaw), y + math.sin(yaw), yaw)] * 10
    np.testing.assert_allclose(found[5:], expected, atol=1e-3)


def test_a_goal_in_an_unknown_frame_is_reported(record):
    recording = record([*made.drive(), (0.0, "/goal_pose", made.goal(0, "mars", 4, 1))])
    assert {moment.goal for moment in recording} == {None}
    assert "'mars' is an unknown frame" in next(iter(recording.faults.kinds.values())).message


def test_a_recorded_command_lapses(record):
    commands = [moment.command for moment in record([*made.drive(), (0.95, "/cmd_vel", made.twist(0.3, 0.2))])]
    assert [index for index, command in enumerate(commands) if command] == [10, 11, 12, 13, 14]


def test_a_bag_without_lidar_lists_its_topics(record):
    with pytest.raises(InputError, match=r"no LaserScan or PointCloud2 messages; its topics: /odom \(Odometry, 5\)"):
        record(made.every(0.1, 0.5, "/odom", made.odometry))
    with pytest.raises(InputError, match="holds no messages"):
        record([], "sqlite3")


def test_a_range_outside_the_bag_is_refused(record):
    with pytest.raises(InputError, match=r"--start 9 is past its end at 2\.9 s"):
        record(SCANS, start=9)
    with pytest.raises(InputError, match="--end 1 is not after --start 2"):
        record(SCANS, start=2, end=1)


@pytest.mark.parametrize("storage", ["sqlite3", "ros1"])
def test_memory_is_flat_on_a_bag_ten_times_longer(record, storage):
    ranges = made.ranges_at(0)

    def peak(seconds):
        scans = made.every(0.25, seconds, "/scan", lambda time: made.scan(time, ranges=ranges))
        recording = record(MOUNT + scans + made.every(0.25, seconds, "/odom", made.odometry), storage)
        tracemalloc.start()
        assert sum(1 for _ in recording) == seconds * 4
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(150) < peak(15) + 100_000  # the long bag's scans alone are 1.7 MB
