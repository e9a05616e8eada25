"""Records a network as a `Tape`, by running it once on tensors that hold each number's place rather than its value.

Whatever only rearranges numbers then works on their places as it is, and costs nothing when the tape is played.
So a network is written once, in torch. Place 0 holds zero, which makes padding come out right too.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from crowdnav_occ.inference.tape import Operation, Step, Tape

_REARRANGING = {
    *("view", "_unsafe_view", "t", "transpose", "permute", "expand", "squeeze", "unsqueeze", "slice", "select"),
    *("split", "unsafe_split", "split_with_sizes", "clone", "detach", "alias", "repeat", "zeros_like", "new_zeros"),
}
_MOST_PLACES = 1 << 24  # that a float32 can tell apart


class _Recorder(TorchDispatchMode):
    """Methods that are named after an operation of torch take its arguments, and return the places of its result."""

    def __init__(self) -> None:
        super().__init__()
        self.numbers, self.size = [np.zeros(1, np.float32)], 1
        self.steps: list[Step] = []
        self.runs: list[tuple[int, int]] = []
        self._storages: dict[int, Tensor] = {}  # those that hold places; any other tensor is a constant
        self._gathered: dict[bytes, int] = {}

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # skipping it would import it, with 100 MB

    def __torch_dispatch__(self, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:  # type: ignore[override]
        name, kwargs = function.overloadpacket.__name__, kwargs or {}
        if not any(map(self._holds_places, tree_leaves((args, kwargs)))):
            return function(*args, **kwargs)
        if name in _REARRANGING or (name == "index_select" and not self._holds_places(args[2])):
            return self._marked(function(*args, **kwargs))
        in_place = name.endswith("_")
        if name.strip("_") not in _ARITHMETIC or (in_place and not self._holds_places(args[0])):
            raise NotImplementedError(name)
        result = getattr(self, name.strip("_"))(*args, **kwargs)
        return args[0].copy_(result) if in_place else self._marked(result)

    def _holds_places(self, operand: Any) -> bool:
        return isinstance(operand, Tensor) and operand.untyped_storage().data_ptr() in self._storages

    def _marked(self, places: Any) -> Any:
        self._storages |= {tensor.untyped_storage().data_ptr(): tensor for tensor in tree_leaves(places)}
        return places

    def allot(self, shape: Sequence[int], values: Any = 0.0) -> Tensor:
        self.numbers.append(np.broadcast_to(np.asarray(values, np.float32), tuple(shape)).ravel())
        first, self.size = self.size, self.size + self.numbers[-1].size
        if self.size > _MOST_PLACES:
            raise NotImplementedError("its size")
        return self._marked(torch.arange(first, self.size, dtype=torch.float32).view(tuple(shape)))

    def in_a_row(self, operand: Any) -> int:
        """The first place of an operand's numbers, which are gathered unless they follow one another."""
        if not self._holds_places(operand):
            values = torch.as_tensor(operand).detach().numpy()
            return _first(self.allot(values.shape, values))
        places = operand.numpy().ravel().astype(np.int64)
        starts = np.flatnonzero(np.diff(places, prepend=-2) != 1)
        if len(starts) > 1 and places.tobytes() not in self._gathered:
            out = self._step(Operation.GATHER, places.shape, len(starts), 1, len(self.runs))
            self.runs += zip(places[starts].tolist(), np.diff(starts, append=len(places)).tolist(), strict=True)
            self._gathered[places.tobytes()] = _first(out)
        return self._gathered[places.tobytes()] if len(starts) > 1 else _first(operand)

    def _step(self, operation: Operation, shape: Sequence[int], *fields: int, scale: float = 0.0) -> Tensor:
        out = self.allot(shape)
        self.steps.append(Step(operation, _first(out), *fields)._replace(scale=self.in_a_row(scale)))
        return out

    def _map(self, operation: Operation, *operands: Any, scale: float = 1.0) -> Tensor:
        """Number by number, in the order in which the first operand is laid out."""
        first, *others = torch.broadcast_tensors(*map(torch.as_tensor, operands))
        axes = sorted(range(first.dim()), key=lambda axis: -first.stride(axis) if 0 not in first.stride() else 0)
        firsts = [self.in_a_row(operand.permute(axes)) for operand in (first, *others)]
        out = self._step(operation, first.permute(axes).shape, 1, first.numel(), *firsts, scale=scale)
        return out.permute(np.argsort(axes).tolist())

    def _along_rows(self, operation: Operation, x: Tensor, axis: int, scale: float = 0.0) -> Tensor:
        if axis not in (-1, x.dim() - 1):
            raise NotImplementedError("an axis other than the last")
        return self._step(operation, x.shape, x.numel() // x.shape[-1], x.shape[-1], self.in_a_row(x), scale=scale)

    def baddbmm(self, c: Tensor | float, a: Tensor, b: Tensor, alpha: float = 1.0) -> Tensor:
        (count, rows, depth), columns = a.shape, b.shape[2]
        out = self.allot((count, rows, columns))
        for result, *operands in zip(out, a, b.mT, torch.as_tensor(c).expand_as(out), strict=True):
            firsts = [self.in_a_row(operand) for operand in (*operands, alpha)]
            self.steps.append(Step(Operation.PRODUCT, _first(result), rows, columns, *firsts)._replace(depth=depth))
        return out

    def addmm(self, c: Tensor | float, a: Tensor, b: Tensor) -> Tensor:
        return self.baddbmm(c, a[None], b[None])[0]

    def bmm(self, a: Tensor, b: Tensor) -> Tensor:
        return self.baddbmm(0.0, a, b)

    def mm(self, a: Tensor, b: Tensor) -> Tensor:
        return self.addmm(0.0, a, b)

    def convolution(self, x: Tensor, weight: Tensor, bias: Any, stride: Any, padding: Any, *rest: Any) -> Tensor:
        """A product with each window of the maps. Channels come last, so that a window is a few long runs."""
        if x.dim() != 4 or list(rest) != [[1, 1], False, [0, 0], 1] or self._holds_places(weight):
            raise NotImplementedError("a convolution other than a plain one in two dimensions")
        padded = torch.nn.functional.pad(x, [padding[1]] * 2 + [padding[0]] * 2)
        windows = padded.unfold(2, weight.shape[2], stride[0]).unfold(3, weight.shape[3], stride[1])
        windows, kernels = windows.permute(0, 2, 3, 4, 5, 1), weight.permute(0, 2, 3, 1).flatten(1)
        out = self.addmm(0.0 if bias is None else bias, self._marked(windows.flatten(3).flatten(0, 2)), kernels.T)
        return out.view(*windows.shape[:3], -1).permute(0, 3, 1, 2)

    def sum(self, x: Tensor, axes: list[int], *, weight: float = 1.0) -> Tensor:
        (axis,) = axes
        rows, weights = x.movedim(axis, -1), torch.full((x.shape[axis], 1), weight)
        return self.mm(self._marked(rows.reshape(-1, len(weights))), weights).view(rows.shape[:-1])

    def mean(self, x: Tensor, axes: list[int]) -> Tensor:
        return self.sum(x, axes, weight=1 / x.shape[axes[0]])

    def cat(self, parts: list[Tensor], axis: int = 0) -> Tensor:
        return torch.cat([part if self._holds_places(part) else self.allot(part.shape, part) for part in parts], axis)

    def add(self, a: Any, b: Any, alpha: float = 1.0) -> Tensor:
        return self._map(Operation.ADD, a, b, scale=alpha)

    def sub(self, a: Any, b: Any, alpha: float = 1.0) -> Tensor:
        return self.add(a, b, -alpha)

    def mul(self, a: Any, b: Any) -> Tensor:
        return self._map(Operation.MULTIPLY, a, b)

    def relu(self, x: Tensor) -> Tensor:
        return self._map(Operation.RELU, x)

    def sigmoid(self, x: Tensor) -> Tensor:
        return self._map(Operation.SIGMOID, x)

    def tanh(self, x: Tensor) -> Tensor:
        return self._map(Operation.TANH, x)

    def silu(self, x: Tensor) -> Tensor:
        return self.mul(x, self.sigmoid(x))

    def softmax(self, x: Tensor, axis: int, _: bool) -> Tensor:
        return self._along_rows(Operation.SOFTMAX, x, axis)

    def native_layer_norm(self, x: Tensor, shape: list[int], weight: Tensor, bias: Tensor, epsilon: float) -> Any:
        standard, unused = self._along_rows(Operation.STANDARDISE, x, -len(shape), epsilon), x[..., :1]
        return self.add(self.mul(standard, weight), bias), unused.clone(), unused.clone()


_ARITHMETIC = {name for name in vars(_Recorder) if not name.startswith("_")} - {"allot", "in_a_row"}


def _first(places: Tensor) -> int:
    return int(places.flatten()[0]) if places.numel() else 0


def record(method: Callable[..., Any], shapes: Sequence[Sequence[int]]) -> Tape | None:
    """Of a method that takes tensors of these shapes; None if it does something that a tape cannot."""
    recorder = _Recorder()
    inputs = [recorder.allot(shape) for shape in shapes]
    spans = [(_first(places), places.shape) for places in inputs]
    try:
        with torch.no_grad(), torch.jit.optimized_execution(False), recorder:
            outputs = tree_leaves(method(*inputs))
    except (RuntimeError, TypeError, ValueError):  # TorchScript turns any error into the first
        return None
    spans += [(recorder.in_a_row(output), output.shape) for output in outputs]
    numbers, runs = np.concatenate(recorder.numbers), np.array(recorder.runs, np.uint32).reshape(-1, 2)
    views = [numbers[first : first + shape.numel()].reshape(shape) for first, shape in spans]
    steps = np.array(recorder.steps, np.uint64).reshape(-1, len(Step._fields))
    return Tape(numbers, steps, runs, views[: len(inputs)], views[len(inputs) :])
