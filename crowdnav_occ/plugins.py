"""A user's own code, named as `my_module:name` or `path/to/file.py:name`."""

import sys
from collections.abc import Callable, Iterable
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated, Any

import numpy as np
from pydantic import PlainSerializer

from crowdnav_occ.errors import InputError


def name_of(plugin: Any) -> str:
    return plugin if isinstance(plugin, str) else f"{plugin.__module__}:{getattr(plugin, '__qualname__', plugin)}"


Plugin = Annotated[str | Callable[..., Any], PlainSerializer(name_of, when_used="json")]


def load_plugin(plugin: Plugin, role: str, built_in: Iterable[str] = ()) -> Callable[..., Any]:
    """The class or function. A module is also looked for in the working folder, as `python -m` would."""
    if callable(plugin):
        return plugin
    module, _, name = plugin.rpartition(":")
    if not module or not name:
        choices = "".join(f"{each}, " for each in built_in) + "or " * bool(built_in)
        raise InputError(f"{role}: it should be {choices}your own as my_module:name, not {plugin!r:.60}")
    folder = Path.cwd()
    if module.endswith(".py"):
        file = Path(module).expanduser().resolve()
        folder, module = file.parent, file.stem
    if str(folder) not in sys.path:
        sys.path.append(str(folder))  # last, so that no stray file hides a library
    try:
        import_module(module)
        found = resolve_name(f"{module}:{name}")
    except (ImportError, AttributeError, SyntaxError, ValueError, TypeError) as error:
        raise InputError(f"{role} {plugin}: {error}") from None
    if not callable(found) or (isinstance(found, type) and not any("__call__" in vars(base) for base in found.__mro__)):
        raise InputError(f"{role} {plugin}: it should be a function, or a class with a __call__ method")
    return found


def for_episode(plugin: Any) -> Callable[..., Any]:
    """A class gets a new instance for each episode, so that it can keep state."""
    return plugin() if isinstance(plugin, type) else plugin


def checked_answer(answer: Any, shape: tuple[int, ...], role: str) -> np.ndarray:
    try:
        values = np.asarray(answer, np.float64)
    except (TypeError, ValueError):
        values = np.array(np.nan)
    if values.shape != shape or not np.isfinite(values).all():
        shown = " ".join(repr(answer).split())
        raise InputError(f"the {role} should return finite numbers of shape {shape}, not {shown:.80}")
    return values
