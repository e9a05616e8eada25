"""The robot's YAML and its topics. It stays clear of torch and Numba, which are slow to import."""

import re
from pathlib import Path
from typing import Any

from pydantic import Field, field_validator

from crowdnav_occ.config import Config, merge, read_yaml
from crowdnav_occ.datatypes import MAX_LIDARS
from crowdnav_occ.errors import InputError
from crowdnav_occ.paths import shipped

DEFAULT_PRESET = "differential"


class Topics(Config):
    """What the robot calls each topic. The nodes use the keys as names, and these become remapping rules."""

    scan: str | tuple[str, ...] = Field(default="scan", description="sensor_msgs/LaserScan; or a list of them")
    points: str | tuple[str, ...] = Field(default="points", description="sensor_msgs/PointCloud2; or a list of them")
    odom: str = Field(default="odom", description="nav_msgs/Odometry")
    tf: str = Field(default="tf", description="tf2_msgs/TFMessage")
    tf_static: str = Field(default="tf_static", description="tf2_msgs/TFMessage")
    goal_pose: str = Field(default="goal_pose", description="geometry_msgs/PoseStamped")
    path: str = Field(default="path", description="nav_msgs/Path")
    detections: str = Field(default="detections", description="geometry_msgs/PoseArray")
    emergency_stop: str = Field(default="emergency_stop", description="std_msgs/Bool")
    speed_limit: str = Field(default="speed_limit", description="nav2_msgs/SpeedLimit")
    cmd_vel: str = Field(default="cmd_vel", description="geometry_msgs/Twist or TwistStamped")

    @field_validator("*", mode="before")
    @classmethod
    def _check_names(cls, given: Any) -> Any:
        names = given if isinstance(given, list | tuple) else [given]
        for name in names:
            if not (isinstance(name, str) and re.fullmatch(r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", name, re.ASCII)):
                raise ValueError(f"{name!r:.60} is not a ROS topic name")
        if not 1 <= len(set(names)) == len(names) <= MAX_LIDARS:
            raise ValueError(f"a list needs 1 to {MAX_LIDARS} different topics")
        return names[0] if len(names) == 1 else given

    def named(self, key: str) -> dict[str, str]:
        """The robot's topics by the nodes' names for them: a list under `scan` is scan, scan_2, and so on."""
        given = getattr(self, key)
        topics = [given] if isinstance(given, str) else given
        return {f"{key}_{number}" if number > 1 else key: topic for number, topic in enumerate(topics, start=1)}

    def remappings(self) -> list[tuple[str, str]]:
        """For the nodes, and for tools such as RViz that ask for the absolute /tf."""
        rules = [rule for key in type(self).model_fields for rule in self.named(key).items()]
        return [*rules, ("/tf", self.tf), ("/tf_static", self.tf_static)]


def preset_names() -> list[str]:
    return sorted(path.stem for path in shipped("config").glob("*.yaml"))


def read_robot(preset_or_yaml: str) -> dict[str, Any]:
    """A preset's values, or a YAML file's laid over the preset that its `preset` key names."""
    if preset_or_yaml in preset_names():
        values = read_yaml(shipped("config") / f"{preset_or_yaml}.yaml")
        return merge(read_robot(values.pop("preset")), values) if "preset" in values else values
    path, presets = Path(preset_or_yaml).expanduser(), ", ".join(preset_names())
    if not path.exists():
        raise InputError(f"robot {preset_or_yaml!r} is neither a file nor one of the presets {presets}")
    values = read_yaml(path)
    if not values:  # driving a real robot as the default one would not be safe
        raise InputError(f"{path}: it is empty; it needs at least a line such as 'preset: {DEFAULT_PRESET}'")
    preset = values.pop("preset", DEFAULT_PRESET)
    if preset not in preset_names():
        raise InputError(f"{path}: preset {preset!r:.60} is not one of {presets}")
    if isinstance(models := values.get("models"), dict):  # a launch file's working folder is anybody's guess
        values["models"] = {kind: file and path.parent / Path(str(file)).expanduser() for kind, file in models.items()}
    return merge(read_robot(preset), values)
