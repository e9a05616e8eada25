"""The judge: a small recurrent network that decides which bodies are people. It runs in a kernel, not in torch."""

import math
from pathlib import Path

import numpy as np

from crowdnav_occ.geometry import length
from crowdnav_occ.jit import Record, finite_kernel
from crowdnav_occ.model_file import load_model
from crowdnav_occ.perception.tracking.features import CUE_NAMES, CueReader
from crowdnav_occ.perception.tracking.multi_object import Follower
from crowdnav_occ.perception.tracking.segments import LEG_WIDTH
from crowdnav_occ.perception.tracking.track_state import MEMORY_SIZE, is_fixture, travel

# Log odds. They lean towards no, because people are commoner in the training clips than in most places.
_NAMED_AT = 1.0  # over two sightings
_SURE_AT = 2.5  # in one
_PROVEN_AT = 4.0
_UNNAMED_AT = -3.0  # once proven, so that someone who stops stays a person; until then, 0
_ARMS_REACH = 0.8  # m

Layer = tuple[np.ndarray, np.ndarray]  # weights (inputs, outputs) and biases


class Judge:
    """Sets `belief` and `person` on the bodies of a single robot's `Follower`."""

    def __init__(self, follower: Follower, model: Path | None = None) -> None:
        network, _ = load_model("detector", model, cues=list(CUE_NAMES), memory_size=MEMORY_SIZE)
        weights = {name: np.ascontiguousarray(value.numpy().T) for name, value in network.state_dict().items()}
        names = "embed.{}", "recur.{}_ih_l0", "recur.{}_hh_l0", "decide.{}"
        self._layers = tuple((weights[name.format("weight")], weights[name.format("bias")]) for name in names)
        self._bodies, self._reader = follower.bodies[0], CueReader(follower)

    def update(self, stamp: float) -> None:
        _judge(self._reader.read(stamp), self._bodies, *self._layers)


@finite_kernel
def _apply(layer: Layer, inputs: np.ndarray, outputs: np.ndarray) -> None:
    weights, biases = layer
    for column in range(len(outputs)):
        outputs[column] = biases[column]
    for row in range(len(weights)):
        value = inputs[row]
        if value != 0:
            for column in range(len(outputs)):
                outputs[column] += value * weights[row, column]


@finite_kernel
def _sigmoid(value: float) -> float:
    return 1 / (1 + math.exp(min(-value, 30.0)))


@finite_kernel
def _judge(cues: np.ndarray, bodies: np.ndarray, embed: Layer, take: Layer, recall: Layer, decide: Layer) -> None:
    """One step of `networks.detector.PersonNetwork` for each row of cues."""
    features, belief = np.empty_like(embed[1]), np.empty_like(decide[1])
    new, old = np.empty_like(take[1]), np.empty_like(recall[1])
    for index in range(len(cues)):
        body = bodies[index]
        if body.proven and body.belief > _NAMED_AT and is_fixture(body) and body.main >= 0:
            continue  # someone who walked here and stands; the network has never seen a wait longer than a clip
        _apply(embed, cues[index], features)
        for unit in range(len(features)):
            features[unit] = max(features[unit], 0.0)
        _apply(take, features, new)
        _apply(recall, body.memory, old)
        for unit in range(MEMORY_SIZE):
            second, third = unit + MEMORY_SIZE, unit + 2 * MEMORY_SIZE
            reset, keep = _sigmoid(new[unit] + old[unit]), _sigmoid(new[second] + old[second])
            candidate = 2 * _sigmoid(2 * (new[third] + reset * old[third])) - 1
            body.memory[unit] = candidate + keep * (body.memory[unit] - candidate)
        if body.main >= 0:
            _apply(decide, body.memory, belief)
            earlier, body.belief = body.belief, belief[0]
            body.proven = body.belief > (_UNNAMED_AT if body.proven else _PROVEN_AT)
            if body.person:
                body.person = body.belief > (_UNNAMED_AT if body.proven else 0.0)
            elif min(body.belief, (body.belief + earlier) / 2) > _NAMED_AT or body.belief > _SURE_AT:
                body.person = _earns_name(body, bodies[:index])


@finite_kernel
def _earns_name(body: Record, older: np.ndarray) -> bool:
    """Shape alone never makes a person, nor does one glimpse, nor being a small thing beside someone's torso."""
    if body.age < 0.19 or body.sightings < 2:
        return False
    if body.motion < 0.01 and travel(body) < 0.15:
        return False
    for index in range(len(older)):
        elder = older[index]
        apart = length(elder.x - body.x, elder.y - body.y)
        if elder.person and apart < _ARMS_REACH and elder.girth > max(LEG_WIDTH, 2 * body.girth):
            return False
        if elder.person and apart < 1.0 and elder.hidden > 0 and body.age < 0.7:
            return False  # perhaps that person, out of hiding a little off course; if so the two soon merge
    return True
