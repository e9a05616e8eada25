"""From the policy's intent, or what the planner is about instead, to the command that the robot wants."""

import math

import numpy as np

from crowdnav_occ.control.batch import Evidence, Plans, Robots
from crowdnav_occ.control.clearance import fit_padding
from crowdnav_occ.control.motion import STOP, command_for, last_command, note_command, ramped, speed_of, turn_rate
from crowdnav_occ.control.planning.goal import GoalState
from crowdnav_occ.control.planning.progress import has_no_way
from crowdnav_occ.control.planning.pursuit import follow
from crowdnav_occ.control.planning.route import gather_lasting
from crowdnav_occ.control.safety.braking import stopping_distance
from crowdnav_occ.control.scene import gather_bodies, is_in_somebodys_way
from crowdnav_occ.control.state import CommandHistory, Intent, RobotState
from crowdnav_occ.control.status import Activity, Objection
from crowdnav_occ.geometry import Velocity, rotate, wrap_angle
from crowdnav_occ.jit import kernel

_FINE_TOLERANCE, _FINAL_APPROACH = 0.15, 0.6  # m; the policy has not learned to arrive more exactly than the first
_BRISK = 0.7  # m/s; somebody who comes on faster than this may not have noticed the robot
_APPROACH_GAIN = 1.5  # 1/s
_ON_COURSE = 0.95  # cosine of the angle to the goal within which it drives rather than turns


@kernel
def _adopt(history: CommandHistory, intent: Intent, state: RobotState, goal: GoalState) -> None:
    history.intent = intent
    x, y = rotate(goal.ahead_x, goal.ahead_y, intent.share * intent.cos, intent.share * intent.sin)
    history.aim_x, history.aim_y = rotate(x, y, math.cos(state.heading), math.sin(state.heading))


@kernel
def _turn_to_heading(state: RobotState, goal: GoalState, tolerance: float) -> Velocity:
    error = 0.0 if math.isnan(goal.heading) else wrap_angle(goal.heading - state.yaw)
    goal.aligned = abs(error) < (tolerance if goal.aligned else tolerance / 2)
    return STOP if goal.aligned else (0.0, 0.0, turn_rate(state.limits, math.cos(error), math.sin(error)))


@kernel
def _final_approach(state: RobotState, history: CommandHistory, goal: GoalState) -> Velocity:
    """Straight at the goal, ever more slowly, and only while facing it: curving in would circle a fine tolerance."""
    ahead = rotate(goal.ahead_x, goal.ahead_y, math.cos(state.yaw), -math.sin(state.yaw))[0]
    on_course = state.limits.holonomic or ahead > _ON_COURSE
    share = min(_APPROACH_GAIN * goal.remaining / state.limits.max_speed, 1.0) * on_course
    return command_for(state, history, goal, 1.0, 0.0, share)


@kernel
def steer_all(
    robots: Robots,
    plans: Plans,
    seen: Evidence,
    intents: np.ndarray,
    margin: float,
    heading_tolerance: float,
    points: np.ndarray,
) -> np.ndarray:
    """(robots, 3) commands. Rows that are not due a decision keep their intent."""
    (states, histories, goals, scenes, _), (_, progresses, tights, looks, activities) = robots, plans
    commands = np.empty((len(states), 3))
    for row in range(len(states)):
        state, history, goal, scene, activity = states[row], histories[row], goals[row], scenes[row], activities[row]
        if state.due:
            _adopt(history, intents[row], state, goal)
        held = activity in (Activity.STUCK.value, Activity.BLIND.value, Activity.KEEP_OUT.value)
        waiting = activity == Activity.WAITING or activity == Activity.UNREACHABLE or has_no_way(progresses[row])
        if held:
            command = ramped(state, history, STOP)
        elif goal.arrived:
            command = ramped(state, history, _turn_to_heading(state, goal, heading_tolerance))
            if goal.aligned:
                braking = speed_of(command) + abs(command[2]) > 1e-9
                activities[row] = Activity.DRIVING.value if braking else Activity.ARRIVED.value
            elif activity == Activity.ARRIVED:
                activities[row] = Activity.TURNING.value
        elif waiting and (activity == Activity.UNREACHABLE or not is_in_somebodys_way(scene, state, 0.0)):
            facing = activity == Activity.WAITING
            command = command_for(state, history, goal, 1.0, 0.0, 0.0) if facing else ramped(state, history, STOP)
        elif progresses[row].yielding > 0 and (state.manner.scored_so or not is_in_somebodys_way(scene, state, _BRISK)):
            command = ramped(state, history, STOP)
        elif looks[row].turn_rate:
            command = ramped(state, history, (0.0, 0.0, looks[row].turn_rate))
        elif goal.tolerance < _FINE_TOLERANCE and goal.remaining < _FINAL_APPROACH and scene.company == 0:
            command = _final_approach(state, history, goal)
        elif tights[row].active:
            base, reach = seen.sweeps[row, 0], state.limits.radius + stopping_distance(state) + state.limits.max_speed
            gather_lasting(
                points[0], seen.obstacles[row, : seen.maps[row].obstacles], goal, base, reach, state.squeezing
            )
            fit_padding(points[0], state.limits.footprint, (state.x, state.y, state.yaw), margin)
            gather_bodies(points[1], scene)
            command = ramped(state, history, follow(tights[row], state, base, points[0], points[1], margin))
        else:
            intent = history.intent
            command = command_for(state, history, goal, intent.cos, intent.sin, intent.share)
        commands[row, 0], commands[row, 1], commands[row, 2] = command
    return commands


@kernel
def note_all(states: np.ndarray, histories: np.ndarray, commands: np.ndarray, verdicts: np.ndarray) -> None:
    for row in range(len(states)):
        history, objection = histories[row], verdicts[row].objection
        note_command(history, states[row].stamp, (commands[row, 0], commands[row, 1], commands[row, 2]))
        refused = objection not in (Objection.NONE.value, Objection.HIDDEN_EDGE.value, Objection.PASSING.value)
        history.cut_short = refused and speed_of(last_command(history)) == 0
