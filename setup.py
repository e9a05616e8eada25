from glob import glob
from xml.etree import ElementTree

from setuptools import find_packages, setup

NAME = "crowdnav_occ"
MANIFEST = ElementTree.parse("package.xml")
SHIPPED = {f"{NAME}.{folder}": folder for folder in ("config", "models", "rviz")}  # where paths.shipped() looks

setup(
    name=NAME,
    version=MANIFEST.findtext("version"),
    description=MANIFEST.findtext("description"),
    license=MANIFEST.findtext("license"),
    maintainer=MANIFEST.findtext("maintainer"),
    maintainer_email=MANIFEST.find("maintainer").get("email"),
    python_requires=">=3.10",
    packages=[*find_packages(include=[NAME, f"{NAME}.*"]), *SHIPPED],
    package_dir=SHIPPED,
    package_data={"": ["*.pt", "*.yaml", "*.rviz", "*.sdf", "page/*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/launch", glob("launch/*.launch.py")),
    ],
    install_requires=[
        "gymnasium>=1.0",
        "jinja2>=3",
        "lz4",
        "matplotlib",
        "mcap",
        "numba>=0.60",
        "numpy>=1.26",
        "opencv-python-headless>=4.8",  # the full build brings a Qt of its own, which breaks RViz and rqt
        "pillow>=10",
        "platformdirs",
        "pointcloud2",
        "pydantic>=2.5",
        "rosbags>=0.11",
        "ruamel.yaml>=0.17",
        "scipy>=1.11",
        "tabulate",
        "tensorboard",
        "torch>=2.4",
        "tqdm",
        "transforms3d>=0.4.2",
        "zstandard",
    ],
    # launch_testing's plugin, which comes with ROS, refuses pytest 9.
    extras_require={"test": ["hypothesis", "mypy", "psutil", "pytest>=8,<9", "ruff"]},
    entry_points={"console_scripts": [f"crowdnav-occ = {NAME}.cli:main"]},
    zip_safe=False,
)
