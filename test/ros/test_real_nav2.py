"""nav2.launch.py with Nav2's own nodes, in a namespace, wherever Nav2 and this package are installed."""

import math
import shutil
import subprocess
import sys
import time

import pytest

pytest.importorskip("launch_ros")

from ament_index_python import get_package_share_path, get_packages_with_prefixes

if not (shutil.which("ros2") and {"crowdnav_occ", "nav2_bringup"} <= set(get_packages_with_prefixes())):
    pytest.skip("needs nav2_bringup, and this package built with colcon and sourced", allow_module_level=True)

from action_msgs.msg import GoalStatus
from nav2_msgs.action import NavigateThroughPoses
from std_msgs.msg import String

from crowdnav_occ.ros.io.endpoints import LATCHED
from crowdnav_occ.ros.nav2.fitting import Fitting
from crowdnav_occ.ros.nav2.params_file import GLOBAL_COSTMAP, read_params, write_params
from crowdnav_occ.settings import Settings
from ros.building import SLOW_ROOM, STAIRWELL, building, gap_to_box, write_maps
from ros.real_nav2 import Launch, Visitor, pose
from ros.rig import STOP
from ros.stack import CLI, START_TIMEOUT

SUCCEEDED, CANCELED, ABORTED = GoalStatus.STATUS_SUCCEEDED, GoalStatus.STATUS_CANCELED, GoalStatus.STATUS_ABORTED
WEST, EAST = (1.0, 5.75), (11.5, 5.75)  # the corridor's ends
COMMANDER = """
import rclpy
from nav2_simple_commander.robot_navigator import BasicNavigator, TaskResult
from ros.real_nav2 import pose
rclpy.init(args=["--ros-args", "-r", "__ns:={}"])
navigator = BasicNavigator()
navigator.followWaypoints([pose(9, 5.75, 1.6), pose(9, 9, 1.6)])
while not navigator.isTaskComplete():
    pass
assert navigator.getResult() == TaskResult.SUCCEEDED and not navigator.result_future.result().result.missed_waypoints
"""


@pytest.fixture(scope="module")
def nav2(ros, tmp_path_factory):
    """A user's file: the planner knows only the map, and MPPI is kept as a second controller."""
    folder = tmp_path_factory.mktemp("my nav2")
    with Launch(folder) as launch, Visitor(launch) as rig:
        nodes = read_params(get_package_share_path("nav2_bringup") / "params" / "nav2_params.yaml")
        Fitting(nodes, Settings(), launch.namespace.strip("/")).describe_robot()
        nodes[GLOBAL_COSTMAP]["plugins"] = ["static_layer", "inflation_layer"]
        server = nodes["controller_server"]
        server |= {key.replace("FollowPath.", "Precise."): each for key, each in server.items()}
        server["controller_plugins"] = ["FollowPath", "Precise"]
        write_params(params := folder / "my params.yaml", nodes)
        launch.start_ours(params_file=params, **write_maps(folder))
        yield rig.start_up(building())
    assert "Traceback" not in launch.log, launch.log


def set_off(nav2):
    """Along the corridor, towards its farther end."""
    handle = nav2.navigate(*max(WEST, EAST, key=lambda end: math.dist(end, nav2.truth)))
    nav2.run_until(lambda: nav2.command.vx > 0.95)
    return handle


def seconds_to_stop(nav2, cause):
    """Until the base is told to stand still, at the end of the smoother and the collision monitor."""
    began = time.perf_counter()
    cause()
    nav2.run_until(lambda: nav2.command == STOP, seconds=2)
    nav2.run(1.0)
    assert nav2.speed < 1e-6
    print(f"stopped in {(seconds := nav2.last_motion().wall - began):.2f} s")
    return seconds


def test_cancelling_stops_the_robot(nav2):
    handle = set_off(nav2)
    assert seconds_to_stop(nav2, handle.cancel_goal_async) < 0.5
    assert nav2.outcome(handle) == CANCELED


def test_a_new_goal_preempts_and_the_way_there_keeps_out_of_the_stairwell(nav2):
    first = set_off(nav2)
    second, gaps = nav2.navigate(17, 5.5), []
    nav2.run_until(lambda: gaps.append(gap_to_box(*nav2.truth, STAIRWELL)) or second.answer.done(), 90)
    assert (nav2.outcome(first), nav2.outcome(second)) == (ABORTED, SUCCEEDED)
    assert min(gaps) > 0.3 and math.dist(nav2.truth, (17, 5.5)) < 0.5
    assert second.feedback[-1].number_of_recoveries == 0


def test_navigate_through_poses(nav2):
    goal = NavigateThroughPoses.Goal(poses=[pose(16, 8.5, 3.1), pose(11, 5.75, 3.1)])
    handle, gaps = nav2.ask(NavigateThroughPoses, "navigate_through_poses", goal), []
    nav2.run_until(lambda: gaps.append(math.dist(nav2.truth, (16, 8.5))) or handle.answer.done(), 90)
    assert nav2.outcome(handle) == SUCCEEDED and min(gaps) < 0.9


def test_the_simple_commander_follows_waypoints_into_a_slow_room(nav2):
    pytest.importorskip("nav2_simple_commander")
    speeds = []
    script = f"import sys; sys.path[:] = {sys.path!r}" + COMMANDER.format(nav2.stack.namespace)
    with subprocess.Popen([sys.executable, "-c", script]) as commander:
        try:
            while commander.poll() is None:
                nav2.step()
                speeds += [nav2.speed] * (nav2.truth[1] > SLOW_ROOM[1] + 0.1)
                assert len(speeds) < 900
        finally:
            commander.kill()
    assert commander.returncode == 0 and 0.3 < max(speeds) < 0.51


def test_a_shut_door_starts_a_recovery_and_the_goal_is_reached_once_it_opens(nav2):
    episode = nav2.world.episodes[0]
    nav2.world.walls[0, episode["walls"]] = (8, 7, 10, 7)
    episode["walls"] += 1
    handle = nav2.navigate(7, 5.75)
    nav2.run_until(lambda: "spin completed successfully" in nav2.stack.log, 150)
    episode["walls"] -= 1
    assert nav2.outcome(handle) == SUCCEEDED
    assert "error code 105" in nav2.stack.log or "error code 106" in nav2.stack.log


def test_a_tree_can_still_choose_another_controller(nav2):
    selector = nav2.create_publisher(String, "controller_selector", LATCHED)
    selector.publish(String(data="Precise"))
    nav2.run(1.0)
    nav2.statuses.clear()
    assert nav2.outcome(nav2.navigate(5.5, 5.75, 3.1)) == SUCCEEDED and "driving" not in nav2.statuses
    selector.publish(String(data="FollowPath"))
    nav2.run(1.0)


def test_doctor_finds_a_smoother_that_no_longer_agrees(nav2):
    from rcl_interfaces.srv import SetParameters
    from rclpy.parameter import Parameter

    def doctor(timeout):
        request = SetParameters.Request(parameters=[Parameter("velocity_timeout", value=timeout).to_parameter_msg()])
        nav2.call(SetParameters, "velocity_smoother/set_parameters", request)
        command = [*CLI, "doctor", "--seconds=1", "--ros-args", "-r", f"__ns:={nav2.stack.namespace}"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            nav2.run_until(lambda: process.poll() is not None, 60)
            return process.stdout.read()

    spoilt, restored = doctor(1.0), doctor(0.2)  # both first, so that a failure leaves the next test a sound smoother
    assert "holds a dead controller's command for 1 s" in spoilt
    assert "velocity_smoother " not in restored and "does not answer" not in restored


def test_a_killed_policy_stops_the_robot_and_fails_the_goal_and_the_next_is_served(nav2):
    policy, handle = nav2.stack.process("up"), set_off(nav2)
    assert seconds_to_stop(nav2, policy.kill) < 0.5
    assert nav2.outcome(handle) == ABORTED and handle.answer.result().result.error_code == 107
    assert handle.feedback[-1].number_of_recoveries == 0
    nav2.run_until(lambda: nav2.status == "no goal", START_TIMEOUT)
    assert nav2.outcome(nav2.navigate(nav2.truth[0] + 1, 5.75)) == SUCCEEDED


def test_planner_only_with_the_stock_file_crosses_the_building_and_passes_on_the_planners_reason(ros, tmp_path):
    with Launch(tmp_path) as launch, Visitor(launch) as rig:
        launch.start_ours(planner_only="true", map=write_maps(tmp_path)["map"])
        rig.start_up(building(), manager="planner")
        assert rig.outcome(rig.navigate(10.5, 2)) == SUCCEEDED and math.dist(rig.truth, (10.5, 2)) < 0.5
        assert rig.outcome(handle := rig.navigate(50, 2)) == ABORTED
        assert "the goal is outside the map" in handle.answer.result().result.error_msg
