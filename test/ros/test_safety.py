"""Whatever fails, the robot stops within half a second and says why."""

import math
import signal
import sys
import time
from dataclasses import replace

import numpy as np
import pytest
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from std_msgs.msg import Bool

from crowdnav_occ.perception.sensing.transforms import Transform
from crowdnav_occ.ros.io.endpoints import LATCHED, NEWEST, RELIABLE
from ros.rig import START, STOP, Rig
from ros.stack import Stack

X, Y = START


def assert_stops(rig, reason):
    start = rig.time
    rig.run(1.0)
    assert rig.last_motion().time - start <= 0.5
    assert rig.commands[-1].time > rig.time - 0.2  # it goes on saying stop
    assert reason in rig.status


def assert_resumes(rig):
    rig.run_until(lambda: rig.command.vx > 0.25, seconds=10)


@pytest.mark.parametrize(("topic", "reason"), [("scan", "scan has"), ("odom", "odom has"), ("tf", "'map' to 'odom'")])
def test_it_stops_when_an_input_does_and_resumes(rig, topic, reason):
    rig.map = Transform(1.0, 2.0)
    rig.run(0.3)
    rig.send_goal(X + 20, Y - 2, frame="map")
    assert_resumes(rig)
    rig.silent.add(topic)
    assert_stops(rig, reason)
    rig.silent.clear()
    assert_resumes(rig)


def test_nothing_moves_before_the_inputs_are_fresh(composed):
    composed.silent.add("scan")
    composed.run(0.6)
    composed.send_goal(X + 20, Y)
    composed.run(1.0)
    assert set(composed.commands_since(0)) == {STOP}
    composed.silent.clear()
    assert_resumes(composed)


def test_a_driver_that_repeats_its_last_scan_counts_as_silent(composed, monkeypatch):
    stamp, publish = composed.set_off().time, composed.publish_reading
    monkeypatch.setattr(composed, "publish_reading", lambda _, scan: publish(stamp, scan))
    assert_stops(composed, "scan: its stamps")


def test_an_unusable_scan_stops_it_at_once(rig):
    scan, odometry = rig.set_off().world.reading()
    rig.tick(0.05)
    rig.sense(replace(scan, ranges=np.full(720, np.nan)), odometry)
    rig.pause(0.2, lambda: rig.command == STOP)
    assert rig.command == STOP and "/scan: " in rig.status
    assert_resumes(rig)


def test_odometry_that_is_not_finite_stops_it(composed, monkeypatch):
    publish = composed.set_off().publish_odometry
    monkeypatch.setattr(composed, "publish_odometry", lambda stamp, pose: publish(stamp, replace(pose, x=math.nan)))
    assert_stops(composed, "not finite")


def test_a_restart_of_the_odometry_drops_the_goal(composed):
    composed.set_off().world.bases["odom_x"] = 0.0
    composed.run(0.5)
    assert composed.command == STOP and "the odometry jumped" in composed.status


def test_it_stops_when_simulated_time_does(composed):
    composed.set_off().wait(lambda: composed.command == STOP, seconds=5)
    composed.wait(lambda: "/clock is not running" in composed.status)
    assert_resumes(composed)


@pytest.mark.parametrize("node", ["occupancy", "tracker", "predictor"])
def test_it_stops_when_another_node_dies_and_resumes_with_its_successor(separate, node):
    process = separate.set_off().stack.processes[node]
    process.kill()
    process.wait()
    try:
        assert_stops(separate, node)
    finally:
        separate.stack.start(node)
    separate.run_until_reported(lambda: separate.command.vx > 0.25)


@pytest.mark.parametrize("qos", [LATCHED, RELIABLE, NEWEST], ids=["latched", "reliable", "best effort"])
def test_an_emergency_stop_holds_until_it_is_released(composed, qos):
    def press(engaged):
        button = composed.create_publisher(Bool, "emergency_stop", qos)
        composed.run_until_reported(button.get_subscription_count)
        composed.run(0.3)
        button.publish(Bool(data=engaged))
        composed.pause(0.2, lambda: ("emergency" in composed.status) == engaged)
        composed.destroy_publisher(button)

    composed.set_off()
    press(True)
    try:
        assert_stops(composed, "emergency stop")
        composed.send_goal(X + 20, Y + 1)
        composed.run(2.0)
        assert set(composed.commands_since(composed.time - 2.5)) == {STOP}
    finally:
        press(False)
    assert_resumes(composed)


def test_the_speed_cap_changes_while_driving_and_other_parameters_do_not(composed):
    def set_parameter(name, value):
        request = SetParameters.Request(parameters=[Parameter(name, value=value).to_parameter_msg()])
        return composed.call(SetParameters, "policy/set_parameters", request).results[0].successful

    composed.set_off().run(1.0)
    assert composed.command.vx > 0.5
    try:
        assert set_parameter("control.speed_cap", 0.3)
        composed.run(2.0)
        assert 0.1 < max(command.vx for command in composed.commands_since(composed.time - 1)) <= 0.3 + 1e-6
        assert not any(set_parameter("control.speed_cap", value) for value in (-1.0, math.nan, "fast"))
        assert not set_parameter("robot.max_speed", 2.0)
    finally:
        assert set_parameter("control.speed_cap", 10)
    composed.run_until(lambda: composed.command.vx > 0.5, seconds=3)


def test_deactivating_stops_it_and_drops_the_goal(composed):
    def change(transition):
        request = ChangeState.Request(transition=Transition(id=transition))
        return composed.call(ChangeState, "policy/change_state", request).success

    composed.set_off()
    assert not change(Transition.TRANSITION_ACTIVATE)  # it is active already
    assert change(Transition.TRANSITION_DEACTIVATE)
    try:
        composed.send_goal(X + 20, Y)
        composed.run(1.0)
        assert composed.command == STOP and "not active" in composed.status
    finally:
        assert change(Transition.TRANSITION_ACTIVATE)
    composed.run(1.0)
    assert composed.command == STOP
    composed.set_off()


BREAKS_ON_SIGUSR1 = """
import signal, sys
from crowdnav_occ.cli import main
from crowdnav_occ import Navigator
signal.signal(signal.SIGUSR1, lambda *_: setattr(Navigator, "decide", lambda *_, **__: 1 / 0))
sys.exit(main())
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGUSR1], ids=["INT", "TERM", "exception"])
def test_a_signal_or_an_exception_sends_a_stop_before_the_process_ends(ros, number):
    with Stack(simulated=False, program=(sys.executable, "-c", BREAKS_ON_SIGUSR1)) as stack, Rig(stack) as rig:
        rig.begin().set_off()
        start, process = time.perf_counter(), stack.processes["policy"]
        process.send_signal(number)
        rig.run_until(lambda: process.poll() is not None)
        assert rig.last_motion().wall - start <= 0.5
        assert process.returncode == (number == signal.SIGUSR1)
        assert ("ZeroDivisionError" in stack.log) == ("Traceback" in stack.log) == (number == signal.SIGUSR1)
