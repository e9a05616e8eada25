"""What the nodes' process leaves out, in processes of their own since no step can be undone."""

import os
import subprocess
import sys

from crowdnav_occ import Navigator, Robot

IMPORTS = """
import sys
from crowdnav_occ.ros.lean_imports import import_for_inference
import_for_inference()
import numpy as np, psutil, torch
from crowdnav_occ import Navigator, Odometry, Robot, Scan
from crowdnav_occ.ros.lean_kernels import drop_intermediate_code

def drive():
    navigator = Navigator(Robot())
    scans = (Scan(step / 10, np.full(360, 4.0), 0.0, np.pi / 180, 0.05, 8.0) for step in range(5))
    return [navigator.step(scan, Odometry(0.0, 0.0, 0.0), (2.0, 1.0)).command for scan in scans]

commands, before = drive(), psutil.Process().memory_info().rss
assert not {"coverage", "sympy", "scipy.linalg", "torch._decomp.decompositions", "torch.optim.adam"} & set(sys.modules)
drop_intermediate_code()
assert psutil.Process().memory_info().rss < before - 5e6
assert drive() == commands and commands[-1].vx > 0
assert torch.distributions.Normal(1.0, 2.0).variance == 4
"""
RUNTIME = """
import sys
import numba, numpy as np
from numba.core.runtime import nrtdynmod
from crowdnav_occ.ros.lean_kernels import cache_runtime
cache_runtime()
if sys.argv[1:]:
    del nrtdynmod.create_nrt_module
assert numba.njit(lambda values: values.copy())(np.ones(3)).sum() == 3
"""


def run(script, *arguments, **variables):
    command = [sys.executable, "-c", script, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | variables)
    assert done.returncode == 0, done.stderr


def test_it_drives_as_before_in_less_memory_and_loads_the_rest_on_demand():
    Navigator(Robot())  # only kernels that come from the cache have anything to drop
    run(IMPORTS)


def test_numbas_runtime_is_compiled_once_and_again_if_its_file_is_cut_short(tmp_path):
    run(RUNTIME, NUMBA_CACHE_DIR=str(tmp_path))
    (file,) = tmp_path.glob("*/runtime-*")
    file.write_bytes(file.read_bytes()[:100])
    run(RUNTIME, NUMBA_CACHE_DIR=str(tmp_path))
    run(RUNTIME, "without compiling it", NUMBA_CACHE_DIR=str(tmp_path))
