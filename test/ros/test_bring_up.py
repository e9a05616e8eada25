"""Other robots, other nodes, and the commands that get a robot going."""

import subprocess
from dataclasses import replace

import numpy as np
import pytest
from geometry_msgs.msg import PoseArray
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from nav_msgs.msg import Odometry
from rclpy.node import Node
from sensor_msgs.msg import LaserScan, PointCloud2
from std_msgs.msg import Bool

from crowdnav_occ import Cloud, Command
from crowdnav_occ.evaluation.bags.recording import Recording
from crowdnav_occ.perception.sensing.transforms import Transform
from crowdnav_occ.ros.io.endpoints import LATCHED
from crowdnav_occ.ros.io.outgoing import header_message, pose_message, scan_message
from crowdnav_occ.ros.io.records import records_from, records_message
from crowdnav_occ.ros.io.wiring import FORECASTS
from crowdnav_occ.settings import load_settings
from ros.rig import START, STOP, Rig, room
from ros.stack import CLI, START_TIMEOUT, Stack

X, Y = START


def watch_forecasts(rig):
    seen = []
    keep = lambda message: seen.append(records_from(message, FORECASTS.record, FORECASTS.most))  # noqa: E731
    rig.create_subscription(PointCloud2, FORECASTS.topic, keep, 10)
    return seen


def test_a_jackal_with_a_remapped_lidar_in_its_base_frame_and_a_clock_of_its_own(ros):
    options = {"robot": "jackal", "rules": ["scan:=front/scan"]}
    with (
        Stack("ros.use_arrival_time:=true", "ros.autostart:=false", **options) as stack,
        Rig(stack, stamped=True) as rig,
    ):
        rig.odometry = rig.create_publisher(Odometry, "platform/odom/filtered", 10)
        rig.destroy_publisher(rig.static_transforms)
        scans = rig.create_publisher(LaserScan, "front/scan", 1)
        rig.publish_reading = lambda stamp, scan: scans.publish(
            scan_message(header_message(stamp - 900, "base_link"), scan)
        )
        rig.begin(room(robot=load_settings("jackal").robot), ready=False)
        rig.run_until_reported(lambda: rig.status == "stopped: the policy node is not active")
        for transition in (Transition.TRANSITION_CONFIGURE, Transition.TRANSITION_ACTIVATE):
            request = ChangeState.Request(transition=Transition(id=transition))
            assert rig.call(ChangeState, "policy/change_state", request).success
        rig.run_until_reported(lambda: not rig.status.startswith("stopped"))
        rig.send_goal(X + 4, Y)
        rig.arrive(X + 4, Y)
        assert 0.6 < max(command.vx for command in rig.commands_since(0)) <= 1.2 + 1e-6


def test_a_go2_with_a_cloud_a_detector_of_its_own_and_odometry_without_velocities(ros):
    def publish_cloud(stamp, scan):
        angles = scan.angle_min + scan.angle_increment * np.arange(len(scan.ranges))
        ranges = np.where(np.isfinite(scan.ranges), scan.ranges, np.nan)
        walls = np.column_stack([ranges * np.cos(angles), ranges * np.sin(angles), np.full(len(angles), 0.3)])
        floor = np.column_stack([np.cos(angles), np.sin(angles), np.full(len(angles), -0.2)])
        Rig.publish_reading(rig, stamp, Cloud(stamp, np.vstack([walls, floor])))
        if "detections" not in rig.silent:
            person = pose_message(Transform(X + 0.5 * (stamp - start), Y + 3))
            detections.publish(PoseArray(header=header_message(stamp, "odom"), poses=[person]))

    start, stop = 1000.0, Command(wz=0.001)
    with Stack("ros.lidar:=points", "ros.external_detections:=true", robot="go2") as stack, Rig(stack) as rig:
        detections, forecasts = rig.create_publisher(PoseArray, "detections", 1), watch_forecasts(rig)
        rig.publish_reading = publish_cloud
        rig.publish_odometry = lambda stamp, pose: Rig.publish_odometry(rig, stamp, replace(pose, vx=0, vy=0, wz=0))
        rig.begin(room(robot=load_settings("go2").robot)).set_off().run(1.0)
        (person,) = forecasts[-1][forecasts[-1]["person"] == 1]
        assert (person["y"], person["vx"]) == pytest.approx((Y + 3, 0.5), abs=0.15)
        rig.silent.add("detections")
        rig.run(0.5)
        assert rig.command == stop and "detector" in rig.status
        rig.silent.clear()
        rig.send_goal(X + 3, Y - 1)
        rig.arrive(X + 3, Y - 1)
        assert STOP not in rig.commands_since(0)


def test_a_users_tracker_with_stamps_of_its_own_takes_the_place_of_the_shipped_one(ros):
    def publish_with_tracks(stamp, scan):
        fields = [("id", "u2"), *((name, "f4") for name in ("x", "y", "vx", "vy"))]
        person = np.array([(42, X + 1, Y + 3, 0.0, 0.0)], fields)
        Rig.publish_reading(rig, stamp, scan)
        tracks.publish(records_message(header_message(stamp + offset, frame), person))

    frame, offset = "odom", 0.03
    with Stack(groups=[("occupancy", "predictor", "policy")]) as stack, Rig(stack) as rig:
        tracks, forecasts = rig.create_publisher(PointCloud2, "crowdnav/tracks", 1), watch_forecasts(rig)
        rig.publish_reading = publish_with_tracks
        rig.begin().set_off()
        assert forecasts[-1]["id"].tolist() == [42]
        offset = -0.6  # punctual, but about a past that is too far off to drive on
        rig.run(1.5)
        assert set(rig.commands_since(rig.time - 1)) == {STOP} and "lag behind" in rig.status
        frame = "camera"
        rig.run(0.3)
        assert rig.command == STOP and "in the frame 'camera'" in rig.status


def test_an_emergency_stop_from_before_the_start_is_obeyed(ros):
    with Stack(groups=[]) as stack, Rig(stack) as rig:
        rig.create_publisher(Bool, "emergency_stop", LATCHED).publish(Bool(data=True))
        stack.start("policy")
        rig.begin(ready=False).run_until_reported(lambda: rig.status == "stopped: emergency stop")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--ros-args", "-p", "models.predictor:=missing.pt"], "missing.pt: no such file"),
        (["--ros-args", "-p", f"models.policy:={__file__}"], "damaged"),
        (["--ros-args", "-p", "robot.max_sped:=1.0"], "did you mean 'max_speed'"),
        (["--ros-args", "-p", "robot.radius:=0"], "radius: it should be greater than 0"),
    ],
    ids=["missing model", "damaged model", "unknown key", "impossible value"],
)
def test_a_bad_start_gives_one_line_with_the_cause(arguments, cause):
    done = subprocess.run([*CLI, "up", "--sandbox", *arguments], capture_output=True, text=True, timeout=START_TIMEOUT)
    assert done.returncode == 1
    assert cause in done.stderr and done.stderr.count("\n") == 1, done.stderr


def doctor(rig):
    command = [*CLI, "doctor", "--seconds=2", "--ros-args", "-r", f"__ns:={rig.stack.namespace}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        rig.run_until(lambda: process.poll() is not None, seconds=START_TIMEOUT)
        return process.returncode, process.stdout.read()


def test_the_doctors_configuration_fits_the_robot(ros, tmp_path):
    with Stack(groups=[], simulated=False) as stack, Rig(stack, stamped=True) as rig:
        rig.scans = rig.create_publisher(LaserScan, "front/laser", 1)
        costmap = Node("local_costmap", namespace=f"{stack.namespace}/local_costmap")
        costmap.declare_parameters("", [("footprint", "[]"), ("robot_radius", 0.22)])
        rig.executor.add_node(costmap)
        code, report = doctor(rig.begin(ready=False))
        rig.executor.remove_node(costmap)
        costmap.destroy_node()
        assert code == 0, report
        assert "front/laser" in report and "reliable" in report and "odom -> base_link" in report
        assert f"robot:=robot.yaml namespace:={stack.namespace}" in report
        (tmp_path / "robot.yaml").write_text(report.split("robot.yaml:\n\n")[1].split("\n\n")[0])
        changes = {"topics": {"scan": "front/laser"}, "ros": {"stamped_commands": True}, "robot": {"radius": 0.22}}
        assert load_settings(str(tmp_path / "robot.yaml")) == load_settings().updated(changes)

        rig.scan_offset = -5.0
        rig.destroy_publisher(rig.static_transforms)
        rig.destroy_subscription(rig.command_subscription)
        code, report = doctor(rig)
        assert code == 1
        assert "are +5." in report and "'lidar' is an unknown frame" in report and "Nothing listens" in report
        assert not rig.commands


def test_the_demo_reaches_its_goal_and_leaves_an_animation_and_a_bag(tmp_path):
    out = tmp_path / "my demo"
    command = [*CLI, "demo", "--people=3", f"--out={out}"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=2 * START_TIMEOUT)
    assert done.returncode == 0 and "reached the goal" in done.stdout, done.stderr
    assert (out / "demo.gif").read_bytes().startswith(b"GIF") and (out / "bag" / "bag.mcap").exists()
    moments = list(Recording(out / "bag"))
    assert np.hypot(moments[-1].odometry.x - moments[-1].goal[0], moments[-1].odometry.y - moments[-1].goal[1]) < 0.3
    assert max(moment.command.vx for moment in moments if moment.command) > 0.5
