"""The lidars' topics, and the health of each lidar on them."""

from collections.abc import Callable
from functools import partial

from rclpy.node import Node
from rclpy.subscription import Subscription
from sensor_msgs.msg import LaserScan, PointCloud2

from crowdnav_occ.datatypes import MAX_LIDARS
from crowdnav_occ.perception.sensing.beam_times import BeamTimes
from crowdnav_occ.perception.sensing.messages import Message, frame_of, lidar_name
from crowdnav_occ.ros.io.endpoints import READINGS, subscribe, waiting_messages
from crowdnav_occ.ros.io.inputs import Input, Timekeeper
from crowdnav_occ.settings import Settings

_TYPES = {"scan": LaserScan, "points": PointCloud2}


class Lidar(Input):
    """One frame on one topic. Until it has spoken, it stands for whichever first does on one of `topics`."""

    def __init__(self, topics: list[str], clock: Timekeeper, timeout: float) -> None:
        super().__init__(" or ".join(topics), clock, timeout)
        self.topics, self.name, self.beam_times = topics, "", BeamTimes()


class Lidars:
    """Calls `listener` with each lidar's newest message."""

    def __init__(
        self, node: Node, settings: Settings, clock: Timekeeper, listener: Callable[[Lidar, Message], None]
    ) -> None:
        self._listener, self._logger = listener, node.get_logger()
        self._make = partial(Lidar, clock=clock, timeout=settings.ros.input_timeout)
        self._subscriptions: dict[str, Subscription] = {
            name: subscribe(node, _TYPES[kind], name, partial(self._take, name), READINGS)
            for name, kind in settings.lidar_topics.items()
        }
        topics = [subscription.topic_name for subscription in self._subscriptions.values()]
        self.all = [self._make(topics)] if settings.ros.lidar == "either" else [self._make([each]) for each in topics]

    def faults(self, now: float) -> list[str]:
        return [fault for lidar in self.all if (fault := lidar.fault(now))]

    def _take(self, name: str, message: Message) -> None:
        subscription = self._subscriptions[name]
        newest = {frame_of(each): each for each in (message, *waiting_messages(subscription))}
        for frame, each in newest.items():
            if lidar := self._find(subscription.topic_name, frame):
                self._listener(lidar, each)

    def _find(self, topic: str, frame: str) -> Lidar | None:
        name = lidar_name(topic, frame)
        if known := next((lidar for lidar in self.all if lidar.name == name), None):
            return known
        siblings = [lidar for lidar in self.all if topic in lidar.topics]
        if siblings and not siblings[0].name:
            lidar = siblings[0]
        elif len(self.all) < MAX_LIDARS:
            self.all.append(lidar := self._make([topic]))
            siblings.append(lidar)
        else:
            self._logger.warning(f"ignoring {name}: the limit is {MAX_LIDARS} lidars", throttle_duration_sec=10.0)
            return None
        lidar.name, lidar.topic, lidar.topics = name, topic, [topic]
        for each in siblings if len(siblings) > 1 else ():
            each.topic = each.name  # the topic alone no longer says which
        return lidar
