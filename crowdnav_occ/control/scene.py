"""The local scene, as the policy reads it: the nearest tracks' forecasts, and the nearest obstacle each way."""

import math
from typing import Annotated

import numpy as np

from crowdnav_occ.control.clearance import Points, add_point
from crowdnav_occ.control.planning.goal import GoalState, along
from crowdnav_occ.control.state import RobotState
from crowdnav_occ.geometry import bearing, distance_to_segment, length, rotate
from crowdnav_occ.jit import inline_kernel, kernel
from crowdnav_occ.perception.mapping.beams import LONE, MOVING, is_likely_a_person, is_moving
from crowdnav_occ.perception.mapping.obstacles import is_settled
from crowdnav_occ.perception.sensing.sweep import Sweep, hit_point
from crowdnav_occ.perception.tracking.tracks import FUTURE_STEPS, SAMPLE_PERIOD, Forecast
from crowdnav_occ.records import Record, dtype_of

NEAREST = 20  # tracks that are looked ahead against
SECTORS = 64  # each gives its nearest static return
CLUTTER, STILL, MOVER = 1, 2, 4  # kinds of track, as bits
_SURELY_CLUTTER = 0.05  # the probability of being a person
_ONE_SECOND = 4  # steps of a forecast
_BERTH = 0.3  # m; a waiting robot dodges anyone who is predicted to come this close
_COMPANY_GAP, _FEW = 1.5, 3  # m and people
_WIDE, _BESIDE = 2.2, 1.2  # m to spare across its way, within this far ahead and behind
_PAIRS, _TALKING_DISTANCE = 8, 2.1  # m between centres, at most
_BODY_SLACK = 0.3  # m beyond a track's radius that its returns and their padding may reach


class Scene(Record):
    # Nearest first, from when the next command takes effect, in steps of one sample period.
    tracks: int
    track_row: Annotated[np.ndarray, "i8", NEAREST]
    track_radius: Annotated[np.ndarray, "f4", NEAREST]
    track_kind: Annotated[np.ndarray, "u1", NEAREST]
    track_person: Annotated[np.ndarray, "u1", NEAREST]  # it moves, or is likely a person: it gets a berth
    track_x: Annotated[np.ndarray, "f4", NEAREST, FUTURE_STEPS + 1]
    track_y: Annotated[np.ndarray, "f4", NEAREST, FUTURE_STEPS + 1]
    track_sigma: Annotated[np.ndarray, "f4", NEAREST, FUTURE_STEPS + 1]
    company: int  # people who walk near the robot, or soon will
    pairs: int  # of people who stand together; only a considerate robot looks for them
    pair: Annotated[np.ndarray, "f8", _PAIRS, 4]  # x1 y1 x2 y2
    obstacles: int
    obstacle_x: Annotated[np.ndarray, "f4", SECTORS]
    obstacle_y: Annotated[np.ndarray, "f4", SECTORS]


SCENE = dtype_of(Scene)


@inline_kernel
def _sample(track: Forecast, step: int) -> tuple[float, float, float]:
    """A forecast's dx, dy and sigma after some steps. Past its end it carries straight on."""
    if step == 0:
        return 0.0, 0.0, float(track.position_sigma)
    last = min(step, FUTURE_STEPS) - 1
    beyond, before = step - 1 - last, max(last - 1, 0)
    dx = track.dx[last] + beyond * (track.dx[last] - track.dx[before])
    return dx, track.dy[last] + beyond * (track.dy[last] - track.dy[before]), float(track.sigma[last])


@kernel
def _kind_of(track: Forecast) -> int:
    return MOVER if is_moving(track) else STILL if track.probability > _SURELY_CLUTTER else CLUTTER


@kernel
def _follow_forecast(
    scene: Scene, slot: int, base: Sweep, cos: float, sin: float, track: Forecast, delay: float
) -> None:
    """Resample a forecast to start when the next command takes effect."""
    x, y = rotate(track.x - base.x, track.y - base.y, cos, -sin)
    skipped = int(delay / SAMPLE_PERIOD)
    lead, before = delay / SAMPLE_PERIOD - skipped, _sample(track, skipped)
    scene.track_radius[slot], scene.track_kind[slot] = track.radius, _kind_of(track)
    scene.track_person[slot] = is_moving(track) or is_likely_a_person(track)
    for step in range(FUTURE_STEPS + 1):
        after = _sample(track, skipped + step + 1)
        dx, dy = before[0] + lead * (after[0] - before[0]), before[1] + lead * (after[1] - before[1])
        dx, dy = rotate(dx, dy, cos, -sin)
        scene.track_x[slot, step], scene.track_y[slot, step] = x + dx, y + dy
        scene.track_sigma[slot, step] = before[2] + lead * (after[2] - before[2])
        before = after


@kernel
def gather_tracks(
    scene: Scene, state: RobotState, goal: GoalState, base: Sweep, forecasts: np.ndarray, gaps: np.ndarray
) -> None:
    """Keep the tracks that are, or soon will be, nearest, and see who is on the goal. `gaps` is scratch space."""
    count, goal.taken, scene.company = 0, 0.0, 0
    cos, sin, limits = math.cos(base.yaw), math.sin(base.yaw), state.limits
    for row in range(len(forecasts)):
        track = forecasts[row]
        if track.id == 0:
            break
        x, y = rotate(track.x - base.x, track.y - base.y, cos, -sin)
        from_goal = length(x - goal.x, y - goal.y)
        if from_goal < track.radius + limits.footprint.half_width and not is_moving(track):
            goal.taken = max(goal.taken, from_goal + track.radius + _BODY_SLACK)
        if is_likely_a_person(track) and is_moving(track):
            end_x, end_y = track.x + track.dx[FUTURE_STEPS - 1], track.y + track.dy[FUTURE_STEPS - 1]
            closest = distance_to_segment(base.x, base.y, track.x, track.y, end_x, end_y)
            scene.company += closest < limits.radius + track.radius + _COMPANY_GAP

        soon = length(track.x + track.dx[_ONE_SECOND] - base.x, track.y + track.dy[_ONE_SECOND] - base.y)
        gap, slot = min(length(x, y), soon + 0.3) - track.radius, count
        count = min(count + 1, NEAREST)
        while slot > 0 and gaps[slot - 1] > gap:
            if slot < NEAREST:
                gaps[slot], scene.track_row[slot] = gaps[slot - 1], scene.track_row[slot - 1]
            slot -= 1
        if slot < NEAREST:
            gaps[slot], scene.track_row[slot] = gap, row
    scene.tracks, state.crowded = count, scene.company > _FEW
    for slot in range(count):
        _follow_forecast(scene, slot, base, cos, sin, forecasts[scene.track_row[slot]], limits.command_delay)
    _find_pairs(scene, count if state.manner.considerate else 0)


@kernel
def _find_pairs(scene: Scene, tracks: int) -> None:
    scene.pairs = 0
    for one in range(tracks):
        for other in range(one if scene.track_person[one] and scene.track_kind[one] == STILL else 0):
            x1, y1, x2, y2 = (
                scene.track_x[one, 0],
                scene.track_y[one, 0],
                scene.track_x[other, 0],
                scene.track_y[other, 0],
            )
            stands = scene.track_person[other] and scene.track_kind[other] == STILL
            if stands and length(x2 - x1, y2 - y1) < _TALKING_DISTANCE and scene.pairs < _PAIRS:
                scene.pair[scene.pairs] = x1, y1, x2, y2
                scene.pairs += 1


@kernel
def is_in_somebodys_way(scene: Scene, state: RobotState, least_speed: float) -> bool:
    """Of somebody who walks at `least_speed` or more."""
    for slot in range(scene.tracks):
        x, y = float(scene.track_x[slot, 0]), float(scene.track_y[slot, 0])
        end_x, end_y = float(scene.track_x[slot, FUTURE_STEPS]), float(scene.track_y[slot, FUTURE_STEPS])
        reach = state.limits.radius + scene.track_radius[slot] + _BERTH
        closest = distance_to_segment(state.x, state.y, x, y, end_x, end_y)
        brisk = length(end_x - x, end_y - y) >= least_speed * FUTURE_STEPS * SAMPLE_PERIOD
        if brisk and closest < min(reach, length(x - state.x, y - state.y) - _BERTH):
            return True
    return False


@kernel
def is_wide(scene: Scene, state: RobotState, goal: GoalState) -> bool:
    left = right = np.inf
    for index in range(scene.obstacles):
        ahead, side = along(goal, scene.obstacle_x[index] - state.x, scene.obstacle_y[index] - state.y)
        if abs(ahead) < _BESIDE:
            left, right = (min(left, side), right) if side > 0 else (left, min(right, -side))
    return left + right > _WIDE + 2 * state.limits.footprint.half_width


@kernel
def gather_bodies(bodies: Points, scene: Scene) -> None:
    """The tracks that stand and may be people, as discs: a body is wider than what the lidar hits."""
    bodies.count = 0
    for slot in range(scene.tracks):
        if scene.track_kind[slot] == STILL:
            room = scene.track_radius[slot] + scene.track_sigma[slot, 2]
            add_point(bodies, float(scene.track_x[slot, 0]), float(scene.track_y[slot, 0]), float(room))


@inline_kernel
def _offer(scene: Scene, squares: np.ndarray, x: float, y: float) -> None:
    sector = int((bearing(x, y) + 1.001 * math.pi) * (SECTORS / math.tau)) % SECTORS
    if x * x + y * y < squares[sector]:
        squares[sector], scene.obstacle_x[sector], scene.obstacle_y[sector] = x * x + y * y, x, y


@kernel
def gather_obstacles(
    scene: Scene, sweeps: np.ndarray, beams: np.ndarray, obstacles: np.ndarray, reach: float, squares: np.ndarray
) -> None:
    """The nearest static return within `reach` in each sector; the local map fills in where the lidars are blind."""
    for sector in range(SECTORS):
        squares[sector] = reach * reach
    for lidar in range(len(sweeps)):
        sweep, labels = sweeps[lidar], beams[lidar]
        for beam in range(sweep.count):
            if sweep.ranges[beam] < reach and not labels.label[beam] & (MOVING | LONE):
                x, y = hit_point(sweep, beam)
                _offer(scene, squares, x, y)
    base = sweeps[0]
    cos, sin = math.cos(base.yaw), math.sin(base.yaw)
    for index in range(len(obstacles)):
        if obstacles[index].unwatched and is_settled(obstacles[index]):
            x, y = rotate(obstacles[index].x - base.x, obstacles[index].y - base.y, cos, -sin)
            if x * x + y * y < reach * reach:
                _offer(scene, squares, x, y)
    count = 0
    for sector in range(SECTORS):
        if squares[sector] < reach * reach:
            scene.obstacle_x[count], scene.obstacle_y[count] = scene.obstacle_x[sector], scene.obstacle_y[sector]
            count += 1
    scene.obstacles = count
