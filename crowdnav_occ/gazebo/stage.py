"""Keeps Gazebo and a world of the 2D simulator alike: the place and the people go there, the base comes back."""

import math
from collections.abc import Mapping
from itertools import count
from typing import Any

from crowdnav_occ.gazebo.models import PARTS, part_name, part_poses, part_sdf, place_sdf, pose_fields, pose_of
from crowdnav_occ.gazebo.transport import Transport, stamp_of
from crowdnav_occ.perception.sensing.transforms import IDENTITY, Transform
from crowdnav_occ.sim.world import World

SERVICES = "/world/crowd"
TRUTH = "/model/robot/pose"  # a gz.msgs.Pose
_AT_REST = 0.01  # m/s or rad/s


class Stage:
    """Shows the first episode of `world`."""

    def __init__(self, transport: Transport, world: World) -> None:
        self._transport, self._world = transport, world
        self._place: list[str] = []
        self._parts = 0  # how many models of people there are
        self._scenes = count()
        self._stamp, self._pose, self._velocity = 0.0, IDENTITY, (0.0, 0.0, 0.0)

    @property
    def is_moving(self) -> bool:
        return math.hypot(*self._velocity) > _AT_REST

    def build(self) -> None:
        """Replace the last episode's place, and put the robot at the start.

        Only the people who are missing are created: each takes Gazebo a fifth of a second.
        """
        scene = self._world.setups[0].scene
        parts = len(PARTS) * scene.people
        for name in [*self._place, *map(part_name, range(parts, self._parts))]:
            self._transport.call(f"{SERVICES}/remove", "Entity", name=name, type="MODEL")
        self._place = [f"place{next(self._scenes)}"]  # the old name is not free until Gazebo has stepped
        texts = [place_sdf(self._place[0], scene), *map(part_sdf, range(self._parts, parts))]
        self._transport.call(f"{SERVICES}/create_multiple", "EntityFactory_V", data=[{"sdf": text} for text in texts])
        self._parts = parts
        self._put({"robot": self._world.true_pose()})

    def move_people(self, **others: Transform) -> None:
        """To where the crowd is now. `others` are further models, by name."""
        poses = part_poses(self._world.people[0, : self._parts // len(PARTS)])
        self._put({part_name(index): pose for index, pose in enumerate(poses)} | others)

    def follow(self, truth: Any) -> None:
        """Take each message of `TRUTH`."""
        stamp, pose = stamp_of(truth), pose_of(truth)
        if (seconds := stamp - self._stamp) > 0:
            step = self._pose.inverse() @ pose
            self._velocity = step.x / seconds, step.y / seconds, step.yaw / seconds
        self._stamp, self._pose = stamp, pose

    def copy_base(self, odometry: Any = None) -> None:
        """Give the world the robot's true state, and that of a gz.msgs.Odometry."""
        base = self._world.bases[0]
        base["x"], base["y"], base["yaw"] = self._pose.x, self._pose.y, self._pose.yaw
        base["vx"], base["vy"], base["wz"] = self._velocity
        if odometry:
            believed = pose_of(odometry.pose)
            base["odom_x"], base["odom_y"], base["odom_yaw"] = believed.x, believed.y, believed.yaw

    def _put(self, poses: Mapping[str, Transform]) -> None:
        fields = [pose_fields(name, pose) for name, pose in poses.items()]
        self._transport.call(f"{SERVICES}/set_pose_vector", "Pose_V", pose=fields)
