"""The settings of the route, the policy and the guard."""

from typing import Literal

from pydantic import Field

from crowdnav_occ.config import Config

Style = Literal["considerate", "agile"]
Keep = Literal["right", "left", "none"]


class ControlConfig(Config):
    style: Style = Field(
        default="considerate", description="considerate, for people who make way; agile, for crowds that ignore it"
    )
    keep: Keep = Field(default="right", description="the side that a considerate robot keeps to: right, left or none")
    goal_tolerance: float = Field(default=0.25, ge=0.02, le=2, description="it stops within this of the goal, m")
    heading_tolerance: float = Field(default=0.1, ge=0.02, le=3.2, description="of the goal's heading, rad")
    speed_cap: float = Field(default=10.0, ge=0, le=10, description="a limit below the robot's own, m/s; 0 stops it")
    goal_patience: float = Field(
        default=120.0, ge=0, description="how long to wait for a taken goal before giving it up, s"
    )
    blocked_patience: float = Field(
        default=45.0, ge=0, description="how long to keep trying a way that is blocked before giving the goal up, s"
    )
    safety_margin: float = Field(
        default=0.04, ge=0.01, le=0.5, description="least gap that the route and the guard keep to a lidar return, m"
    )
    slow_for_edges: bool = Field(
        default=True, description="the guard slows where somebody could step out; false is for experiments"
    )
    caution: float = Field(
        default=0.0, ge=0, le=100, description="further weight against haste where somebody may be hidden; try 12"
    )
    max_path_deviation: float | None = Field(
        default=None, ge=0.1, le=5, description="how far it may leave a global path, m; by default as far as it needs"
    )
