"""The four nodes in lock-step with Gazebo. They run in this process, so that it can tell when they have finished."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from geometry_msgs.msg import PoseArray, PoseStamped
from nav_msgs.msg import OccupancyGrid
from nav_msgs.msg import Path as PathMessage
from rclpy.executors import SingleThreadedExecutor, TimeoutException
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage

from crowdnav_occ.control.status import Objection, Status
from crowdnav_occ.datatypes import Command
from crowdnav_occ.gazebo.lockstep import Lockstep
from crowdnav_occ.gazebo.scoring import Answer
from crowdnav_occ.gazebo.topics import LIDAR_TOPICS
from crowdnav_occ.gazebo.worlds import GazeboScenario
from crowdnav_occ.perception.sensing.transforms import Transform
from crowdnav_occ.ros import NODES
from crowdnav_occ.ros.gazebo.bridge import Bridge
from crowdnav_occ.ros.gazebo.messages import mask_message, mount_message
from crowdnav_occ.ros.host import start_nodes
from crowdnav_occ.ros.io.endpoints import LATCHED, RELIABLE, Mailbox
from crowdnav_occ.ros.io.outgoing import header_message, pose_message, stamped_pose, time_message, transform_message
from crowdnav_occ.ros.io.paths import route_message
from crowdnav_occ.ros.io.records import records_from
from crowdnav_occ.ros.io.wiring import TRACKS
from crowdnav_occ.ros.tools.recorder import Recorder
from crowdnav_occ.settings import Settings
from crowdnav_occ.sim.itinerary import rasterise

_TRUTH, _STATUS, _KEEP_OUT = "ground_truth/people", "crowdnav/status", "keep_out_mask"
_GUARDED = tuple(Status[objection.name].value for objection in Objection if objection != Objection.NONE)
# The nodes also stop when /clock stands still for this long by the wall, which here means only a busy computer.
_WATCHDOG = {"ros": {"input_timeout": 10.0}}


class Graph:
    """The nodes hear only the bridged topics, the orders in `map`, and a perfect localiser's transform.

    Start ROS with use_sim_time.
    """

    def __init__(self, settings: Settings, scenario: GazeboScenario) -> None:
        self._node = node = Node("evaluator", parameter_overrides=[Parameter("use_sim_time", value=False)])
        self._bridge, self._lidar = Bridge(node, settings.ros.stamped_commands), LIDAR_TOPICS[scenario.sensor]
        self._goals = node.create_publisher(PoseStamped, "goal_pose", RELIABLE)
        self._paths = node.create_publisher(PathMessage, "path", RELIABLE)
        if areas := scenario.draw(0).scene.keep_outs:
            node.create_publisher(OccupancyGrid, _KEEP_OUT, LATCHED).publish(mask_message(rasterise(areas)))
            settings = settings.updated({"ros": {"keep_out_mask": _KEEP_OUT}})
        self._truth = node.create_publisher(PoseArray, _TRUTH, RELIABLE)
        node.create_publisher(TFMessage, "tf_static", LATCHED).publish(mount_message(scenario))
        self._tracks = Mailbox(node, PointCloud2, TRACKS.topic, RELIABLE)
        self._statuses = Mailbox(node, String, _STATUS, LATCHED)
        self._executor = SingleThreadedExecutor()
        nodes = start_nodes(NODES, settings.updated(_WATCHDOG))
        self._clock = nodes["policy"].get_clock()
        for each in nodes.values():
            self._executor.add_node(each)
        self._command, self._status = Command(), ""
        self._orders: tuple | None = None  # the leg and goal that were last sent
        self._is_recorded = False

    @contextmanager
    def episode(self, gazebo: Lockstep, bag: Path | None) -> Iterator[None]:
        """The nodes start afresh, as they do whenever the clock jumps back."""
        for time in (0.1, 0.2):
            self._set_clock(time)
            self._run()
        self._bridge.new_command()
        self._command, self._orders, self._is_recorded = Command(), None, bag is not None
        if bag is None:
            yield
            return
        unused = ("clock", "scan" if self._lidar == LIDAR_TOPICS["3d"] else "points")
        topics = {topic: kind for topic, kind in self._bridge.kinds.items() if topic not in unused}
        topics |= {"goal_pose": PoseStamped, "path": PathMessage, _TRUTH: PoseArray, TRACKS.topic: PointCloud2}
        with Recorder(bag, topics, {"tf_static": TFMessage, _STATUS: String}) as recorder:
            recorder.get_clock().set_ros_time_override(Time(seconds=gazebo.time))  # or the bag would start at 0
            self._executor.add_node(recorder)
            try:
                yield
            finally:
                self._executor.remove_node(recorder)
                recorder.destroy_node()

    def answer(self, gazebo: Lockstep) -> Answer:
        """What the nodes make of Gazebo's last step."""
        self._set_clock(gazebo.time)
        for topic, message in gazebo.news:
            self._bridge.forward(topic, message)
        self._publish_poses(gazebo)
        for scan in gazebo.scans.values():
            self._bridge.forward(self._lidar, scan)
        heard: list[PointCloud2] = []  # the tracks go out after the command; none come of an unusable reading

        def has_answered() -> bool:
            heard.extend(self._tracks)
            return bool(heard)

        self._run(until=has_answered)
        if self._is_recorded:
            self._run()
        self._command = self._bridge.new_command() or self._command
        self._status = next((message.data for message in self._statuses), self._status)
        tracked = records_from(heard[0], TRACKS.record, TRACKS.most) if heard else np.zeros(0, TRACKS.record)
        return Answer(self._command, self._status.startswith(_GUARDED), tracked)

    def _publish_poses(self, gazebo: Lockstep) -> None:
        world, header = gazebo.world, header_message(gazebo.time, "map")
        scene, true = world.setups[0].scene, world.true_pose()
        link = transform_message(header, "odom", true @ world.believed_pose().inverse())
        self._bridge.publish("/tf", TFMessage(transforms=[link]))
        if self._is_recorded:
            people = world.people[0, : scene.people]
            poses = [pose_message(Transform(walker["x"], walker["y"])) for walker in people if walker["id"]]
            self._truth.publish(PoseArray(header=header, poses=poses))
        orders = world.leg(), (float(world.episodes["goal_x"][0]), float(world.episodes["goal_y"][0]))
        if orders != self._orders:
            self._orders = leg, (x, y) = orders
            if leg and world.setups[0].global_path:
                self._paths.publish(route_message(header, leg.path))
            else:
                self._goals.publish(stamped_pose(header, Transform.planar(x, y, math.atan2(y - true.y, x - true.x))))
            self._run()

    def _set_clock(self, time: float) -> None:
        message = time_message(time)
        self._bridge.publish("/clock", Clock(clock=message))
        self._run(until=lambda: self._clock.now().to_msg() == message)

    def _run(self, until: Callable[[], object] = lambda: False) -> None:
        """Run the nodes until a condition holds, or else until they have nothing left to do.

        Within one process DDS delivers a message before `publish` returns, so then nothing is still on its way.
        """
        timeouts = 0
        while timeouts < 2:  # one also ends a round in which there was work
            try:
                task, _, _ = self._executor.wait_for_ready_callbacks(timeout_sec=0)
            except TimeoutException:
                timeouts += 1
                continue
            task()
            task.result()  # raises what the callback raised
            if until():
                return
            timeouts = 0
