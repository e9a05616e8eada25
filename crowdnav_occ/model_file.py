"""Model files: TorchScript with a header that says what the model is and what it was trained for.

A file may carry the files of other models that it only works with, as a policy does its occupancy encoder.
"""

import io
import json
import warnings
import zipfile
from pathlib import Path
from typing import Any

import torch

from crowdnav_occ.errors import InputError
from crowdnav_occ.files import replacing
from crowdnav_occ.paths import shipped

POLICY_VERSION = 2  # `control.policy.old_formats` converts earlier ones
_VERSIONS = {"policy": POLICY_VERSION, "occupancy": 2}  # every other kind is at 1
_HEADER = "header.json"
_CARRIED = "model/extra/{}.pt"


def model_path(kind: str, chosen: Path | None = None) -> Path:
    return chosen.expanduser() if chosen else shipped("models") / f"{kind}.pt"


def save_model(network: torch.nn.Module, path: Path, kind: str, **facts: Any) -> None:
    """Script `network` and write it, with `facts` (plain JSON values) in its header."""
    header = json.dumps({"format_version": _VERSIONS.get(kind, 1), "kind": kind, **facts})
    with replacing(path) as scratch, warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*torch.jit.*")
        torch.jit.save(torch.jit.script(network), scratch, _extra_files={_HEADER: header})
        _drop_source_paths(scratch)


def _drop_source_paths(path: Path) -> None:
    """TorchScript's debug records name the files of the machine that exported it."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist() if not name.endswith(".debug_pkl")}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(f"model/{name.split('/', 1)[1]}"), content)


def embed(path: Path, kind: str, chosen: Path | None) -> None:
    """Put the chosen or else the shipped model of a kind into the model file at `path`."""
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr(zipfile.ZipInfo(_CARRIED.format(kind)), _content(kind, chosen))


def _carries(path: Path, kind: str) -> bool:
    """Whether a model file holds a model of another kind. A file that cannot be read holds none."""
    try:
        with zipfile.ZipFile(path.expanduser()) as archive:
            return _CARRIED.format(kind) in archive.namelist()
    except (OSError, zipfile.BadZipFile):
        return False


def encoder_of(policy: Path | None) -> Path | None:
    """The file with a policy's occupancy encoder. Those of format 1 carry none, and learned with that of their day."""
    if policy is None or _carries(policy, "occupancy"):
        return policy
    return shipped("models") / "occupancy-format-1.pt"


def _content(kind: str, chosen: Path | None = None) -> bytes:
    """The chosen or else the shipped file; or the file of this kind that it carries."""
    path = model_path(kind, chosen)
    if not _carries(path, kind):
        return path.read_bytes()
    with zipfile.ZipFile(path) as archive:
        return archive.read(_CARRIED.format(kind))


def load_model(kind: str, chosen: Path | None = None, **required: Any) -> tuple[Any, dict[str, Any]]:
    """The chosen or else the shipped model of a kind, and its header, which must hold the `required` facts."""
    path = model_path(kind, chosen)
    if not path.is_file():
        raise InputError(f"{kind} model {path}: no such file")
    extra = {_HEADER: ""}
    try:
        content = _content(kind, path)
        with zipfile.ZipFile(io.BytesIO(content)) as archive, warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*torch.jit.*")
            if archive.testzip():  # torch loads flipped bits without complaint
                raise zipfile.BadZipFile
            network = torch.jit.load(io.BytesIO(content), map_location="cpu", _extra_files=extra)
        header = json.loads(extra[_HEADER])
    except (zipfile.BadZipFile, RuntimeError, ValueError, EOFError):
        whose = "policy" if _carries(path, kind) else kind
        raise InputError(f"{whose} model {path}: damaged, or not a crowdnav_occ model file") from None
    if header.get("kind") == kind and header.get("format_version") not in range(1, _VERSIONS.get(kind, 1) + 1):
        version = header.get("format_version")
        raise InputError(f"{kind} model {path}: its format_version is {version!r}, which this release cannot read")
    require(header, kind, path, {"kind": kind, **required})
    for weight in network.parameters():
        if not weight.requires_grad_(False).isfinite().all():
            raise InputError(f"{kind} model {path}: its weights are not finite")
    return network.eval(), header


def require(header: dict[str, Any], kind: str, chosen: Path | None, facts: dict[str, Any]) -> None:
    for fact, value in facts.items():
        if header.get(fact) != value:
            source = f"{kind} model {model_path(kind, chosen)}"
            raise InputError(f"{source}: its {fact} is {header.get(fact)!r}, but {value!r} is needed")
