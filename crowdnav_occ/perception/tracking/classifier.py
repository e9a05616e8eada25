"""The person classifier: a small recurrent network that runs in a kernel."""

from pathlib import Path
from typing import Any

import numpy as np

from crowdnav_occ.jit import finite_kernel, inline_kernel
from crowdnav_occ.perception.tracking.features import feature_columns
from crowdnav_occ.perception.tracking.naming import is_waiting, name_track
from crowdnav_occ.perception.tracking.network import load_detector
from crowdnav_occ.perception.tracking.track_state import MEMORY_SIZE, TrackState

_f: Any = np.float32

Layer = tuple[np.ndarray, np.ndarray]  # weights (inputs, outputs) and biases


class PersonClassifier:
    """Sets `log_odds` and `person` on the tracks of an array of `Scene`."""

    def __init__(self, scenes: np.ndarray, model: Path | None = None) -> None:
        weights, self._by_shape = load_detector(model)
        arrays = {name: np.ascontiguousarray(value.numpy().T) for name, value in weights.items()}
        names = "embed.{}", "mix.{}", "recur.{}_ih_l0", "recur.{}_hh_l0", "decide.{}"
        self._layers = tuple((arrays[name.format("weight")], arrays[name.format("bias")]) for name in names)
        self._scenes, self._features = scenes, feature_columns(scenes["tracks"])

    def update(self) -> None:
        """Take the features that have been written since the last call."""
        _classify(self._scenes, self._features, self._layers, self._by_shape)


@finite_kernel
def _apply(layer: Layer, inputs: np.ndarray, outputs: np.ndarray, floor: float, rows: np.ndarray) -> None:
    """A linear layer, with a `floor` of 0 for a ReLU. `rows` is scratch space.

    It skips the inputs that are zero, and takes the rest four at a time, to pass over the outputs less often.
    """
    weights, biases = layer
    count = 0
    for row in range(len(weights)):
        rows[np.uint64(count)] = row
        count += inputs[row] != 0
    rows[count] = rows[count + 1] = rows[count + 2] = 0  # to fill the last four
    for column in range(len(biases)):
        outputs[column] = biases[column]
    for at in range(0, count, 4):
        i, j, k, m = rows[at], rows[at + 1], rows[at + 2], rows[at + 3]
        a, b = inputs[i], inputs[j] * _f(at + 1 < count)
        c, d = inputs[k] * _f(at + 2 < count), inputs[m] * _f(at + 3 < count)
        for column in range(len(biases)):
            first = a * weights[i, column] + b * weights[j, column]
            outputs[column] += first + c * weights[k, column] + d * weights[m, column]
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
    rows = np.zeros(scratch.shape[1], np.uint32)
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
            if seen and is_waiting(track):
                continue  # the network has never seen a wait longer than a clip
            _apply(embed, inputs, hidden, 0.0, rows)
            _apply(mix, hidden, inputs, 0.0, rows)
            _apply(take, inputs, new, -1e9, rows)
            for unit in range(MEMORY_SIZE):
                hidden[unit] = track.memory[unit]
            _apply(recall, hidden, old, -1e9, rows)
            for unit in range(2 * MEMORY_SIZE):  # the reset and update gates
                new[unit] = _f(0.5) + _f(0.5) * _tanh(_f(0.5) * (new[unit] + old[unit]))
            log_odds = decide[1][0]
            for unit in range(MEMORY_SIZE):
                candidate = _tanh(new[unit + 2 * MEMORY_SIZE] + new[unit] * old[unit + 2 * MEMORY_SIZE])
                track.memory[unit] = candidate + new[unit + MEMORY_SIZE] * (hidden[unit] - candidate)
            for unit in range(MEMORY_SIZE):
                log_odds += decide[0][unit, 0] * track.memory[unit]
            if seen:
                name_track(tracks[: scenes[robot].count], index, np.float64(log_odds), by_shape)
