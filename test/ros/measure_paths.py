"""Commands and stops under a long path each second, in real time: `PYTHONPATH=test python -m ros.measure_paths`."""

import gc
import os
import time

import numpy as np
import rclpy

from crowdnav_occ.ros.sandbox import sandbox_environment
from ros.measure import STAMPED
from ros.rig import STOP
from ros.stack import Stack
from ros.test_follow_path import SETTINGS, Nav2

TRIALS = 4


def seconds_to_stop(rig, cause):
    """By the commands' own stamps, since writing a long path holds up this process."""
    began = time.time()
    cause()
    rig.run(1.0)
    assert rig.command == STOP
    return rig.last_motion().time - began


def trial(rig, poses, direction):
    """The longest gap between commands; and the time to stop when the scans end, or on a cancellation, with a path."""
    goal = rig.goal((11 + 14 * direction, 0), poses=poses)
    gc.freeze()  # a full collection would silence the sensors
    handle = rig.send(goal)
    rig.run_until(lambda: rig.command.vx > 0.3)
    rig.commands.clear()
    for _ in range(3):
        handle = rig.send(goal)
        rig.run(0.8)
    gap = np.diff([heard.time for heard in rig.commands]).max()
    blind = seconds_to_stop(rig, lambda: (rig.silent.add("scan"), rig.client.send_goal_async(goal)))
    rig.silent.clear()
    handle = rig.send(goal)
    rig.run_until(lambda: rig.command.vx > 0.3)
    rig.client.send_goal_async(goal)
    return gap, blind, seconds_to_stop(rig, handle.cancel_goal_async)


def main():
    os.environ.update(sandbox_environment())
    rclpy.init(args=[])
    with Stack(*SETTINGS, STAMPED, simulated=False) as stack, Nav2(stack, stamped=True) as rig, rig.serving():
        rig.describe_masks()
        rig.afresh()
        for poses in (50, 5000):
            worst = 1e3 * np.max([trial(rig, poses, (-1) ** each) for each in range(TRIALS)], axis=0)
            text = "{:.0f} ms between commands, {:.0f} ms to stop without scans, {:.0f} ms to stop on a cancellation"
            print(f"{poses} poses, the worst of {TRIALS} trials:", text.format(*worst))


if __name__ == "__main__":
    main()
