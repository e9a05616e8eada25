"""From a survey of a live robot to its problems and the configuration to use."""

import io
import shlex
from contextlib import suppress

from ruamel.yaml import YAML
from tabulate import tabulate

from crowdnav_occ.datatypes import Cloud, Scan
from crowdnav_occ.errors import UnusableReading
from crowdnav_occ.perception.sensing.messages import stamp_of
from crowdnav_occ.perception.sensing.pose_source import PoseSource
from crowdnav_occ.perception.sensing.transforms import TransformBuffer, TransformError
from crowdnav_occ.presets import preset_names
from crowdnav_occ.ros.doctor.advice import Advice
from crowdnav_occ.ros.doctor.field_of_view import check_no_return, check_view
from crowdnav_occ.ros.doctor.lidars import choose_lidars, placed_readings
from crowdnav_occ.ros.doctor.nav2 import check_against_nav2
from crowdnav_occ.ros.doctor.odometry import check_odometry, choose_odometry, poses_of
from crowdnav_occ.ros.doctor.survey import KEYS, Stream, Survey
from crowdnav_occ.ros.doctor.trial import check_that_it_drives
from crowdnav_occ.settings import Settings

_NAV2_CHAIN = ("velocity_smoother", "collision_monitor")  # they listen for commands on their way to the base
_SILENT = "No {} messages arrive. Check the driver, ROS_DOMAIN_ID and the namespace."


class Diagnosis(Advice):
    def __init__(self, survey: Survey, robot: str, settings: Settings) -> None:
        super().__init__(settings)
        self._survey, self._robot = survey, robot
        self._bases = [base for base in survey.bases if base[2] not in _NAV2_CHAIN]
        self.namespace = survey.namespace or self._common_namespace()
        check_against_nav2(survey.nav2, self)
        readings = self._check_sensors()
        self._check_base()
        check_that_it_drives(readings, self)

    def report(self) -> str:
        rows = [
            (topic, kind, qos, *figures)
            for topic, (kind, qos) in self._survey.topics.items()
            for figures in [_figures(s) for s in self._survey.of_kind(kind) if s.topic == topic] or [("silent", "", "")]
        ]
        parts = [tabulate(rows, ("topic", "type", "QoS", "rate", "frames", "stamp behind clock"))] if rows else []
        parts += ["\n".join(self.findings), "\n".join(f"Problem: {problem}" for problem in self.problems)]
        robot = self._robot
        if self.changes:
            is_preset, text = robot in preset_names(), io.StringIO()
            YAML().dump(({"preset": robot} if is_preset else {}) | self.changes, text)
            robot = "robot.yaml" if is_preset else robot
            parts.append(f"{'Save as' if is_preset else 'Add to'} {robot}:\n\n{text.getvalue().rstrip()}")
        words = ["ros2", "launch", "crowdnav_occ", "robot.launch.py", f"robot:={robot}"]
        words += [f"namespace:={self.namespace}"] if self.namespace else []
        words += ["use_sim_time:=true"] if self._survey.simulated_time is not None else []
        first = "Fix the problems, and check" if self.problems else "Check"
        parts.append(f"{first} the footprint and the limits against the robot, then run:\n{shlex.join(words)}")
        return "\n\n".join(filter(None, parts))

    def _common_namespace(self) -> str:
        """The namespace that the likeliest sensors and base are all in."""
        found = {key: [stream.topic for stream in self._survey.of_kind(kind)] for kind, key in KEYS.items()}
        found["cmd_vel"] = [topic for topic, _, _ in self._bases]
        found.pop("points" if found["scan"] else "scan")
        topics = [self.by_likelihood(names, key)[0] for key, names in found.items() if names]
        space = min((topic.rpartition("/")[0] for topic in topics), key=len, default="")
        return space if len(topics) > 1 and all(topic.startswith(f"{space}/") for topic in topics) else ""

    def _own(self, *kinds: str) -> list[Stream]:
        """Not another robot's, whose namespace would have TF of its own."""
        others = tuple(f"{space}/" for space in self._survey.transforms if not self.namespace.startswith(space))
        streams = [each for each in self._survey.of_kind(*kinds) if each.topic.startswith(f"{self.namespace}/")]
        return [each for each in streams if not each.topic.startswith(others)] or streams

    def _transforms(self) -> TransformBuffer:
        for space in (self.namespace, ""):
            if (transforms := self._survey.transforms.get(space)) and transforms.frames:
                for key in ("tf", "tf_static"):
                    self.set_topics(key, [f"{space}/{key}"])
                return transforms
        return TransformBuffer()

    def _check_sensors(self) -> list[Scan | Cloud]:
        """Returns each lidar's latest reading, if all are usable."""
        transforms, poses, odometry = self._transforms(), None, None
        if candidates := self._own("Odometry"):
            odometry = choose_odometry(candidates, transforms, self)
            self.set_topics("odom", [odometry.topic])
            self._check_timing(odometry)
            with suppress(UnusableReading):  # reported below, unless the lidar's mount mends it
                poses = poses_of(odometry, transforms, self.settings, set())
        else:
            self.problems.append(_SILENT.format("Odometry"))
        lidars = self._check_lidar_topics(choose_lidars(self._own("LaserScan", "PointCloud2"), poses, self))
        if odometry is None:
            return []
        try:
            poses = poses_of(odometry, transforms, self.settings, {lidar.frame for lidar in lidars})
        except UnusableReading as fault:
            self.problems.append(f"{odometry.topic} cannot be used: {fault}.")
            return []
        check_odometry(odometry, poses, self)
        readings = [self._readings(lidar, poses) for lidar in lidars]
        if not (readings and all(readings)):
            return []
        for scans in ([each for each in history if isinstance(each, Scan)] for history in readings):
            if scans:
                check_no_return(scans, self)
        check_view(readings, self)
        return [history[-1] for history in readings]

    def _check_lidar_topics(self, lidars: list[Stream]) -> list[Stream]:
        if not lidars:
            self.problems.append(_SILENT.format("LaserScan or PointCloud2"))
            return []
        topics = {KEYS[lidar.kind]: [each.topic for each in lidars if each.kind == lidar.kind] for lidar in lidars}
        for key, names in topics.items():
            # One of several that the settings expect is a lidar that is down, not a name to be corrected.
            expected = self.configured(key)
            silent = set(expected) - {topic for topic, _ in self._survey.streams}
            if silent and set(expected) & set(names):
                self.problems.append(f"Nothing arrives on {' or '.join(sorted(silent))}.")
            else:
                self.set_topics(key, list(dict.fromkeys(names)))
        heard = {topic for topic, _ in self._survey.streams}.intersection(
            self.configured("scan") + self.configured("points")
        )
        if self.settings.ros.lidar != "either" or heard != {lidar.topic for lidar in lidars}:
            self.set("ros", "lidar", "both" if len(topics) > 1 else next(iter(topics)))
        for lidar in lidars:
            self._check_timing(lidar)
        return lidars

    def _check_timing(self, stream: Stream) -> None:
        config = self.settings.ros
        if stream.rate * config.input_timeout < 1.2:
            self.problems.append(f"{stream.topic} comes at {stream.rate:.1f} Hz; 4 Hz or more is needed.")
        elif len(stamps := {stamp_of(message) for message in stream.messages}) == 1 and stamps != {0}:
            self.problems.append(f"The stamps of {stream.topic} do not advance.")
        if abs(stream.offset) > config.max_stamp_offset and not config.use_arrival_time:
            self.problems.append(
                f"The stamps of {stream.topic} are {stream.offset:+.2f} s behind the clock. Synchronise the clocks; "
                "if the sensor keeps its own time and the link to it is quick, set ros.use_arrival_time."
            )

    def _readings(self, lidar: Stream, poses: PoseSource) -> list[Scan | Cloud]:
        try:
            readings = placed_readings(lidar, poses)
        except TransformError as fault:
            remedy = "robot.lidar_mount" if len(poses.lidar_frames) == 1 else "frames.mounts"
            self.problems.append(f"The mount of {lidar.name} is unknown: {fault}. Publish it, or set {remedy}.")
            return []
        except UnusableReading as fault:
            self.problems.append(f"{lidar.topic} cannot be used: {fault}.")
            return []
        figures = " ".join(
            f"{round(value, 3) + 0.0:.3f}" for value in readings[-1].mount or self.settings.robot.lidar_mount
        )
        place = f"has the x y z roll pitch yaw {figures} in {poses.base_frame}"
        self.findings.append(f"{lidar.name} {'is cast from the robot' if poses.is_fixed(lidar.frame) else place}.")
        return readings

    def _check_base(self) -> None:
        bases = [base for base in self._bases if base[0].startswith(f"{self.namespace}/")]
        if not bases:
            self.problems.append("Nothing listens for Twist or TwistStamped commands. Is the base's driver running?")
            return
        topic = self.by_likelihood({topic for topic, _, _ in bases}, "cmd_vel")[0]
        self.findings += [f"{node} listens for {kind} on {name}." for name, kind, node in bases]
        if not any(node in _NAV2_CHAIN for _, _, node in self._survey.bases):
            self.findings += [f"{node} also publishes on {topic}." for at, node in self._survey.drivers if at == topic]
        self.set_topics("cmd_vel", [topic])
        if len(kinds := {kind for name, kind, _ in bases if name == topic}) == 1:
            self.set("ros", "stamped_commands", kinds == {"TwistStamped"})


def _figures(stream: Stream) -> tuple[str, str, str]:
    frames = " -> ".join(filter(None, (stream.frame, getattr(stream.messages[-1], "child_frame_id", ""))))
    return f"{stream.rate:.1f} Hz", frames, f"{stream.offset:+.3f} s"
