import shutil
from glob import glob
from pathlib import Path
from xml.etree import ElementTree

from setuptools import find_packages, setup
from setuptools.command.build_py import build_py

NAME = "crowdnav_occ"
MANIFEST = ElementTree.parse("package.xml")


class BuildWithShippedFolders(build_py):
    """Copies them into the package, where `paths.shipped` looks. Editable installs find them in the checkout."""

    def run(self):
        super().run()
        for folder in ("config", "models", "rviz"):
            target = Path(self.build_lib, NAME, folder)
            shutil.rmtree(target, ignore_errors=True)
            shutil.copytree(folder, target)


setup(
    name=NAME,
    version=MANIFEST.findtext("version"),
    description=MANIFEST.findtext("description"),
    license=MANIFEST.findtext("license"),
    maintainer=MANIFEST.findtext("maintainer"),
    maintainer_email=MANIFEST.find("maintainer").get("email"),
    python_requires=">=3.10",
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    package_data={"": ["*.sdf", "*.yaml", "page/*"]},
    cmdclass={"build_py": BuildWithShippedFolders},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/launch", glob("launch/*.launch.py")),
    ],
    # Each lower bound has been run; most are what Ubuntu 24.04 ships, which an environment beside ROS can see.
    install_requires=[
        "coverage>=7.6.1",  # not used here, but Numba fails to import beside an older one, such as Ubuntu's
        "gymnasium>=1.1",
        "jinja2>=3.1",
        "llvmlite>=0.43",
        "lz4>=4.0.2",
        "markupsafe>=2.1",
        "matplotlib>=3.6.3",
        "mcap>=1.2.1",
        "numba>=0.60",
        "numpy>=1.26",
        "opencv-python-headless>=4.8.1.78",  # the full build brings a Qt of its own, which breaks RViz and rqt
        "pillow>=10",
        "platformdirs>=3",
        "pointcloud2>=0.3",
        "pydantic>=2.5",
        "pyyaml>=6.0.1",
        "rosbags>=0.11,<0.12",  # bags/ros1_file.py extends its reader
        "ruamel.yaml>=0.17.21",
        "scipy>=1.11.4",
        "tabulate>=0.8.10",
        "tensorboard>=2.17",
        "torch>=2.4,<2.16",  # 2.16 has dropped TorchScript, the format of the models
        "tqdm>=4.64",
        "transforms3d>=0.4.2",
        "zstandard>=0.22",
    ],
    # launch_testing's plugin, which comes with ROS, refuses pytest 9.
    extras_require={
        "sb3": [
            "stable-baselines3>=2.4",
        ],
        "test": [
            "hypothesis",
            "motmetrics",
            "mypy>=1.15",
            "psutil",
            "pytest>=8,<9",
            "pytest-xdist",
            "ruff",
            "selenium>=4.20",
            "stable-baselines3>=2.4",
        ],
    },
    entry_points={"console_scripts": [f"crowdnav-occ = {NAME}.cli:main"]},
    zip_safe=False,
)
