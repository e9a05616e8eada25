"""Lidar-only crowd navigation under occlusion."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from crowdnav_occ.datatypes import Cloud, Command, Decision, KeepOut, Odometry, Person, Scan
    from crowdnav_occ.errors import InputError
    from crowdnav_occ.navigator import Navigator
    from crowdnav_occ.robot import Robot
    from crowdnav_occ.settings import NavigatorConfig

__version__ = "0.1.0"
__all__ = [
    "Cloud",
    "Command",
    "Decision",
    "InputError",
    "KeepOut",
    "Navigator",
    "NavigatorConfig",
    "Odometry",
    "Person",
    "Robot",
    "Scan",
]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `crowdnav-occ --help` does not wait for torch and Numba.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    home = {"InputError": "errors", "Navigator": "navigator", "NavigatorConfig": "settings", "Robot": "robot"}
    return getattr(import_module(f"{__name__}.{home.get(name, 'datatypes')}"), name)
