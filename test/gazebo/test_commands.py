"""`crowdnav-occ evaluate --gazebo`, `crowdnav-occ gazebo` and `make gazebo-check`, as a user runs them."""

import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import psutil
import pytest
from PIL import Image
from ruamel.yaml import YAML

from crowdnav_occ import Command
from crowdnav_occ.cli import main
from crowdnav_occ.gazebo.install import PREFIX_VARIABLE
from crowdnav_occ.gazebo.worlds import GazeboScenario
from crowdnav_occ.sim.world import World

CLI = (sys.executable, "-m", "crowdnav_occ")
TIMEOUT = 400  # s; a first start compiles the kernels
needs_ros = pytest.mark.skipif(find_spec("rclpy") is None, reason="needs ROS 2")


@contextmanager
def started(*arguments, **options):
    with subprocess.Popen([*CLI, *arguments], stderr=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--gazebo 2d", "`make gazebo-check` installs it"),
        ("--bags out", "--bags needs --gazebo"),
        ("--gazebo 2d --drivers orca", "--drivers does not go with --gazebo"),
        ("--gazebo 2d --place rooms", "'plaza', 'corridor', 'lobby' or 'narrow'"),
        ("--gazebo 2d --robot holonomic", "differential"),
        ("--gazebo 2d --film a.gif", "--episodes 1"),
        ("--gazebo 4d", "'2d' or '3d'"),
    ],
)
def test_bad_requests_get_one_line(arguments, message, capsys, monkeypatch, tmp_path):
    monkeypatch.setenv(PREFIX_VARIABLE, str(tmp_path))
    assert main(["evaluate", *arguments.split()]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_the_check_says_how_to_get_micromamba(tmp_path):
    command = [shutil.which("make"), "gazebo-check", f"{PREFIX_VARIABLE}={tmp_path / 'gazebo'}"]
    root, bare = Path(__file__).parents[2], {"PATH": str(tmp_path)}
    result = subprocess.run(command, cwd=root, env=bare, capture_output=True, text=True)
    assert result.returncode and "micromamba-installation" in result.stdout


@needs_ros
def test_the_nodes_reach_a_goal_and_replay_scores_the_bag(installed, tmp_path):
    episode = "--gazebo 2d --place plaza --people 3 --crowd yielding --seed 3 --episodes 1 --require 100".split()
    outputs = [f"--out={tmp_path / 'out.json'}", f"--bags={tmp_path / 'my bags'}"]
    subprocess.run([*CLI, "evaluate", *episode, *outputs], check=True, timeout=TIMEOUT)
    real, flat = json.loads((tmp_path / "out.json").read_text())["results"].values()
    assert real["success"][0] == flat["success"][0] == 100
    assert real["recall"] > 50 and flat["speed_error"] < real["speed_error"] < 0.1

    assert main(["replay", str(tmp_path / "my bags" / "plaza_3"), f"--out={tmp_path / 'report'}"]) == 0
    summary = json.loads((tmp_path / "report" / "summary.json").read_text())
    assert summary["scans"] == round(10 * real["time"])
    assert 100 * summary["tracking"]["in_sight"]["recall"] == pytest.approx(real["recall"], abs=15)


def is_soon_trampled(seed):
    world = World(GazeboScenario(world="corridor", people=4, crowd="ignoring"), seed=seed)
    return any(world.obey(Command()) and world.episodes["person_gap"][0] < -0.3 for _ in range(25))


@needs_ros
def test_a_failed_episode_fails_the_check_and_can_be_watched(installed, tmp_path):
    """A robot that may hardly move is walked into. It has the 3D lidar and takes stamped commands."""
    (robot := tmp_path / "robot.yaml").write_text("control: {speed_cap: 0.01}\nros: {stamped_commands: true}")
    seed = next(seed for seed in range(500) if is_soon_trampled(seed))
    episode = f"--gazebo 3d --place corridor --people 4 --crowd ignoring --seed {seed} --episodes 1 --require 1".split()
    outputs = [f"--out={tmp_path / 'out.json'}", f"--film={tmp_path / 'film.gif'}"]
    result = subprocess.run([*CLI, "evaluate", *episode, f"--robot={robot}", *outputs], timeout=TIMEOUT)
    real = json.loads((tmp_path / "out.json").read_text())["results"]["Gazebo"]
    assert result.returncode == 1 and real["failed"] == {str(seed): "walked_into"}
    assert real["recall"] > 50
    with Image.open(tmp_path / "film.gif") as film:
        assert film.n_frames > 10 and len(film.getcolors()) > 10


@needs_ros
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_no_process_is_left_behind(installed, number, tmp_path):
    environment = os.environ | {"TMPDIR": str(tmp_path)}  # a killed process cannot remove its world file
    with started("gazebo", "world", "--people=1", f"--partition=test_{os.getpid()}", env=environment) as process:
        assert any("green mark" in line for line in process.stderr)
        children = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(number)
        assert process.wait(30) == (0 if number == signal.SIGINT else -number)
    alive = psutil.wait_procs(children, timeout=0 if number == signal.SIGINT else 3)[1]
    assert len(children) >= 3 and not [child for child in alive if child.status() != psutil.STATUS_ZOMBIE]


@needs_ros
def test_ros_gz_bridge_is_preferred_and_given_the_list(tmp_path):
    """A script stands in for it, so this shows only how it is called."""
    program = tmp_path / "lib" / "ros_gz_bridge" / "parameter_bridge"
    program.parent.mkdir(parents=True)
    program.write_text(
        '#!/bin/sh\nfor last; do :; done; cp "${last#config_file:=}" list\n'
        'echo "$GZ_IP $GZ_PARTITION $ROS_DOMAIN_ID $*" > call; exit 3'
    )
    program.chmod(0o755)
    prefixes = {"AMENT_PREFIX_PATH": f"{tmp_path}{os.pathsep}{os.environ.get('AMENT_PREFIX_PATH', '')}"}
    with started("gazebo", "bridge", "--robot=jackal", cwd=tmp_path, env=os.environ | prefixes) as process:
        assert "ros_gz_bridge has ended with status 3" in process.communicate(timeout=TIMEOUT)[1]
    call = (tmp_path / "call").read_text()
    assert call.startswith(f"127.0.0.1 crowdnav {os.environ['ROS_DOMAIN_ID']} --ros-args") and "__ns:=/sandbox" in call
    assert YAML(typ="safe").load(tmp_path / "list")[-1]["ros_type_name"] == "geometry_msgs/msg/TwistStamped"
