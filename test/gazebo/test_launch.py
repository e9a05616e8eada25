"""gazebo.launch.py under the real `ros2 launch`, where it, this package and Gazebo are installed."""

import math
import os
import shutil
import signal
import subprocess
import time

import psutil
import pytest

pytest.importorskip("launch_ros")

import rclpy
from ament_index_python import get_packages_with_prefixes
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Odometry
from rclpy.executors import SingleThreadedExecutor
from std_msgs.msg import String

from crowdnav_occ.perception.sensing.transforms import Transform
from crowdnav_occ.ros import SANDBOX_NAMESPACE
from crowdnav_occ.ros.io.endpoints import LATCHED, RELIABLE
from crowdnav_occ.ros.io.outgoing import header_message, stamped_pose

pytestmark = pytest.mark.skipif(
    not shutil.which("ros2") or "crowdnav_occ" not in get_packages_with_prefixes(),
    reason="needs ros2, and this package built with colcon and sourced",
)
GOAL = 1.5, 0.5


def test_a_clicked_goal_is_reached_and_ctrl_c_ends_everything(installed):
    context, heard = rclpy.Context(), {}
    context.init()
    node, executor = (
        rclpy.create_node("user", namespace=SANDBOX_NAMESPACE, context=context),
        SingleThreadedExecutor(context=context),
    )
    executor.add_node(node)
    node.create_subscription(String, "crowdnav/status", lambda message: heard.update(status=message.data), LATCHED)
    node.create_subscription(Odometry, "odom", lambda message: heard.update(at=message.pose.pose.position), RELIABLE)
    goals = node.create_publisher(PoseStamped, "goal_pose", RELIABLE)

    def wait_for(status):
        deadline = time.monotonic() + 300
        while heard.get("status") != status:
            assert launch.poll() is None and time.monotonic() < deadline, heard
            executor.spin_once(timeout_sec=0.1)

    arguments = "world:=plaza people:=2 crowd:=yielding seed:=3 gui:=false rviz:=false".split()
    with subprocess.Popen(
        ["ros2", "launch", "crowdnav_occ", "gazebo.launch.py", *arguments], start_new_session=True
    ) as launch:
        try:
            wait_for("no goal")
            goals.publish(stamped_pose(header_message(0.0, "odom"), Transform(*GOAL)))
            wait_for("arrived")
            children = psutil.Process(launch.pid).children(recursive=True)
        finally:
            os.killpg(launch.pid, signal.SIGINT)
            context.shutdown()
    assert math.dist((heard["at"].x, heard["at"].y), GOAL) < 0.3
    assert len(children) >= 8 and not psutil.wait_procs(children, timeout=0)[1]
