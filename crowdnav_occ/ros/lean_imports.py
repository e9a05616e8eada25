"""Keeps out of the nodes' process the modules that its libraries import but do not need here."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from importlib.metadata import version
from types import ModuleType
from typing import Any

_TRIED_TORCH = "2.13."  # its modules import each other in circles, so another release may need another list
# `import torch` brings these, though running TorchScript needs none of them.
_UNUSED_BY_INFERENCE = (
    "torch._meta_registrations",  # describes each operation to torch.compile
    "torch.distributions",
    "torch.export",
    "torch.masked",
    "torch.optim",
    "torch.profiler",
    "torch.quantization",
)


class _Deferred(ModuleType):
    """Gives way to the real module on first use. `importlib`'s lazy modules would load when `inspect` walks by."""

    def __getattr__(self, name: str) -> Any:
        if name == "__file__":
            raise AttributeError(name)
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]
        return getattr(import_module(self.__name__), name)


def import_for_inference() -> None:
    """Of no effect on a library that has been imported already."""
    if version("torch").startswith(_TRIED_TORCH):
        for name in _UNUSED_BY_INFERENCE:
            sys.modules.setdefault(name, _Deferred(name))
    with _hidden("rosidl_generator_py.generate_py_impl"), suppress(ImportError):  # messages need only its loader
        import_module("rosidl_generator_py")
    with _hidden("coverage"), _hidden("scipy.linalg"):  # Numba imports them only to see whether they are there
        import_module("numba.np.arraymath")


@contextmanager
def _hidden(name: str) -> Iterator[None]:
    if name in sys.modules:
        yield
        return
    sys.modules[name] = None  # type: ignore[assignment]  # which makes importing it fail
    try:
        yield
    finally:
        del sys.modules[name]
