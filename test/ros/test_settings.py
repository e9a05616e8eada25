"""Presets and robots' YAML files, without ROS."""

import re
from pathlib import Path

import pytest

from crowdnav_occ import InputError, Navigator
from crowdnav_occ.presets import Topics, preset_names
from crowdnav_occ.ros.process import prepare_ros
from crowdnav_occ.settings import RosConfig, load_settings


def written(tmp_path, text):
    path = tmp_path / "my robot.yaml"
    path.write_bytes(text.encode())
    return str(path)


@pytest.mark.parametrize("name", ["differential", "holonomic", "turtlebot4", "jackal", "go2"])
def test_the_shipped_policy_drives_each_preset_as_it_is(name):
    settings = load_settings(name)
    assert name in preset_names()
    assert Navigator(settings.robot, settings).robot == settings.robot


def test_a_file_changes_only_what_it_names(tmp_path):
    text = "\ufeffpreset:\xa0jackal\r\nrobot:\r\n  max_speed: 1\r\n  radius: 4e-1\r\n"
    text += "ros:\r\nmodels:\r\n  policy: mine.pt\r\n"
    changes = {"robot": {"max_speed": 1.0, "radius": 0.4}, "models": {"policy": tmp_path / "mine.pt"}}
    assert load_settings(written(tmp_path, text)) == load_settings("jackal").updated(changes)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("robot: {max_sped: 1}", "did you mean 'max_speed'"),
        ("robot: {radius: -1}", "radius: it should be greater than 0"),
        ("ros: {command_rate: .nan}", "command_rate: it should be a finite"),
        ("topics: {scan: my scan}", "'my scan' is not a ROS topic name"),
        ("preset: roomba", "'roomba' is not one of"),
        ("preset: [jackal]", "is not one of"),
        ("robot: 3", "robot"),
        ("robot: [", "line"),
        ("# nothing\n", "it is empty"),
        ("robot: {radius: 2024-13-45}", "cannot be read"),
    ],
)
def test_a_bad_file_gives_one_line_with_the_cause(tmp_path, text, reason):
    with pytest.raises(InputError, match=reason) as error:
        load_settings(written(tmp_path, text))
    assert "my robot.yaml" in str(error.value) and "\n" not in str(error.value)


def test_an_unknown_robot_lists_the_presets():
    with pytest.raises(InputError, match="turtlebot4"):
        load_settings("turtlebot")


def test_the_sandbox_ignores_the_robots_topics_and_network(monkeypatch):
    environment = {"ROS_DOMAIN_ID": "0", "ROS_STATIC_PEERS": "robot", "ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET"}
    monkeypatch.setattr("os.environ", environment)
    arguments = prepare_ros([], Topics(cmd_vel="/cmd_vel"), sandbox=True)
    assert environment == {"ROS_DOMAIN_ID": "87", "ROS_STATIC_PEERS": "", "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}
    assert [word for word in arguments if ":=/" in word] == ["__ns:=/sandbox"]


def test_the_manual_lists_every_ros_setting_with_its_default():
    manual = (Path(__file__).parents[2] / "docs" / "topics.md").read_text(encoding="utf-8")
    listed = dict(re.findall(r"^\| `ros\.(\w+)` \| `?([^|`]+)`? \|", manual, re.MULTILINE))
    assert listed == {
        name: str(value or "none" if isinstance(value, str | tuple) else value).lower() for name, value in RosConfig()
    }
