"""The settings as ROS parameters, named `group.key`. Topics are left to remapping."""

import json
import math
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic.fields import FieldInfo
from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.node import Node

from crowdnav_occ.config import Config, merge
from crowdnav_occ.errors import InputError
from crowdnav_occ.settings import Settings

SPEED_CAP = "control.speed_cap"
_RCLPYS_OWN = ("use_sim_time", "start_type_description_service", "qos_overrides.")
_INTEGER_LIMIT = 2**63 - 1


def with_parameter(settings: Settings, name: str, value: Any) -> Settings:
    """A checked copy with one parameter changed."""
    return settings.updated(_nested(name, value))


def adopt_overrides(nodes: Mapping[str, Node], settings: Settings) -> Settings:
    """Lay the parameters given at start-up over `settings`, and declare the result on each node.

    The nodes of one process share their sensors, so they share their settings too.
    """
    changes: dict[str, Any] = {}
    for node in nodes.values():
        for name, parameter in node.get_parameters_by_prefix("").items():
            if name.startswith("topics."):
                raise InputError(f"parameter {name}: remap the topic, or name it in the robot's YAML")
            if not name.startswith(_RCLPYS_OWN):
                changes = merge(changes, _nested(name, parameter.value))
                node.undeclare_parameter(name)
    try:
        settings = settings.updated(changes)
    except InputError as error:
        raise InputError(f"ROS parameters: {error}") from None
    for role, node in nodes.items():
        live = SPEED_CAP if role == "policy" else None
        declarations = [_declaration(name, field, value, name == live) for name, field, value in leaves(settings)]
        node.declare_parameters("", declarations, ignore_override=True)
    return settings


def leaves(config: Config, prefix: str = "") -> Iterator[tuple[str, FieldInfo, Any]]:
    for name, field in type(config).model_fields.items():
        if not isinstance(value := getattr(config, name), Config):
            yield prefix + name, field, value
        elif name != "topics":
            yield from leaves(value, f"{prefix}{name}.")


def _nested(name: str, value: Any) -> dict[str, Any]:
    group, _, rest = name.partition(".")
    return {group: _nested(rest, value) if rest else value}


def _declaration(name: str, field: FieldInfo, value: Any, live: bool) -> tuple[str, Any, ParameterDescriptor]:
    # Dynamic typing lets `ros2 param set` take 1 for 1.0, and lets a parameter be unset.
    descriptor = ParameterDescriptor(description=field.description or "", read_only=not live, dynamic_typing=True)
    bounds = {side: getattr(rule, side) for rule in field.metadata for side in rule.__dataclass_fields__}
    low, high = bounds.get("ge", bounds.get("gt", -math.inf)), bounds.get("le", bounds.get("lt", math.inf))
    if type(value) is int:
        limits = IntegerRange(from_value=max(low, -_INTEGER_LIMIT), to_value=min(high, _INTEGER_LIMIT))
        descriptor.integer_range = [limits]
    elif math.isfinite(low) or math.isfinite(high):
        descriptor.floating_point_range = [FloatingPointRange(from_value=float(low), to_value=float(high))]
    if isinstance(value, tuple | list) and value and all(isinstance(item, float) for item in value):
        value = list(value)
    elif isinstance(value, tuple | dict):  # a footprint in Nav2's form, as no parameter can hold a list of lists
        value = json.dumps(value)
    elif not isinstance(value, bool | int | float | None):
        value = str(value)
    return name, value, descriptor
