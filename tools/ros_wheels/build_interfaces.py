"""Build the interface packages that have no wheel into the running Python's environment, beside the ROS wheels.

Each folder here holds only the definitions that this project uses, with the wire format of their Jazzy originals.
Other folders of definitions can be named on the command line.
"""

import os
import re
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import numpy as np

PREFIX = Path(sys.prefix)
MAINTAINER = re.findall("<maintainer.*</maintainer>", (Path(__file__).parents[2] / "package.xml").read_text())[0]

MANIFEST = """<package format="3">
  <name>{name}</name><version>0.0.0</version><description>Part of {name}</description>
  {maintainer}<license>Apache-2.0</license>
  <member_of_group>rosidl_interface_packages</member_of_group>
</package>"""

PROJECT = """cmake_minimum_required(VERSION 3.20)
project({name})
foreach(package ament_cmake rosidl_default_generators {needs})
  find_package(${{package}} REQUIRED)
endforeach()
rosidl_generate_interfaces({name} {definitions} DEPENDENCIES {needs})
ament_package()"""


def point_wheels_at_this_python() -> None:
    """The wheels' CMake files name the Python and NumPy headers of the machine that built them."""
    headers = f"{sysconfig.get_path('include')};{np.get_include()}"
    for export in PREFIX.glob("share/*/cmake/*generator_pyExport.cmake"):
        export.write_text(re.sub(r'(?<=INTERFACE_INCLUDE_DIRECTORIES ")[^"]*', lambda _: headers, export.read_text()))


def build(folder: Path, scratch: Path) -> None:
    files = sorted(path for kind in ("msg", "srv", "action") for path in folder.glob(f"{kind}/*.{kind}"))
    needs = {need for path in files for need in re.findall(r"^(\w+)/", path.read_text(), re.MULTILINE)} - {folder.name}
    definitions = " ".join(f'"{folder}:{path.relative_to(folder)}"' for path in files)
    (scratch / "package.xml").write_text(MANIFEST.format(name=folder.name, maintainer=MAINTAINER))
    (scratch / "CMakeLists.txt").write_text(
        PROJECT.format(name=folder.name, definitions=definitions, needs=" ".join(sorted(needs)))
    )
    environment = os.environ | {
        "AMENT_PREFIX_PATH": str(PREFIX),
        "CMAKE_PREFIX_PATH": str(PREFIX),
        "PATH": f"{PREFIX / 'bin'}{os.pathsep}{os.environ['PATH']}",
    }
    options = [f"-DCMAKE_INSTALL_PREFIX={PREFIX}", f"-DPython3_EXECUTABLE={sys.executable}", "-DBUILD_TESTING=OFF"]
    for step in (["-B", "build", *options], ["--build", "build", "--target", "install", "--parallel", "2"]):
        done = subprocess.run(["cmake", *step], cwd=scratch, env=environment, capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"{done.stdout}{done.stderr}\nbuilding {folder.name} failed")


if __name__ == "__main__":
    point_wheels_at_this_python()
    for folder in [Path(name) for name in sys.argv[1:]] or sorted(Path(__file__).parent.glob("*_msgs")):
        print(f"building {folder.name}", flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            build(folder.resolve(), Path(scratch))
