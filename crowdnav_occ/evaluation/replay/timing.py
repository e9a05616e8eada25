"""Times `replay` on a simulated recording of any length."""

import math
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from crowdnav_occ.datatypes import Odometry, Scan
from crowdnav_occ.evaluation.bags.recording import Recording
from crowdnav_occ.evaluation.replay.report import write_outputs
from crowdnav_occ.evaluation.replay.session import Replay
from crowdnav_occ.robot import Robot
from crowdnav_occ.settings import NavigatorConfig
from crowdnav_occ.sim.drivers import orca_commands
from crowdnav_occ.sim.scenario import Scenario
from crowdnav_occ.sim.world import World

_STORE = get_typestore(Stores.ROS2_JAZZY)
_TYPES: dict[str, Any] = {name.rpartition("/")[2]: kind for name, kind in _STORE.types.items()}
_GOAL = (12.0, 0.0)  # beyond the robot's trips, so that the policy decides on every scan


def time_replay(minutes: float) -> dict[str, float]:
    """Reading the bag, deciding, measuring and writing the report, among 20 people at 10 Hz."""
    with TemporaryDirectory() as folder:
        bag = Path(folder) / "bag"
        _record(bag, minutes)
        began = time.perf_counter()
        summary = write_outputs(Replay(Recording(bag), Robot(), NavigatorConfig(), _GOAL), Path(folder))
        seconds = time.perf_counter() - began
    return {"scans": summary["scans"], "seconds": seconds, "times real time": 60 * minutes / seconds}


def _record(bag: Path, minutes: float) -> None:
    world = World(Scenario(hardware="wheeled"))
    episode = world.episodes[0]
    with Writer(bag, version=8, storage_plugin=StoragePlugin.MCAP) as writer:
        topics = {"/odom": "nav_msgs/msg/Odometry", "/scan": "sensor_msgs/msg/LaserScan"}
        connections = [writer.add_connection(topic, kind, typestore=_STORE) for topic, kind in topics.items()]
        while episode["time"] < 60 * minutes - 1e-3:
            stamp, (scan, odometry) = round((1 + episode["time"]) * 1e9), world.reading()
            for connection, message in zip(connections, (_odometry(stamp, odometry), _scan(stamp, scan)), strict=True):
                writer.write(connection, stamp, _STORE.serialize_cdr(message, connection.msgtype))
            world.step(orca_commands(world))
            if math.dist((odometry.x, odometry.y), (episode["goal_x"], episode["goal_y"])) < 0.5:
                episode["goal_x"], episode["goal_y"] = -episode["goal_x"], -episode["goal_y"]


def _header(stamp: int, frame: str) -> Any:
    return _TYPES["Header"](_TYPES["Time"](*divmod(stamp, 10**9)), frame)


def _scan(stamp: int, scan: Scan) -> Any:
    ranges = np.asarray(scan.ranges)
    angles = scan.angle_min, scan.angle_min + (len(ranges) - 1) * scan.angle_increment, scan.angle_increment
    limits = scan.range_min, scan.range_max
    return _TYPES["LaserScan"](_header(stamp, "base_link"), *angles, 0.0, 0.1, *limits, ranges, ranges[:0])


def _odometry(stamp: int, odometry: Odometry) -> Any:
    heading = _TYPES["Quaternion"](0.0, 0.0, math.sin(odometry.yaw / 2), math.cos(odometry.yaw / 2))
    pose = _TYPES["Pose"](_TYPES["Point"](odometry.x, odometry.y, 0.0), heading)
    twist = _TYPES["Twist"](_TYPES["Vector3"](odometry.vx, odometry.vy, 0.0), _TYPES["Vector3"](0.0, 0.0, odometry.wz))
    motion = _TYPES["PoseWithCovariance"](pose, np.zeros(36)), _TYPES["TwistWithCovariance"](twist, np.zeros(36))
    return _TYPES["Odometry"](_header(stamp, "odom"), "base_link", *motion)
