"""A batch of independent episodes."""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import count
from random import Random

import numpy as np

from crowdnav_occ.control.limits import LIMITS, limits_of
from crowdnav_occ.datatypes import Command, KeepOut, Odometry, Scan
from crowdnav_occ.geometry import rotate
from crowdnav_occ.jit import kernel
from crowdnav_occ.perception.sensing.sweep import SWEEP, aim_beams
from crowdnav_occ.perception.sensing.transforms import Transform
from crowdnav_occ.plugins import for_episode, load_plugin
from crowdnav_occ.records import Record, clear
from crowdnav_occ.sim.chance import uniform
from crowdnav_occ.sim.custom_crowd import steer
from crowdnav_occ.sim.itinerary import Itinerary
from crowdnav_occ.sim.lidar import NORMAL_TABLE, scan_all
from crowdnav_occ.sim.recordings import load_tape
from crowdnav_occ.sim.scenario import Scenario, Setup
from crowdnav_occ.sim.scene import Leg, Walker
from crowdnav_occ.sim.state import (
    BASE,
    EPISODE,
    MAX_FENCES,
    MAX_PEOPLE,
    MAX_POSTS,
    MAX_WALLS,
    OFF_STAGE,
    POST,
    WALKER,
    WALL,
    Episode,
    Outcome,
    Pedestrian,
)
from crowdnav_occ.sim.stepping import advance_all, drive_all
from crowdnav_occ.sim.vicinity import Vicinity

_MANNER = ("sight", "notices", "reaction", "berth", "side", "patience", "party")


class World:
    """Simulates `robots` episodes side by side; episodes take the seeds `seed`, `seed + 1`, ... as they start.

    What a robot may know: `sweeps` (robots * lidars), `limits`, `velocities()`, `goals()`, `path()` and `keep_out()`.
    The truth, as records of `sim.state`: `episodes` and `bases` (robots,); `people`, `walls` and `posts`
    (robots, most), of which the episode says how many are in use. `to_odometry` takes it to the robot's odometry frame.

        world = World(Scenario(place="mixed"), robots=256)
        while True:
            ended = world.step(commands)   # (robots, 3) of vx, vy, wz
            world.reset(ended)             # and reset those rows of every stage
    """

    def __init__(self, scenario: Scenario, robots: int = 1, seed: int = 0) -> None:
        self.scenario = scenario
        self.lidars = 1  # the most that any robot has had
        self.sweeps = np.zeros(robots, SWEEP)
        self.limits = np.zeros(robots, LIMITS)
        self.episodes = np.zeros(robots, EPISODE)
        self.bases = np.zeros(robots, BASE)
        self.people = np.zeros((robots, MAX_PEOPLE), WALKER)
        self.walls = np.zeros((robots, MAX_WALLS + MAX_FENCES), WALL)
        self.posts = np.zeros((robots, MAX_POSTS), POST)
        self.seeds = np.zeros(robots, np.int64)
        self.setups: dict[int, Setup] = {}
        self._vicinities: dict[int, Vicinity] = {}  # these three hold only the rows that need one
        self._itineraries: dict[int, Itinerary] = {}
        self._crowds: dict[int, Callable] = {}
        self._crowd_model = load_plugin(scenario.crowd_model, "crowd model") if scenario.crowd_model else None
        self._tape = load_tape(scenario.data)
        self._next_orders = np.zeros(robots)  # s on each episode's clock
        self._all = np.arange(robots)
        self._fresh_seeds = count(seed)
        self.reset(self._all)

    def reset(self, rows: np.ndarray, seeds: Sequence[int] | None = None) -> None:
        """Start new episodes in the rows with these indices."""
        for row, seed in zip(rows.tolist(), self._fresh_seeds if seeds is None else seeds, strict=False):
            self._lay_out(row, self.scenario.draw(seed), seed)
        self.advance(rows, 0.0)

    def begin(self, setup: Setup, row: int = 0, seed: int = 0) -> None:
        """Start an episode of your own making."""
        self._lay_out(row, setup, seed)
        self.advance(np.array([row]), 0.0)

    def step(self, commands: np.ndarray) -> np.ndarray:
        """Move on to the next scan and return the rows whose episode is over. Unless reset, they carry on."""
        drive_all(self.episodes, self.bases, self.limits, np.ascontiguousarray(commands, np.float64))
        self.advance(self._all, 1.0)
        return np.flatnonzero(self.episodes["outcome"])

    def advance(self, rows: np.ndarray, periods: float) -> None:
        """Move only the crowds, then check for the end and scan."""
        places = self.people, self.walls, self.posts
        for row in _among(self._vicinities, rows):
            self._vicinities[row].follow(self.bases[row])
        advance_all(rows, periods, self.episodes, self.bases, self.limits, *places, self._tape)
        scan_all(rows, self.sweeps, self.episodes, self.bases, *places, NORMAL_TABLE)
        for row in _among(self._itineraries, rows[self._needing_orders(rows)]):
            self._keep_itinerary(row)
        for row in _among(self._crowds, rows):
            steer(self._crowds[row], self.episodes[row], self.bases[row], self.people[row], self.walls[row])

    def velocities(self) -> np.ndarray:
        """(robots, 3): vx, vy and wz, as odometry reports them."""
        return np.stack([self.bases[name] for name in ("odom_vx", "odom_vy", "odom_wz")], axis=1)

    def goals(self) -> np.ndarray:
        """(robots, 2) in the odometry frame. It follows the drift, as a goal given in a map does."""
        return np.stack(self.to_odometry(self.episodes["goal_x"], self.episodes["goal_y"]), axis=1)

    def path(self, row: int = 0) -> np.ndarray | None:
        """The global path, (n, 2) in the odometry frame, if the robot is sent one."""
        return self._itineraries[row].path if row in self._itineraries else None

    def leg(self, row: int = 0) -> Leg | None:
        """The part of a planned route that the robot is on, in the world frame."""
        return self._itineraries[row].leg if row in self._itineraries else None

    def keep_out(self, row: int = 0) -> KeepOut | None:
        return self._itineraries[row].keep_out if row in self._itineraries else None

    def routes(self) -> tuple[dict[int, np.ndarray], dict[int, KeepOut]]:
        """The `path` and the `keep_out` of each row that has one."""
        itineraries = self._itineraries.items()
        paths = {row: each.path for row, each in itineraries if each.path is not None}
        return paths, {row: each.keep_out for row, each in itineraries if each.keep_out}

    def with_further_goals(self) -> list[int]:
        """The rows whose episode goes on beyond their present goal."""
        return [row for row, itinerary in self._itineraries.items() if itinerary.goes_on]

    def aims(self) -> np.ndarray:
        """(robots, 2) in the world frame: the goal, or a point a little way along the global path."""
        aims = np.column_stack([self.episodes["goal_x"], self.episodes["goal_y"]])
        for row, itinerary in self._itineraries.items():
            aims[row] = itinerary.aim or aims[row]
        return aims

    def true_pose(self, row: int = 0) -> Transform:
        return Transform.planar(*(float(self.bases[name][row]) for name in ("x", "y", "yaw")))

    def believed_pose(self, row: int = 0) -> Transform:
        """The base in its odometry's frame."""
        return Transform.planar(*(float(self.bases[name][row]) for name in ("odom_x", "odom_y", "odom_yaw")))

    def to_odometry(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """World coordinates, shaped (robots, ...), as each robot's odometry would give them now."""
        bases = self.bases.reshape(-1, *[1] * (x.ndim - 1))
        turn = bases["odom_yaw"] - bases["yaw"]
        x, y = rotate.py_func(x - bases["x"], y - bases["y"], np.cos(turn), np.sin(turn))  # type: ignore[attr-defined]
        return x + bases["odom_x"], y + bases["odom_y"]

    def sweeps_of(self, row: int) -> np.ndarray:
        return self.sweeps[row * self.lidars : (row + 1) * self.lidars]

    def readings(self, row: int = 0) -> tuple[list[Scan], Odometry]:
        """One robot's sensors, as a `Navigator` takes them: a scan from each lidar, in its own frame."""
        setup, base, scans = self.setups[row], self.bases[row], []
        lidar, view = setup.lidar, math.radians(setup.lidar.field_of_view)
        layout = -view / 2, view / lidar.beams, lidar.range_min, lidar.range_max
        for sweep, (name, mount) in zip(self.sweeps_of(row), lidar.mounted_on(setup.robot).items(), strict=False):
            ranges = sweep["ranges"][: lidar.beams].copy()
            scans.append(Scan(float(sweep["stamp"]), ranges, *layout, mount=mount, name=name))
        return scans, Odometry(*(float(base[f"odom_{name}"]) for name in ("x", "y", "yaw", "vx", "vy", "wz")))

    def reading(self, row: int = 0) -> tuple[Scan, Odometry]:
        """`readings` for a robot with one lidar."""
        scans, odometry = self.readings(row)
        return scans[0], odometry

    def obey(self, command: Command) -> Outcome:
        """`step` for a world of one robot."""
        self.step(np.array([[command.vx, command.vy, command.wz]]))
        return Outcome(self.episodes["outcome"][0])

    def _lay_out(self, row: int, setup: Setup, seed: int) -> None:
        scene, robot, lidar, rng = setup.scene, setup.robot, setup.lidar, Random(~seed * 7919)
        self.setups[row], self.seeds[row], self.limits[row] = setup, seed, limits_of(robot)
        self._mount_lidars(row, setup)

        clear(self.episodes, row)
        episode = self.episodes[row]
        _fill(episode, goal_x=scene.goal[0], goal_y=scene.goal[1], must_stop=scene.must_stop, legs=setup.legs)
        _fill(episode, time_limit=scene.time_limit / min(1.0, robot.max_speed), personal_space=scene.personal_space)
        _fill(episode, **{name: getattr(lidar, name) for name in ("period", "noise", "dropped", "mixed", "dust")})
        _fill(episode, model=scene.model, frame=scene.frame, steered=self._crowd_model is not None)
        _fill(episode, people=max(scene.people, len(scene.walkers)), last_id=len(scene.walkers))
        _fill(episode, crowd_random=rng.getrandbits(63), lidar_random=rng.getrandbits(63))

        for extras in (self._vicinities, self._itineraries, self._crowds):
            extras.pop(row, None)
        if (vicinity := Vicinity(scene, episode, self.walls[row], self.posts[row])).is_partial:
            self._vicinities[row] = vicinity
        if scene.legs or scene.keep_outs:
            self._itineraries[row], self._next_orders[row] = Itinerary(scene, setup.global_path), 0.0
        if self._crowd_model:
            self._crowds[row] = for_episode(self._crowd_model)

        clear(self.bases, row)
        (x, y), wear = scene.start, float(setup.worn)
        yaw = math.atan2(scene.goal[1] - y, scene.goal[0] - x) + rng.uniform(-1, 1) * rng.choice([1, 1, 1 + 2 * wear])
        yaw = yaw if scene.heading is None else scene.heading
        _fill(self.bases[row], x=x, y=y, yaw=yaw, odom_x=x, odom_y=y, odom_yaw=yaw)
        _fill(
            self.bases[row],
            odom_scale=1 + wear * rng.gauss(0, 0.015),
            odom_turn_scale=1 + wear * rng.gauss(0, 0.015),
            odom_veer=wear * rng.gauss(0, 0.005),
            delay=robot.command_delay * (1 + wear * rng.uniform(-0.3, 0.2)) + wear * rng.uniform(0.0, 0.015),
            odom_lag=wear * rng.uniform(0.0, 0.08),
            lag=wear * rng.uniform(0.0, 0.08),
        )

        _give_bodies(self.people[row], episode)
        for number, walker in enumerate(scene.walkers):
            _set_out(self.people[row, number], number + 1, walker)

    def _needing_orders(self, rows: np.ndarray) -> np.ndarray:
        """Which of these robots may have moved on or arrived since their itineraries were kept, which is slow."""
        episodes = self.episodes
        return (episodes["time"][rows] >= self._next_orders[rows]) | (episodes["outcome"][rows] != 0)

    def _keep_itinerary(self, row: int) -> None:
        itinerary, episode = self._itineraries[row], self.episodes[row]
        itinerary.follow(self.true_pose(row), self.believed_pose(row))
        self._next_orders[row] = episode["time"] + itinerary.stride / self.setups[row].robot.max_speed
        at_goal = itinerary.goal in (None, (episode["goal_x"], episode["goal_y"]))
        if episode["outcome"] == Outcome.SUCCESS and not (at_goal and itinerary.arrive()):
            episode["outcome"] = Outcome.TIMEOUT if episode["time"] >= episode["time_limit"] else Outcome.RUNNING
        if itinerary.goal:
            episode["goal_x"], episode["goal_y"] = itinerary.goal

    def _mount_lidars(self, row: int, setup: Setup) -> None:
        lidar, mounts = setup.lidar, list(setup.lidar.mounted_on(setup.robot).values())
        if len(mounts) > self.lidars:
            grown = np.zeros((len(self.episodes), len(mounts)), SWEEP)
            grown[:, : self.lidars] = self.sweeps.reshape(-1, self.lidars)
            self.sweeps, self.lidars = grown.reshape(-1), len(mounts)
        sweeps, view = self.sweeps_of(row), math.radians(lidar.field_of_view)
        sweeps["count"][len(mounts) :] = 0
        for sweep, (x, y, *_, yaw) in zip(sweeps, mounts, strict=False):
            aim_beams(sweep, yaw - view / 2, view / lidar.beams, lidar.beams)
            _fill(sweep, origin_x=x, origin_y=y, range_min=lidar.range_min, range_max=lidar.range_max)


def _among(extras: Mapping[int, object], rows: np.ndarray) -> list[int]:
    return [row for row in rows.tolist() if row in extras] if extras else []


def _fill(record: Record, **values: float) -> None:
    for name, value in values.items():
        record[name] = value


def _set_out(record: Pedestrian, number: int, walker: Walker) -> None:
    (x, y), (to_x, to_y) = walker.position, walker.trail[walker.waypoint]
    heading = math.atan2(to_y - y, to_x - x)
    record["trail"][: len(walker.trail)] = walker.trail
    _fill(record, id=number, x=x, y=y, radius=walker.radius, heading=heading, pace=walker.pace, yields=walker.yields)
    _fill(record, vx=walker.pace * math.cos(heading), vy=walker.pace * math.sin(heading))
    _fill(record, speed_cap=1.15 * walker.pace + 0.3 * walker.yields, pause_rate=walker.pause_rate, sway=walker.sway)
    _fill(record, waypoint=walker.waypoint, trail_length=len(walker.trail))
    _fill(record, at_end=walker.at_end, enters=walker.enters, cycle=walker.cycle, pause_left=walker.pause)
    _fill(record, **{name: getattr(walker, name) for name in _MANNER})
    if walker.pause > 0:
        _fill(record, vx=0.0, vy=0.0)
    if walker.enters > 0:
        _fill(record, id=0, x=OFF_STAGE, vx=0.0, vy=0.0)


@kernel
def _give_bodies(people: np.ndarray, episode: Episode) -> None:
    """Empty the rows in use and draw a build and a gait for whoever fills each."""
    stream = episode.lidar_random
    for index in range(MAX_PEOPLE):
        walker = people[index]
        walker.id, walker.onward, walker.yields, walker.sight = 0, 1, False, 3.5
        if index < episode.people:
            walker.pause_left = walker.stuck_for = walker.veer = walker.watched = walker.held_for = 0.0
            walker.aware, walker.party = False, 0
            walker.enters = math.inf
            walker.radius, walker.heading = uniform(stream, 0.19, 0.26), uniform(stream, 0.0, math.tau)
            walker.leg_radius, walker.stance = uniform(stream, 0.045, 0.08), uniform(stream, 0.075, 0.13)
            walker.stride, walker.walked = uniform(stream, 1.0, 1.6), uniform(stream, 0.0, 1.6)
