"""A Nav2 parameter file, as a flat mapping of dotted names for each node."""

import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from crowdnav_occ.config import MAX_YAML_BYTES
from crowdnav_occ.errors import InputError

Parameters = dict[str, Any]
Nodes = dict[str, Parameters]  # by name within the robot's namespace

LOCAL_COSTMAP, GLOBAL_COSTMAP = "local_costmap/local_costmap", "global_costmap/global_costmap"
COMMANDERS = ("controller_server", "behavior_server", "velocity_smoother", "collision_monitor", "docking_server")
_SECTION = "ros__parameters"


def read_params(path: Path, namespace: str = "") -> Nodes:
    """Wildcards are spelt out, and other robots' sections are left as they are."""
    if path.stat().st_size > MAX_YAML_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_YAML_BYTES} bytes")
    text = path.read_bytes().replace("\N{NO-BREAK SPACE}".encode(), b" ")
    text = text.replace(b"<robot_namespace>", f"/{namespace}".rstrip("/").encode())
    try:
        # PyYAML, as Nav2's launch files use: it takes a repeated key, and `yes` for true.
        sections = list(_sections(yaml.safe_load(text), "", namespace))
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InputError(f"{path}: {' '.join(str(error).split()):.300}") from None
    names = {name for name, _ in sections if name}
    if not names & {"controller_server", "bt_navigator"}:
        raise InputError(f"{path}: it has no {_SECTION} for controller_server or bt_navigator, so it is not Nav2's")
    nodes: Nodes = defaultdict(dict)
    for name, parameters in sections:
        for each in [name] if name else sorted(names | {*COMMANDERS}):
            nodes[each].update(_flattened(parameters))
    return nodes


def write_params(path: Path, nodes: Nodes) -> None:
    tree: dict[str, Any] = {}
    for name in filter(nodes.get, nodes):  # ROS reads neither an empty section nor aliases
        branch = tree
        for part in [name] if name == "/**" else name.split("/"):
            branch = branch.setdefault(part, {})
        branch[_SECTION] = json.loads(json.dumps(nodes[name], default=str))
    path.write_text(yaml.safe_dump(tree, sort_keys=False, default_flow_style=None), encoding="utf-8")


def _sections(tree: Any, place: str, namespace: str) -> Iterator[tuple[str, Any]]:
    """Each node's name and parameters; the name is empty for those of every node."""
    for key, value in tree.items() if isinstance(tree, dict) else ():
        if key != _SECTION:
            yield from _sections(value, f"{place}/{key}", namespace)
        elif isinstance(value, dict):
            name = "/".join(part for part in place.split("/") if part.strip("*"))
            yield f"{name}/".removeprefix(f"{namespace}/").rstrip("/"), value


def _flattened(parameters: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in parameters.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        elif value is not None:
            yield f"{prefix}{key}", value
