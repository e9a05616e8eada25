"""Planning for a batch of robots: from a scan and a goal, to a sub-goal, the local scene and what to be about."""

import math
from typing import NamedTuple

import numpy as np

from crowdnav_occ.control.batch import Evidence, Plans, Robots
from crowdnav_occ.control.limits import Limits
from crowdnav_occ.control.motion import learn_deadbands, ride_out_delay
from crowdnav_occ.control.planning.goal import Goal, GoalState, face_sub_goal, locate_goal
from crowdnav_occ.control.planning.looking import update_look
from crowdnav_occ.control.planning.progress import check_progress, has_no_way, notice_new_goal
from crowdnav_occ.control.planning.route import sub_goal, update_route
from crowdnav_occ.control.planning.tight_places import notice_tight_place, update_manoeuvre
from crowdnav_occ.control.policy.outlook import OBSTACLE_GAP, OBSTACLE_HORIZON
from crowdnav_occ.control.safety.braking import REACTION
from crowdnav_occ.control.safety.guard import VIEW_REACH
from crowdnav_occ.control.scene import NEAREST, SECTORS, gather_obstacles, gather_tracks, is_wide
from crowdnav_occ.control.state import RobotState
from crowdnav_occ.control.status import Activity
from crowdnav_occ.geometry import clamp
from crowdnav_occ.jit import kernel
from crowdnav_occ.perception.mapping.free_space import is_in_view
from crowdnav_occ.perception.mapping.local_map import MapState
from crowdnav_occ.perception.sensing.sweep import Sweep, to_base

_POLICY_PERIOD = 0.09  # s; a little under a tenth, so that a jittering 10 Hz lidar steps it on every scan
_LONGEST_PERIOD = 0.3
_HOLD_FADES = 0.9  # with each scan; several lidars' scans come unevenly, and the longest gap is the one to allow for
_LEFT_ALONE = 0.8  # s; a manoeuvre would creep up to somebody who has only just stopped, as if to a post
_WAITING_DISTANCE = 0.9  # m from the robot's edge to a goal that somebody stands on


class Settings(NamedTuple):
    """`ControlConfig` and the planner's switches, as a kernel takes them."""

    margin: float
    tolerance: float
    patience: tuple[float, float]  # for a taken goal, and a blocked way
    caps: tuple[float, float, float, float]  # on speed, turn rate and the two accelerations
    age: float  # s since the scan, if known
    routing: bool
    manoeuvring: bool


@kernel
def _keep_time(state: RobotState, stamp: float) -> None:
    first, state.started = not state.started, True
    state.period = 0.1 if first else clamp(stamp - state.stamp, 0.01, _LONGEST_PERIOD)
    state.hold = max(state.period, _HOLD_FADES * state.hold)
    state.stamp, state.since_decision = stamp, 0.1 if first else stamp - state.decided_at
    state.due = state.since_decision >= _POLICY_PERIOD
    if state.due:
        state.decided_at = stamp


@kernel
def _set_limits(state: RobotState, own: Limits, settings: Settings, sweeps: np.ndarray, beams: np.ndarray) -> None:
    state.limits = own
    limits, caps = state.limits, settings.caps
    limits.max_speed, limits.max_turn_rate = min(own.max_speed, caps[0]), min(own.max_turn_rate, caps[1])
    limits.max_acceleration = min(own.max_acceleration, caps[2])
    limits.max_turn_acceleration = min(own.max_turn_acceleration, caps[3])
    limits.max_reverse_speed = state.own_reverse_speed = min(own.max_reverse_speed, limits.max_speed)
    if settings.age > own.command_delay + REACTION:
        limits.command_delay = settings.age
    if not is_in_view(sweeps, beams, limits.radius + VIEW_REACH, math.pi):  # it must then face where it goes
        limits.holonomic, limits.max_reverse_speed = False, 0.0
    state.field_of_view, state.blind = 0.0, True
    for lidar in range(len(sweeps)):
        sweep = sweeps[lidar]
        state.field_of_view = min(state.field_of_view + sweep.count * sweep.angle_step, math.tau)
        for beam in range(sweep.count):
            if not sweep.untested[beam]:
                state.blind = False
                break


@kernel
def _take_goal(goal: GoalState, target: Goal, state: RobotState, base: Sweep, tolerance: float) -> None:
    goal.x, goal.y = to_base(base, target.x, target.y)
    goal.heading, goal.tolerance = target.heading - base.yaw, tolerance
    goal.onward = target.onward
    locate_goal(goal, state)


@kernel
def _activity(goal: GoalState, state: RobotState, known: MapState) -> int:
    """What the robot would be about if it were making progress."""
    if known.in_keep_out:
        return Activity.KEEP_OUT.value
    if goal.arrived:
        return Activity.ARRIVED.value if goal.aligned else Activity.TURNING.value
    if state.blind:
        return Activity.BLIND.value
    if goal.taken > 0 and goal.remaining < state.limits.radius + _WAITING_DISTANCE:
        return Activity.WAITING.value
    return Activity.DRIVING.value


@kernel
def _choose_activity(
    row: int, robots: Robots, plans: Plans, seen: Evidence, target: Goal, settings: Settings, points: np.ndarray
) -> int:
    """Bring the route up to date, and decide whether the policy drives or the robot is about something else."""
    state, history, goal, scene = robots.states[row], robots.histories[row], robots.goals[row], robots.scenes[row]
    route, progress, tight, look = plans.routes[row], plans.progress[row], plans.tight_places[row], plans.looks[row]
    base, obstacles, margin = seen.sweeps[row, 0], seen.obstacles[row, : seen.maps[row].obstacles], settings.margin

    notice_new_goal(progress, route, target, base)
    alone = scene.company == 0 and progress.alone_for > _LEFT_ALONE
    may_manoeuvre = settings.manoeuvring and alone and not route.queueing
    if settings.routing and history.sent > 0:  # on its first scan the tracker cannot yet tell people from walls
        closely = may_manoeuvre and (progress.stalled or state.stamp < tight.until)
        update_route(route, obstacles, base, target, goal, state, scene, margin, closely, points[0])
    else:
        route.goal_x, route.goal_y = target.x, target.y
    state.squeezing = route.squeezing
    x, y = sub_goal(route, base.x, base.y)
    goal.sub_goal_x, goal.sub_goal_y = to_base(base, x, y)
    face_sub_goal(goal, state)

    activity = _activity(goal, state, seen.maps[row])
    under_way = activity == Activity.DRIVING
    if settings.routing:
        about = state, target, goal, activity, scene.company
        activity = check_progress(progress, route, obstacles, base, *about, settings.patience)
    under_way = under_way and activity != Activity.STUCK and not has_no_way(progress)
    if under_way and settings.manoeuvring:
        update_look(look, state, robots.verdicts[row], seen.free_space[row], seen.sweeps[row], seen.beams[row])
    else:
        look.turn_rate = 0.0
    if look.turn_rate:
        tight.active = False
        return Activity.LOOKING.value if activity == Activity.DRIVING else activity
    if under_way and may_manoeuvre and notice_tight_place(tight, route, state, margin, progress.stalled):
        update_manoeuvre(tight, route, obstacles, base, state, history, scene, target, goal, margin, points)
        state.limits.max_reverse_speed = state.own_reverse_speed  # the guard keeps it to space that it has seen
        return Activity.MANOEUVRING.value if activity == Activity.DRIVING else activity
    tight.active = False
    return activity


@kernel
def plan_all(
    robots: Robots,
    plans: Plans,
    seen: Evidence,
    limits: np.ndarray,
    manners: np.ndarray,
    velocities: np.ndarray,
    forecasts: np.ndarray,
    targets: np.ndarray,
    settings: Settings,
    points: np.ndarray,
) -> None:
    gaps, squares = np.empty(NEAREST), np.empty(SECTORS)
    for row in range(len(limits)):
        state, history, goal, scene = robots.states[row], robots.histories[row], robots.goals[row], robots.scenes[row]
        sweeps, beams, base = seen.sweeps[row], seen.beams[row], seen.sweeps[row, 0]
        velocity = velocities[row, 0], velocities[row, 1], velocities[row, 2]
        _keep_time(state, base.stamp)
        _set_limits(state, limits[row], settings, sweeps, beams)
        state.heading, state.manner = base.yaw, manners[row]
        ride_out_delay(state, history, velocity)
        learn_deadbands(state, history, velocity)
        _take_goal(goal, targets[row], state, base, settings.tolerance)
        gather_tracks(scene, state, goal, base, forecasts[row], gaps)
        reach = state.limits.radius + OBSTACLE_GAP + OBSTACLE_HORIZON * state.limits.max_speed
        gather_obstacles(scene, sweeps, beams, seen.obstacles[row, : seen.maps[row].obstacles], reach, squares)
        plans.activities[row] = _choose_activity(row, robots, plans, seen, targets[row], settings, points)
        state.may_dodge = state.crowded or is_wide(scene, state, goal)
