"""Set before any test imports ROS or torch, and inherited by the processes that tests start."""

import os

import pytest

from crowdnav_occ.ros.sandbox import sandbox_environment

os.environ["CROWDNAV_OCC_SANDBOX_DOMAIN"] = str(89 + os.getpid() % 12)  # apart from a demo, and mostly from other runs
os.environ.update(sandbox_environment())
os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"  # or else a NumPy float32 in a float field is silently sent as 0
os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A file stays with one worker, for its fixtures. So does all that starts nodes, as two stacks would starve."""
    for item in items:
        starts_nodes = item.path.parent.name in ("ros", "gazebo")
        item.add_marker(pytest.mark.xdist_group("nodes" if starts_nodes else item.path.stem))
