"""The `simulator` node: one simulated robot in real time, which obeys `cmd_vel`."""

import math

from geometry_msgs.msg import PoseArray, Twist, TwistStamped
from nav_msgs.msg import Path

from crowdnav_occ.control.status import Status
from crowdnav_occ.datatypes import Command
from crowdnav_occ.perception.sensing.messages import Message, command_from
from crowdnav_occ.perception.sensing.transforms import Transform
from crowdnav_occ.ros.io.endpoints import RELIABLE, subscribe
from crowdnav_occ.ros.io.outgoing import header_message, pose_message
from crowdnav_occ.ros.io.paths import route_message
from crowdnav_occ.ros.io.wiring import Outlet
from crowdnav_occ.ros.tools.feed import LIDAR, ODOM, Feed
from crowdnav_occ.sim.world import World

BASE_TIMEOUT = 0.5  # s without a command before the wheels stop, as on a real base
LIDAR_HEIGHT = 0.2  # m
GOAL_PERIOD = 0.5  # s between sendings of the scene's goal, until the robot sets off
_UNDER_WAY = [status for status in Status if not status.ends_goal and status != Status.NO_GOAL]
_ENDINGS = [status for status in Status if status.ends_goal]


class Simulator(Feed):
    """The crowd stands still until the nodes are ready and have been given the scene's goal.

    `verdict` is None until that goal has ended; the robot then takes further goals, as from RViz.
    """

    def __init__(self, world: World, stamped_commands: bool) -> None:
        super().__init__("simulator")
        self._world, self._command, self._commanded = world, Command(), -math.inf
        self._truth = Outlet(self, PoseArray, "ground_truth/people")
        self._paths = self.create_publisher(Path, "path", RELIABLE)
        self._started = self._touching = False
        self.contacts = 0
        self.verdict: str | None = None
        self.arrived = False
        self._goal_sent = math.inf
        subscribe(self, TwistStamped if stamped_commands else Twist, "cmd_vel", self._take_command, RELIABLE)
        world.obey(Command())  # loads the kernels, which would otherwise hold up the first scans
        self.create_timer(world.setups[0].lidar.period, self._step)

    def _now(self) -> float:
        return self.get_clock().now().nanoseconds / 1e9

    def _take_command(self, message: Message) -> None:
        # Nodes that an earlier run left with a goal or an ending have to take up the new goal first.
        self._started |= self._now() - self._goal_sent > GOAL_PERIOD / 2 and self.status in _UNDER_WAY
        self._command, self._commanded = command_from(message), self._now()

    def _step(self) -> None:
        now, world = self._now(), self._world
        if self._started:
            world.obey(self._command if now - self._commanded < BASE_TIMEOUT else Command())
            self._judge()
        scans, odometry = world.readings()
        self.publish_odometry(now, odometry)
        for scan in scans:
            frame, (x, y, z, *angles) = f"{LIDAR}_{scan.name}".rstrip("_"), scan.mount or (0.0,) * 6
            self.publish_mount(Transform.from_mount((x, y, z or LIDAR_HEIGHT, *angles)), frame)  # type: ignore[arg-type]
            self.publish_reading(now, scan, frame)
        self._truth.offer(lambda: self._people(now))
        if not self._started and self.status and not 0 <= now - self._goal_sent < GOAL_PERIOD:
            self._goal_sent = now
            x, y = world.goals()[0]
            from_x, from_y = (odometry.x, odometry.y) if (path := world.path()) is None else path[-min(len(path), 5)]
            self.publish_goal(now, Transform.planar(x, y, math.atan2(y - from_y, x - from_x)))
            if path is not None:
                self._paths.publish(route_message(header_message(now, ODOM), path))

    def _judge(self) -> None:
        episode = self._world.episodes[0]
        touching = bool(min(episode["person_gap"], episode["obstacle_gap"]) < 0)
        self.contacts, self._touching = self.contacts + (touching and not self._touching), touching
        ended = self.status in _ENDINGS or episode["time"] > episode["time_limit"]
        if ended and self.verdict is None:
            self.arrived = self.status == Status.ARRIVED
            outcome = "reached the goal" if self.arrived else f"did not reach the goal ({self.status})"
            self.verdict = (
                f"{outcome} after {episode['time']:.1f} s and {episode['path_length']:.1f} m "
                f"among {episode['people']} people; contacts: {self.contacts}"
            )
            self.get_logger().info(self.verdict)

    def _people(self, stamp: float) -> PoseArray:
        people = self._world.people[:, : self._world.episodes["people"][0]]
        (xs,), (ys,) = self._world.to_odometry(people["x"], people["y"])
        xs[people["id"][0] == 0] = math.nan  # keeps the place of someone who is absent
        poses = [pose_message(Transform(x, y)) for x, y in zip(xs, ys, strict=True)]
        return PoseArray(header=header_message(stamp, ODOM), poses=poses)
