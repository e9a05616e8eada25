"""What the predictor knows of each track: its state, past and nearest neighbours, in its own heading's frame."""

from typing import Annotated, Any, NamedTuple

import numpy as np

from crowdnav_occ.geometry import clamp, length, rotate
from crowdnav_occ.jit import kernel
from crowdnav_occ.perception.timeline import SLOTS, Timeline, advance, slots_around
from crowdnav_occ.perception.tracking.tracks import MAX_TRACKS, SAMPLE_PERIOD, Track
from crowdnav_occ.records import Record, dtype_of

PAST_STEPS = 7  # with the present, eight samples
NEIGHBOURS = 5
NEIGHBOUR_RANGE = 5.0  # m
STILL_SPEED = 0.02  # m/s; below it a track has no heading, so everything with a direction fades to nothing

# Columns of a track's own features. Three follow for each past step: see `_describe_past`.
SPEED, RADIUS, POSITION_SIGMA, VELOCITY_SIGMA, YOUTH, HIDDEN, CROWDING, PAST = range(8)
OWN_SIZE = PAST + 3 * PAST_STEPS
# Columns of a neighbour's features, all zero where there is none.
NEARNESS, CONTACT, AHEAD, LEFT, VELOCITY_AHEAD, VELOCITY_LEFT, THREAT, DODGE_AHEAD, DODGE_LEFT, PAIR_SIZE = range(10)
# The columns that change sign in a mirror.
OWN_LEFTWARD = list(range(PAST + 2, OWN_SIZE, 3))
PAIR_LEFTWARD = [LEFT, VELOCITY_LEFT, DODGE_LEFT]


class _Sample(Record):
    id: Annotated[int, "i4"]
    seen: bool
    x: float
    y: float


class _Memory(Record):
    timeline: Timeline
    counts: Annotated[np.ndarray, "i8", SLOTS]
    samples: Annotated[np.ndarray, _Sample, SLOTS, MAX_TRACKS]


class Inputs(NamedTuple):
    """One row for each filled track, robot by robot."""

    own: np.ndarray  # float32[n, OWN_SIZE]
    neighbours: np.ndarray  # float32[n, NEIGHBOURS, PAIR_SIZE]


class TrackHistory:
    """Remembers where each track id has been, and describes the tracks to the network."""

    def __init__(self, robots: int = 1, period: float = SAMPLE_PERIOD) -> None:
        self.period = period
        self._memory = np.zeros(robots, dtype_of(_Memory))

    def update(self, stamps: np.ndarray, tracks: np.ndarray) -> Inputs:
        """Take float64[robots] and TRACK[robots, up to MAX_TRACKS]."""
        if not len(stamps) == len(tracks) == len(self._memory) or tracks.shape[1] > MAX_TRACKS:
            raise ValueError(f"{len(stamps)} stamps and {tracks.shape} tracks for {len(self._memory)} robots")
        return Inputs(*_update(self._memory, np.array(stamps, np.float64), tracks, self.period))

    def reset(self, rows: Any = slice(None)) -> None:
        self._memory["timeline"]["count"][rows] = 0


@kernel
def count_filled(tracks: np.ndarray) -> int:
    count = 0
    while count < len(tracks) and tracks[count].id != 0:
        count += 1
    return count


@kernel
def heading_of(track: Track) -> tuple[float, float]:
    """The cosine and sine of a track's heading, both shrinking to zero as it comes to rest."""
    speed = max(length(track.vx, track.vy), STILL_SPEED)
    return track.vx / speed, track.vy / speed


@kernel
def _update(
    memories: np.ndarray, stamps: np.ndarray, tracks: np.ndarray, period: float
) -> tuple[np.ndarray, np.ndarray]:
    total = 0
    for robot in range(len(tracks)):
        total += _remember(memories[robot], stamps[robot], tracks[robot])
    own = np.zeros((total, OWN_SIZE), np.float32)
    neighbours = np.zeros((total, NEIGHBOURS, PAIR_SIZE), np.float32)
    keys = np.empty(MAX_TRACKS, np.int32)
    first = 0
    for robot in range(len(tracks)):
        memory = memories[robot]
        count = memory.counts[memory.timeline.newest]
        filled, rows = tracks[robot, :count], slice(first, first + count)
        _describe_states(filled, own[rows])
        _describe_past(memory, stamps[robot], period, filled, own[rows])
        _describe_neighbours(filled, keys, own[rows], neighbours[rows])
        first += count
    return own, neighbours


@kernel
def _remember(memory: _Memory, stamp: float, tracks: np.ndarray) -> int:
    slot = advance(memory.timeline, stamp)
    count = memory.counts[slot] = count_filled(tracks)
    for index in range(count):
        sample, track = memory.samples[slot, index], tracks[index]
        sample.id, sample.seen, sample.x, sample.y = track.id, track.hidden == 0, track.x, track.y
    return count


@kernel
def _describe_states(tracks: np.ndarray, own: np.ndarray) -> None:
    for index in range(len(tracks)):
        track = tracks[index]
        own[index, SPEED] = length(track.vx, track.vy)
        own[index, RADIUS] = 4 * min(track.radius, 0.7) - 1.2
        own[index, POSITION_SIGMA] = np.sqrt(clamp(track.position_sigma, 0.0, 1.5))
        own[index, VELOCITY_SIGMA] = clamp(track.velocity_sigma, 0.0, 1.5)
        own[index, YOUTH] = 1 / (1 + 2 * max(track.age, 0.0))
        own[index, HIDDEN] = np.sqrt(clamp(track.hidden, 0.0, 4.0))


@kernel
def _row_of(memory: _Memory, slot: int, track_id: int, guess: int) -> int:
    """Where a track was stored in a slot if the lidar saw it then; otherwise -1."""
    count = memory.counts[slot]
    if guess >= count or memory.samples[slot, guess].id != track_id:
        guess = count - 1
        while guess >= 0 and memory.samples[slot, guess].id != track_id:
            guess -= 1
    return guess if guess >= 0 and memory.samples[slot, guess].seen else -1


@kernel
def _describe_past(memory: _Memory, stamp: float, period: float, tracks: np.ndarray, own: np.ndarray) -> None:
    """For each past step at which a track was seen: 1, and its mean velocity since then less its present one."""
    stamps = memory.timeline.stamps
    for step in range(PAST_STEPS):
        elapsed = (step + 1) * period
        before, after = slots_around(memory.timeline, stamp - elapsed)
        if stamps[before] > stamp - elapsed + 0.01:
            return
        share = (stamp - elapsed - stamps[before]) / max(stamps[after] - stamps[before], 1e-9)
        if share < 0.05:
            after = before
        elif share > 0.95:
            before = after
        for index in range(len(tracks)):
            track = tracks[index]
            row_before = _row_of(memory, before, track.id, index)
            row_after = row_before if after == before else _row_of(memory, after, track.id, index)
            if row_before < 0 or row_after < 0:
                continue
            early, late = memory.samples[before, row_before], memory.samples[after, row_after]
            vx = (track.x - early.x - share * (late.x - early.x)) / elapsed - track.vx
            vy = (track.y - early.y - share * (late.y - early.y)) / elapsed - track.vy
            cos, sin = heading_of(track)
            ahead, left = rotate(vx, vy, cos, -sin)
            column = PAST + 3 * step
            own[index, column] = 1
            own[index, column + 1] = 4 * clamp(ahead, -1.5, 1.5)
            own[index, column + 2] = 4 * clamp(left, -1.5, 1.5)


@kernel
def _describe_neighbours(tracks: np.ndarray, keys: np.ndarray, own: np.ndarray, neighbours: np.ndarray) -> None:
    """Describe, for each track, the others that will be nearest to it in a second."""
    for index in range(len(tracks)):
        track = tracks[index]
        cos, sin = heading_of(track)
        for rank in range(NEIGHBOURS):
            keys[rank] = int(1e4 * NEIGHBOUR_RANGE**2) * MAX_TRACKS + index
        within = 0
        for other in range(len(tracks)):
            dx = tracks[other].x - track.x + tracks[other].vx - track.vx
            dy = tracks[other].y - track.y + tracks[other].vy - track.vy
            squared = dx * dx + dy * dy
            near = (other != index) & (squared < NEIGHBOUR_RANGE**2)
            within += near
            # Distance and row in one integer, so that the ranking needs no branches.
            key = int(1e4 * (squared if near else NEIGHBOUR_RANGE**2 + 1)) * MAX_TRACKS + other
            for rank in range(NEIGHBOURS):
                keys[rank], key = min(keys[rank], key), max(keys[rank], key)
        own[index, CROWDING] = min(within, 15) / 8
        for rank in range(min(within, NEIGHBOURS)):
            _describe_pair(track, tracks[keys[rank] % MAX_TRACKS], cos, sin, neighbours, index, rank)


@kernel
def _describe_pair(track: Track, other: Track, cos: float, sin: float, out: np.ndarray, row: int, rank: int) -> None:
    x, y = other.x - track.x, other.y - track.y
    vx, vy = other.vx - track.vx, other.vy - track.vy
    distance = length(x, y) + 1e-3
    reach = track.radius + other.radius
    nearness = 1 / (1 + 0.5 * max(distance - reach, 0.0))
    # Where the other will be at their closest approach, if neither turns.
    time = clamp(-(x * vx + y * vy) / (vx * vx + vy * vy + 0.01), 0.0, 5.0)
    miss_x, miss_y = x + time * vx, y + time * vy
    miss = length(miss_x, miss_y)
    threat = max(reach + 0.6 - miss, 0.0) / (0.5 + 0.5 * time)
    out[row, rank, NEARNESS], out[row, rank, THREAT] = nearness, threat
    out[row, rank, CONTACT] = clamp(1 + reach - distance, 0.0, 1.0)
    scale = 2 * nearness / distance
    out[row, rank, AHEAD], out[row, rank, LEFT] = rotate(x * scale, y * scale, cos, -sin)
    scale = 2 * nearness
    out[row, rank, VELOCITY_AHEAD], out[row, rank, VELOCITY_LEFT] = rotate(vx * scale, vy * scale, cos, -sin)
    scale = -2 * threat / (miss + 0.1)
    out[row, rank, DODGE_AHEAD], out[row, rank, DODGE_LEFT] = rotate(miss_x * scale, miss_y * scale, cos, -sin)
