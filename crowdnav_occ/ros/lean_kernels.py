"""Runs cached kernels without the memory of the compiler. Both steps reach into Numba; `test_memory` holds them."""

import ctypes
import gc
import hashlib
import pickle
from contextlib import suppress
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core.dispatcher import Dispatcher
from numba.core.runtime import nrtdynmod

from crowdnav_occ.files import replacing
from crowdnav_occ.jit import cache_folder


def cache_runtime() -> None:
    """Numba compiles its reference counting at each start, which alone brings in 20 MB of LLVM's code generator."""
    nrtdynmod.compile_nrt_functions = _runtime


def _runtime(context: Any) -> Any:
    key = numba.__version__, llvmlite.__version__, context.codegen().magic_tuple()  # the last names the processor
    file = cache_folder(Path(__file__)) / f"runtime-{hashlib.sha1(repr(key).encode()).hexdigest()[:16]}"
    with suppress(OSError, EOFError, pickle.UnpicklingError):
        return context.codegen().unserialize_library(pickle.loads(file.read_bytes()))
    module, library = nrtdynmod.create_nrt_module(context)
    library.enable_object_caching()
    library.add_ir_module(module)
    library.finalize()
    with suppress(OSError), replacing(file) as scratch:  # the kernels report a folder that cannot be written
        scratch.write_bytes(pickle.dumps(library.serialize_using_object_code()))
    return library


def drop_intermediate_code() -> None:
    """Numba keeps each kernel's LLVM IR to link into later ones, but `jit` never links those that it caches."""
    for each in gc.get_objects():
        if issubclass(type(each), Dispatcher) and each.__module__.startswith("crowdnav_occ") and each.stats.cache_hits:
            for compiled in each.overloads.values():
                compiled.library._shared_module = None
    gc.collect()
    with suppress(AttributeError):  # only glibc keeps the freed pages, and has this
        ctypes.CDLL(None).malloc_trim(0)
