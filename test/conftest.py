"""Set before any test imports ROS or torch, and inherited by the processes that tests start."""

import os

from crowdnav_occ.ros.sandbox import sandbox_environment

os.environ["CROWDNAV_OCC_SANDBOX_DOMAIN"] = str(89 + os.getpid() % 12)  # apart from a demo, and mostly from other runs
os.environ.update(sandbox_environment())
os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"  # or else a NumPy float32 in a float field is silently sent as 0
os.environ.setdefault("OMP_NUM_THREADS", "1")
