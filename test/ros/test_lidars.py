"""Several lidars, footprints and a sensor's odometry, against the real nodes."""

import math
from dataclasses import replace

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from rcl_interfaces.srv import GetParameters
from sensor_msgs.msg import LaserScan, PointCloud2
from tf2_msgs.msg import TFMessage

from crowdnav_occ import Cloud, Odometry, Robot
from crowdnav_occ.perception.sensing.transforms import Transform
from crowdnav_occ.ros.io.endpoints import LATCHED
from crowdnav_occ.ros.io.outgoing import header_message, odometry_message, scan_message, transform_message
from ros.rig import MOUNT, START, STOP, Rig, room
from ros.stack import Stack

X, Y = START
OPEN_HALL = "perception.trust_no_return:=true"  # its far end is out of range
FOOTPRINT = "[[0.25, 0.15], [-0.25, 0.15], [-0.25, -0.15], [0.25, -0.15]]"


def sector(scan, middle):
    """200 degrees of an all-round scan, as a lidar that faces that way would send them."""
    angles = scan.angle_min + scan.angle_increment * np.arange(len(scan.ranges))
    turns = np.angle(np.exp(1j * (angles - middle)))
    beams = np.argsort(turns)[abs(np.sort(turns)) < math.radians(100)]
    return replace(scan, ranges=np.asarray(scan.ranges)[beams], angle_min=turns[beams[0]])


def as_cloud(scan):
    hits = np.where(np.isfinite(scan.ranges), scan.ranges, np.nan)
    hits = hits * np.exp(1j * (scan.angle_min + scan.angle_increment * np.arange(len(hits))))
    return Cloud(0.0, np.vstack([np.column_stack([hits.real, hits.imag, 0 * hits.real + z]) for z in (0.1, 0.4)]))


@pytest.mark.parametrize("layout", ["one topic", "a scan, a cloud and a scan"])
def test_it_steps_once_for_all_lidars_and_drives_on_while_one_lives(ros, tmp_path, layout):
    def publish(stamp, scan):
        if "rear" not in rig.silent:
            rear = sector(scan, math.pi)
            rear_scans.publish(scan_message(header_message(stamp - 0.02, "rear"), rear))
            if layout != "one topic":
                Rig.publish_reading(rig, stamp - 0.01, as_cloud(rear), "rear")
        Rig.publish_reading(rig, stamp, sector(scan, 0.0))

    (robot := tmp_path / "robot.yaml").write_text(
        "preset: differential" if layout == "one topic" else "ros: {lidar: both}\ntopics: {scan: [scan, back/scan]}"
    )
    with Stack(OPEN_HALL, f"robot.footprint:='{FOOTPRINT}'", robot=robot) as stack, Rig(stack) as rig:
        rear_scans = rig.scans if layout == "one topic" else rig.create_publisher(LaserScan, "back/scan", 1)
        rear_name = f"rear on {stack.namespace}/scan" if layout == "one topic" else f"{stack.namespace}/back/scan"
        rig.publish_mount(MOUNT @ Transform.planar(0, 0, math.pi), "rear")
        rig.publish_reading, latents = publish, []
        rig.create_subscription(PointCloud2, "crowdnav/latent", latents.append, 100)
        rig.begin(room(robot=Robot(footprint=FOOTPRINT))).set_off()
        latents.clear()
        rig.run(2.0)
        assert 15 <= len(latents) <= 24

        rig.silent.add("rear")
        rig.run(1.0)
        assert rig.command.vx > 0.1 and f"{rear_name} has been silent" in rig.status
        rig.run_until_reported(lambda: "silent" in getattr(rig.diagnostics.get(rear_name), "message", ""))
        assert rig.diagnostics[rear_name].level == DiagnosticStatus.ERROR
        rig.silent.add("scan")
        rig.run(0.6)
        assert rig.command == STOP
        rig.silent.clear()
        rig.run_until(lambda: rig.command != STOP and "silent" not in rig.status, seconds=2)
        answer = rig.call(GetParameters, "policy/get_parameters", GetParameters.Request(names=["robot.footprint"]))
        assert answer.values[0].string_value == FOOTPRINT


def test_odometry_of_a_sensor_that_faces_backwards_and_a_goal_fixed_to_odom(ros):
    def publish_odometry(stamp, base):
        pose = Transform.planar(base.x, base.y, base.yaw) @ imu
        message = odometry_message(header_message(stamp, "odom"), "imu", Odometry(pose.x, pose.y, pose.yaw))
        rig.odometry.publish(message)

    imu = Transform.planar(0.2, 0.1, math.pi)
    with Stack(OPEN_HALL) as stack, Rig(stack) as rig:
        rig.publish_mount(imu, "imu")
        rig.publish_odometry = publish_odometry
        dock = transform_message(header_message(0.0, "odom"), "dock", Transform.planar(X + 3, Y - 1, math.pi / 2))
        rig.create_publisher(TFMessage, "tf_static", LATCHED).publish(TFMessage(transforms=[dock]))
        rig.begin().send_goal(1.0, 0.0, frame="dock")
        rig.arrive(X + 3, Y)
