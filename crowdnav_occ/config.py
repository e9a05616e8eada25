"""Typed configuration: one class drives the Python API, the YAML, the command line and the ROS parameters."""

import argparse
import difflib
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar, get_origin

import pydantic
from ruamel.yaml import YAML, YAMLError

from crowdnav_occ.errors import InputError

MAX_YAML_BYTES = 1_000_000
_ALTERNATIVES = (("radius", "footprint"), ("footprint", "radius"))  # a robot has one shape, so a change displaces it


class Config(pydantic.BaseModel):
    """A frozen group of settings. An unknown key or an impossible value raises a one-line `InputError`."""

    model_config = pydantic.ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, protected_namespaces=())

    def __init__(self, /, **values: Any) -> None:
        try:
            super().__init__(**values)
        except pydantic.ValidationError as error:
            raise InputError(_explain(type(self), error.errors()[0])) from None

    @pydantic.model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, values: Any) -> Any:
        for key in values if isinstance(values, dict) else ():
            if key not in cls.model_fields:
                close = difflib.get_close_matches(str(key), cls.model_fields, n=1)
                hint = f"did you mean {close[0]!r}?" if close else f"the keys are {', '.join(cls.model_fields)}"
                raise ValueError(f"unknown key {key!r:.60}; {hint}")
        return values

    def updated(self: "AnyConfig", changes: dict[str, Any]) -> "AnyConfig":
        """A checked copy with `changes`; a nested group changes only in the keys that are given."""
        return type(self)(**merge(self.model_dump(), changes))


AnyConfig = TypeVar("AnyConfig", bound=Config)


def _explain(config: type[Config], error: Any) -> str:
    place = ".".join(map(str, error["loc"]))
    if error["type"] == "value_error":
        return f"{place}: {error['ctx']['error']}" if place else str(error["ctx"]["error"])
    if error["type"] == "missing":
        return f"{place}: {config.__name__} needs a value for it"
    return f"{place}: {error['msg'].replace('Input', 'it', 1)}, not {error['input']!r:.60}"


def merge(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """`base` with `changes` laid over it, group by group."""
    merged = dict(base)
    for given, displaced in _ALTERNATIVES:
        if changes.get(given) and changes[given] != "[]" and displaced not in changes:
            merged.pop(displaced, None)
    for key, value in changes.items():
        if isinstance(base.get(key), dict) and (value is None or isinstance(value, dict)):
            value = merge(base[key], value or {})  # a group whose lines are all commented out reads as None
        merged[str(key)] = value
    return merged


def read_yaml(path: Path) -> dict[str, Any]:
    """The mapping in a YAML 1.2 file; an empty file is an empty mapping."""
    try:
        if path.stat().st_size > MAX_YAML_BYTES:
            raise InputError(f"{path}: larger than the limit of {MAX_YAML_BYTES} bytes")
        text = path.read_bytes().replace("\N{NO-BREAK SPACE}".encode(), b" ")  # as pasted from a web page
        values = YAML(typ="safe", pure=True).load(text)
        if next(islice(_items(values), MAX_YAML_BYTES, None), None):
            raise InputError(f"{path}: its aliases expand past the limit of {MAX_YAML_BYTES} values")
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        line = f", line {mark.line + 1}" if mark else ""
        problem = (getattr(error, "problem", None) or str(error)).splitlines()[0]
        raise InputError(f"{path}{line}: {problem:.200}") from None
    except RecursionError:
        raise InputError(f"{path}: nested too deeply") from None
    except (ValueError, TypeError, LookupError) as error:  # from a value's constructor, such as that of a date
        raise InputError(f"{path}: a value cannot be read: {error!s:.80}") from None
    if values is not None and not isinstance(values, dict):
        raise InputError(f"{path}: expected lines of 'key: value'")
    return {str(key): value for key, value in (values or {}).items()}


def _items(value: Any) -> Iterator[bool]:
    """True once for a value and for each that it holds."""
    yield True
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple) else ():
        yield from _items(item)


def add_options(parser: argparse.ArgumentParser, config: type[Config]) -> None:
    """Give each field of a flat `config` an option; `from_options` reads them back."""
    for name, field in config.model_fields.items():
        default = "" if field.is_required() or field.default is None else f" (default: {field.default})"
        parser.add_argument(
            f"--{name.replace('_', '-')}",
            default=argparse.SUPPRESS,
            required=field.is_required(),
            nargs="+" if get_origin(field.annotation) in (list, tuple) else None,
            help=f"{field.description or ''}{default}".replace("%", "%%"),
        )


def from_options(args: argparse.Namespace, config: type[AnyConfig]) -> AnyConfig:
    return config(**{name: value for name, value in vars(args).items() if name in config.model_fields})
