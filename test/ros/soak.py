"""A long drive on dropped, late, repeated and garbled messages."""

import math
from bisect import bisect_right
from dataclasses import astuple, replace
from random import Random

import numpy as np

from crowdnav_occ import Robot
from crowdnav_occ.sim.hardware import Lidar
from crowdnav_occ.sim.scenario import Scenario
from crowdnav_occ.sim.world import World
from ros.rig import STOP, Rig

ROBOT = Robot()
STALE = 0.5  # s
FAULTS = ("dropped", "late", "very late", "repeated", "garbled", "speckled")


class Patrol(Rig):
    """Drives to and fro among 20 people with a 10 Hz, 1081-beam lidar. Its stack must send stamped commands."""

    def __init__(self, stack):
        super().__init__(stack, stamped=True)
        self.legs = 0
        self.world = World(Scenario(place="plaza", people=20, robot=ROBOT, lidar=Lidar(beams=1081)))
        self.world.obey(STOP)  # loads the simulator's kernels, which is no part of the nodes' start-up

    def begin_patrol(self):
        self.begin(self.world)
        self._ends, self._sent = [self.position, tuple(self.world.goals()[0])], -math.inf

    def patrol(self, seconds):
        for _ in range(round(10 * seconds)):
            has_goal = self.commands and self.time - self.commands[-1].time < 0.2
            if not has_goal and self.time - self._sent > 1:
                self.legs += self.status == "arrived"
                self.send_goal(*self._ends[(self.legs + 1) % 2])
                self._sent = self.time
            self.step()


class Soak(Patrol):
    """Every few seconds the lidar or the odometry misbehaves, for up to two seconds."""

    def __init__(self, stack, seed=0):
        super().__init__(stack)
        self._rng = Random(seed)
        self._topic = self._fault = self._previous = None
        self._until = math.inf
        self.usable = {"scan": [], "odom": []}  # when a message was sent that could be driven on
        self.spells = 0

    def soak(self, seconds):
        self._until = min(self._until, self.time)
        self.patrol(seconds)

    def sense(self, scan, odometry):
        rng = self._rng
        if self.time >= self._until:
            self._topic, self._fault = (
                (None, None) if self._fault else (rng.choice(["scan", "odom"]), rng.choice(FAULTS))
            )
            self._until = self.time + (rng.choice([0.1, 0.2, 0.6, 2.0]) if self._fault else rng.uniform(1, 5))
            self.spells += bool(self._fault)
        for topic, sample, publish in (("odom", odometry, self.publish_odometry), ("scan", scan, self.publish_reading)):
            fault = self._fault if topic == self._topic else None
            stamp = self.time - {"late": 0.2, "very late": 3.0}.get(fault, 0.0)
            if fault == "repeated":
                stamp = self.usable[topic][-1]
            if fault in (None, "late", "speckled"):
                self.usable[topic].append(self.time)
            if fault != "dropped":
                publish(stamp, self._spoilt(topic, sample, fault))
        if self._fault:
            self.pause(0.005)
        else:
            self.await_decision(self.time)

    def _spoilt(self, topic, sample, fault):
        rng, junk = self._rng, [math.nan, math.inf, -math.inf]
        if fault == "garbled" and topic == "odom":
            return replace(sample, **{rng.choice(["x", "y", "vx", "wz"]): rng.choice(junk)})
        if fault == "garbled":
            empty, blind = {"ranges": []}, {"ranges": np.full(1081, rng.choice([0.0, math.nan]))}
            return replace(sample, **rng.choice([empty, blind, {"angle_increment": 0.0}, {"angle_min": math.nan}]))
        if fault == "speckled" and topic == "scan":
            sample.ranges[rng.sample(range(1081), 100)] = rng.choices([*junk[:2], 0.0, -1.0, 1e30], k=100)
        return sample

    def stale_motions(self):
        """The commands to move that were sent more than STALE after the last usable scan or odometry."""

        def age(times, now):
            return now - times[bisect_right(times, now + 1e-6) - 1]

        moving = (heard for heard in self.commands if heard.command != STOP)
        return [heard for heard in moving if max(age(times, heard.time) for times in self.usable.values()) > STALE]

    def wild_commands(self):
        """The commands that are not finite, or not within the robot's limits."""
        commands = np.array([astuple(heard.command) for heard in self.commands])
        low, high = (-ROBOT.max_reverse_speed, 0, -ROBOT.max_turn_rate), (ROBOT.max_speed, 0, ROBOT.max_turn_rate)
        return commands[~((commands >= low) & (commands <= high)).all(axis=1)]
