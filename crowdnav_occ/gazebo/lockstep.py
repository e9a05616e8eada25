"""Gazebo one scan at a time. It stands still in between, so a slow computer changes nothing but the wait."""

import math
import os
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic
from typing import Any

import numpy as np

from crowdnav_occ.datatypes import Command
from crowdnav_occ.errors import InputError
from crowdnav_occ.gazebo.film import Film, behind_robot
from crowdnav_occ.gazebo.install import find_gazebo
from crowdnav_occ.gazebo.models import PHYSICS_STEP, TRUTH_TICKS, world_sdf
from crowdnav_occ.gazebo.server import serving
from crowdnav_occ.gazebo.stage import SERVICES, TRUTH, Stage
from crowdnav_occ.gazebo.topics import COMMANDS, LIDAR_TOPICS, ODOMETRY, command_fields, read_routes
from crowdnav_occ.gazebo.transport import PATIENCE, Transport, connected, header_entry, stamp_of
from crowdnav_occ.gazebo.worlds import LIDARS, GazeboScenario
from crowdnav_occ.sim.scenario import Setup
from crowdnav_occ.sim.state import Outcome
from crowdnav_occ.sim.world import World

_RECEIPT = "/cmd_vel_receipt"
_HEARTBEAT = f"{SERVICES}/stats"  # at the start of some turns of its loop, also while paused
_SETTLING = 3  # scans after a change of scene; the first may show the old one
_WARM_UP = 6  # scans
_ROWS = np.arange(1)


class Lockstep:
    """An episode whose base and lidar are Gazebo's. The crowd and the termination check are those of `world`.

    `scans` holds each lidar's newest message, by its frame; `news` the last step's messages on the other bridged
    topics, as (topic, message); and `latest` each topic's newest.
    """

    def __init__(self, transport: Transport, scenario: GazeboScenario, topics: set[str], film: Film | None) -> None:
        self.scenario, self.world = scenario, World(scenario)
        self.news: list[tuple[str, Any]] = []
        self.latest: dict[str, Any] = {}
        self.scans: dict[str, Any] = {}
        self._lidars = len(scenario.lidars.mounts)
        self._transport, self._topics, self._film = transport, topics, film
        self._stage = Stage(transport, self.world)
        self._scan_ticks = round(LIDARS[scenario.sensor].period / PHYSICS_STEP)
        # Only a report of the true pose shows that Gazebo has finished stepping, so commands change at those.
        self._delay_ticks = TRUTH_TICKS * round(scenario.robot.command_delay / PHYSICS_STEP / TRUTH_TICKS)
        self._ticks = 0  # physics steps so far
        self._pending: deque[tuple[int, Command]] = deque()  # each with the tick at which it reaches the wheels
        self._connect()

    @property
    def time(self) -> float:
        """Gazebo's clock, which runs on from one episode to the next."""
        return self._ticks * PHYSICS_STEP

    def begin(self, setup: Setup, seed: int = 0) -> None:
        self._pending.clear()
        self._send(Command())
        self._next_scan()
        while self._stage.is_moving:
            self._next_scan()
        self.world.begin(setup, seed=seed)
        self._stage.build()
        self._pose_people()
        self._let_idle()
        for _ in range(_SETTLING):
            self._next_scan()
        self._check_termination()

    def step(self, command: Command) -> Outcome:
        """Send a command, which takes the robot's `command_delay` to arrive, and move on to the next scan."""
        base, episode = self.world.bases[0], self.world.episodes[0]
        start, travelled = (base["x"], base["y"]), episode["path_length"]
        # The people must be in place before Gazebo steps, so they yield to where the 2D model expects the base to be.
        self.world.obey(command)
        self._pose_people()
        self._pending.append((self._ticks + self._delay_ticks, command))
        self._next_scan()
        self._check_termination()
        episode["path_length"] = travelled + math.dist(start, (base["x"], base["y"]))
        if self._film:
            self._film.add(self.latest[Film.TOPIC])
        return Outcome(episode["outcome"])

    def _let_idle(self) -> None:
        """Gazebo holds a model at a new pose for two turns of its loop. It matters that neither is a physics step."""
        while self._transport.receive(0.0):
            pass
        for _ in range(3):  # the first may have been on its way already
            self.latest.pop(_HEARTBEAT, None)
            self._require(lambda: _HEARTBEAT in self.latest, "build the scene")

    def _pose_people(self) -> None:
        self._stage.move_people(**({"camera": behind_robot(self.world)} if self._film else {}))

    def _check_termination(self) -> None:
        self._stage.copy_base(self.latest[ODOMETRY])
        self.world.advance(_ROWS, 0.0)

    def _next_scan(self) -> None:
        self.news, end = [], self._ticks + self._scan_ticks
        while self._pending and self._pending[0][0] < end:
            due, command = self._pending.popleft()
            if due > self._ticks:
                self._run(due - self._ticks)
                self._require(lambda: self._is_current(TRUTH), "step")
            self._send(command)
        self._run(end - self._ticks)
        self._require(self._all_current, "deliver a scan")

    def _run(self, ticks: int) -> None:
        self._transport.call(f"{SERVICES}/control", "WorldControl", pause=True, multi_step=ticks)
        self._ticks += ticks

    def _send(self, command: Command) -> None:
        self._publish(command)
        self._require(lambda: _RECEIPT in self.latest, "take a command")

    def _publish(self, command: Command) -> None:
        self.latest.pop(_RECEIPT, None)
        self._transport.publish(COMMANDS, "Twist", **command_fields(command))

    def _connect(self) -> None:
        """Subscriptions take effect some time after they are made, and what is sent before that is lost."""
        self._insist(lambda: self._publish(Command()), lambda: _RECEIPT in self.latest, 0.5, "start")
        # The renderer starts when it will. Counting its scans keeps the seeded noise the same from run to run.
        while self._scans_rendered() < _WARM_UP:
            self._insist(lambda: self._run(self._scan_ticks), self._all_current, 2.0, "render the lidar")

    def _scans_rendered(self) -> int:
        return min((int(header_entry(scan, "seq")) for scan in self.scans.values()), default=0)

    def _insist(self, act: Callable[[], None], condition: Callable[[], bool], seconds: float, what: str) -> None:
        for _ in range(round(PATIENCE / seconds)):
            act()
            if self._wait(condition, seconds):
                return
        raise InputError(f"Gazebo did not {what} within {PATIENCE:.0f} s")

    def _require(self, condition: Callable[[], bool], what: str) -> None:
        self._insist(lambda: None, condition, PATIENCE, what)

    def _is_current(self, topic: str) -> bool:
        return topic in self.latest and self._is_new(self.latest[topic])

    def _is_new(self, message: Any) -> bool:
        return stamp_of(message) > self.time - PHYSICS_STEP / 2

    def _all_current(self) -> bool:
        return all(map(self._is_current, self._topics)) and sum(map(self._is_new, self.scans.values())) == self._lidars

    def _wait(self, condition: Callable[[], bool], seconds: float) -> bool:
        deadline = monotonic() + seconds
        while not condition():
            if (heard := self._transport.receive(deadline - monotonic())) is None:
                return False
            topic, self.latest[heard[0]] = heard
            if topic == TRUTH:
                self._stage.follow(self.latest[TRUTH])
            elif topic in LIDAR_TOPICS.values():
                self.scans[header_entry(heard[1], "frame_id")] = heard[1]
            elif topic not in (_RECEIPT, _HEARTBEAT, Film.TOPIC):
                self.news.append(heard)
        return True


@contextmanager
def lockstep(
    scenario: GazeboScenario, seed: int = 0, film: Film | None = None, check: Callable[[], None] = lambda: None
) -> Iterator[Lockstep]:
    """Starts Gazebo, with `seed` for the lidar's noise. `check` is called while waiting, and may raise."""
    install, partition = find_gazebo(), f"crowdnav_{os.getpid()}"
    unused = {"/clock", *(topic for sensor, topic in LIDAR_TOPICS.items() if sensor != scenario.sensor)}
    kinds = {route.gz_topic: route.gz_type for route in read_routes() if route.to_ros and route.gz_topic not in unused}
    kinds |= {TRUTH: "Pose"} | ({Film.TOPIC: "Image"} if film else {})
    world = world_sdf(scenario, camera=Film.SIZE if film else None)
    with (
        serving(install, partition, world, seed, check) as check_all,
        connected(
            install, partition, kinds | {_RECEIPT: "Empty", _HEARTBEAT: "WorldStatistics"}, check_all
        ) as transport,
    ):
        yield Lockstep(transport, scenario, set(kinds), film)
