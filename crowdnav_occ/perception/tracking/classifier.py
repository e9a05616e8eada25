"""The person classifier: a small recurrent network that runs in a kernel, and the rules that name people from it."""

from pathlib import Path
from typing import Any

import numpy as np

from crowdnav_occ.geometry import length
from crowdnav_occ.jit import finite_kernel, inline_kernel
from crowdnav_occ.perception.tracking.features import FEATURE_NAMES, feature_columns
from crowdnav_occ.perception.tracking.network import load_detector
from crowdnav_occ.perception.tracking.segments import LEG_WIDTH
from crowdnav_occ.perception.tracking.track_state import MEMORY_SIZE, TrackState, is_moving, travel

# Log odds.
_NAMED_AT = 0.3  # over two sightings
_SURE_AT = 1.5  # in one
_UNNAMED_AT = -0.7
_CONFIRMED_AT = 3.5  # for someone who has walked
_ROUND_WALKER = 3.6  # at least, for a round torso that crosses free space; the clips hold few shapes so plain
_UNCONFIRMED_AT = -3.0  # so that someone who stops stays a person
# Few beams fall on what is far, and there is time to make sure. Beyond _NEAR each metre adds to the first three.
_NEAR, _CAUTION, _MOST_CAUTION = 3.0, 0.7, 2.5
_GLIMPSE = 0.09  # s; nothing younger is named
_WALKED = 0.5  # m
_AT_REST = 0.04  # s of evidence of motion, to which a walker's fades about four seconds after they stop
_ARMS_REACH = 0.8  # m
_SHOULDER_TO_SHOULDER = 0.4  # m
_f: Any = np.float32

Layer = tuple[np.ndarray, np.ndarray]  # weights (inputs, outputs) and biases


class PersonClassifier:
    """Sets `log_odds` and `person` on the tracks of an array of `Scene`."""

    def __init__(self, scenes: np.ndarray, model: Path | None = None) -> None:
        weights, self._by_shape = load_detector(model)
        arrays = {name: np.ascontiguousarray(value.numpy().T) for name, value in weights.items()}
        arrays["embed.weight"] = np.pad(arrays["embed.weight"], ((0, -len(FEATURE_NAMES) % 4), (0, 0)))  # for `_apply`
        names = "embed.{}", "mix.{}", "recur.{}_ih_l0", "recur.{}_hh_l0", "decide.{}"
        self._layers = tuple((arrays[name.format("weight")], arrays[name.format("bias")]) for name in names)
        self._scenes, self._features = scenes, feature_columns(scenes["tracks"])

    def update(self) -> None:
        """Take the features that have been written since the last call."""
        _classify(self._scenes, self._features, self._layers, self._by_shape)


@finite_kernel
def _apply(layer: Layer, inputs: np.ndarray, outputs: np.ndarray, floor: float) -> None:
    """A linear layer, with a `floor` of 0 for a ReLU. Four inputs at a time, to pass over the outputs less often."""
    weights, biases = layer
    for column in range(len(biases)):
        outputs[column] = biases[column]
    for quad in range(len(weights) // 4):
        row = 4 * quad
        a, b, c, d = inputs[row], inputs[row + 1], inputs[row + 2], inputs[row + 3]
        for column in range(len(biases)):
            first = a * weights[row, column] + b * weights[row + 1, column]
            outputs[column] += first + c * weights[row + 2, column] + d * weights[row + 3, column]
    for column in range(len(biases)):
        outputs[column] = max(outputs[column], _f(floor))


@inline_kernel
def _tanh(x: float) -> float:
    """Lambert's continued fraction, good to 1e-4, which vectorises where the exponential does not."""
    x = min(max(x, _f(-4.97)), _f(4.97))
    s = x * x
    return (
        x
        * (_f(135135) + s * (_f(17325) + s * (_f(378) + s)))
        / (_f(135135) + s * (_f(62370) + s * (_f(3150) + s * _f(28))))
    )


@finite_kernel
def _classify(scenes: np.ndarray, features: np.ndarray, layers: tuple[Layer, ...], by_shape: bool) -> None:
    """One step of `PersonNetwork` for each track that has been described."""
    scratch = np.zeros((4, max(features.shape[2] + 3, 3 * MEMORY_SIZE)), np.float32)
    inputs, hidden, new, old = scratch[0], scratch[1], scratch[2], scratch[3]
    embed, mix, take, recall, decide = layers
    for robot in range(len(scenes)):
        tracks = scenes[robot].tracks
        for index in range(scenes[robot].count):
            track: TrackState = tracks[index]
            if not track.described:
                continue
            track.described, seen = False, track.features.seen > 0
            for column in range(features.shape[2]):
                inputs[column] = features[robot, index, column]
            if track.confirmed and track.log_odds > _NAMED_AT and track.motion < _AT_REST and seen:
                continue  # someone who stands; the network has never seen a wait longer than a clip
            _apply(embed, inputs, hidden, 0.0)
            _apply(mix, hidden, inputs, 0.0)
            _apply(take, inputs, new, -1e9)
            for unit in range(MEMORY_SIZE):
                hidden[unit] = track.memory[unit]
            _apply(recall, hidden, old, -1e9)
            for unit in range(2 * MEMORY_SIZE):  # the reset and update gates
                new[unit] = _f(0.5) + _f(0.5) * _tanh(_f(0.5) * (new[unit] + old[unit]))
            log_odds = decide[1][0]
            for unit in range(MEMORY_SIZE):
                candidate = _tanh(new[unit + 2 * MEMORY_SIZE] + new[unit] * old[unit + 2 * MEMORY_SIZE])
                track.memory[unit] = candidate + new[unit + MEMORY_SIZE] * (hidden[unit] - candidate)
            for unit in range(MEMORY_SIZE):
                log_odds += decide[0][unit, 0] * track.memory[unit]
            if seen:
                _name(tracks, index, np.float64(log_odds), by_shape)


@finite_kernel
def _name(tracks: np.ndarray, index: int, log_odds: float, by_shape: bool) -> None:
    track: TrackState = tracks[index]
    if track.round > 0.7 and track.motion > 0.3 and track.presence > 0.8 and travel(track) > _WALKED / 2:
        log_odds = max(log_odds, _ROUND_WALKER)
    earlier, track.log_odds = track.log_odds, log_odds
    if track.confirmed:
        track.confirmed = log_odds > _UNCONFIRMED_AT
    else:
        track.confirmed = log_odds > _CONFIRMED_AT and is_moving(track) and travel(track) > _WALKED
    features = track.features
    caution = min(_CAUTION * max(4 * features.distance - _NEAR, 0.0), _MOST_CAUTION)
    if track.person:
        track.person = track.confirmed or log_odds > _UNNAMED_AT + caution
    elif min(log_odds, (log_odds + earlier) / 2) > _NAMED_AT + caution or log_odds > _SURE_AT + caution:
        has_moved = track.motion >= 0.01 or travel(track) >= 0.15
        # From one viewpoint in a plane, only two legs tell someone who stands from a post or the corner of a box.
        shape_tells = by_shape and (track.paired > 0.6 or features.layered > 0 or features.robot_speed > 0.2)
        track.person = track.age >= _GLIMPSE and (has_moved or shape_tells) and not _is_double(tracks, index)


@finite_kernel
def _is_double(tracks: np.ndarray, index: int) -> bool:
    """Whether it may be part of someone who has a name already."""
    track: TrackState = tracks[index]
    for older in range(index):
        elder: TrackState = tracks[older]
        apart = length(elder.x - track.x, elder.y - track.y)
        if elder.person and apart < _SHOULDER_TO_SHOULDER and elder.hidden == 0:
            return True
        if elder.person and apart < _ARMS_REACH and elder.width > max(LEG_WIDTH, 2 * track.width):
            return True  # a small thing beside a torso
    return False
