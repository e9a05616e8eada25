"""Odometry, frames and lidars as real drivers give them. The nodes place them with the same `PoseSource`."""

import math
import struct
from dataclasses import astuple

import made_bags as made
import numpy as np
import pytest
from rosbags import rosbag1

from crowdnav_occ import Navigator, Robot
from crowdnav_occ.bags.topics import Selection
from crowdnav_occ.errors import InputError
from crowdnav_occ.evaluation.bags.recording import Recording
from crowdnav_occ.perception.sensing.transforms import Transform
from crowdnav_occ.settings import Settings

SCANS, ODOMETRY = made.every(0.1, 3, "/scan", made.scan), made.every(0.04, 3.1, "/odom", made.odometry)
MOUNT = [(0.0, "/tf_static", made.mount())]
REAR = (-0.3, 0.1, 0.3, 0.0, 0.0, 2.5)


@pytest.fixture
def record(tmp_path):
    def record(entries, settings=None, **selection):
        bag = made.write_bag(tmp_path / f"bag{len(list(tmp_path.iterdir()))}", entries)
        return Recording(bag, Selection(**selection), settings=Settings().updated(settings or {}))

    return record


def assert_follows_the_base(recording, mount=made.MOUNT):
    moments = list(recording)
    assert len(moments) == 30
    for moment in moments[10:]:
        expected = (*made.robot_at(moment.time), made.SPEED, 0, made.TURN_RATE)
        assert astuple(moment.odometry) == pytest.approx(expected, abs=2e-3)
        assert moment.mount == (mount and pytest.approx(mount))


def parts(pose):
    return dict(zip("xyz", pose[:3], strict=True)), dict(zip("xyzw", pose[3:], strict=True))


def link(parent, child, pose, stamp=0.0):
    transform = dict(zip(("translation", "rotation"), parts(pose), strict=True))
    stamped = {"header": made.header(stamp, parent), "child_frame_id": child, "transform": transform}
    return "tf2_msgs/msg/TFMessage", {"transforms": [stamped]}


def sensor_odometry(child, mount, filled=True):
    def make(time):
        pose = Transform.planar(*made.robot_at(time)) @ mount
        linear = mount.inverse().rotate(made.SPEED - made.TURN_RATE * mount.y, made.TURN_RATE * mount.x, 0)
        vectors = linear, mount.inverse().rotate(0, 0, made.TURN_RATE)
        twist = {
            key: dict(zip("xyz", each, strict=True)) for key, each in zip(("linear", "angular"), vectors, strict=True)
        }
        values = {
            "header": made.header(time, "odom"),
            "child_frame_id": child,
            "twist": {"twist": twist} if filled else {},
        }
        position, orientation = parts(pose)
        return "nav_msgs/msg/Odometry", values | {"pose": {"pose": {"position": position, "orientation": orientation}}}

    return made.every(0.04, 3.1, "/odom", make)


@pytest.mark.parametrize("filled", [True, False])
@pytest.mark.parametrize("tree", ["below the base", "above the base", "unusual base"])
def test_odometry_of_a_sensor_is_carried_over_to_the_base(record, tree, filled):
    imu, base = (
        Transform.from_mount((0.3, 0.1, 0.5, math.pi, 0.4, 2.0)),
        "chassis" if tree == "unusual base" else "base_link",
    )
    joint = link("imu", base, imu.inverse()) if tree == "above the base" else link(base, "imu", imu)
    static = [(0.0, "/tf_static", each) for each in (joint, link(base, "laser", Transform.from_mount(made.MOUNT)))]
    recording = record(static + SCANS + sensor_odometry("imu", imu, filled))
    assert_follows_the_base(recording)
    assert recording.survey.base_frame == base
    assert any("twist" in note for note in recording.survey.notes) != filled


@pytest.mark.parametrize(
    "settings", [{"robot": {"lidar_mount": made.MOUNT}}, {"frames": {"mounts": {"laser": made.MOUNT}}}]
)
def test_odometry_of_the_lidar_with_its_mount_only_in_the_settings(record, settings):
    assert_follows_the_base(record(SCANS + sensor_odometry("laser", Transform.from_mount(made.MOUNT)), settings))


def test_a_lidar_on_a_base_link_that_hangs_beside_the_odometrys_child(record):
    def moving(child):
        return made.every(0.05, 3.1, "/tf", lambda time: made.transform(time, "odom", child, *made.robot_at(time)))

    odometry = sensor_odometry("base_footprint", Transform())
    assert_follows_the_base(record(MOUNT + SCANS + odometry + moving("base_link") + moving("base_footprint")))


def test_the_base_frame_can_be_named(record):
    arm = [(0.0, "/tf_static", link("body", "arm/base_link", Transform.planar(0.2, 0, 1)))]
    arm += [(0.0, "/tf_static", link("body", "laser", Transform.from_mount(made.MOUNT)))]
    assert_follows_the_base(record(arm + SCANS + sensor_odometry("body", Transform()), {"frames": {"base": "body"}}))


def test_a_twist_in_the_world_frame_is_corrected_and_noted(record):
    def in_world(time):
        kind, values = made.odometry(time + 10, time)
        values["twist"]["twist"]["linear"] = {
            "x": made.SPEED * math.cos(2 + 0.2 * time),
            "y": made.SPEED * math.sin(2 + 0.2 * time),
        }
        return kind, values

    recording = record(MOUNT + SCANS + made.every(0.04, 3.1, "/odom", in_world))
    for moment in list(recording)[10:]:
        assert astuple(moment.odometry)[3:] == pytest.approx((made.SPEED, 0, made.TURN_RATE), abs=2e-3)
    assert "linear twist contradicts its poses" in recording.survey.notes[-1]


@pytest.mark.parametrize("prefix", ["", "robot1/"])
def test_odometry_in_tf_with_no_transform_to_the_lidar(record, prefix):
    def moving(time):
        return made.transform(time, f"{prefix}odom", f"{prefix}base_footprint", *made.robot_at(time))

    recording = record(SCANS + made.every(0.05, 3.1, "/tf", moving))
    assert_follows_the_base(recording, mount=None)
    assert "lidar_mount" in recording.survey.notes[0]


def test_a_goal_in_a_frame_fixed_to_odom_stays_put(record):
    dock = [(0.0, "/tf_static", made.transform(0, "odom", "dock", 3, 1, math.pi / 2))]
    moments = list(record(made.drive() + dock + [(0.95, "/goal_pose", made.goal(0.95, "dock", 1, 0))]))
    np.testing.assert_allclose([moment.goal for moment in moments[10:]], [(3, 2, math.pi / 2)] * 20, atol=1e-9)


@pytest.mark.parametrize("frame", ["odom", "map"])
def test_a_cloud_in_a_fixed_frame_is_cast_from_the_robot(record, frame):
    away, angles = Transform.planar(40, -20, 1.0), np.linspace(0, math.tau, 900)
    ring = np.column_stack([np.cos(angles), np.sin(angles), np.zeros(900)])
    world = np.vstack([*(ring * radius for radius in (1.5, 2, 3, 4)), ring * 5 + (0, 0, 0.5)])
    map_from_odom = Transform.planar(3, 4, 0.5) if frame == "map" else Transform()

    def cloud(time):
        return made.cloud(time, frame, (map_from_odom @ away).apply(world))

    odometry = made.every(0.04, 3.1, "/odom", made.odometry)
    for time, _, (_, values) in odometry:
        pose = away @ Transform.planar(*made.robot_at(time))
        values["pose"]["pose"] = made.pose(pose.x, pose.y, pose.yaw)
    static = [(0.0, "/tf_static", link("map", "odom", map_from_odom))]
    last = list(record(static + odometry + made.every(0.5, 3, "/points", cloud)))[-1]
    expected = Transform.planar(*made.robot_at(2.5)).inverse().apply(world)
    np.testing.assert_allclose(Transform.from_mount(last.mount).apply(last.reading.points), expected, atol=1e-3)
    navigator = Navigator(Robot())
    navigator.step(last.reading, last.odometry)
    ranges = navigator.sweeps["ranges"][0, : navigator.sweeps["count"][0]]
    assert (np.nanmin(ranges), np.nanmax(ranges)) == pytest.approx((5 - 0.74, 5 + 0.74), abs=0.05)


def two_lidars(rear_topic, seconds=3.0):
    return made.every(0.1, seconds, rear_topic, lambda time: made.scan(time + 0.03, frame="rear"), late=0.03)


@pytest.mark.parametrize("rear_topic", ["/rear_scan", "/scan"])
def test_two_lidars_on_separate_topics_or_one_share_each_moment(record, rear_topic):
    mount = [(0.0, "/tf_static", link("base_link", "rear", Transform.from_mount(REAR)))]
    recording = record(made.drive() + mount + two_lidars(rear_topic, seconds=2))
    moments = list(recording)
    assert 30 <= len(moments) <= 32
    for moment in moments[4:19]:
        assert [reading.name for reading in moment.readings] == ["laser on /scan", f"rear on {rear_topic}"]
        np.testing.assert_allclose([reading.mount for reading in moment.readings], [made.MOUNT, REAR], atol=1e-9)
        assert astuple(moment.odometry)[:3] == pytest.approx(made.robot_at(moment.reading.stamp - made.EPOCH), abs=1e-3)
    assert [fault.message for fault in recording.faults.kinds.values()] == [
        f"rear on {rear_topic} is silent for the last 1.0 s"
    ]


def test_each_of_several_lidars_needs_a_mount(record):
    entries = made.drive() + two_lidars("/rear_scan")
    assert record(entries).topics.lidars == ("/scan",)
    with pytest.raises(InputError, match=r"/rear_scan: no transform .* 'rear'.*frames\.mounts"):
        record(entries, lidar="/scan, rear_scan")
    last = list(record(entries, {"frames": {"mounts": {"rear": REAR}}}))[-1]
    assert last.mount == pytest.approx(REAR) and len(last.readings) == 2


def test_an_early_ros_1_header(tmp_path):
    floats = "angle_min angle_max angle_increment time_increment scan_time range_min range_max".split()
    definition = "Header header\n" + "".join(f"float32 {name}\n" for name in floats)
    definition += f"float32[] ranges\nfloat32[] intensities\n{'=' * 80}\n"
    definition += "MSG: roslib/Header\nuint32 seq\ntime stamp\nstring frame_id\n"
    with rosbag1.Writer(tmp_path / "old.bag") as bag:
        topic = bag.add_connection("/scan", "sensor_msgs/msg/LaserScan", msgdef=definition, md5sum="0" * 32)
        bag.write(topic, 10**11, struct.pack("<4I5s7fI2fI", 0, 100, 0, 5, b"laser", 0, 1, 1, 0, 0, 0, 8, 2, 3, 4, 0))
    (moment,) = Recording(tmp_path / "old.bag")
    assert (moment.reading.stamp, moment.reading.ranges.tolist()) == (100, [3, 4])
