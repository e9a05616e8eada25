"""From a survey of a live robot to its problems and the configuration to use."""

import io
import shlex
from collections.abc import Iterable
from typing import Any

from ruamel.yaml import YAML
from tabulate import tabulate

from crowdnav_occ.config import merge
from crowdnav_occ.errors import UnusableReading
from crowdnav_occ.perception.sensing.messages import frame_of
from crowdnav_occ.presets import preset_names
from crowdnav_occ.ros.tools.survey import Stream, Survey
from crowdnav_occ.settings import Settings

_KEYS = {"LaserScan": "scan", "PointCloud2": "points", "Odometry": "odom"}


class Diagnosis:
    """`changes` are the settings that should differ from the given ones; `problems` are the robot's to fix."""

    def __init__(self, survey: Survey, robot: str, settings: Settings) -> None:
        self._survey, self._robot, self._settings = survey, robot, settings
        self.changes: dict[str, Any] = {}
        self.problems: list[str] = []
        self._findings: list[str] = []
        preferred = ("LaserScan", "PointCloud2")[:: -1 if settings.ros.lidar == "points" else 1]
        lidar = self._stream(preferred[0]) or self._stream(preferred[1])
        odometry = self._stream("Odometry")
        self._namespace = survey.namespace or self._common_namespace(lidar, odometry)
        for stream, name in ((lidar, "LaserScan or PointCloud2"), (odometry, "Odometry")):
            if stream is None:
                self.problems.append(f"No {name} messages arrive. Check the driver, ROS_DOMAIN_ID and the namespace.")
            else:
                self._check_stream(stream)
        if lidar and odometry:
            self._check_mount(frame_of(lidar.last), odometry.last.child_frame_id.lstrip("/") or "base_link")
        self._check_base()

    def report(self) -> str:
        rows = [
            (stream.topic, stream.kind, stream.qos, *(_figures(stream) if stream.last else ("silent", "", "")))
            for stream in self._survey.streams.values()
        ]
        parts = [tabulate(rows, ("topic", "type", "QoS", "rate", "frames", "stamp behind clock"))] if rows else []
        parts += ["\n".join(self._findings), "\n".join(f"Problem: {problem}" for problem in self.problems)]
        robot = self._robot
        if self.changes:
            is_preset, text = robot in preset_names(), io.StringIO()
            YAML().dump(({"preset": robot} if is_preset else {}) | self.changes, text)
            robot = "robot.yaml" if is_preset else robot
            parts.append(f"{'Save as' if is_preset else 'Add to'} {robot}:\n\n{text.getvalue().rstrip()}")
        words = ["ros2", "launch", "crowdnav_occ", "robot.launch.py", f"robot:={robot}"]
        words += [f"namespace:={self._namespace}"] if self._namespace else []
        words += ["use_sim_time:=true"] if self._survey.simulated_time is not None else []
        parts.append(f"Check the radius and the limits, which cannot be heard, then run:\n{shlex.join(words)}")
        return "\n\n".join(filter(None, parts))

    def _stream(self, kind: str) -> Stream | None:
        topics = [name for name, stream in self._survey.streams.items() if stream.kind == kind and stream.last]
        return self._survey.streams.get(self._likeliest(topics, _KEYS[kind]) or "")

    def _likeliest(self, topics: Iterable[str], key: str) -> str | None:
        """The configured name, else one that ends in the usual name, else the shortest."""
        configured = "/" + getattr(self._settings.topics, key).lstrip("/")
        return min(topics, key=lambda name: (not name.endswith(configured), key not in name, len(name)), default=None)

    def _common_namespace(self, *streams: Stream | None) -> str:
        """The namespace that the sensors and the base are all in."""
        base = self._likeliest((topic for topic, _, _ in self._survey.bases), "cmd_vel")
        topics = [stream.topic for stream in streams if stream] + ([base] if base else [])
        space = min((topic.rpartition("/")[0] for topic in topics), key=len, default="")
        return space if len(topics) > 1 and all(topic.startswith(f"{space}/") for topic in topics) else ""

    def _set(self, group: str, key: str, value: Any) -> None:
        if getattr(getattr(self._settings, group), key) != value:
            self.changes = merge(self.changes, {group: {key: value}})

    def _set_topic(self, key: str, topic: str) -> None:
        if getattr(self._settings.topics, key) != topic:
            self._set("topics", key, topic.removeprefix(f"{self._namespace}/"))

    def _check_stream(self, stream: Stream) -> None:
        config, key = self._settings.ros, _KEYS[stream.kind]
        self._set_topic(key, stream.topic)
        if key != "odom" and config.lidar != "either":
            self._set("ros", "lidar", key)
        if stream.rate * config.input_timeout < 1.2:
            self.problems.append(f"{stream.topic} comes at {stream.rate:.1f} Hz; 4 Hz or more is needed.")
        if abs(stream.offset) > config.max_stamp_offset and not config.use_arrival_time:
            self.problems.append(
                f"The stamps of {stream.topic} are {stream.offset:+.2f} s behind the clock. Synchronise the clocks; "
                "if the sensor keeps its own time and the link to it is quick, set ros.use_arrival_time."
            )

    def _check_mount(self, lidar_frame: str, base_frame: str) -> None:
        if lidar_frame == base_frame or any(self._settings.robot.lidar_mount):
            self._findings.append("The lidar needs no TF.")
            return
        reason = "no tf topic has a publisher"
        for space in sorted(self._survey.transforms, key=lambda space: space == self._namespace, reverse=True):
            if space not in ("", self._namespace):
                continue  # another robot's, with the same frame names
            try:
                mount = self._survey.transforms[space].lookup(base_frame, lidar_frame).mount
            except UnusableReading as fault:
                reason = str(fault)
                continue
            figures = " ".join(f"{value:.3f}" for value in mount)
            self._findings.append(f"The lidar's x y z roll pitch yaw in {base_frame}, from {space}/tf: {figures}")
            for key in ("tf", "tf_static"):
                self._set_topic(key, f"{space}/{key}")
            return
        self.problems.append(f"The lidar's mount is unknown: {reason}. Publish it, or set robot.lidar_mount.")

    def _check_base(self) -> None:
        bases = [base for base in self._survey.bases if base[0].startswith(f"{self._namespace}/")]
        if (topic := self._likeliest((topic for topic, _, _ in bases), "cmd_vel")) is None:
            self.problems.append("Nothing listens for Twist or TwistStamped commands. Is the base's driver running?")
            return
        self._findings += [f"{node} listens for {kind} on {name}." for name, kind, node in bases]
        self._findings += [f"{node} also publishes on {topic}." for name, node in self._survey.drivers if name == topic]
        self._set_topic("cmd_vel", topic)
        if len(kinds := {kind for name, kind, _ in bases if name == topic}) == 1:
            self._set("ros", "stamped_commands", kinds == {"TwistStamped"})


def _figures(stream: Stream) -> tuple[str, str, str]:
    frames = " -> ".join(filter(None, (frame_of(stream.last), getattr(stream.last, "child_frame_id", ""))))
    return f"{stream.rate:.1f} Hz", frames, f"{stream.offset:+.3f} s"
