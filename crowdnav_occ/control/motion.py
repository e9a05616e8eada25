"""How the base answers to commands, and the commands that carry out an intent."""

import math

from crowdnav_occ.control.limits import accelerate, within_limits
from crowdnav_occ.control.situation import RECENT_COMMANDS
from crowdnav_occ.control.status import Code
from crowdnav_occ.geometry import clamp, length, rotate
from crowdnav_occ.jit import Record, inline_kernel, kernel

Velocity = tuple[float, float, float]

_TURN_GAIN = 3.0  # 1/s; stable with a 4 Hz lidar
_BRAKING_SHARE = 0.7  # of the limit, when slowing for the goal or ending a turn
_BACKING_SHARE = 0.4  # a slower intent that points behind a differential robot is driven in reverse
_AIM_SHORT = 0.08  # m from the goal at which the approach speed reaches zero


@inline_kernel
def turn_rate(limits: Record, ahead: float, side: float) -> float:
    """The turn that faces a direction, given as a unit vector in the robot's frame, without overshooting."""
    error = 1.15 * (abs(side) if ahead > 0 else 2 - abs(side))  # close enough to the angle, and much cheaper
    rate = min(_TURN_GAIN * error, math.sqrt(2 * _BRAKING_SHARE * limits.max_turn_acceleration * error))
    rate = min(rate, limits.max_turn_rate)
    return rate if side >= 0 else -rate


@inline_kernel
def steer(
    limits: Record, way: tuple[float, float], goal_way: tuple[float, float], share: float, speed: float, dt: float
) -> Velocity:
    """The velocity that takes the base in the direction `way`. Both directions are in its current frame."""
    ahead, side = way
    if limits.holonomic:
        wz = turn_rate(limits, goal_way[0], goal_way[1])
        drift = wz * dt / 2  # the base turns while it follows the command
        vx, vy = rotate(speed * ahead, speed * side, 1 - drift * drift / 2, -drift)
        return within_limits(limits, (vx, vy, wz))
    backing = (share < _BACKING_SHARE) & (share > 0) & (ahead < -0.2) & (limits.max_reverse_speed > 0)
    facing = -1.0 if backing else 1.0
    vx = clamp(speed * clamp(1.25 * ahead, -1.0, 1.0), -limits.max_reverse_speed, limits.max_speed)
    return vx, 0.0, turn_rate(limits, facing * ahead, facing * side)


@kernel
def last_command(situation: Record) -> Velocity:
    slot = (situation.sent - 1) % RECENT_COMMANDS
    return situation.commands[slot, 0], situation.commands[slot, 1], situation.commands[slot, 2]


@kernel
def ramped(situation: Record, wanted: Velocity) -> Velocity:
    """The next command on the way to `wanted`: not every base limits its own acceleration."""
    limits, start = situation.limits, last_command(situation)
    if situation.code in (Code.OBSTACLE.value, Code.PERSON.value) and speed_of(start) == 0:
        # The guard's stop is a step, which the base is still following. Ramping up from zero would go on braking it.
        start = situation.vx, situation.vy, start[2]
    return within_limits(limits, accelerate(limits, start, wanted, situation.period))


@kernel
def command_for(situation: Record, cos: float, sin: float, share: float) -> Velocity:
    """The command that carries out an intent, slowing in time for the goal."""
    limits = situation.limits
    goal_way = rotate(situation.ahead_x, situation.ahead_y, math.cos(situation.yaw), -math.sin(situation.yaw))
    speed = share * limits.max_speed
    if cos > 0.5:
        room = max(situation.remaining - _AIM_SHORT, 0.0)
        speed = min(speed, math.sqrt(2 * _BRAKING_SHARE * limits.max_acceleration * room), room / situation.period)
    way = rotate(goal_way[0], goal_way[1], cos, sin)
    return ramped(situation, steer(limits, way, goal_way, share, speed, situation.period))


@kernel
def moved(pose: Velocity, velocity: Velocity, dt: float) -> Velocity:
    """The pose (x, y, yaw) after `dt` seconds."""
    middle = pose[2] + velocity[2] * dt / 2
    dx, dy = rotate(velocity[0] * dt, velocity[1] * dt, math.cos(middle), math.sin(middle))
    return pose[0] + dx, pose[1] + dy, pose[2] + velocity[2] * dt


@kernel
def ride_out_delay(situation: Record, velocity: Velocity) -> None:
    """Set where the base will be once the commands already on their way have had their turn."""
    limits, pose, clock = situation.limits, (0.0, 0.0, 0.0), 0.0
    if situation.sent == 0:  # the first command ramps from how the base is moving
        situation.commands[-1, 0], situation.commands[-1, 1], situation.commands[-1, 2] = velocity
    for age in range(min(situation.sent, RECENT_COMMANDS), 0, -1):
        slot = (situation.sent - age) % RECENT_COMMANDS
        replaced_at = situation.sent_at[(slot + 1) % RECENT_COMMANDS] if age > 1 else situation.stamp
        until = replaced_at - situation.stamp + limits.command_delay
        if until > clock + 1e-4:
            command = situation.commands[slot, 0], situation.commands[slot, 1], situation.commands[slot, 2]
            velocity = accelerate(limits, velocity, command, until - clock)
            pose, clock = moved(pose, velocity, until - clock), until
    situation.x, situation.y, situation.yaw = moved(pose, velocity, max(limits.command_delay - clock, 0.0))
    situation.vx, situation.vy, situation.wz = velocity


@kernel
def note_command(situation: Record, command: Velocity) -> None:
    slot = situation.sent % RECENT_COMMANDS
    situation.commands[slot, 0], situation.commands[slot, 1], situation.commands[slot, 2] = command
    situation.sent_at[slot] = situation.stamp
    situation.sent += 1


@kernel
def speed_of(velocity: Velocity) -> float:
    return length(velocity[0], velocity[1])
