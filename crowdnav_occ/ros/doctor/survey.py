"""What a live robot was heard to publish and to listen to."""

import statistics
from collections import deque
from dataclasses import dataclass, field
from typing import Any

from crowdnav_occ.perception.sensing.messages import Message, frame_of, lidar_name, stamp_of
from crowdnav_occ.perception.sensing.transforms import TransformBuffer

KEYS = {"LaserScan": "scan", "PointCloud2": "points", "Odometry": "odom"}  # in the YAML's `topics`
_KEPT = {"LaserScan": 20, "PointCloud2": 5, "Odometry": 5000}  # messages


class Stream:
    """One frame's messages on one topic."""

    def __init__(self, topic: str, kind: str, frame: str) -> None:
        self.topic, self.kind, self.frame, self.name = topic, kind, frame, lidar_name(topic, frame)
        self.messages: deque[Message] = deque(maxlen=_KEPT[kind])
        self.arrivals: list[float] = []
        self.offsets: list[float] = []  # s by which each stamp was behind the clock

    @property
    def rate(self) -> float:
        span = self.arrivals[-1] - self.arrivals[0]
        return (len(self.arrivals) - 1) / span if span else 0.0

    @property
    def offset(self) -> float:
        return statistics.median(self.offsets)


@dataclass
class Survey:
    namespace: str  # the one that was looked in, without a slash at its end
    topics: dict[str, tuple[str, str]] = field(default_factory=dict)  # each sensor topic's type and QoS
    streams: dict[tuple[str, str], Stream] = field(default_factory=dict)  # by topic and frame
    transforms: dict[str, TransformBuffer] = field(default_factory=dict)  # by the namespace of their tf topics
    bases: list[tuple[str, str, str]] = field(default_factory=list)  # topic, Twist or TwistStamped, listening node
    drivers: list[tuple[str, str]] = field(default_factory=list)  # topic, and a node that publishes commands on it
    simulated_time: float | None = None  # the last on /clock
    nav2: dict[str, dict[str, Any]] = field(default_factory=dict)  # the parameters of its nodes that are running

    def add(self, topic: str, message: Message, arrival: float, now: float) -> None:
        """`arrival` is on a steady clock, and `now` on the one that stamps should follow."""
        key = topic, frame_of(message)
        stream = self.streams.get(key) or self.streams.setdefault(key, Stream(topic, self.topics[topic][0], key[1]))
        stream.messages.append(message)
        stream.arrivals.append(arrival)
        stream.offsets.append(now - stamp_of(message))

    def of_kind(self, *kinds: str) -> list[Stream]:
        return [stream for stream in self.streams.values() if stream.kind in kinds]
