"""The guard: the last check of a command, which does not rely on the policy.

A command is safe when the robot could follow it until the next scan and then brake to a stop without breaking the
rules in `obstacles`, `unseen` and `people`. An unsafe one is replaced by the nearest that is safe.
"""

import math
from typing import NamedTuple

import numpy as np

from crowdnav_occ.control.batch import Evidence, Robots
from crowdnav_occ.control.clearance import POINTS, Points, fit_padding, least_gap, nearest_point
from crowdnav_occ.control.motion import AT_REST, STOP, command_for, edge_speed, ramped, speed_of
from crowdnav_occ.control.planning.goal import GoalState
from crowdnav_occ.control.policy.manoeuvres import COUNT, manoeuvre
from crowdnav_occ.control.safety.braking import CREEP, REACTION, ROLLOUT, Rollout, pose_at, roll_out, stopping_distance
from crowdnav_occ.control.safety.hidden_edges import speed_past_edges
from crowdnav_occ.control.safety.obstacles import PROBE, first_contact, gains_room, gather_hazards
from crowdnav_occ.control.safety.passing import speed_past_people
from crowdnav_occ.control.safety.people import SIGMAS, driven_into, gap_to_people, neared
from crowdnav_occ.control.safety.swerving import share_near_walkers
from crowdnav_occ.control.safety.unseen import OUTLINE, Outline, sample_outline, sight_along, sight_from
from crowdnav_occ.control.scene import CLUTTER, MOVER, STILL, Scene
from crowdnav_occ.control.state import CommandHistory, RobotState
from crowdnav_occ.control.status import Objection
from crowdnav_occ.geometry import Velocity, length, rotate
from crowdnav_occ.jit import kernel
from crowdnav_occ.perception.mapping.free_space import HALO, FreeSpace, Sight, is_in_view
from crowdnav_occ.perception.mapping.obstacles import PERSON_PADDING
from crowdnav_occ.perception.sensing.sweep import to_odometry
from crowdnav_occ.perception.tracking.tracks import SAMPLE_PERIOD

VIEW_REACH = 0.4  # m beyond the body at which a direction has to be in view
_PREFERENCE = 0.15  # what one unit of the policy's score is worth, in top speeds, when choosing a replacement
_TURN_WEIGHT = 0.3  # of a change of turn rate against one of speed, each as a share of its limit
_SLOWER = (0.0, 0.25, 0.5, 0.75)
_WALL_NOISE = 0.01  # m; the halo stops short of the nearest wall, whose inside is never seen
_EVERY_TRACK = CLUTTER | STILL | MOVER
_FOLLOWER_GAP = 0.25  # m; it does not slow for an edge if somebody would then come this close

Finding = tuple[int, float, float]  # an `Objection`, and where its cause is
_NO_FINDING = Objection.NONE.value, 0.0, 0.0


class _Case(NamedTuple):
    """What the guard knows of one robot, and its scratch space."""

    state: RobotState
    history: CommandHistory
    goal: GoalState
    scene: Scene
    space: FreeSpace
    sweeps: np.ndarray
    beams: np.ndarray
    points: Points
    outline: Outline
    rollout: Rollout
    needed: float  # the gap to keep: the margin, or what it has if that is less
    # It follows an exact manoeuvre, so it may be slowed but not steered. That was planned round the padded returns
    # of whoever stands, so at a creep they are judged by those alone: they may as well be posts.
    on_rails: bool
    slow_for_edges: bool


class Guard:
    def __init__(self, margin: float, slow_for_edges: bool = True) -> None:
        self._settings = margin, slow_for_edges
        self._scratch = np.zeros(1, POINTS), np.zeros(1, OUTLINE), np.zeros(1, ROLLOUT)

    def check(
        self, robots: Robots, seen: Evidence, wanted: np.ndarray, scores: np.ndarray, on_rails: np.ndarray
    ) -> np.ndarray:
        """(robots, 3) safe commands; it fills in the verdicts. `scores` rank the manoeuvres for a replacement."""
        return _check_all(robots, seen, wanted, scores, on_rails, *self._settings, *self._scratch)


@kernel
def _is_still(case: _Case, command: Velocity) -> bool:
    footprint, state = case.state.limits.footprint, case.state
    return edge_speed(footprint, command) == 0 and edge_speed(footprint, (state.vx, state.vy, state.wz)) < AT_REST


@kernel
def _examine(case: _Case, command: Velocity) -> Finding:
    state, rollout, footprint = case.state, case.rollout, case.state.limits.footprint
    if _is_still(case, command):
        return Objection.NONE.value, 0.0, 0.0
    roll_out(rollout, state, command, state.hold + REACTION)
    tick = first_contact(
        case.points, footprint, rollout, case.needed, min(abs(command[2]) + abs(command[2] - state.wz), 1.0)
    )
    if tick >= 0:
        x, y, _ = pose_at(rollout, tick)
        return Objection.OBSTACLE.value, x, y
    sight, x, y = sight_along(case.space, case.sweeps, case.beams, footprint, case.outline, rollout)
    if sight == Sight.UNSEEN:
        return Objection.UNSEEN.value, x, y
    if edge_speed(footprint, command) > max(CREEP, case.history.speed_deadband.least) + 1e-6:
        if sight == Sight.TOO_NEAR:
            return Objection.TOO_NEAR.value, x, y
        # Space that was free a while ago may have somebody in it now.
        direction, reach = state.yaw + math.atan2(command[1], command[0]), footprint.circumscribed + VIEW_REACH
        if speed_of(command) > AT_REST and not is_in_view(case.sweeps, case.beams, reach, direction):
            return Objection.TOO_NEAR.value, reach * math.cos(direction), reach * math.sin(direction)
    kinds = _EVERY_TRACK if not case.on_rails else MOVER | STILL if speed_of(command) > CREEP else MOVER
    slot = driven_into(case.scene, state, command, rollout, kinds)
    if slot >= 0:
        return Objection.PERSON.value, float(case.scene.track_x[slot, 0]), float(case.scene.track_y[slot, 0])
    return Objection.NONE.value, 0.0, 0.0


@kernel
def _is_safe(case: _Case, command: Velocity) -> bool:
    return _examine(case, command)[0] == Objection.NONE


@kernel
def _command_of(case: _Case, k: int) -> Velocity:
    cos, sin, share = manoeuvre(case.state, k)
    return command_for(case.state, case.history, case.goal, cos, sin, share)


@kernel
def _slowed(case: _Case, command: Velocity, share: float, same_arc: bool) -> Velocity:
    turn = share * command[2] if same_arc else command[2]
    return ramped(case.state, case.history, (share * command[0], share * command[1], turn))


@kernel
def _slow_for_edges(case: _Case, command: Velocity) -> tuple[Velocity, Finding]:
    state, scene = case.state, case.scene
    cap, x, y = speed_past_edges(state, case.sweeps, case.beams, state.yaw + math.atan2(command[1], command[0]))
    if speed_of(command) > cap and case.slow_for_edges:
        slowed = _slowed(case, command, cap / speed_of(command), case.on_rails)
        # Somebody who is seen counts for more than somebody who might be there.
        unslowed_gap = gap_to_people(scene, state, command, case.rollout)
        if gap_to_people(scene, state, slowed, case.rollout) >= min(unslowed_gap, _FOLLOWER_GAP):
            return slowed, (Objection.HIDDEN_EDGE.value, x, y)
    return command, _NO_FINDING


@kernel
def _slow_for_people(case: _Case, command: Velocity, finding: Finding) -> tuple[Velocity, Finding]:
    """`finding` stands unless it is slowed."""
    if not case.state.manner.considerate:
        return command, finding
    cap, x, y = speed_past_people(case.scene, case.state, command)
    if speed_of(command) > cap:
        command, finding = (
            _slowed(case, command, cap / speed_of(command), case.on_rails),
            (Objection.PASSING.value, x, y),
        )
    share, x, y = share_near_walkers(case.scene, case.state, command, case.rollout)
    if share < 1:
        same_arc = case.on_rails or case.state.limits.footprint.corners > 0  # a corner can swing into somebody
        command, finding = _slowed(case, command, share, same_arc), (Objection.PASSING.value, x, y)
    return command, finding


@kernel
def _nearest_safe(case: _Case, command: Velocity, objection: int, scores: np.ndarray) -> tuple[Velocity, bool]:
    """The safe command most like the one that was wanted, if any is."""
    limits, best, least, top_score = case.state.limits, STOP, np.inf, scores.max()
    creeping = min(CREEP / (edge_speed(limits.footprint, command) + 1e-9), 1.0)
    # Merely slowing down is near, but among people it may leave the robot in somebody's way.
    slowings = 0 if objection == Objection.PERSON and not case.on_rails else 2 * (len(_SLOWER) + 1)
    for option in range(COUNT if case.on_rails else 0, COUNT + slowings):
        if option < COUNT:
            other = _slow_for_people(case, _command_of(case, option), _NO_FINDING)[0]
            cost = _PREFERENCE * (top_score - scores[option])
        else:
            step, same_arc = divmod(option - COUNT, 2)
            if case.on_rails and not same_arc:
                continue
            other, cost = _slowed(case, command, _SLOWER[step] if step < len(_SLOWER) else creeping, same_arc > 0), 0.0
        cost += length(other[0] - command[0], other[1] - command[1]) / limits.max_speed
        cost += _TURN_WEIGHT * abs(other[2] - command[2]) / limits.max_turn_rate
        if cost < least and _is_safe(case, other):
            best, least = other, cost
    return best, least < np.inf


@kernel
def _way_out(case: _Case, scores: np.ndarray) -> int:
    """The best-scored moving manoeuvre whose direction is open for a short way, or -1."""
    state, footprint, best = case.state, case.state.limits.footprint, -1
    for k in range(COUNT):
        cos, sin, share = manoeuvre(state, k)
        if share > 0 and (best < 0 or scores[k] > scores[best]):
            dx, dy = rotate(case.goal.ahead_x, case.goal.ahead_y, cos, sin)
            yaw = math.atan2(dy, dx)
            start, end = (state.x, state.y, yaw), (state.x + PROBE * dx, state.y + PROBE * dy, yaw)
            middle = state.x + PROBE / 3 * dx, state.y + PROBE / 3 * dy, yaw
            if (
                min(least_gap(case.points, footprint, middle), least_gap(case.points, footprint, end)) >= case.needed
                and gains_room(case.points, footprint, end, PROBE, case.needed)
                and sight_from(case.space, case.sweeps, case.beams, footprint, case.outline, start, end)[0]
                != Sight.UNSEEN
                and neared(case.scene, footprint, end, (1.0, 0.0, 0.0), SAMPLE_PERIOD, SIGMAS, _EVERY_TRACK) < 0
            ):
                best = k
    return best


@kernel
def _get_moving(case: _Case, scores: np.ndarray, otherwise: Velocity) -> Velocity:
    """At a standstill the nearest safe command would stay the same for ever, so turn to where there is room."""
    way = _way_out(case, scores)
    if way < 0:
        return otherwise
    command = _command_of(case, way)
    for option in (command, (0.0, 0.0, command[2])):
        if _is_safe(case, option):
            return option
    return otherwise


@kernel
def _guard(case: _Case, wanted: Velocity, scores: np.ndarray) -> tuple[Velocity, Finding]:
    state, footprint = case.state, case.state.limits.footprint
    command, slowing = _slow_for_edges(case, wanted)
    command, slowing = _slow_for_people(case, command, slowing)
    finding = _examine(case, command)
    objection = finding[0]
    if objection == Objection.NONE:
        return command, slowing
    if objection == Objection.OBSTACLE:
        x, y = nearest_point(case.points, footprint, (finding[1], finding[2], state.yaw))
        finding = objection, x, y
    best, found = _nearest_safe(case, command, objection, scores)  # or else the stop that the last scan proved safe
    if not found and objection == Objection.PERSON and footprint.corners == 0:
        swerve = 0.0, 0.0, wanted[2]  # braking is no reason to give one up
        verdict = _examine(case, swerve)[0]
        best = swerve if verdict == Objection.NONE or verdict == Objection.PERSON else best
    if max(speed_of(best), length(state.vx, state.vy)) < AT_REST and speed_of(wanted) > 0 and not case.on_rails:
        best = _get_moving(case, scores, best)
    return best, finding


@kernel
def _check_all(
    robots: Robots,
    seen: Evidence,
    wanted: np.ndarray,
    scores: np.ndarray,
    on_rails: np.ndarray,
    margin: float,
    slow_for_edges: bool,
    points: np.ndarray,
    outlines: np.ndarray,
    rollouts: np.ndarray,
) -> np.ndarray:
    commands = np.empty_like(wanted)
    for row in range(len(wanted)):
        state, verdict, sweeps, beams = robots.states[row], robots.verdicts[row], seen.sweeps[row], seen.beams[row]
        footprint, obstacles = state.limits.footprint, seen.obstacles[row, : seen.maps[row].obstacles]
        reach = footprint.circumscribed + margin + PERSON_PADDING + max(stopping_distance(state), PROBE)
        gather_hazards(points[0], state, sweeps, beams, obstacles, reach, on_rails[row])
        fit_padding(points[0], footprint, (state.x, state.y, state.yaw), margin)
        needed = min(margin, least_gap(points[0], footprint, (state.x, state.y, state.yaw)) - 1e-6)
        sample_outline(outlines[0], footprint, min(max(needed - _WALL_NOISE, 0.0), HALO))
        robot = state, robots.histories[row], robots.goals[row], robots.scenes[row], seen.free_space[row]
        case = _Case(*robot, sweeps, beams, points[0], outlines[0], rollouts[0], needed, on_rails[row], slow_for_edges)
        command, (verdict.objection, x, y) = _guard(case, (wanted[row, 0], wanted[row, 1], wanted[row, 2]), scores[row])
        verdict.cause_x, verdict.cause_y = to_odometry(sweeps[0], x, y)
        commands[row, 0], commands[row, 1], commands[row, 2] = command
    return commands
