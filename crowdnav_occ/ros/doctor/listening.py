"""What a live robot publishes and listens to, found by listening for a few seconds."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from nav_msgs.msg import Odometry
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import LaserScan, PointCloud2
from tf2_msgs.msg import TFMessage

from crowdnav_occ.errors import UnusableReading
from crowdnav_occ.perception.sensing.messages import Message, add_transforms
from crowdnav_occ.perception.sensing.transforms import TransformBuffer
from crowdnav_occ.ros.doctor.nav2 import NODES
from crowdnav_occ.ros.doctor.survey import Survey
from crowdnav_occ.ros.io.endpoints import READINGS, STATIC_TRANSFORMS, TRANSFORMS, subscribe
from crowdnav_occ.ros.io.outgoing import seconds_of
from crowdnav_occ.ros.nav2.inspection import parameters_of

_DISCOVERY = 10.0  # s to wait for a first sensor, before the listening counts
_KINDS = {kind.__name__: kind for kind in (LaserScan, PointCloud2, Odometry)}


def listen(seconds: float, is_interrupted: Callable[[], bool]) -> Survey:
    node, executor = Node("crowdnav_doctor"), SingleThreadedExecutor()
    executor.add_node(node)
    survey, seen = Survey(node.get_namespace().rstrip("/")), set()
    subscribe(node, Clock, "/clock", lambda message: setattr(survey, "simulated_time", seconds_of(message.clock)))
    give_up, end = time.monotonic() + _DISCOVERY, math.inf
    while (now := time.monotonic()) < end and not is_interrupted():
        if now > give_up or survey.streams:
            end = min(end, now + seconds)
        for topic, types in node.get_topic_names_and_types():
            if topic not in seen and _join(node, survey, topic, {name.rpartition("/")[2] for name in types}):
                seen.add(topic)
        while time.monotonic() < now + 0.25:
            executor.spin_once(timeout_sec=0.05)
    for topic, _ in node.get_topic_names_and_types():
        if topic.startswith(f"{survey.namespace}/"):
            listeners = node.get_subscriptions_info_by_topic(topic)
            kinds = [(listener.topic_type.rpartition("/")[2], listener.node_name) for listener in listeners]
            survey.bases += [(topic, kind, name) for kind, name in kinds if kind in ("Twist", "TwistStamped")]
    for topic in sorted({topic for topic, _, _ in survey.bases}):
        survey.drivers += [(topic, source.node_name) for source in node.get_publishers_info_by_topic(topic)]
    running = {f"{space.rstrip('/')}/{name}" for name, space in node.get_node_names_and_namespaces()}
    for subscription in list(node.subscriptions):
        node.destroy_subscription(subscription)
    for name in (name for name in NODES if f"{survey.namespace}/{name}" in running):
        with suppress(TimeoutError):  # then the footprint and the limits are the user's to check, as without Nav2
            survey.nav2[name] = parameters_of(node, name)
    return survey


def _join(node: Node, survey: Survey, topic: str, kinds: set[str]) -> bool:
    """Subscribe, if the topic is of interest and has a publisher."""
    space, _, name = topic.rpartition("/")
    if "TFMessage" in kinds and name in ("tf", "tf_static"):
        buffer, static = survey.transforms.setdefault(space, TransformBuffer()), name == "tf_static"
        take = partial(_take_transforms, buffer, static)
        subscribe(node, TFMessage, topic, take, STATIC_TRANSFORMS if static else TRANSFORMS)
        return True
    kind = next((kind for kind in _KINDS if kind in kinds), None)
    if kind is None or "/crowdnav/" in topic or not topic.startswith(f"{survey.namespace}/"):
        return False
    if not (sources := node.get_publishers_info_by_topic(topic)):
        return False
    qos = ", ".join(sorted({source.qos_profile.reliability.name.lower().replace("_", " ") for source in sources}))
    survey.topics[topic] = kind, qos
    subscribe(node, _KINDS[kind], topic, partial(_take_message, survey, topic), READINGS)
    return True


def _take_message(survey: Survey, topic: str, message: Message) -> None:
    now = time.time() if survey.simulated_time is None else survey.simulated_time
    survey.add(topic, message, time.monotonic(), now)


def _take_transforms(buffer: TransformBuffer, static: bool, message: TFMessage) -> None:
    try:
        add_transforms(buffer, message, static)
    except UnusableReading:
        return  # if the transform is one that matters, looking it up will say so
