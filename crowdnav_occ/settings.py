"""Everything that a preset, a robot's YAML or a ROS parameter can set."""

from pathlib import Path
from typing import Literal

from pydantic import Field, model_validator

from crowdnav_occ.config import Config
from crowdnav_occ.control.config import ControlConfig
from crowdnav_occ.datatypes import MAX_KEEP_OUT_MARGIN, MAX_LIDARS
from crowdnav_occ.errors import InputError
from crowdnav_occ.perception.config import PerceptionConfig
from crowdnav_occ.perception.sensing.pose_source import FrameConfig
from crowdnav_occ.presets import DEFAULT_PRESET, Topics, read_robot
from crowdnav_occ.robot import Robot


class ModelFiles(Config):
    """Models to use in place of the shipped ones."""

    detector: Path | None = Field(default=None, description="detector model file")
    predictor: Path | None = Field(default=None, description="predictor model file")
    occupancy: Path | None = Field(default=None, description="occupancy model file")
    policy: Path | None = Field(default=None, description="policy model file")

    @property
    def encoder(self) -> Path | None:
        """The file with the occupancy encoder to run: unless one is named, that which the policy learned with."""
        from crowdnav_occ.model_file import encoder_of  # torch is slow to import

        return self.occupancy or encoder_of(self.policy)


class NavigatorConfig(Config):
    perception: PerceptionConfig = PerceptionConfig()
    control: ControlConfig = ControlConfig()
    models: ModelFiles = ModelFiles()


class RosConfig(Config):
    lidar: Literal["scan", "points", "both", "either"] = Field(
        default="scan", description="the topics to read; either suits a robot that publishes only one"
    )
    stamped_commands: bool = Field(default=False, description="send TwistStamped instead of Twist")
    command_rate: float = Field(default=25.0, ge=20, le=100, description="Hz at which the last command is repeated")
    stop_turn_rate: float = Field(
        default=0.0, ge=0, le=0.01, description="rad/s sent with a stop, for a driver that drops all-zero commands"
    )
    input_timeout: float = Field(
        default=0.35, ge=0.05, le=10, description="s without a scan, odometry, latent or forecast before it stops"
    )
    transform_timeout: float = Field(
        default=0.35, ge=0.05, le=60, description="s without a transform that is in use before it stops"
    )
    max_stamp_offset: float = Field(
        default=0.4, ge=0.01, le=2, description="s that a scan's or odometry's stamp may differ from the clock"
    )
    use_arrival_time: bool = Field(
        default=False, description="ignore the stamps of scans and odometry, for sensors with a clock of their own"
    )
    external_detections: bool = Field(default=False, description="track the `detections` topic's people instead")
    use_planner: bool = Field(default=False, description="ask Nav2's planner server for a path to each goal")
    nav2_controller: bool = Field(default=False, description="take paths from Nav2 alone; nav2.launch.py sets it")
    fault_patience: float = Field(
        default=10.0, ge=0, description="s that Nav2's path is kept while a fault holds the robot"
    )
    keep_out_mask: str = Field(default="", description="an OccupancyGrid topic, whose cells of 100 are never entered")
    keep_out_margin: float = Field(
        default=0.1,
        ge=0,
        le=MAX_KEEP_OUT_MARGIN,
        description="kept round each keep-out, for the error of the localisation, m",
    )
    costmap_filters: tuple[str, ...] = Field(
        default=(), description="the filter_info topics of the Nav2 keep-out and speed masks to obey"
    )
    autostart: bool = Field(default=True, description="the policy node configures and activates itself")


class Settings(NavigatorConfig):
    robot: Robot = Robot()
    ros: RosConfig = RosConfig()
    topics: Topics = Topics()
    frames: FrameConfig = FrameConfig()

    @property
    def lidar_topics(self) -> dict[str, str]:
        """Whether each lidar topic that the nodes read, by their name for it, has a `scan` or `points`."""
        kinds = [kind for kind in ("scan", "points") if self.ros.lidar in (kind, "both", "either")]
        return {name: kind for kind in kinds for name in self.topics.named(kind)}

    @model_validator(mode="after")
    def _check_lidars(self) -> "Settings":
        if self.ros.lidar == "both" and len(self.lidar_topics) > MAX_LIDARS:
            raise ValueError(f"topics.scan and topics.points name more than the limit of {MAX_LIDARS} lidars")
        return self

    def sandboxed(self) -> "Settings":
        """For a simulated or replayed robot, which has the same limits but none of the real one's equipment."""
        plain = {"lidar": "either", "use_arrival_time": False, "external_detections": False, "use_planner": False}
        mapless = {"nav2_controller": False, "keep_out_mask": "", "costmap_filters": ()}
        changes = {"robot": {"lidar_mount": Robot().lidar_mount}, "ros": plain | mapless}
        changes |= {"perception": {"trust_no_return": True}}
        return self.updated(changes | {"topics": {"scan": "scan", "points": "points"}, "frames": {"base": ""}})


def load_settings(preset_or_yaml: str | None = None) -> Settings:
    values = read_robot(preset_or_yaml or DEFAULT_PRESET)
    try:
        return Settings().updated(values)
    except InputError as error:
        raise InputError(f"{preset_or_yaml}: {error}") from None
