"""How the nodes hand results on: by a call within a process, and over a topic to everyone else."""

from collections import deque
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

import numpy as np
from rclpy.node import Node
from rclpy.publisher import Publisher
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header

from crowdnav_occ.errors import UnusableReading
from crowdnav_occ.perception.mapping.forecast import FORECAST_SHAPE, LATENT_SIZE
from crowdnav_occ.perception.sensing.messages import Message
from crowdnav_occ.perception.tracking.tracks import FORECAST, MAX_TRACKS, TRACK
from crowdnav_occ.ros.io.endpoints import RELIABLE, subscribe
from crowdnav_occ.ros.io.records import records_from, records_message
from crowdnav_occ.ros.io.sensors import Reading, Sensors
from crowdnav_occ.settings import Settings

SAME_MOMENT = 0.01  # s; under half the period of the fastest lidar
Listener = Callable[[Header, np.ndarray], None]


@dataclass(frozen=True)
class Link:
    """A topic between the nodes, which carries up to `most` records."""

    topic: str
    producer: str
    record: np.dtype
    most: int
    defaults: Mapping[str, float] = field(default_factory=dict)  # for fields that a user's node may leave out


_OPTIONAL = {
    "person": 1,
    "probability": 1.0,
    "radius": 0.3,
    "position_sigma": 0.1,
    "velocity_sigma": 0.3,
    "age": 1.0,
    "hidden": 0.0,
}
TRACKS = Link("crowdnav/tracks", "tracker", TRACK, MAX_TRACKS, _OPTIONAL)
FORECASTS = Link("crowdnav/forecasts", "predictor", FORECAST, MAX_TRACKS, _OPTIONAL)
_CHANCES = np.dtype([(name, "f4", FORECAST_SHAPE) for name in ("anyone", "hidden")])
OCCUPANCY_FORECAST = Link("crowdnav/occupancy_forecast", "occupancy", _CHANCES, 1)


def latent_link(fingerprint: str) -> Link:
    """The field is named after the encoder's weights, since another encoder's latent means nothing to the policy."""
    return Link("crowdnav/latent", "occupancy", np.dtype([(f"latent_{fingerprint}", "f4", LATENT_SIZE)]), 1)


def filled(records: np.ndarray) -> np.ndarray:
    """A copy of the rows in use of a stage's (1, MAX_TRACKS) records."""
    return records[0, : np.count_nonzero(records["id"])].copy()


def padded(records: np.ndarray) -> np.ndarray:
    """The reverse of `filled`."""
    rows = np.zeros((1, MAX_TRACKS), records.dtype)
    rows[0, : len(records)] = records
    return rows


class Outlet:
    """A publisher that costs nothing without a subscriber, and otherwise waits until the command has gone out."""

    def __init__(self, node: Node, kind: type, topic: str) -> None:
        self._node = node
        self._publisher: Publisher = node.create_publisher(kind, topic, RELIABLE)

    def offer(self, build: Callable[[], Message]) -> None:
        if self._publisher.get_subscription_count():
            self._node.executor.create_task(lambda: self._publisher.publish(build()))


class Wiring:
    """What the nodes of one process share. `owner` is the node that subscribes to the sensors."""

    def __init__(self, settings: Settings, names: Collection[str], owner: Node) -> None:
        self.settings, self.owner, self._names = settings, owner, names
        self._listeners: dict[str, list[Listener]] = {}
        self._sensors: Sensors | None = None

    @property
    def sensors(self) -> Sensors:
        """Made on first use: a predictor on its own needs none."""
        self._sensors = self._sensors or Sensors(self.owner, self.settings)
        return self._sensors

    def sender(self, node: Node, link: Link) -> Listener:
        outlet, listeners = Outlet(node, PointCloud2, link.topic), self._listeners.setdefault(link.topic, [])

        def send(header: Header, records: np.ndarray) -> None:
            for listener in listeners:
                listener(header, records)
            outlet.offer(lambda: records_message(header, records))

        return send

    def listen(self, node: Node, link: Link, listener: Listener, on_fault: Callable[[UnusableReading], None]) -> None:
        def receive(message: PointCloud2) -> None:
            try:
                records = records_from(message, link.record, link.most, link.defaults)
                if "id" in (link.record.names or ()):
                    _check_tracks(records)
            except UnusableReading as fault:
                on_fault(fault)
            else:
                listener(message.header, records)

        if link.producer in self._names:
            self._listeners.setdefault(link.topic, []).append(listener)
        else:
            subscribe(node, PointCloud2, link.topic, receive)


def _check_tracks(records: np.ndarray) -> None:
    if len(set(records["id"].tolist())) < len(records) or (records["id"] < 1).any():
        raise UnusableReading("each track needs an id of its own, from 1 up")


class Backlog:
    """Readings that wait for what another node makes of them."""

    def __init__(self) -> None:
        self._readings: deque[Reading] = deque(maxlen=40)

    def add(self, reading: Reading) -> None:
        self._readings.append(reading)

    def take(self, stamp: float) -> Reading | None:
        """The newest reading that is not later than `stamp`. It and the older ones leave."""
        reading = None
        while self._readings and self._readings[0].stamp <= stamp + SAME_MOMENT:
            reading = self._readings.popleft()
        return reading

    def clear(self) -> None:
        self._readings.clear()
