"""Drivers, clocks and bases that do not behave, against the real nodes."""

import re
import signal

import numpy as np
import pytest
import rclpy
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import TwistStamped
from nav_msgs.msg import Odometry
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import LaserScan, PointCloud2

from crowdnav_occ.perception.sensing.messages import stamp_of
from crowdnav_occ.ros.io.endpoints import NEWEST
from crowdnav_occ.sim.hardware import Lidar
from crowdnav_occ.sim.scene import Walker
from ros.rig import START, STOP, room

X, Y = START
YEAR = 365 * 86400.0


def test_best_effort_publishers_work_as_reliable_ones_do(rig, monkeypatch):
    monkeypatch.setattr(rig, "scans", rig.create_publisher(LaserScan, "scan", NEWEST))
    monkeypatch.setattr(rig, "odometry", rig.create_publisher(Odometry, "odom", NEWEST))
    rig.wait(lambda: rig.scans.get_subscription_count() and rig.odometry.get_subscription_count())
    rig.run(1.0)
    rig.send_goal(X + 2, Y)
    rig.arrive(X + 2, Y)


@pytest.mark.parametrize("topic", ["scan", "odom"])
def test_a_silent_topic_is_named_in_the_log_and_in_diagnostics(rig, topic):
    name, logged = f"{rig.stack.namespace}/{topic}", len(rig.stack.log)
    rig.silent.add(topic)
    rig.run(1.0)
    rig.diagnostics = {}
    rig.run_until_reported(lambda: name in rig.diagnostics and "silent" in rig.diagnostics[name].message)
    assert rig.diagnostics[name].level == rig.diagnostics["status"].level == DiagnosticStatus.ERROR
    assert f"{name} has been silent" in rig.stack.log[logged:]
    assert f"{name} has been silent" in rig.status


def test_a_missing_base_and_one_that_expects_the_other_type_are_reported(rig):
    rig.set_off()
    context = rclpy.Context()  # DDS allows one participant only one type for a topic
    rclpy.init(args=[], context=context, signal_handler_options=SignalHandlerOptions.NO)
    rig.destroy_subscription(rig.command_subscription)
    try:
        rig.run_until_reported(lambda: f"nobody listens to {rig.stack.namespace}/cmd_vel" in rig.status)
        base = rclpy.create_node("wheels", namespace=rig.stack.namespace, context=context)
        base.create_subscription(TwistStamped, "cmd_vel", print, 1)
        rig.run_until_reported(lambda: "wheels expects TwistStamped" in rig.status)
        assert "ros.stamped_commands to true" in rig.diagnostics["cmd_vel"].message
        assert "wheels expects TwistStamped" in rig.stack.log
        base.destroy_node()
    finally:
        context.shutdown()
        rig.listen_to_commands()
    rig.run_until_reported(lambda: "cmd_vel" not in rig.status)


@pytest.mark.parametrize("offset", [-0.2, 0.2])
def test_it_drives_on_stamps_that_are_slightly_off(rig, offset):
    rig.scan_offset = offset
    rig.run(1.0)
    rig.send_goal(X + 2, Y)
    rig.arrive(X + 2, Y)


@pytest.mark.parametrize("offset", [-5.0, 5.0, YEAR])
def test_it_stops_on_stamps_that_are_far_off_and_gives_the_offset(rig, offset):
    rig.set_off()
    rig.scan_offset, start = offset, rig.time
    rig.run(1.0)
    assert rig.last_motion().time - start <= 0.5
    figure, side = re.search(r"scan: its stamps are ([\d.]+) s (ahead|behind)", rig.status).groups()
    assert float(figure) == pytest.approx(abs(offset), abs=0.15) and (side == "ahead") == (offset > 0)
    rig.scan_offset = 0.0
    rig.run_until(lambda: rig.command != STOP, seconds=1)


def test_everything_resets_when_the_clock_jumps_back(rig):
    forecasts = []
    subscription = rig.create_subscription(PointCloud2, "crowdnav/forecasts", forecasts.append, 10)
    trail = [(X + 3, Y + 2), (X + 3, Y + 4)]
    rig.begin(room(walkers=[Walker(trail[0], trail, 1, 0.8)])).set_off()
    rig.run_until(lambda: forecasts and forecasts[-1].width)
    rig.world = room()
    rig.time -= 1.0  # a person who was just seen would otherwise coast for longer than this
    jump = rig.time
    rig.run(0.6)
    rig.destroy_subscription(subscription)
    assert "the clock jumped back" in rig.status
    assert rig.command == STOP
    assert jump < stamp_of(forecasts[-1]) <= rig.time and forecasts[-1].width == 0
    rig.send_goal(X + 2, Y)
    rig.arrive(X + 2, Y)


def test_after_a_stall_it_uses_the_newest_scan_and_not_the_queue(rig):
    latents = []
    subscription = rig.create_subscription(PointCloud2, "crowdnav/latent", latents.append, 100)
    rig.set_off().run_until(lambda: latents)
    processes = set(rig.stack.processes.values())
    for process in processes:
        process.send_signal(signal.SIGSTOP)
    start = rig.time
    try:
        scan, odometry = rig.world.reading()
        for _ in range(5):
            rig.tick(0.1)
            rig.publish_odometry(rig.time, odometry)
            rig.publish_reading(rig.time, scan)
    finally:
        for process in processes:
            process.send_signal(signal.SIGCONT)
    newest = rig.time
    rig.pause(0.2)
    rig.run(0.5)
    rig.destroy_subscription(subscription)
    # While DDS hands over its backlog, the node may catch one scan on the way, but it never works through them.
    assert sum(start + 0.01 < stamp_of(latent) < newest - 0.01 for latent in latents) <= 1
    assert rig.command != STOP


def test_commands_go_out_at_20_hz_with_a_5_hz_lidar_and_cease_after_arrival(rig):
    rig.begin(room(lidar=Lidar(period=0.2)))
    rig.send_goal(X + 3, Y)
    rig.arrive(X + 3, Y)
    times = [heard.time for heard in rig.commands]
    assert len(times) / (times[-1] - times[0]) >= 20 and np.median(np.diff(np.unique(times))) < 0.051
    rig.run(1.0)
    assert rig.command == STOP
    count = len(rig.commands)
    rig.run(2.0)
    assert len(rig.commands) == count
