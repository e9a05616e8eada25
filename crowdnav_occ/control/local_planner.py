"""The local planner: from the local map, the forecasts and a goal, to a safe command for each robot of a batch."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol, get_args

import numpy as np
from numpy.typing import ArrayLike

from crowdnav_occ.control.batch import Evidence, Plans, Robots
from crowdnav_occ.control.clearance import POINTS
from crowdnav_occ.control.config import ControlConfig, Keep, Style
from crowdnav_occ.control.manner import MANNER, manner_of
from crowdnav_occ.control.planning.goal import GOAL, GOAL_STATE
from crowdnav_occ.control.planning.looking import LOOK
from crowdnav_occ.control.planning.path_following import PathFollower
from crowdnav_occ.control.planning.planner import Settings, plan_all
from crowdnav_occ.control.planning.progress import PROGRESS
from crowdnav_occ.control.planning.route import ROUTE
from crowdnav_occ.control.planning.tight_places import TIGHT_PLACE
from crowdnav_occ.control.policy.features import Observation, describe_all
from crowdnav_occ.control.policy.manoeuvres import COUNT, blend
from crowdnav_occ.control.policy.outlook import WORKSPACE
from crowdnav_occ.control.policy.trained_range import TrainedRange
from crowdnav_occ.control.safety.guard import Guard
from crowdnav_occ.control.scene import SCENE
from crowdnav_occ.control.state import COMMAND_HISTORY, INTENT, ROBOT_STATE
from crowdnav_occ.control.status import VERDICT, Activity, Objection, Status, status_of
from crowdnav_occ.control.steering import note_all, steer_all
from crowdnav_occ.datatypes import KeepOut
from crowdnav_occ.perception.mapping.forecast import Occupancy
from crowdnav_occ.perception.mapping.local_map import LocalMap
from crowdnav_occ.records import clear

_PATH_ROOM = 0.1  # m beside the robot that a point of a path needs, to be headed for


class Scorer(Protocol):
    """What chooses the manoeuvres: the policy, or a baseline."""

    trained_range: TrainedRange
    styles: Sequence[Style]  # that it has learned

    def score(self, planner: "LocalPlanner", occupancy: Occupancy) -> np.ndarray:
        """float32 (robots, manoeuvres), renewed in the rows that are due a decision."""

    def reset(self, rows: Any) -> None: ...


class Orders(NamedTuple):
    """Where the robots are to go, in their odometry frames. The mappings are by row."""

    goals: np.ndarray  # (robots, 3) of x, y, heading; a NaN heading is any, and a NaN position the path's end
    paths: Mapping[int, ArrayLike] = {}
    keep_outs: Mapping[int, KeepOut] = {}


class LocalPlanner:
    """`speed_cap`, in m/s, may be lowered and raised while driving.

    A learner has no `scorer`, and calls `plan`, `observe`, `steer` and `guard` itself. The keywords exist to train and
    measure without a part. Tight places are taken by an exact manoeuvre only where all of them are there.
    """

    def __init__(
        self,
        config: ControlConfig,
        local_map: LocalMap,
        scorer: Scorer | None = None,
        *,
        routing: bool = True,
        guarded: bool = True,
        outlook: bool = True,
    ) -> None:
        robots = len(local_map.states)
        self.config, self.map, self.scorer, self.speed_cap = config, local_map, scorer, config.speed_cap
        self._routing, self._guard = routing, Guard(config.safety_margin, config.slow_for_edges) if guarded else None
        self._range = scorer.trained_range if scorer else TrainedRange()
        self.states, self.histories = np.zeros(robots, ROBOT_STATE), np.zeros(robots, COMMAND_HISTORY)
        self.goals, self.scenes = np.zeros(robots, GOAL_STATE), np.zeros(robots, SCENE)
        self.routes, self.progress = np.zeros(robots, ROUTE), np.zeros(robots, PROGRESS)
        self.tight_places, self.activities = np.zeros(robots, TIGHT_PLACE), np.zeros(robots, np.int64)
        self.verdicts, self.wanted = np.zeros(robots, VERDICT), np.zeros((robots, 3))
        self.looks = np.zeros(robots, LOOK)
        self.observation = Observation.zeros(robots, outlook=outlook)
        self._targets, self._intents = np.zeros(robots, GOAL), np.zeros(robots, INTENT)
        self._no_scores = np.zeros((robots, COUNT), np.float32)
        self._followers: dict[int, PathFollower] = {}
        self._points, self._workspace = np.zeros(3, POINTS), np.zeros(1, WORKSPACE)
        self._manners = np.zeros(robots, MANNER)
        self.set_style(slice(None))

    def set_style(self, rows: Any, style: Style | None = None, keep: Keep | None = None) -> None:
        """Of some robots, in place of the configured ones."""
        learned = self.scorer.styles if self.scorer else get_args(Style)
        self._manners[rows] = manner_of(style or self.config.style, keep or self.config.keep, learned)

    def step(
        self,
        limits: np.ndarray,
        sweeps: np.ndarray,
        velocities: np.ndarray,
        forecasts: np.ndarray,
        occupancy: Occupancy,
        orders: Orders,
        age: float = 0.0,
    ) -> np.ndarray:
        """(robots, 3) commands. `age` is the seconds since the scans, if known."""
        assert self.scorer
        self.plan(limits, sweeps, velocities, forecasts, orders, age)
        scores = self.scorer.score(self, occupancy)  # the policy calls `observe`
        blend(self.states, scores, self._intents)
        return self.guard(self.steer(self._intents), scores)

    def plan(
        self,
        limits: np.ndarray,
        sweeps: np.ndarray,
        velocities: np.ndarray,
        forecasts: np.ndarray,
        orders: Orders,
        age: float = 0.0,
    ) -> None:
        """Take in the scans that the local map has just had: arrays of LIMITS, SWEEP, (vx, vy, wz) and FORECAST."""
        self._sweeps, self._forecasts, config = sweeps.reshape(len(limits), -1), forecasts, self.config
        self._set_targets(orders, limits)
        manoeuvring = bool(self._routing and self._guard and self.scorer)
        patience, caps = (config.goal_patience, config.blocked_patience), self._range.caps(self.speed_cap)
        settings = Settings(
            config.safety_margin, config.goal_tolerance, patience, caps, float(age), self._routing, manoeuvring
        )
        inputs = limits, self._manners, velocities, forecasts, self._targets
        plan_all(self._robots, self._plans, self._seen, *inputs, settings, self._points)

    def observe(self, hidden: np.ndarray) -> Observation:
        """The policy's inputs, renewed in the rows that are due a decision. `hidden` is `Occupancy`'s."""
        describe_all(self._robots, self._forecasts, hidden, self._range.bounds, self._workspace, *self.observation)
        return self.observation

    def steer(self, intents: np.ndarray) -> np.ndarray:
        """(robots, 3) commands that carry out an array of INTENT, unless the planner is about something else."""
        settings = self.config.safety_margin, self.config.heading_tolerance
        return steer_all(self._robots, self._plans, self._seen, intents, *settings, self._points)

    def guard(self, wanted: np.ndarray, scores: np.ndarray | None = None) -> np.ndarray:
        """The commands to send in place of any (robots, 3) `wanted`. It leaves its reasons in `verdicts`."""
        commands = self.wanted = wanted
        if self._guard:
            scores, on_rails = self._no_scores if scores is None else scores, self.tight_places["active"]
            commands = self._guard.check(self._robots, self._seen, wanted, scores, on_rails.copy())
        note_all(self.states, self.histories, commands, self.verdicts)
        return commands

    @property
    def guarded(self) -> np.ndarray:
        """For each robot, whether the guard changed its last command."""
        return self.verdicts["objection"] != Objection.NONE

    def status(self, row: int) -> Status:
        return status_of(self.activities[row], self.verdicts["objection"][row])

    def route(self, row: int) -> np.ndarray:
        """(n, 2) points in the odometry frame, from a robot to where it is heading."""
        route, base = self.routes[row], self._sweeps[row, 0]
        nodes = [route["nodes"][axis][route["passed"] + 1 : route["nodes"]["count"]] for axis in "xy"]
        return np.vstack([(base["x"], base["y"]), np.column_stack(nodes), (route["goal_x"], route["goal_y"])])

    def halt(self, rows: Any = slice(None)) -> None:
        """Something else has stopped these robots: forget their commands, and try their next goals afresh."""
        for row in np.arange(len(self.states))[rows] if self._followers else ():
            if self.activities[row] == Activity.ARRIVED:  # so that the same path can be given again
                self._followers.pop(row, None)
            elif row in self._followers:
                self._followers[row].pause()
        for records in (self.states, self.histories, self.goals, self.verdicts, self.looks, self.activities):
            clear(records, rows)
        self.progress["started"][rows] = self.tight_places["active"][rows] = self.tight_places["until"][rows] = 0
        self.routes["nodes"]["count"][rows] = 0
        if self.scorer:
            self.scorer.reset(rows)

    def reset(self, rows: Any = slice(None)) -> None:
        self.activities[rows] = Activity.ARRIVED  # which drops their paths
        self.halt(rows)

    @property
    def _robots(self) -> Robots:
        return Robots(self.states, self.histories, self.goals, self.scenes, self.verdicts)

    @property
    def _plans(self) -> Plans:
        return Plans(self.routes, self.progress, self.tight_places, self.looks, self.activities)

    @property
    def _seen(self) -> Evidence:
        return Evidence(self._sweeps, self.map.beams, self.map.states, self.map.obstacles, self.map.free_space)

    def _set_targets(self, orders: Orders, limits: np.ndarray) -> None:
        table = self._targets.view(np.float64).reshape(len(limits), -1)  # in the order of `Goal`'s fields
        table[:, :2], table[:, 2], table[:, 3:] = orders.goals[:, :2], 0.0, orders.goals
        self._followers = {row: self._followers.get(row) or PathFollower() for row in orders.paths}
        xs, ys, half_widths = self._sweeps["x"][:, 0], self._sweeps["y"][:, 0], limits["footprint"]["half_width"]
        counts = self.map.states["obstacles"]
        for row in {*orders.paths, *orders.keep_outs, *self.map.fenced}:
            x, y, follower, half_width = float(xs[row]), float(ys[row]), self._followers.get(row), half_widths[row]
            deviation, fence, berth = self.config.max_path_deviation, None, half_width + self.config.safety_margin
            if follower:
                follower.take(orders.paths[row], x, y)
                fence = follower.fence(deviation, berth) if deviation else None
            if fence is not None or row in orders.keep_outs or row in self.map.fenced:
                self.map.fence(row, x, y, berth, orders.keep_outs.get(row), fence)
            if follower:
                obstacles = self.map.obstacles[row, : counts[row]]
                end = follower.end if math.isnan(orders.goals[row, 0]) else orders.goals[row, :2]
                to_x, to_y, onward = follower.target(obstacles, half_width + _PATH_ROOM)
                table[row, :5] = *((to_x, to_y) if onward else end), onward, *end
