"""Finding Gazebo, and the environment that it runs in."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from crowdnav_occ.errors import InputError

PREFIX_VARIABLE = "CROWDNAV_OCC_GAZEBO"
RELAY = Path(__file__).with_name("relay.py")
_CHECKOUTS_OWN = Path(__file__).resolve().parents[2] / ".venv-gazebo"  # where `make gazebo-check` puts it
_HOW = f"`make gazebo-check` installs it; ${PREFIX_VARIABLE} names a conda environment that has it (docs/gazebo.md)"


@dataclass(frozen=True)
class Install:
    gz: str
    python: str  # one that can import gz.transport
    variables: dict[str, str]

    def environment(self, partition: str) -> dict[str, str]:
        """For Gazebo's processes, which hear only this computer and this partition."""
        return {**self.variables, **isolation(partition)}


def isolation(partition: str) -> dict[str, str]:
    return {"GZ_IP": "127.0.0.1", "GZ_PARTITION": partition, "GZ_RELAY": ""}


def find_gazebo() -> Install:
    """The conda environment that was named, or the checkout's own, or else the `gz` on the path."""
    named = os.environ.get(PREFIX_VARIABLE)
    if named or _CHECKOUTS_OWN.exists():
        install = _in_conda(Path(named or _CHECKOUTS_OWN).resolve())
    elif gz := shutil.which("gz"):
        beside = Path(gz).with_name("python3")
        install = Install(gz, str(beside) if beside.exists() else "/usr/bin/python3", dict(os.environ))
    else:
        raise InputError(f"Gazebo was not found: {_HOW}")
    if subprocess.run([install.python, RELAY], env=install.variables, capture_output=True).returncode:
        package = "python3-gz-transport13 for Harmonic, python3-gz-transport14 for Ionic"
        raise InputError(f"{install.python} cannot import Gazebo's transport ({package}); or {_HOW}")
    if not (os.environ.get("DISPLAY") or shutil.which("Xvfb")):
        raise InputError("without a screen Gazebo needs Xvfb: apt install xvfb libgl1 libglx-mesa0 libgl1-mesa-dri")
    return install


def _in_conda(prefix: Path) -> Install:
    gz, python = prefix / "bin" / "gz", prefix / "bin" / "python3"
    if not (gz.exists() and python.exists()):
        raise InputError(f"Gazebo was not found in {prefix}: {_HOW}")
    # ROS's libraries, a sourced Gazebo's among them, must not be loaded in place of the environment's own.
    foreign = ("LD_LIBRARY_PATH", "LD_PRELOAD", "PYTHON", "GZ_", "QT_")
    variables = {name: value for name, value in os.environ.items() if not name.startswith(foreign)}
    variables["PATH"] = f"{prefix / 'bin'}{os.pathsep}{os.environ.get('PATH', os.defpath)}"
    variables |= {"OGRE_RESOURCE_PATH": str(prefix / "lib/OGRE"), "OGRE2_RESOURCE_PATH": str(prefix / "lib/OGRE-Next")}
    return Install(str(gz), str(python), variables)
