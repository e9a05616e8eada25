"""How the base answers to commands, and the commands that carry out an intent."""

import math

from crowdnav_occ.control.limits import AnyLimits, accelerate, within_limits
from crowdnav_occ.control.planning.goal import GoalState
from crowdnav_occ.control.state import RECENT_COMMANDS, CommandHistory, Deadband, RobotState
from crowdnav_occ.footprint import Footprint
from crowdnav_occ.geometry import Velocity, clamp, length, moved, rotate
from crowdnav_occ.jit import inline_kernel, kernel

STOP = (0.0, 0.0, 0.0)
AT_REST = 0.02  # m/s or rad/s
BRAKING_SHARE = 0.7  # of the limit, when slowing for the goal or ending a turn
_TURN_GAIN = 3.0  # 1/s; stable with a 4 Hz lidar
_BACKING_SHARE = 0.4  # a slower intent that points behind a differential robot is driven in reverse
_ONWARD = 0.3  # cosine of the angle from the sub-goal
_AIM_SHORT = 0.08  # m from the goal at which the approach speed reaches zero, unless the tolerance is finer
_WIDEST_DEADBAND = 0.4, 0.6  # m/s, rad/s; a base that ignores more than this is being held by something else
_DEADBAND_PATIENCE = 0.4  # s beyond the delay


@kernel
def speed_of(velocity: Velocity) -> float:
    return length(velocity[0], velocity[1])


@kernel
def edge_speed(footprint: Footprint, velocity: Velocity) -> float:
    """How fast its outline can sweep new ground. A round robot's turning sweeps none."""
    return speed_of(velocity) + abs(velocity[2]) * footprint.circumscribed * (footprint.corners > 0)


@inline_kernel
def turn_rate(limits: AnyLimits, ahead: float, side: float) -> float:
    """The turn that faces a direction, given as a unit vector in the robot's frame, without overshooting."""
    error = 1.15 * (abs(side) if ahead > 0 else 2 - abs(side))  # close enough to the angle, and much cheaper
    rate = min(_TURN_GAIN * error, math.sqrt(2 * BRAKING_SHARE * limits.max_turn_acceleration * error))
    rate = min(rate, limits.max_turn_rate)
    return rate if side >= 0 else -rate


@inline_kernel
def may_back(considerate: bool, cos: float, share: float) -> bool:
    """Of an intent. A considerate robot turns to face its way, or it could reverse all the way to the goal."""
    return (share < _BACKING_SHARE) & (share > 0) & (not (considerate & (cos > _ONWARD)))


@inline_kernel
def steer(
    limits: AnyLimits, way: tuple[float, float], goal_way: tuple[float, float], backs: bool, speed: float, dt: float
) -> Velocity:
    """The velocity that takes the base in the direction `way`. Both directions are in its current frame."""
    ahead, side = way
    if limits.holonomic:
        wz = turn_rate(limits, goal_way[0], goal_way[1])
        drift = wz * dt / 2  # the base turns while it follows the command
        vx, vy = rotate(speed * ahead, speed * side, 1 - drift * drift / 2, -drift)
        return within_limits(limits, (vx, vy, wz))
    backing = backs & (ahead < -0.2) & (limits.max_reverse_speed > 0)
    facing = -1.0 if backing else 1.0
    vx = clamp(speed * clamp(1.25 * ahead, -1.0, 1.0), -limits.max_reverse_speed, limits.max_speed)
    return vx, 0.0, turn_rate(limits, facing * ahead, facing * side)


@kernel
def last_command(history: CommandHistory) -> Velocity:
    slot = (history.sent - 1) % RECENT_COMMANDS
    return history.commands[slot, 0], history.commands[slot, 1], history.commands[slot, 2]


@kernel
def ramped(state: RobotState, history: CommandHistory, wanted: Velocity) -> Velocity:
    """The next command on the way to `wanted`: not every base limits its own acceleration."""
    start, speed = last_command(history), speed_of(wanted)
    if history.cut_short:  # the base is still following that stop, and ramping up from zero would go on braking it
        start = state.vx, state.vy, start[2]
    if AT_REST < speed < history.speed_deadband.least:
        gain = history.speed_deadband.least / speed
        wanted = gain * wanted[0], gain * wanted[1], wanted[2]
    elif speed <= AT_REST < abs(wanted[2]) < history.turn_deadband.least:
        wanted = wanted[0], wanted[1], math.copysign(history.turn_deadband.least, wanted[2])
    return within_limits(state.limits, accelerate(state.limits, start, wanted, state.period))


@kernel
def approach_speed(state: RobotState, room: float) -> float:
    """The speed from which it can stop gently within `room`."""
    room = max(room, 0.0)
    return min(math.sqrt(2 * BRAKING_SHARE * state.limits.max_acceleration * room), room / state.hold)


@kernel
def command_for(
    state: RobotState, history: CommandHistory, goal: GoalState, cos: float, sin: float, share: float
) -> Velocity:
    """The command that carries out an intent, slowing in time for the goal."""
    goal_way = rotate(goal.ahead_x, goal.ahead_y, math.cos(state.yaw), -math.sin(state.yaw))
    speed = share * state.limits.max_speed
    if cos > 0.5:
        speed = min(speed, approach_speed(state, goal.remaining - min(_AIM_SHORT, goal.tolerance / 3)))
    way = rotate(goal_way[0], goal_way[1], cos, sin)
    backs = may_back(state.manner.scored_so, cos, share)
    return ramped(state, history, steer(state.limits, way, goal_way, backs, speed, state.period))


@kernel
def ride_out_delay(state: RobotState, history: CommandHistory, velocity: Velocity) -> None:
    """Set where the base will be once the commands already on their way have had their turn."""
    limits, pose, clock = state.limits, (0.0, 0.0, 0.0), 0.0
    if history.sent == 0:  # the first command ramps from how the base is moving
        history.commands[-1, 0], history.commands[-1, 1], history.commands[-1, 2] = velocity
    for age in range(min(history.sent, RECENT_COMMANDS), 0, -1):
        slot = (history.sent - age) % RECENT_COMMANDS
        replaced_at = history.sent_at[(slot + 1) % RECENT_COMMANDS] if age > 1 else state.stamp
        until = replaced_at - state.stamp + limits.command_delay
        if until > clock + 1e-4:
            command = history.commands[slot, 0], history.commands[slot, 1], history.commands[slot, 2]
            velocity = accelerate(limits, velocity, command, until - clock)
            pose, clock = moved(pose, velocity, until - clock), until
    state.x, state.y, state.yaw = moved(pose, velocity, max(limits.command_delay - clock, 0.0))
    state.vx, state.vy, state.wz = velocity


@kernel
def _widen(deadband: Deadband, state: RobotState, commanded: float, measured: float, widest: float) -> None:
    ignored = AT_REST < commanded < widest and measured < 0.1 * commanded
    deadband.ignored_for = deadband.ignored_for + state.period if ignored else 0.0
    if deadband.ignored_for > state.limits.command_delay + state.hold + _DEADBAND_PATIENCE:
        deadband.least, deadband.ignored_for = min(1.3 * commanded + 0.05, widest), 0.0


@kernel
def learn_deadbands(state: RobotState, history: CommandHistory, velocity: Velocity) -> None:
    """Legged and heavy bases ignore small commands. While one is being ignored, ask for more."""
    command = last_command(history)
    _widen(history.speed_deadband, state, speed_of(command), speed_of(velocity), _WIDEST_DEADBAND[0])
    on_the_spot = abs(command[2]) if speed_of(command) <= AT_REST else 0.0
    _widen(history.turn_deadband, state, on_the_spot, abs(velocity[2]), _WIDEST_DEADBAND[1])


@kernel
def note_command(history: CommandHistory, stamp: float, command: Velocity) -> None:
    slot = history.sent % RECENT_COMMANDS
    history.commands[slot, 0], history.commands[slot, 1], history.commands[slot, 2] = command
    history.sent_at[slot] = stamp
    history.sent += 1
