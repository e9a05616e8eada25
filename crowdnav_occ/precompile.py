"""The first compile of the kernels, shared between two processes. Numba itself uses one core."""

import math
import subprocess
import sys
from pathlib import Path

from crowdnav_occ.jit import cache_folder

_PARTS = ("perception", "control")


def precompile() -> None:
    """Does nothing after the first time. A part that fails is compiled, and shows its error, when it is used."""
    begun = cache_folder(Path(__file__).with_name("navigator.py")) / "precompiled"  # which its own processes see
    if begun.exists():
        return
    try:
        begun.parent.mkdir(parents=True, exist_ok=True)
        begun.touch()
        commands = ([sys.executable, "-m", __name__, part] for part in _PARTS)
        processes = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for command in commands]
    except OSError:
        return
    for process in processes:
        process.wait()


def _compile(part: str) -> None:
    import numpy as np

    from crowdnav_occ import Cloud, Navigator, NavigatorConfig, Odometry, Robot, Scan
    from crowdnav_occ.perception.intake import Intake
    from crowdnav_occ.pipeline import Pipeline

    if part == "control":
        Navigator(Robot())
        return
    intake, pipeline, angles = Intake(Robot()), Pipeline(NavigatorConfig()), np.linspace(0, math.tau, 360)
    for stamp in (0.0, 0.1):
        scan = Scan(stamp, np.full(360, 3.0), 0.0, angles[1], 0.05, 8.0, time_increment=1e-4, name="scan")
        cloud = Cloud(stamp, np.column_stack([np.cos(angles), np.sin(angles), np.ones(360)]), name="cloud")
        pipeline.perceive(intake.read([scan, cloud], Odometry(0.0, 0.0, 0.0, vx=0.1)))


if __name__ == "__main__":
    _compile(sys.argv[1])
