"""The robot's size, limits and lidar mount."""

from typing import Literal

from pydantic import Field

from crowdnav_occ.config import Config

Mount = tuple[float, float, float, float, float, float]


class Robot(Config):
    """A round base. Commands never exceed these limits."""

    drive: Literal["differential", "holonomic"] = Field(default="differential", description="whether it can slide")
    radius: float = Field(default=0.3, gt=0, le=2, description="of a circle that encloses the whole robot, m")
    max_speed: float = Field(default=1.0, gt=0, le=10, description="m/s")
    max_reverse_speed: float = Field(default=0.3, ge=0, le=10, description="m/s; 0 forbids reversing")
    max_turn_rate: float = Field(default=2.0, gt=0, le=20, description="rad/s")
    max_acceleration: float = Field(default=2.0, gt=0, le=100, description="also its braking, m/s^2")
    max_turn_acceleration: float = Field(default=4.0, gt=0, le=200, description="rad/s^2")
    command_delay: float = Field(default=0.1, ge=0, le=2, description="from a scan to the wheels' response, s")
    lidar_mount: Mount = Field(
        default=(0.0, 0.0, 0.0, 0.0, 0.0, 0.0), description="x y z roll pitch yaw of the lidar in the base frame"
    )
