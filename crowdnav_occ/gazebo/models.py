"""The SDF text of a world, and the poses of its people."""

import colorsys
import math
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from crowdnav_occ.gazebo.worlds import HEIGHTS, GazeboScenario
from crowdnav_occ.perception.sensing.transforms import Transform
from crowdnav_occ.robot import Robot
from crowdnav_occ.sim.crowd import leg_offset
from crowdnav_occ.sim.scene import Scene, width_of

PHYSICS_STEP = 0.01  # s
TRUTH_TICKS = 2  # physics steps between reports of the robot's true pose
PARTS = ("torso", "left", "right")
_HIP = 0.9  # m above the floor
_WALL_THICKNESS = 0.01  # m; the 2D simulator's walls have none
_PANEL = 0.03  # m, the thickness of a polygonal robot's sides
_WINGS = 500.0  # m under the floor, where people wait who have not come in
_LOCKSTEP_PACE = 20  # times real time. Gazebo loops at this pace even while paused, so no limit would cost a core.

_templates = Environment(loader=PackageLoader(__package__, "."), undefined=StrictUndefined, trim_blocks=True)
_templates.globals.update(pi=math.pi, hip=_HIP, panel=_PANEL, wall_thickness=_WALL_THICKNESS)
_templates.globals.update(step=PHYSICS_STEP, truth_period=TRUTH_TICKS * PHYSICS_STEP)


def world_sdf(
    scenario: GazeboScenario, viewpoint: Transform | None = None, camera: tuple[int, int] | None = None
) -> str:
    """Without a place or a crowd. With a `viewpoint` for its window it runs in real time; `camera` is in pixels."""
    sensor, pace = scenario.sensor, 1 if viewpoint else _LOCKSTEP_PACE
    robot = {"robot": scenario.robot, "sensor": sensor, "lidar": scenario.lidars, **_chassis(scenario.robot)}
    views = {"viewpoint": viewpoint and viewpoint.mount, "camera": camera}
    return _templates.get_template("world.sdf").render(pace=pace, **views, **robot)


def _chassis(robot: Robot) -> dict[str, Any]:
    """Its reach each way, and for a polygon the x, y, length and angle of a panel just inside each edge."""
    corners = np.array(robot.outline) @ [1, 1j]
    edges, half_width = np.roll(corners, -1) - corners, width_of(robot) / 2
    inward = 1j * edges / np.abs(edges) * np.sign((corners.conj() * edges).imag.sum())
    middles = corners + edges / 2 + inward * (_WALL_THICKNESS + _PANEL / 2)
    lengths = np.maximum(np.abs(edges) - 2 * _WALL_THICKNESS, _PANEL)
    return {
        "half_width": half_width,
        "front": max(corners.real.max(), half_width),
        "back": max(-corners.real.min(), half_width),
        "panels": np.column_stack([middles.real, middles.imag, lengths, np.angle(edges)]).tolist(),
    }


def place_sdf(name: str, scene: Scene) -> str:
    walls = [
        ((x1 + x2) / 2, (y1 + y2) / 2, length, math.atan2(y2 - y1, x2 - x1))
        for x1, y1, x2, y2 in scene.walls
        if (length := math.hypot(x2 - x1, y2 - y1)) > 1e-3  # a door may reach the end of its wall
    ]
    return _templates.get_template("place.sdf").render(name=name, walls=walls, posts=scene.posts, goal=scene.goal)


def part_name(index: int) -> str:
    """Of the model that takes the pose with this index in `part_poses`."""
    person, part = divmod(index, len(PARTS))
    return f"person{person}_{PARTS[part]}"


def part_sdf(index: int) -> str:
    """Shirts and legs go by a person's number, so that the same models serve every episode."""
    person, part = divmod(index, len(PARTS))
    share = (0.5 + 0.618 * person) % 1  # spreads evenly, however many there are
    looks = {"shirt": "{:.2f} {:.2f} {:.2f}".format(*colorsys.hsv_to_rgb((0.7 + 0.6 * share) % 1, 0.7, 0.85))}
    build = {"part": PARTS[part], "leg_radius": 0.045 + 0.035 * share}  # the 2D simulator's range
    return _templates.get_template("person.sdf").render(name=part_name(index), **looks, **build)


def part_poses(people: np.ndarray) -> list[Transform]:
    """Each walker's `PARTS` in turn. A leg swings from the hip, and crosses the 2D lidar's plane at `leg_offset`."""
    poses = []
    for walker in people:
        heading, (dx, dy) = float(walker["heading"]), leg_offset(walker)
        body, cos, sin = (
            Transform.planar(float(walker["x"]), float(walker["y"]), heading),
            math.cos(heading),
            math.sin(heading),
        )
        ahead, aside = dx * cos + dy * sin, dy * cos - dx * sin
        half = math.atan2(ahead, _HIP - HEIGHTS["2d"]) / 2
        body = body if walker["id"] else Transform(z=-_WINGS)
        poses.append(body @ Transform(z=_HIP))
        poses += [
            body @ Transform(y=side * aside, z=_HIP, qy=-side * math.sin(half), qw=math.cos(half)) for side in (1, -1)
        ]
    return poses


def pose_fields(name: str, pose: Transform) -> dict[str, Any]:
    """Of a gz.msgs.Pose."""
    x, y, z, qx, qy, qz, qw = map(float, pose)
    return {"name": name, "position": {"x": x, "y": y, "z": z}, "orientation": {"x": qx, "y": qy, "z": qz, "w": qw}}


def pose_of(pose: Any) -> Transform:
    """From a gz.msgs.Pose."""
    at, turn = pose.position, pose.orientation
    return Transform(at.x, at.y, at.z, turn.x, turn.y, turn.z, turn.w)
