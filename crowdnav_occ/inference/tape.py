"""A tape: a network's arithmetic as a table of steps over one array, which a kernel plays in a single call.

For one robot, torch spends most of its time getting to each operation. See `recorder` for how tapes are made.
"""

import math
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from crowdnav_occ.jit import inline_kernel, kernel

_f, _u = np.float32, np.uint64


class Operation(IntEnum):
    """Of `rows` by `columns` numbers. `out`, `a`, `b`, `c` and `scale` are places in the array."""

    GATHER = 0  # `rows` of the tape's runs, from the one numbered `a`
    PRODUCT = 1  # c + scale a b', with `depth` numbers in each row of a and of b
    ADD = 2  # a + scale b
    MULTIPLY = 3
    RELU = 4
    SIGMOID = 5
    TANH = 6
    SOFTMAX = 7  # of each row
    STANDARDISE = 8  # each row, with `scale` added to its variance


class Step(NamedTuple):
    operation: int
    out: int
    rows: int
    columns: int
    a: int
    b: int = 0
    c: int = 0
    scale: int = 0
    depth: int = 0


class Tape(NamedTuple):
    numbers: np.ndarray  # float32: the weights, the inputs, and the result of each step
    steps: np.ndarray  # a row for each `Step`
    runs: np.ndarray  # (n, 2): the first place and length of each stretch that is gathered
    inputs: list[np.ndarray]  # views of `numbers`
    outputs: list[np.ndarray]

    def play(self, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
        """The inputs may have fewer rows than were recorded."""
        rows = len(inputs[0])
        for place, values in zip(self.inputs, inputs, strict=True):
            place[:rows] = values
        if rows:
            _play(self.numbers, self.steps, self.runs)
        return [output[:rows].copy() for output in self.outputs]


@kernel
def _play(numbers: np.ndarray, steps: np.ndarray, runs: np.ndarray) -> None:
    for index in range(len(steps)):
        operation, out, rows, columns, a, b, c, scale, depth = steps[index]
        if operation == Operation.GATHER.value:
            for run in range(a, a + rows):
                first, length = _u(runs[run, 0]), _u(runs[run, 1])
                for offset in range(length):
                    numbers[out + offset] = numbers[first + offset]
                out += length
        elif operation == Operation.PRODUCT.value:
            _multiply(numbers, out, a, b, c, numbers[scale], rows, columns, depth)
        elif operation < Operation.SOFTMAX.value:
            _map(numbers, operation, out, a, b, numbers[scale], rows * columns)
        else:
            for row in range(rows):
                _normalise(numbers, operation, out + row * columns, a + row * columns, numbers[scale], columns)


@inline_kernel
def _multiply(
    numbers: np.ndarray, out: int, a: int, b: int, c: int, scale: float, rows: int, columns: int, depth: int
) -> None:
    """Two rows by four columns at a time, whose sums stay in registers. At an edge, the last is worked out again."""
    one = _u(1)
    for row in range(_u(0), rows, _u(2)):
        i = row, min(row + one, rows - one)
        for column in range(_u(0), columns, _u(4)):
            last = columns - one
            j = column, min(column + one, last), min(column + _u(2), last), min(column + _u(3), last)
            s0 = s1 = s2 = s3 = t0 = t1 = t2 = t3 = _f(0)
            for k in range(depth):
                x, y = numbers[a + i[0] * depth + k], numbers[a + i[1] * depth + k]
                w0, w1 = numbers[b + j[0] * depth + k], numbers[b + j[1] * depth + k]
                w2, w3 = numbers[b + j[2] * depth + k], numbers[b + j[3] * depth + k]
                s0, s1, s2, s3 = s0 + x * w0, s1 + x * w1, s2 + x * w2, s3 + x * w3
                t0, t1, t2, t3 = t0 + y * w0, t1 + y * w1, t2 + y * w2, t3 + y * w3
            for start, sums in ((i[0] * columns, (s0, s1, s2, s3)), (i[1] * columns, (t0, t1, t2, t3))):
                for each in range(4):
                    numbers[out + start + j[each]] = numbers[c + start + j[each]] + scale * sums[each]


@inline_kernel
def _map(numbers: np.ndarray, operation: int, out: int, a: int, b: int, scale: float, count: int) -> None:
    if operation == Operation.ADD.value:
        for k in range(count):
            numbers[out + k] = numbers[a + k] + scale * numbers[b + k]
    elif operation == Operation.MULTIPLY.value:
        for k in range(count):
            numbers[out + k] = numbers[a + k] * numbers[b + k]
    elif operation == Operation.RELU.value:
        for k in range(count):
            numbers[out + k] = _f(0) if numbers[a + k] < 0 else numbers[a + k]  # which keeps NaN
    elif operation == Operation.SIGMOID.value:
        for k in range(count):
            numbers[out + k] = _f(1) / (_f(1) + math.exp(-numbers[a + k]))
    else:
        for k in range(count):
            numbers[out + k] = math.tanh(numbers[a + k])


@inline_kernel
def _normalise(numbers: np.ndarray, operation: int, out: int, a: int, epsilon: float, count: int) -> None:
    softmax, top, mean, total = operation == Operation.SOFTMAX.value, numbers[a], _f(0), _f(0)
    for k in range(count):
        top, mean = max(top, numbers[a + k]), mean + numbers[a + k] / _f(count)
    for k in range(count):
        numbers[out + k] = value = math.exp(numbers[a + k] - top) if softmax else numbers[a + k] - mean
        total += value if softmax else value * value / _f(count)
    for k in range(count):
        numbers[out + k] /= total if softmax else math.sqrt(total + epsilon)
