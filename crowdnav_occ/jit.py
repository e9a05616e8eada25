"""The one way that kernels are compiled and cached."""

import hashlib
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from platformdirs import user_cache_path

from crowdnav_occ.errors import InputError

Function = TypeVar("Function", bound=Callable[..., Any])
Record = Any  # one element of a structured array, whose fields a kernel reads as attributes

# Lets loops vectorise while NaN and infinity keep their meaning, which ranges rely on.
_FAST_MATH = {"nsz", "arcp", "contract", "afn", "reassoc"}
_OPTIONS: dict[str, Any] = {"cache": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_PACKAGE = Path(__file__).parent


@cache
def _fingerprint(source: Path) -> str:
    """A hash of a module and of every module of this package that it imports from."""
    text = source.read_text(encoding="utf-8")
    names = re.findall(r"^from crowdnav_occ\.([\w.]+) import", text, re.MULTILINE)
    imported = [_PACKAGE / f"{name.replace('.', '/')}.py" for name in names]
    return hashlib.sha1("".join([text, *map(_fingerprint, filter(Path.exists, imported))]).encode()).hexdigest()[:16]


def _compile(function: Function, **options: Any) -> Function:
    # Numba keys its cache on one file, so it would keep a kernel whose callee in another file has changed.
    configured = numba.config.CACHE_DIR  # type: ignore[attr-defined]
    folder = Path(configured or user_cache_path("crowdnav_occ")) / _fingerprint(Path(function.__code__.co_filename))
    numba.config.CACHE_DIR = str(folder)  # type: ignore[attr-defined]
    try:
        return cast(Function, numba.njit(**_OPTIONS, **options)(function))
    except RuntimeError:  # Numba's way to say that it can write nowhere
        raise InputError(
            f"{folder.parent} cannot be written: set NUMBA_CACHE_DIR to a folder for the kernels"
        ) from None
    finally:
        numba.config.CACHE_DIR = configured  # type: ignore[attr-defined]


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
