"""Records topics to an MCAP bag, where `ros2 bag` may not be installed."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from types import TracebackType

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rosbags.interfaces import Connection, Qos, QosDurability, QosHistory, QosLiveliness, QosReliability, QosTime
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from crowdnav_occ.ros.io.endpoints import subscribe

_DEPTH = 100
_UNSET = QosTime(0, 0)


class Recorder(Node):
    """A context manager. The bag takes the place of an earlier one in `folder` only once it is complete."""

    def __init__(self, folder: Path, topics: dict[str, type], latched: dict[str, type]) -> None:
        super().__init__("recorder")
        folder.parent.mkdir(parents=True, exist_ok=True)
        self._folder, self._scratch = folder, TemporaryDirectory(dir=folder.parent)
        self._writer = Writer(Path(self._scratch.name) / folder.name, version=8, storage_plugin=StoragePlugin.MCAP)
        self._writer.open()
        types = get_typestore(Stores.ROS2_JAZZY)
        for topic, kind in (topics | latched).items():
            durability = DurabilityPolicy.TRANSIENT_LOCAL if topic in latched else DurabilityPolicy.VOLATILE
            policies = QosHistory.KEEP_LAST, _DEPTH, QosReliability.RELIABLE, QosDurability(durability.value)
            connection = self._writer.add_connection(
                self.resolve_topic_name(topic),
                f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}",
                typestore=types,
                offered_qos_profiles=[Qos(*policies, _UNSET, _UNSET, QosLiveliness.AUTOMATIC, _UNSET, False)],
            )
            qos = QoSProfile(depth=_DEPTH, durability=durability)
            subscribe(self, kind, topic, partial(self._write, connection), qos, raw=True)

    def _write(self, connection: Connection, data: bytes) -> None:
        self._writer.write(connection, self.get_clock().now().nanoseconds, data)

    def __enter__(self) -> "Recorder":
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        with self._scratch:
            self._writer.close()
            if error is None:
                self._folder.mkdir(exist_ok=True)
                for file in self._writer.path.iterdir():
                    file.replace(self._folder / file.name)
