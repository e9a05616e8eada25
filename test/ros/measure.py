"""Start-up time, latency, CPU, memory and time to stop of the nodes in one process, then a soak: `make measure`."""

import argparse
import os
import time
from itertools import pairwise

import numpy as np
import psutil
import rclpy
from tqdm import trange

from crowdnav_occ.ros import NODES
from crowdnav_occ.ros.io.outgoing import header_message, scan_message
from crowdnav_occ.ros.sandbox import sandbox_environment
from ros.rig import STOP
from ros.soak import Patrol, Soak
from ros.stack import Stack

STAMPED = "ros.stamped_commands:=true"
ODOMETRY_PERIOD = 0.0201  # s; a little off, so that scans meet the command timer at every phase


class Stopwatch(Patrol):
    """In real time, with odometry and TF at 50 Hz."""

    def __init__(self, stack):
        super().__init__(stack)
        self.scans_sent = []  # when, and how many commands had come by then

    def step(self):
        self.tick(ODOMETRY_PERIOD)  # first, so that the answer to the last scan is taken the moment that it comes
        self.world.obey(self.command)
        scan, odometry = self.world.reading()
        for _ in range(4):
            self.publish_odometry(self.time, odometry)
            self.tick(ODOMETRY_PERIOD)
        self.sense(scan, odometry)

    def publish_reading(self, stamp, reading):
        message = scan_message(header_message(stamp, "lidar"), reading)
        self.scans_sent.append((time.perf_counter(), len(self.commands)))
        self.scans.publish(message)

    def latencies(self):
        """In ms, of the scans that changed the command: an unchanged one cannot be told from a repeat."""
        for (sent, first), (_, last) in pairwise(self.scans_sent):
            changed = [
                heard for heard in self.commands[first:last] if heard.command != self.commands[first - 1].command
            ]
            if first and changed:
                yield 1e3 * (changed[0].wall - sent)


def measure_driving(seconds):
    with Stack(STAMPED, groups=[], simulated=False) as stack, Stopwatch(stack) as rig:
        rig.time, began = time.time(), time.perf_counter()
        stack.start(*NODES)
        loaded = time.perf_counter()
        rig.begin_patrol()
        print(f"models warm after {loaded - began:.1f} s; ready for a goal after {rig.ready_at - began:.1f} s")

        process = psutil.Process(stack.processes["policy"].pid)
        rig.scans_sent.clear()
        used, began = sum(process.cpu_times()[:2]), time.perf_counter()
        rig.patrol(seconds)
        share = (sum(process.cpu_times()[:2]) - used) / (time.perf_counter() - began)
        latencies = list(rig.latencies())
        median, p99 = np.percentile(latencies, [50, 99])
        print(f"scan published to cmd_vel received: median {median:.2f} ms, p99 {p99:.2f} ms, of {len(latencies)}")
        print(f"CPU {share:.1%} of one core; resident memory {process.memory_info().rss / 1e6:.0f} MB")

        while rig.command == STOP:
            rig.patrol(0.1)
        rig.silent.add("scan")
        rig.run(1.0)
        print(f"stop command {rig.last_motion().wall - rig.scans_sent[-1][0]:.2f} s after the last scan")


def measure_soak(minutes):
    with Stack(STAMPED) as stack, Soak(stack) as rig:
        process, memory = psutil.Process(stack.processes["policy"].pid), []
        rig.begin_patrol()
        for _ in trange(minutes, unit="simulated minute", disable=None, leave=False):
            rig.soak(60)
            assert stack.is_running(), stack.log
            memory.append(process.memory_info().rss / 1e6)
        stale, wild = len(rig.stale_motions()), len(rig.wild_commands())
        print(f"soak of {minutes} simulated minutes: {rig.spells} spells of faults, {rig.legs} goals reached, no crash")
        print(f"of {len(rig.commands)} commands, {stale} moved on stale input and {wild} were outside the limits")
        marks = sorted({0, minutes // 3, 2 * minutes // 3, minutes - 1})
        print("resident memory:", ", ".join(f"{memory[mark]:.1f} MB after minute {mark + 1}" for mark in marks))
        return stale + wild


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=60, help="of driving in real time; 0 skips it")
    parser.add_argument("--soak", type=int, default=30, help="simulated minutes; 0 skips it")
    args = parser.parse_args()
    os.environ.update(sandbox_environment())
    rclpy.init(args=[])
    if args.seconds:
        measure_driving(args.seconds)
    raise SystemExit(bool(args.soak and measure_soak(args.soak)))
