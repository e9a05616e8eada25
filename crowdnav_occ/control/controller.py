"""Control for a batch of robots: `situate`, then `observe` for the policy, then `command` with its intents."""

import math
from typing import Any

import numpy as np

from crowdnav_occ.control.config import ControlConfig
from crowdnav_occ.control.memory import CELLS, MAX_POINTS, MEMORY
from crowdnav_occ.control.motion import Velocity, command_for, note_command, ramped, ride_out_delay, speed_of, turn_rate
from crowdnav_occ.control.planning.route import ROUTE, is_unreachable, sub_goal, update_route
from crowdnav_occ.control.policy.cost_to_go import FIELDS
from crowdnav_occ.control.policy.features import Observation, describe_people, describe_robot
from crowdnav_occ.control.policy.manoeuvres import PATHS
from crowdnav_occ.control.policy.outlook import OBSTACLE_GAP, OBSTACLE_HORIZON, describe_outlook
from crowdnav_occ.control.safety.guard import guard
from crowdnav_occ.control.situation import NEAREST, SECTORS, SITUATION
from crowdnav_occ.control.status import Code
from crowdnav_occ.control.surroundings import can_see, gather_obstacles, gather_tracks, to_base
from crowdnav_occ.geometry import clamp, distance_to_segment, length, rotate, wrap_angle
from crowdnav_occ.jit import Record, kernel
from crowdnav_occ.perception.sensing.sweep import MAX_BEAMS
from crowdnav_occ.records import clear

_POLICY_PERIOD = 0.09  # s; a little under a tenth, so that a jittering 10 Hz lidar steps it on every scan
_LONGEST_PERIOD = 0.3
_BERTH = 0.3  # m; a waiting robot lets the driver dodge anyone who is predicted to come this close
_WAITING_DISTANCE = 0.9  # m from the robot's edge to a goal that somebody stands on


@kernel
def _keep_time(situation: Record, stamp: float) -> None:
    first = situation.sent == 0
    situation.period = 0.1 if first else clamp(stamp - situation.stamp, 0.01, _LONGEST_PERIOD)
    situation.stamp, situation.since_decision = stamp, 0.1 if first else stamp - situation.decided_at
    situation.due = situation.since_decision >= _POLICY_PERIOD
    if situation.due:
        situation.decided_at = stamp


@kernel
def face_sub_goal(situation: Record) -> None:
    direction = math.atan2(situation.sub_goal_y - situation.y, situation.sub_goal_x - situation.x)
    situation.ahead_x, situation.ahead_y = math.cos(direction), math.sin(direction)


@kernel
def _situate(
    situations: np.ndarray,
    routes: np.ndarray,
    memories: np.ndarray,
    limits: np.ndarray,
    sweeps: np.ndarray,
    velocities: np.ndarray,
    forecasts: np.ndarray,
    goals: np.ndarray,
    margin: float,
    tolerance: float,
    routing: bool,
) -> None:
    gaps, squares, cells = np.empty(NEAREST), np.empty(SECTORS), np.empty((CELLS, CELLS), np.bool_)
    for row in range(len(situations)):
        situation, route, memory, sweep, goal = situations[row], routes[row], memories[row], sweeps[row], goals[row]
        situation.limits = limits[row]
        if not can_see(sweep, math.pi):  # it must then face where it goes
            situation.limits.holonomic, situation.limits.max_reverse_speed = False, 0.0
        _keep_time(situation, sweep.stamp)
        ride_out_delay(situation, (velocities[row, 0], velocities[row, 1], velocities[row, 2]))
        situation.goal_x, situation.goal_y = to_base(sweep, goal.x, goal.y)
        situation.remaining = length(situation.goal_x - situation.x, situation.goal_y - situation.y) + goal.onward
        gather_tracks(situation, sweep, forecasts[row], gaps)
        if routing:
            update_route(route, memory, situation, sweep, goal, margin, tolerance, cells)
        else:
            route.goal_x, route.goal_y = goal.x, goal.y
        x, y = sub_goal(route, sweep.x, sweep.y)
        situation.sub_goal_x, situation.sub_goal_y = to_base(sweep, x, y)
        face_sub_goal(situation)
        reach = situation.limits.radius + OBSTACLE_GAP + OBSTACLE_HORIZON * situation.limits.max_speed
        gather_obstacles(situation, sweep, memory, reach, squares)


@kernel
def _describe(
    situations: np.ndarray,
    sweeps: np.ndarray,
    forecasts: np.ndarray,
    paths: np.ndarray,
    fields: np.ndarray,
    robot: np.ndarray,
    people: np.ndarray,
    outlook: np.ndarray,
) -> None:
    for row in range(len(situations)):
        if situations[row].due:
            describe_robot(robot[row], situations[row], sweeps[row])
            describe_people(people[row], situations[row], forecasts[row])
        if situations[row].due and outlook.size:
            describe_outlook(outlook[row], situations[row], sweeps[row], paths[0], fields[0])


@kernel
def _at_goal(situation: Record, sweep: Record, heading: float, tolerance: float) -> tuple[Velocity, int]:
    error = 0.0 if math.isnan(heading) else wrap_angle(heading - sweep.yaw - situation.yaw)
    situation.aligned = abs(error) < (tolerance if situation.aligned else tolerance / 2)
    if situation.aligned:
        return (0.0, 0.0, 0.0), Code.ARRIVED.value
    return (0.0, 0.0, turn_rate(situation.limits, math.cos(error), math.sin(error))), Code.TURNING.value


@kernel
def _is_in_somebodys_way(situation: Record) -> bool:
    for slot in range(situation.tracks):
        x, y = situation.track_x[slot], situation.track_y[slot]
        reach = situation.limits.radius + situation.track_radius[slot] + _BERTH
        closest = distance_to_segment(situation.x, situation.y, float(x[0]), float(y[0]), float(x[-1]), float(y[-1]))
        if closest < min(reach, length(x[0] - situation.x, y[0] - situation.y) - _BERTH):
            return True
    return False


@kernel
def _propose(
    situation: Record, sweep: Record, route: Record, goal: Record, tolerance: float, heading_tolerance: float
) -> tuple[Velocity, int]:
    """The driver's command, unless the robot has arrived or has nowhere to go."""
    situation.arrived = situation.remaining < (tolerance if situation.arrived else 0.8 * tolerance)
    if situation.arrived:
        wanted, code = _at_goal(situation, sweep, goal.heading, heading_tolerance)
        command = ramped(situation, wanted)
        still_braking = code == Code.ARRIVED and speed_of(command) + abs(command[2]) > 1e-9
        return command, Code.DRIVING.value if still_braking else code
    near_goal = situation.remaining < situation.limits.radius + _WAITING_DISTANCE
    if situation.goal_taken and near_goal and not _is_in_somebodys_way(situation):
        return command_for(situation, 1.0, 0.0, 0.0), Code.WAITING.value
    if is_unreachable(route):
        return ramped(situation, (0.0, 0.0, 0.0)), Code.UNREACHABLE.value
    return command_for(
        situation, situation.intent.cos, situation.intent.sin, situation.intent.share
    ), Code.DRIVING.value


@kernel
def _command(
    situations: np.ndarray,
    routes: np.ndarray,
    memories: np.ndarray,
    sweeps: np.ndarray,
    goals: np.ndarray,
    intents: np.ndarray,
    scores: np.ndarray,
    margin: float,
    tolerance: float,
    heading_tolerance: float,
    guarded: bool,
) -> np.ndarray:
    commands, points = np.empty((len(situations), 3)), np.empty((MAX_BEAMS + MAX_POINTS, 2))
    for row in range(len(situations)):
        situation, sweep, intent = situations[row], sweeps[row], intents[row]
        if situation.due:
            situation.intent = intent
            x, y = rotate(situation.ahead_x, situation.ahead_y, intent.share * intent.cos, intent.share * intent.sin)
            situation.aim_x, situation.aim_y = rotate(x, y, math.cos(sweep.yaw), math.sin(sweep.yaw))
        command, code = _propose(situation, sweep, routes[row], goals[row], tolerance, heading_tolerance)
        if guarded and max(speed_of(command), length(situation.vx, situation.vy)) > 0:
            command, verdict = guard(situation, sweep, memories[row], command, scores[row], margin, points)
            code = code if verdict == Code.DRIVING else verdict
        situation.code = code
        note_command(situation, command)
        commands[row, 0], commands[row, 1], commands[row, 2] = command
    return commands


class Controller:
    """Route, policy inputs, steering and guard. The keywords exist to train and measure without a part."""

    def __init__(
        self,
        config: ControlConfig,
        robots: int = 1,
        *,
        routing: bool = True,
        guarded: bool = True,
        outlook: bool = True,
    ) -> None:
        self.config, self.routing, self.guarded = config, routing, guarded
        self.situations = np.zeros(robots, SITUATION)
        self.routes = np.zeros(robots, ROUTE)
        self.memories = np.zeros(robots, MEMORY)
        self.observation = Observation.zeros(robots, outlook=outlook)
        self._scratch = np.zeros(1, PATHS), np.zeros(1, FIELDS)
        self.reset()

    def reset(self, rows: Any = slice(None)) -> None:
        self.halt(rows)
        self.memories["count"][rows] = self.routes["nodes"][rows] = 0

    def halt(self, rows: Any = slice(None)) -> None:
        """Forget the commands sent so far, as something else has stopped the robot."""
        clear(self.situations, rows)
        self.routes["goal_x"][rows] = np.inf  # so that the next goal counts as new, and is tried afresh

    def situate(
        self, limits: np.ndarray, sweeps: np.ndarray, velocities: np.ndarray, forecasts: np.ndarray, goals: np.ndarray
    ) -> None:
        """Take in a scan: arrays of LIMITS, SWEEP, (vx, vy, wz), FORECAST and GOAL, one row for each robot."""
        self.sweeps, self._forecasts, self._goals = sweeps, forecasts, goals
        state, settings = (
            (self.situations, self.routes, self.memories),
            (self.config.safety_margin, self.config.goal_tolerance),
        )
        _situate(*state, limits, sweeps, velocities, forecasts, goals, *settings, self.routing)

    def route(self, row: int) -> np.ndarray:
        """(n, 2) points in the odometry frame, from a robot to where it is heading."""
        route, sweep = self.routes[row], self.sweeps[row]
        nodes = np.column_stack([route[axis][route["passed"] + 1 : route["nodes"]] for axis in "xy"])
        return np.vstack([(sweep["x"], sweep["y"]), nodes, (route["goal_x"], route["goal_y"])])

    def observe(self) -> Observation:
        """The policy's inputs, renewed in the rows that are due a decision."""
        _describe(self.situations, self.sweeps, self._forecasts, *self._scratch, *self.observation)
        return self.observation

    def command(self, intents: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """(robots, 3) commands. Rows that are not due keep their intent; `scores` is (robots, manoeuvres) float32."""
        settings = self.config.safety_margin, self.config.goal_tolerance, self.config.heading_tolerance
        return _command(
            self.situations,
            self.routes,
            self.memories,
            self.sweeps,
            self._goals,
            intents,
            scores,
            *settings,
            self.guarded,
        )
