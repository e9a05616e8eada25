"""Nav2's parameter file and the robot's settings, made to agree. No ROS is needed."""

import json

import pytest
import yaml

from crowdnav_occ import Robot
from crowdnav_occ.cli import main
from crowdnav_occ.ros.nav2.command_chain import disagreements, smoother_for
from crowdnav_occ.ros.nav2.params_file import GLOBAL_COSTMAP, LOCAL_COSTMAP, read_params

CART = [[0.4, 0.25], [0.4, -0.25], [-0.2, -0.25], [-0.2, 0.25]]
PARAMS = f"""
/**:
  ros__parameters: {{enable_stamped_cmd_vel: yes}}
bt_navigator:
  ros__parameters: {{default_server_timeout: 20, odom_topic: /odom}}
controller_server:
  ros__parameters:
    goal_checker_plugins: [general, precise]
    general: {{xy_goal_tolerance: 0.3, yaw_goal_tolerance: 0.25}}
    precise: {{xy_goal_tolerance: 0.15}}
    tiny: 1.0e-10
local_costmap:
  local_costmap:
    ros__parameters:
      footprint: "{CART}"
      filters: [stairs, unused]
      stairs: {{plugin: "nav2_costmap_2d::KeepoutFilter", filter_info_topic: <robot_namespace>/stairs_info}}
      unused: {{plugin: "nav2_costmap_2d::SpeedFilter", filter_info_topic: /slow, enabled: false}}
      voxels: {{scan: {{topic: /scan}}}}
velocity_smoother:
  ros__parameters:
    max_velocity: [0.4, 0.0, 2.0]
    max_velocity: [0.6, 0.0, 2.5]
    max_accel: [2.5, 0.0, 5.0]
    max_decel: [-2.5, 0.0, -5.0]
    feedback: CLOSED_LOOP
"""


@pytest.fixture
def fit(tmp_path):
    def fit(text, *options):
        (source := tmp_path / "my nav2.yaml").write_bytes(text.encode())
        if main(["nav2", "fit", str(source), f"--out={tmp_path}", *options]):
            return None
        policy = yaml.safe_load((tmp_path / "fitted_policy.yaml").read_text())["/**"]["ros__parameters"]
        return read_params(tmp_path / "fitted_nav2.yaml"), policy

    return fit


def test_a_users_file_gives_the_shape_the_limits_the_tolerances_and_the_masks(fit, capsys):
    nodes, policy = fit(PARAMS, "--namespace=/r1")
    assert json.loads(policy["robot.footprint"]) == CART
    assert policy["robot.max_speed"] == 0.6 and "robot.max_turn_rate" not in policy
    assert (policy["control.goal_tolerance"], policy["control.heading_tolerance"]) == (0.15, 0.25)
    assert policy["ros.costmap_filters"] == ["/r1/stairs_info"] and policy["ros.stamped_commands"] is True
    assert nodes["velocity_smoother"]["max_velocity"] == [0.6, 0.0, 2.5] and nodes["controller_server"]["tiny"] == 1e-10
    assert not list(disagreements(nodes, Robot(max_speed=0.6), True))
    assert capsys.readouterr().out == "robot.max_speed is lowered to velocity_smoother's 0.6\n"


@pytest.mark.parametrize(
    "variant",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\nvelocity_smoother:", "\n/**/velocity_smoother:"),
        lambda text: text.replace("\ncontroller_server:", "\n/r1/controller_server:"),
        lambda text: text.replace(": {", ":\xa0{"),
    ],
)
def test_the_ways_of_writing_a_file_give_the_same_result(fit, variant):
    assert fit(variant(PARAMS), "--namespace=r1") == fit(PARAMS, "--namespace=r1")


def test_a_robot_is_never_taken_to_be_smaller_than_its_own_file_says(fit):
    nodes, policy = fit(PARAMS.replace(f'footprint: "{CART}"', "robot_radius: 0.1"), "--robot=turtlebot4")
    assert "robot.radius" not in policy
    assert nodes[LOCAL_COSTMAP]["robot_radius"] == nodes[GLOBAL_COSTMAP]["robot_radius"] == 0.175


def test_the_stock_file_is_given_the_robot_and_its_namespace(fit, tmp_path):
    (mask := tmp_path / "keep out.yaml").touch()
    nodes, policy = fit(PARAMS, "--stock", "--robot=holonomic", "--namespace=r1", f"--keep-out={mask}")
    assert "robot.drive" not in policy and nodes["velocity_smoother"]["max_velocity"][1] > 0
    assert nodes[LOCAL_COSTMAP]["footprint"] == "[]" and nodes[LOCAL_COSTMAP]["voxels.scan.topic"] == "/r1/scan"
    assert "/r1/keep_out_info" in policy["ros.costmap_filters"] and "keep_out" in nodes[GLOBAL_COSTMAP]["filters"]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("", "it is not Nav2's"),
        ("robot: {radius: 0.3}", "it is not Nav2's"),
        ("amcl: [", "line 1"),
        (PARAMS.replace("[0.6, 0.0, 2.5]", "0.6"), "max_velocity should be three numbers"),
        (PARAMS.replace(str(CART), "[[1, 2]"), "footprint"),
        (PARAMS.replace("tolerance: 0.15", "tolerance: fine"), "'fine'"),
    ],
)
def test_a_bad_file_gives_one_line_with_the_cause(fit, capsys, text, reason):
    assert fit(text) is None
    (line,) = capsys.readouterr().err.splitlines()
    assert "my nav2.yaml" in line and reason in line


def test_each_way_in_which_the_smoother_or_the_monitor_undoes_the_guard_is_named():
    robot = Robot(drive="holonomic", max_turn_acceleration=3.0)
    monitor = {"polygons": ["Near", "Far"], "Near.action_type": "limit", "Far.action_type": "approach"}
    lines = list(
        disagreements({"velocity_smoother": {}, "collision_monitor": monitor, "bt_navigator": {}}, robot, False)
    )
    causes = "sideways", "robot.max_speed", "velocity_timeout", "smoothing_frequency", "Near", "default_server_timeout"
    assert all(cause in line for cause, line in zip(causes, lines, strict=True))
    fitted = smoother_for(robot) | {"velocity_timeout": 0.2, "smoothing_frequency": 50.0}
    assert not list(disagreements({"velocity_smoother": fitted}, robot, False))
