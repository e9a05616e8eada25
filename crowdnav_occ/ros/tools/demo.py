"""One simulated episode, driven by the nodes in a process of their own, and recorded."""

import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from geometry_msgs.msg import PoseArray, PoseStamped, Twist, TwistStamped
from nav_msgs.msg import OccupancyGrid, Odometry
from nav_msgs.msg import Path as PathMessage
from sensor_msgs.msg import LaserScan, PointCloud2
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage

from crowdnav_occ.errors import InputError
from crowdnav_occ.ros.tools.recorder import Recorder
from crowdnav_occ.ros.tools.simulator import Simulator
from crowdnav_occ.sim.world import World

_TOPICS = {
    "scan": LaserScan,
    "odom": Odometry,
    "tf": TFMessage,
    "goal_pose": PoseStamped,
    "path": PathMessage,
    "ground_truth/people": PoseArray,
    "crowdnav/grid": OccupancyGrid,
    "crowdnav/tracks": PointCloud2,
    "crowdnav/forecasts": PointCloud2,
    "crowdnav/route": PathMessage,
}
_LATCHED = {"tf_static": TFMessage, "crowdnav/status": String}


def drive_and_record(
    world: World, robot: str, stamped_commands: bool, bag: Path, is_interrupted: Callable[[], bool]
) -> Simulator:
    """The bag runs from when the nodes are up until the goal has ended."""

    def is_over(state: object) -> bool:
        if is_interrupted():
            raise KeyboardInterrupt
        if stack.poll() is not None:
            raise InputError("the nodes have ended, for the reason above")
        return state is not None

    simulator = Simulator(world, stamped_commands)
    up = [sys.executable, "-m", "crowdnav_occ", "up", "--sandbox", f"--robot={robot}"]
    with subprocess.Popen([*up, "--ros-args", "-r", f"__ns:={simulator.get_namespace()}"]) as stack:
        try:
            simulator.spin_until(lambda: is_over(simulator.status))
            topics = _TOPICS | {"cmd_vel": TwistStamped if stamped_commands else Twist}
            with Recorder(bag, topics, _LATCHED) as recorder:
                simulator.spin_until(lambda: is_over(simulator.verdict), recorder)
        finally:
            stack.terminate()
    return simulator
