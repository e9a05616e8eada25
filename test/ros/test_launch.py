"""The launch files under the real `ros2 launch`, where it and this package are installed."""

import os
import shutil
import signal
import subprocess
from contextlib import contextmanager
from itertools import pairwise
from types import SimpleNamespace

import made_bags as made
import pytest

pytest.importorskip("launch_ros")

from ament_index_python import get_packages_with_prefixes
from sensor_msgs.msg import PointCloud2

from crowdnav_occ.perception.sensing.messages import stamp_of
from crowdnav_occ.ros import SANDBOX_NAMESPACE
from ros.rig import START, STOP, Rig
from ros.stack import START_TIMEOUT, fresh_namespace

pytestmark = pytest.mark.skipif(
    not shutil.which("ros2") or "crowdnav_occ" not in get_packages_with_prefixes(),
    reason="needs ros2, and this package built with colcon and sourced",
)
X, Y = START


@contextmanager
def launched(file, *arguments):
    command = ["ros2", "launch", "crowdnav_occ", file, "rviz:=false", *arguments]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "start_new_session": True}
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGINT)  # as Ctrl-C does
                process.wait(30)


def test_sim_reaches_its_goal():
    with launched("sim.launch.py", "people:=3", "then:=exit") as process:
        output = process.communicate(timeout=START_TIMEOUT)[0]
    assert "reached the goal" in output and "Traceback" not in output, output


@pytest.mark.parametrize("composed", ["true", "false"])
def test_robot_drives_a_namespaced_turtlebot_and_stops_it_on_ctrl_c(ros, tmp_path, composed):
    stack = SimpleNamespace(namespace=fresh_namespace(), simulated=False, log="")
    (robot := tmp_path / "my robot.yaml").write_text("preset: turtlebot4\nrobot: {radius: 0.2}")
    (parameters := tmp_path / "my params.yaml").write_text("/**:\n  ros__parameters:\n    control.speed_cap: 0.22")
    arguments = (
        f"namespace:={stack.namespace}",
        f"robot:={robot}",
        f"params_file:={parameters}",
        f"composed:={composed}",
    )
    with Rig(stack, stamped=True) as rig:
        with launched("robot.launch.py", *arguments):
            rig.begin().send_goal(X + 1, Y)
            rig.arrive(X + 1, Y)
            rig.set_off()
        rig.run(0.3)
        assert rig.command == STOP
        assert max(command.vx for command in rig.commands_since(0)) <= 0.22


def test_replay_tracks_people_and_stays_off_the_robots_cmd_vel(ros, tmp_path):
    recorded = made.every(0.1, 3, "/cmd_vel", lambda _: made.twist(0.3, 0.2))
    goal = 0.0, "/goal_pose", made.goal(0.0, "odom", 4.0, -2.0)
    bag = made.write_bag(tmp_path / "my bag", [*made.drive(), *recorded, goal])
    (robot := tmp_path / "robot.yaml").write_text("topics: {cmd_vel: /cmd_vel}")
    tracks = []
    with Rig(SimpleNamespace(namespace=SANDBOX_NAMESPACE, simulated=False, log="")) as rig:
        rig.destroy_publisher(rig.static_transforms)
        rig.create_subscription(PointCloud2, "crowdnav/tracks", tracks.append, 100)
        with launched("replay.launch.py", f"bag:={bag}", f"robot:={robot}"):
            rig.wait(lambda: any(b < a for a, b in pairwise(map(stamp_of, tracks))), START_TIMEOUT)  # it has looped
            assert max(message.width for message in tracks) >= 2
            assert any(command != STOP for command in rig.commands_since(0))
            assert rig.count_publishers("/cmd_vel") == rig.count_publishers("/clock") == 0
