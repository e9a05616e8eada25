"""What `doctor` makes of what it has heard. No ROS is needed for that."""

import math

import made_bags as made
import numpy as np
import pytest

from crowdnav_occ import Robot
from crowdnav_occ.perception.sensing.transforms import Transform, TransformBuffer
from crowdnav_occ.ros.doctor.diagnosis import Diagnosis
from crowdnav_occ.ros.doctor.survey import Survey
from crowdnav_occ.settings import load_settings

DEGREES = np.arange(-180, 180)
ANGLES = np.radians(DEGREES)
CENTRE = (0, 0, 0.3, 0, 0, 0)


def wall(*wedges):
    """A round room; each wedge is (first degree, last degree, range)."""
    ranges = np.full(len(DEGREES), 4.0, np.float32)
    for first, last, value in wedges:
        ranges[np.logical_and(first <= DEGREES, last >= DEGREES)] = value
    return ranges


def rings(radii_and_heights):
    return np.vstack(
        [np.column_stack([r * np.cos(ANGLES), r * np.sin(ANGLES), 0 * ANGLES + z]) for r, z in radii_and_heights]
    )


ROOM_3D = rings([(1.2, -0.3), (2, -0.3), (3, -0.3), (4, 0.0), (4, 0.4)])


class Heard(Survey):
    """A robot that stands still, with odometry and a base."""

    def __init__(self):
        super().__init__("", transforms={"": TransformBuffer()}, bases=[("/cmd_vel", "Twist", "wheels")])
        self.publish("/odom", lambda time: made.odometry(0, time), still=True)

    def publish(self, topic, make, still=False):
        self.streams = {key: each for key, each in self.streams.items() if key[0] != topic or topic != "/odom"}
        for time in np.arange(20) / 10:
            kind, values = make(time)
            self.topics[topic] = kind.rpartition("/")[2], "reliable"
            values = values | {"twist": {}} if still else values
            self.add(topic, made.build(made.ROS2, kind, values), time, made.EPOCH + time + 0.01)
        return self

    def mount(self, frame, mount):
        self.transforms[""].add("base_link", frame, Transform.from_mount(mount))
        return self

    def scan(self, ranges, topic="/scan", frame="laser", mount=CENTRE, **fields):
        def make(time):
            kind, values = made.scan(time, frame=frame, ranges=ranges)
            return kind, values | fields

        return (self.mount(frame, mount) if mount else self).publish(topic, make)

    def cloud(self, points, topic, frame):
        return self.publish(topic, lambda time: made.cloud(time, frame, points))

    def diagnosed(self, robot="differential"):
        return Diagnosis(self, robot, load_settings(robot))


def test_a_sound_robot_needs_no_change():
    diagnosis = Heard().scan(wall()).diagnosed()
    assert (diagnosis.problems, diagnosis.changes) == ([], {})
    assert "the pipeline set off" in diagnosis.report()


def test_both_of_two_lidars_are_used_but_not_their_merged_scan_or_a_costmap(tmp_path):
    heard = Heard().scan(wall((-180, -100, np.nan), (100, 180, np.nan)), "/front_scan", "front", (0.3, 0, 0.2, 0, 0, 0))
    heard.scan(wall((-180, -100, np.nan), (100, 180, np.nan)), "/b_scan", "rear", (-0.3, 0, 0.2, 0, 0, math.pi))
    heard.scan(wall(), "/scan", "base_link", None).cloud(ROOM_3D, "/local_costmap/voxel_marked_cloud", "odom")
    diagnosis = heard.diagnosed()
    assert diagnosis.problems == [] and "blind from" not in diagnosis.report()
    (file := tmp_path / "robot.yaml").write_text(diagnosis.report().split("robot.yaml:\n\n")[1].split("\n\n")[0])
    assert set(load_settings(str(file)).topics.scan) == {"front_scan", "b_scan"}


def test_a_lidar_that_the_settings_expect_must_be_alive():
    diagnosis = Heard().scan(wall(), "/f_scan", "front", (0.45, 0.29, 0.2, 0, 0, 0)).diagnosed("cart")
    assert diagnosis.problems == ["Nothing arrives on /b_scan."]


def test_a_3d_lidars_cloud_is_preferred_to_its_scan_and_a_scan_to_its_flat_cloud():
    ouster = Heard().scan(wall(), "/ouster/scan", "os_lidar").mount("os_sensor", (0, 0, 0.3, 0, 0, math.pi))
    diagnosis = ouster.cloud(ROOM_3D, "/ouster/points", "os_sensor").diagnosed()
    assert diagnosis.changes == {"topics": {"points": "ouster/points"}, "ros": {"lidar": "points"}}
    assert diagnosis.problems == [] and "perception.min_range" in diagnosis.report()
    assert Heard().scan(wall()).cloud(rings([(4, 0)]), "/cloud", "laser").diagnosed().changes == {}


def test_a_cloud_in_odom_is_preferred_to_the_scan_that_is_cut_from_it():
    heard = Heard().scan(wall(), frame="base_link", mount=None).cloud(ROOM_3D, "/point_cloud2", "odom")
    diagnosis = heard.diagnosed("go2")
    assert diagnosis.problems == [] and diagnosis.settings == load_settings("go2_sdk")


def test_a_scan_and_a_cloud_of_different_lidars_are_both_used():
    heard = Heard().scan(wall(), mount=(0.25, 0, 0.1, 0, 0, 0)).mount("top", CENTRE).cloud(ROOM_3D, "/points", "top")
    assert heard.diagnosed().changes == {"ros": {"lidar": "both"}}


@pytest.mark.parametrize(("value", "code"), [(0.0, "0"), (np.nan, "NaN"), (0.007, "0.007")])
def test_the_drivers_code_for_no_return_is_found(value, code):
    diagnosis = Heard().scan(wall((40, 100, value))).diagnosed()
    assert diagnosis.changes == {"perception": {"zero_is_no_return": True}}
    assert f"sends {code} for no return" in diagnosis.report()
    assert "Nothing came back from 40 to 100 degrees" in diagnosis.report()


def test_blind_wedges_are_named_and_one_ahead_is_a_problem():
    diagnosis = Heard().scan(wall((150, 180, np.nan), (-180, -150, np.nan), (60, 61, np.inf))).diagnosed()
    assert (diagnosis.problems, diagnosis.changes) == ([], {})
    assert "blind from 150 to -150 degrees" in diagnosis.report()
    rear_only = Heard().scan(wall()[:180], angle_min=math.pi / 2, angle_increment=ANGLES[1] - ANGLES[0]).diagnosed()
    assert "cannot drive forwards" in rear_only.problems[0]


def test_a_near_blind_zone_is_named():
    assert (
        "blind within 0.60 m, up to 0.30 m beyond the body" in Heard().scan(wall(), range_min=0.6).diagnosed().report()
    )


def test_self_hits_are_ignored_inside_the_footprint_and_a_problem_just_outside():
    inside = Heard().scan(wall((100, 103, 0.2))).diagnosed()
    assert inside.problems == [] and "4 beams of laser on /scan hit the robot itself" in inside.report()
    assert (
        "at (0.00, 0.33), 0.03 m outside" in Heard().scan(wall((90, 90, 0.33), (91, 94, 0.34))).diagnosed().problems[0]
    )


@pytest.mark.parametrize(
    ("ranges", "mount", "cause"),
    [
        (wall(), None, "'laser' is an unknown frame"),
        (wall(), (0, 0, 0.3, 0, 1.0, 0), "tilted"),
        (wall((-180, 180, np.inf)), CENTRE, "a single return"),
    ],
)
def test_a_lidar_that_it_cannot_drive_on_is_not_approved(ranges, mount, cause):
    heard = Heard().mount("imu", CENTRE).scan(ranges, mount=mount)
    assert cause in " ".join(heard.diagnosed().problems)


def test_a_file_that_up_refuses_is_not_approved(tmp_path):
    (file := tmp_path / "robot.yaml").write_text("models: {policy: missing.pt}")
    assert "missing.pt: no such file" in Heard().scan(wall()).diagnosed(str(file)).problems[0]


def test_the_odometrys_frames_and_twist_are_checked():
    def backwards(time):
        kind, values = made.odometry(time)
        return kind, values | {"twist": {"twist": made.twist(-made.SPEED, made.TURN_RATE)[1]}}

    def of_the_lidar(time):
        kind, values = made.odometry(0, time)
        return kind, values | {"child_frame_id": "laser"}

    assert "twist agrees" in Heard().scan(wall()).publish("/odom", made.odometry).diagnosed().report()
    assert "linear twist contradicts" in Heard().scan(wall()).publish("/odom", backwards).diagnosed().report()
    frozen = Heard().scan(wall()).publish("/odom", lambda time: made.odometry(0, time))
    assert "its pose stands still" in frozen.diagnosed().problems[0]
    carried = Heard().scan(wall()).publish("/odom", of_the_lidar, still=True).diagnosed()
    assert carried.problems == [] and "follows 'laser', and is carried over to 'base_link'" in carried.report()
    adrift = Heard().scan(wall(), mount=None).publish("/odom", of_the_lidar, still=True).diagnosed()
    assert "to no base_link" in adrift.problems[0]


def test_the_odometry_that_tf_agrees_with_is_chosen():
    heard = Heard().scan(wall())
    heard.transforms[""].add("odom", "base_link", Transform.planar(*made.robot_at(5)), made.EPOCH + 1.9)
    assert "/odom and TF disagree" in heard.diagnosed().problems[0]
    diagnosis = heard.publish("/odometry/filtered", lambda time: made.odometry(5, time), still=True).diagnosed()
    assert (diagnosis.problems, diagnosis.changes) == ([], {"topics": {"odom": "odometry/filtered"}})


def test_nav2s_footprint_and_limits_describe_a_generic_robot_and_enlarge_a_known_one():
    footprint = "[[0.4, 0.25], [-0.3, 0.25], [-0.3, -0.25], [0.4, -0.25]]"
    heard = Heard().scan(wall())
    heard.nav2 = {
        "local_costmap/local_costmap": {"footprint": footprint, "robot_radius": 0.1},
        "controller_server": {"FollowPath.vx_max": 0.7, "FollowPath.vx_min": -0.2, "FollowPath.ax_min": -0.9},
    }
    expected = Robot(footprint=footprint, max_speed=0.7, max_reverse_speed=0.2, max_acceleration=0.9)
    assert heard.diagnosed().settings.robot == expected
    assert heard.diagnosed("jackal").changes["robot"] == {"footprint": footprint}
    assert "robot" not in heard.diagnosed("cart").changes
