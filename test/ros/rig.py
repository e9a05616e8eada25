"""A simulated robot on the other end of DDS, whose drivers can be made to misbehave.

On simulated time it waits for the nodes' answer to each message, so a test runs as fast as the machine allows.
"""

import math
import time
from dataclasses import dataclass

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.msg import Path
from rclpy.executors import SingleThreadedExecutor
from rosgraph_msgs.msg import Clock
from tf2_msgs.msg import TFMessage

from crowdnav_occ import Command, Robot
from crowdnav_occ.perception.sensing.messages import command_from, stamp_of
from crowdnav_occ.perception.sensing.transforms import Transform
from crowdnav_occ.ros.io.endpoints import subscribe
from crowdnav_occ.ros.io.outgoing import header_message, time_message, transform_message
from crowdnav_occ.ros.tools.feed import ODOM, Feed
from crowdnav_occ.sim.hardware import Lidar
from crowdnav_occ.sim.scenario import Scenario, Setup
from crowdnav_occ.sim.scene import Scene, outline
from crowdnav_occ.sim.world import World

TICK = 0.05  # s between /clock messages
PATIENCE = 0.25  # s of wall time for an answer; the nodes take a longer silence of /clock for a fault
MOUNT = Transform(z=0.2)
START = (37.0, -12.0)
STOP = Command()


def room(walls=(), walkers=(), heading=0.0, lidar=None, robot=None):
    """A hall that reaches 5 m behind and beside START and 30 m ahead; `walls` are relative to START."""
    x, y = START
    walls = [*outline([(-5, -5), (30, -5), (30, 5), (-5, 5)], closed=True), *walls]
    placed = [(x + x1, y + y1, x + x2, y + y2) for x1, y1, x2, y2 in walls]
    world = World(Scenario(people=0))
    scene = Scene(START, (x + 25, y), placed, walkers=list(walkers))
    world.begin(Setup(scene, robot or Robot(), lidar or Lidar(), legs=False))
    world.bases["yaw"] = world.bases["odom_yaw"] = heading
    world.advance(np.arange(1), 0.0)
    return world


@dataclass(frozen=True)
class Heard:
    time: float  # its stamp, or the rig's time when it came
    wall: float  # time.perf_counter()
    command: Command


class Rig(Feed):
    """Put topic names in `silent` to stop them. `map` is the map's pose in the odometry frame, or None."""

    def __init__(self, stack, stamped=False, **options):
        super().__init__("rig", namespace=stack.namespace, **options)
        self.stack = stack
        self.commands, self.statuses, self.diagnostics = [], [], {}
        self._clock_publisher = self.create_publisher(Clock, "clock", 1)
        self._kind = TwistStamped if stamped else Twist
        self.listen_to_commands()
        self.create_subscription(DiagnosticArray, "diagnostics", self._take_diagnostics, 10)
        self._decided = -math.inf
        if stack.simulated:
            self.create_subscription(Path, "crowdnav/route", self._take_route, 10)
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self)
        self.publish_mount(MOUNT)
        self.time = 1000.0

    def begin(self, world=None, ready=True):
        """Start afresh in another world. On simulated time the clock jumps back, which makes the nodes forget."""
        self.world, self.silent, self.map, self.scan_offset = world or room(), set(), None, 0.0
        self._period, self._answered = self.world.setups[0].lidar.period, False
        self.commands.clear()
        if self.stack.simulated:
            self.wait(lambda: self._clock_publisher.get_subscription_count())
            for self.time in (2000.0, 1000.0):
                for _ in range(4):  # every process has to see both
                    self.tick(TICK)
                    self.pause(0.02)
        self._decided = -math.inf
        if ready:
            self.run_until(lambda: self.status and not self.status.startswith("stopped"), seconds=60)
        self.ready_at = time.perf_counter()
        self.run(0.5)
        self.commands.clear()
        self.statuses.clear()
        self.diagnostics = {}
        return self

    # What the nodes say.

    def listen_to_commands(self):
        self.command_subscription = subscribe(self, self._kind, "cmd_vel", self._take_command, 100)

    def _take_command(self, message):
        sent = stamp_of(message) if self._kind is TwistStamped else self.time
        self.commands.append(Heard(sent, time.perf_counter(), command_from(message)))

    def take_status(self, message):
        super().take_status(message)
        self.statuses.append(message.data)

    def _take_diagnostics(self, message):
        self.diagnostics = {status.name.partition(": ")[2]: status for status in message.status}

    def _take_route(self, message):
        self._decided = stamp_of(message)

    @property
    def command(self):
        return self.commands[-1].command if self.commands else STOP

    @property
    def position(self):
        odometry = self.world.reading()[1]
        return odometry.x, odometry.y

    def commands_since(self, start):
        return [heard.command for heard in self.commands if heard.time >= start]

    def last_motion(self):
        """When the stop came that ended the last motion."""
        moving = max(index for index, heard in enumerate(self.commands) if heard.command != STOP)
        return self.commands[moving + 1]

    # Time.

    def pause(self, seconds, condition=lambda: False):
        """Take in messages for some wall time, or until the condition holds."""
        deadline = time.monotonic() + seconds
        while not condition() and (left := deadline - time.monotonic()) > 0:
            self._executor.spin_once(timeout_sec=left)
        return condition()

    def wait(self, condition, seconds=30):
        deadline = time.monotonic() + seconds
        while not self.pause(0.05, condition):
            assert time.monotonic() < deadline, f"{self.status}\n{self.stack.log}"

    def tick(self, seconds):
        if not self.stack.simulated:
            self.time = max(self.time + seconds, time.time())
            self.pause(self.time - time.time())
            return
        self.time, count = round(self.time + seconds, 6), len(self.commands)
        self._clock_publisher.publish(Clock(clock=time_message(self.time)))
        self._answered = self.pause(PATIENCE if self._answered else 0.002, lambda: len(self.commands) > count)

    def step(self):
        """One period of the lidar: the base obeys the last command, and then the sensors report."""
        self.world.obey(self.command if self.commands and self.time - self.commands[-1].time < 0.5 else STOP)
        for _ in range(round(self._period / TICK)):
            self.tick(TICK)
        self.sense(*self.world.reading())

    def sense(self, scan, odometry):
        if self.map and "tf" not in self.silent:  # post-dated, as AMCL's is
            link = transform_message(header_message(self.time + 1, "map"), ODOM, self.map.inverse())
            self.transforms.publish(TFMessage(transforms=[link]))
        if "odom" not in self.silent:
            self.publish_odometry(self.time, odometry)
        if "scan" not in self.silent:
            self.publish_reading(self.time + self.scan_offset, scan)
            self.await_decision(self.time + self.scan_offset)

    def await_decision(self, stamp):
        if self.stack.simulated:
            is_stopped = (self.status or "stopped").startswith("stopped")
            self.pause(0.03 if is_stopped else PATIENCE, lambda: abs(self._decided - stamp) < 1e-3)
            self._executor.spin_once(timeout_sec=0)  # the command, if it was not taken first

    def run(self, seconds):
        for _ in range(round(seconds / self._period)):
            self.step()

    def run_until(self, condition, seconds=30):
        """`seconds` of the rig's time."""
        for _ in range(round(seconds / self._period)):
            if condition():
                return
            self.step()
        assert condition(), f"{self.status}\n{self.stack.log}"

    def run_until_reported(self, condition):
        """For what the nodes report by the wall clock, such as diagnostics."""
        deadline = time.monotonic() + 30
        while not condition():
            assert time.monotonic() < deadline, f"{self.status}\n{self.diagnostics}\n{self.stack.log}"
            self.step()
            self.pause(0.08)

    # Requests.

    def call(self, kind, name, request):
        client = self.create_client(kind, name)
        self.wait(client.service_is_ready)
        answer = client.call_async(request)
        self.wait(answer.done)
        self.destroy_client(client)
        return answer.result()

    def send_goal(self, x, y, yaw=0.0, frame=ODOM):
        self.wait(self.goals.get_subscription_count)
        self.publish_goal(self.time, Transform.planar(x, y, yaw), frame)
        self.pause(0.03)

    def set_off(self):
        """Towards the far end of the room."""
        self.send_goal(START[0] + 25, START[1])
        self.run_until(lambda: self.command.vx > 0.15)
        return self

    def arrive(self, x, y, seconds=30):
        self.run_until(lambda: self.status == "arrived", seconds)
        assert math.dist(self.position, (x, y)) < 0.3

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._executor.shutdown()
        self.destroy_node()
