"""The real Nav2 under the real `ros2 launch`, and a simulated robot in `building` for it to drive, in real time."""

import gc
import os
import re
import signal
import subprocess
from contextlib import suppress

import psutil
from geometry_msgs.msg import PoseWithCovarianceStamped
from nav2_msgs.action import NavigateToPose
from rclpy.action import ActionClient

from crowdnav_occ.perception.sensing.transforms import Transform
from crowdnav_occ.ros.io.outgoing import header_message, pose_message, stamped_pose
from ros.rig import Rig
from ros.stack import START_TIMEOUT, fresh_namespace


class Launch:
    """Stands in for a `Stack`. Each of `commands` is a `ros2` command line."""

    simulated = False

    def __init__(self, folder):
        self.namespace, self._log, self._processes = fresh_namespace(), folder / "log", []
        self._log.write_text("")

    def start(self, *words):
        with self._log.open("ab") as log:
            command = ["ros2", *map(str, words)]
            self._processes.append(subprocess.Popen(command, stdout=log, stderr=log, preexec_fn=os.setpgrp))

    def start_ours(self, **arguments):
        arguments["namespace"] = self.namespace
        self.start("launch", "crowdnav_occ", "nav2.launch.py", *(f"{name}:={each}" for name, each in arguments.items()))

    @property
    def log(self):
        assert all(process.poll() is None for process in self._processes), self._log.read_text()
        return self._log.read_text()

    def process(self, word):
        """The one with this word, or a path that ends in it, on its command line."""
        children = [child for each in self._processes for child in psutil.Process(each.pid).children(recursive=True)]
        return next(child for child in children if word in map(os.path.basename, child.cmdline()))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._processes:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGINT)  # as Ctrl-C does
        for process in self._processes:
            with suppress(subprocess.TimeoutExpired):
                process.wait(20)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        self._processes.clear()


def pose(x, y, yaw=0.0):
    return stamped_pose(header_message(0, "map"), Transform.planar(x, y, yaw))


class Visitor(Rig):
    def start_up(self, world, has_policy=True, manager="navigation"):
        self.begin(world, ready=False)
        self._actions = {}
        gc.freeze()  # a full collection would silence the sensors
        self._estimates = self.create_publisher(PoseWithCovarianceStamped, "initialpose", 1)
        self.run_until(lambda: "Please set the initial pose" in self.stack.log, START_TIMEOUT)
        self.run_until(self._estimates.get_subscription_count)
        self._localise()
        self.run_until(lambda: re.search(f"lifecycle_manager_{manager}].*nodes are active", self.stack.log), 90)
        self.run_until(lambda: not has_policy or self.status == "no goal", START_TIMEOUT)
        return self

    def carry_to(self, x, y):
        self.world.bases["x"], self.world.bases["y"] = x, y
        self._localise()
        self.run(2.0)

    def _localise(self):
        """As 2D Pose Estimate does."""
        estimate = PoseWithCovarianceStamped(header=header_message(0, "map"))
        estimate.pose.pose = pose_message(Transform.planar(*self.truth, float(self.world.bases["yaw"][0])))
        self._estimates.publish(estimate)

    @property
    def truth(self):
        return float(self.world.bases["x"][0]), float(self.world.bases["y"][0])

    @property
    def speed(self):
        return abs(float(self.world.bases["vx"][0]))

    def ask(self, kind, name, goal):
        """The goal's handle, with its `answer` to come and its `feedback` so far."""
        if name not in self._actions:
            self._actions[name] = ActionClient(self, kind, name)
            self.run_until(self._actions[name].server_is_ready)
            self.run(0.5)  # for the server to find this client, too
        feedback = []
        acceptance = self._actions[name].send_goal_async(goal, lambda message: feedback.append(message.feedback))
        self.run_until(acceptance.done)
        handle = acceptance.result()
        handle.answer, handle.feedback = handle.get_result_async(), feedback
        return handle

    def navigate(self, *goal):
        return self.ask(NavigateToPose, "navigate_to_pose", NavigateToPose.Goal(pose=pose(*goal)))

    def outcome(self, handle, seconds=90):
        self.run_until(handle.answer.done, seconds)
        return handle.answer.result().status
