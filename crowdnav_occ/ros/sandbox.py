"""Keeps simulated and replayed data away from real robots."""

import os

from crowdnav_occ.presets import Topics
from crowdnav_occ.ros import SANDBOX_NAMESPACE

_WAYS_OUT = (  # variables that lead discovery to other computers
    "ROS_STATIC_PEERS",
    "ROS_DISCOVERY_SERVER",
    "FASTRTPS_DEFAULT_PROFILES_FILE",
    "FASTDDS_DEFAULT_PROFILES_FILE",
    "CYCLONEDDS_URI",
)
SANDBOX_REMAPPINGS = [
    ("__ns", SANDBOX_NAMESPACE),
    *Topics().remappings(),
    ("/clock", "clock"),
    ("/diagnostics", "diagnostics"),
]


def sandbox_environment() -> dict[str, str]:
    """Variables that keep simulated or replayed data away from real robots: this computer only, a domain of its own."""
    domain = os.environ.get("CROWDNAV_OCC_SANDBOX_DOMAIN", "87")
    old_switch = {"ROS_LOCALHOST_ONLY": "1"} if os.environ.get("ROS_DISTRO") == "humble" else {}
    blanked = {name: "" for name in _WAYS_OUT if name in os.environ}
    return {"ROS_DOMAIN_ID": domain, "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", **old_switch, **blanked}
