"""Geometry, configuration, model files and the direction of imports."""

import ast
import math
from pathlib import Path

import numpy as np
import pytest

import crowdnav_occ
from crowdnav_occ import InputError, Navigator, NavigatorConfig, Robot
from crowdnav_occ.config import read_yaml
from crowdnav_occ.geometry import bearing, distance_to_segment, wrap_angle
from crowdnav_occ.model_file import model_path

PACKAGE = Path(crowdnav_occ.__file__).parent
LAYERS = [
    {"cli", "__main__", "__init__", "commands"},
    {"ros"},
    {"gazebo"},
    {"evaluation", "training"},
    {"sim", "bags"},
    {"drawing"},
    {"navigator", "precompile"},
    {"pipeline"},
    {"settings"},
    {"control"},
    {"perception"},
    {"inference"},
]


def test_imports_run_one_way_and_only_ros_imports_rclpy():
    def depth(name):
        return next((index for index, layer in enumerate(LAYERS) if name in layer), len(LAYERS))

    for source in PACKAGE.rglob("*.py"):
        home = source.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(source.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                for module in [node.module] if isinstance(node, ast.ImportFrom) else [name.name for name in node.names]:
                    root, part, *_ = (*module.split("."), "")
                    assert root != "rclpy" or home == "ros", source
                    assert root != "crowdnav_occ" or depth(part) >= depth(home), f"{source} imports {module}"


def test_geometry_agrees_with_the_slow_way():
    for x, y, x1, y1, x2, y2 in np.random.default_rng(0).normal(0, 5, (500, 6)):
        assert bearing(x, y) == pytest.approx(math.atan2(y, x), abs=2e-5)
        assert wrap_angle(9 * x) == pytest.approx(math.remainder(9 * x, math.tau))
        along = np.linspace(complex(x1, y1), complex(x2, y2), 4000)
        assert distance_to_segment(x, y, x1, y1, x2, y2) == pytest.approx(np.abs(along - complex(x, y)).min(), abs=5e-3)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"control": {"goal_tolerence": 1}}, "control: unknown key 'goal_tolerence'; did you mean 'goal_tolerance'?"),
        ({"control": {"safety_margin": -1}}, "safety_margin: it should be greater than or equal to 0.01, not -1"),
        ({"control": {"speed_cap": math.nan}}, "speed_cap: it should be a finite number, not nan"),
    ],
)
def test_bad_setting_gets_one_line(values, message):
    with pytest.raises(InputError) as raised:
        NavigatorConfig(**values)
    assert message in str(raised.value) and "\n" not in str(raised.value)


def test_yaml_as_people_save_it(tmp_path):
    for encoding in ("utf-8-sig", "utf-16"):
        (tmp_path / "robot.yaml").write_bytes("radius: 2e-1\r\nmax_speed: 1\r\n".encode(encoding))
        assert Robot(**read_yaml(tmp_path / "robot.yaml")) == Robot(radius=0.2, max_speed=1.0)
    (tmp_path / "robot.yaml").write_text("radius: 0.2\nradius: 0.4\n")
    with pytest.raises(InputError, match="line 2: found duplicate key"):
        read_yaml(tmp_path / "robot.yaml")


@pytest.mark.parametrize("kind", ["detector", "predictor", "occupancy", "policy"])
def test_missing_damaged_or_wrong_model_is_named(tmp_path, kind):
    good = model_path(kind).read_bytes()
    flipped = bytes(byte ^ (len(good) // 2 <= index < len(good) // 2 + 300) for index, byte in enumerate(good))
    other = model_path("detector" if kind != "detector" else "predictor").read_bytes()
    for content, cause in (
        (None, "no such file"),
        (good[:999], "damaged"),
        (flipped, "damaged"),
        (other, "its kind is"),
    ):
        if content:
            (tmp_path / "model.pt").write_bytes(content)
        with pytest.raises(InputError, match=f"^{kind} model .*model.pt: {cause}[^\n]*$"):
            Navigator(Robot(), NavigatorConfig(models={kind: tmp_path / "model.pt"}))
