"""A cloud's upper layer, in which people show over the furniture and without their swinging feet.

It is tracked first. The whole band then accounts for what is low, or too near or far for a ring to cross that layer.
"""

import numpy as np

from crowdnav_occ.geometry import length
from crowdnav_occ.jit import finite_kernel, kernel
from crowdnav_occ.perception.sensing.sweep import Sweep, aim_beams
from crowdnav_occ.perception.tracking.segments import LEG_WIDTH, Segment
from crowdnav_occ.perception.tracking.track_state import TrackState, is_low, is_moving

_UNDER, _STRIDE = 0.4, 0.75  # m from a chest: of the rest of its body, and of a walker's foot


@kernel
def upper_sweep(sweep: Sweep, upper: Sweep) -> bool:
    """Fill in as much of `upper` as tracking reads. False if the layer is empty."""
    upper.stamp, upper.age, upper.x, upper.y, upper.yaw = sweep.stamp, sweep.age, sweep.x, sweep.y, sweep.yaw
    upper.origin_x, upper.origin_y, upper.range_max = sweep.origin_x, sweep.origin_y, sweep.range_max
    upper.layered, upper.upper, upper.height, found = True, True, sweep.height, False
    aim_beams(upper, sweep.angle_min, sweep.angle_step, sweep.count)
    for beam in range(sweep.count):
        upper.top[beam], found = sweep.upper_top[beam], found or sweep.upper_top[beam] > 0
        upper.ranges[beam] = sweep.ranges[beam] + (sweep.upper_behind[beam] if upper.top[beam] > 0 else np.inf)
    return found


@finite_kernel
def excuse_low_tracks(tracks: np.ndarray) -> None:
    """Before the upper layer: a chair must not take the chest of someone who passes it."""
    for index in range(len(tracks)):
        track: TrackState = tracks[index]
        track.excused = is_low(track) and not (track.person or is_moving(track))


@finite_kernel
def excuse_upper_tracks(tracks: np.ndarray, segments: np.ndarray) -> None:
    """Before the whole band: tracks that the upper layer has shown are done with, and so are their lower parts."""
    for index in range(len(tracks)):
        track: TrackState = tracks[index]
        track.excused = track.in_upper and track.main >= 0 and track.id != 0
        for row in range(len(segments) if track.excused else 0):
            segment: Segment = segments[row]
            limb = is_moving(track) and segment.stayed < 0.7 and segment.width < 1.5 * LEG_WIDTH
            segment.taken |= length(segment.x - track.x, segment.y - track.y) < (_STRIDE if limb else _UNDER)
