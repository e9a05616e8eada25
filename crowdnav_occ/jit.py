"""The one way that kernels are compiled and cached."""

import hashlib
import re
from collections.abc import Callable
from functools import cache, cached_property, update_wrapper
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import models, register_model
from platformdirs import user_cache_path

from crowdnav_occ.errors import InputError

Function = TypeVar("Function", bound=Callable[..., Any])

# Lets loops vectorise while NaN and infinity keep their meaning, which ranges rely on.
_FAST_MATH = {"nsz", "arcp", "contract", "afn", "reassoc"}
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_PACKAGE = Path(__file__).parent


@cache
def _fingerprint(source: Path) -> str:
    """A hash of a module and of every module of this package that it imports from."""
    text = source.read_text(encoding="utf-8")
    names = re.findall(r"^from crowdnav_occ\.([\w.]+) import", text, re.MULTILINE)
    imported = [_PACKAGE / f"{name.replace('.', '/')}.py" for name in names]
    return hashlib.sha1("".join([text, *map(_fingerprint, filter(Path.exists, imported))]).encode()).hexdigest()[:16]


class _ForAnyConstants(numba.types.Dispatcher):
    """Numba would compile a kernel anew for each whole number that it is given as a constant."""

    def get_call_type(self, context: Any, args: Any, kws: Any) -> Any:
        return super().get_call_type(context, tuple(map(numba.types.unliteral, args)), kws)


register_model(_ForAnyConstants)(models.OpaqueModel)


class _Kernel:
    """A function that is compiled on first use, from Python or from another kernel.

    Most are only ever called by other kernels, and are then compiled without the code that takes Python's objects.
    The cache holds those that Python calls, each with all that it calls in turn.
    """

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        self.py_func, self._options = function, _OPTIONS | options
        update_wrapper(self, function)

    def __call__(self, *arguments: Any) -> Any:
        return self._for_python(*arguments)

    @cached_property
    def _numba_type_(self) -> Any:
        options: dict[str, Any] = self._options | {"no_cpython_wrapper": True}
        self._for_kernels = numba.njit(**options)(self.py_func)  # its type holds it only weakly
        return _ForAnyConstants(self._for_kernels)

    @cached_property
    def _for_python(self) -> Callable[..., Any]:
        # Numba keys its cache on one file, so it would keep a kernel whose callee in another file has changed.
        configured, folder = numba.config.CACHE_DIR, cache_folder(Path(self.py_func.__code__.co_filename))  # type: ignore[attr-defined]
        numba.config.CACHE_DIR = str(folder)  # type: ignore[attr-defined]
        try:
            return numba.njit(cache=True, **self._options)(self.py_func)
        except RuntimeError:  # Numba's way to say that it can write nowhere
            message = f"{folder.parent} cannot be written: set NUMBA_CACHE_DIR to a folder for the kernels"
            raise InputError(message) from None
        finally:
            numba.config.CACHE_DIR = configured  # type: ignore[attr-defined]


def cache_folder(source: Path) -> Path:
    """Of a module's kernels."""
    root = numba.config.CACHE_DIR or user_cache_path("crowdnav_occ")  # type: ignore[attr-defined]
    return Path(root) / _fingerprint(source)


def _compile(function: Function, **options: Any) -> Function:
    return cast(Function, _Kernel(function, **options))


def kernel(function: Function) -> Function:
    """Compile `function` on first use and keep the result in the user's cache folder."""
    return _compile(function, fastmath=_FAST_MATH)


def finite_kernel(function: Function) -> Function:
    """As `kernel`, for arithmetic that never meets NaN or infinity: minima and maxima then vectorise too."""
    return _compile(function, fastmath=True)


def inline_kernel(function: Function) -> Function:
    """As `kernel`, but always inlined, so that a loop which calls it can still vectorise."""
    return _compile(function, fastmath=_FAST_MATH, forceinline=True)


def finite_inline_kernel(function: Function) -> Function:
    """Both of those."""
    return _compile(function, fastmath=True, forceinline=True)
