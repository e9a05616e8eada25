"""The measures and pictures, on frames made by hand."""

import math

import numpy as np
import pytest
from made_frames import CART, frame_at
from PIL import Image

from crowdnav_occ.datatypes import KeepOut
from crowdnav_occ.drawing import animation
from crowdnav_occ.drawing.painter import RGB, Painter
from crowdnav_occ.evaluation.replay import measures
from crowdnav_occ.perception.mapping.forecast import FORECAST_SHAPE
from crowdnav_occ.perception.tracking.tracks import FUTURE_STEPS, SAMPLE_PERIOD
from crowdnav_occ.robot import Robot

AHEAD = SAMPLE_PERIOD * np.arange(1, FUTURE_STEPS + 1)


@pytest.mark.parametrize("period", [0.025, 0.1, 0.21])
def test_prediction_error_at_any_scan_rate(period):
    error = measures.PredictionError()
    for time in np.arange(0, 8, period):
        walker = {"x": time, "vx": 1.0, "dx": AHEAD, "dy": 0.1 * AHEAD, "sigma": 0.07}  # the forecast veers off
        error.add(frame_at(time, {"id": 2, "hidden": 1.0, "dx": 99}, walker))
    rows = error.summary()
    assert [row["error"] for row in rows] == pytest.approx([0.05, 0.1, 0.2, 0.3], abs=1e-5)
    assert [row["constant_velocity_error"] for row in rows] == pytest.approx([0] * 4, abs=1e-5)
    assert [row["inside_90_percent_region"] for row in rows] == [1, 1, 0, 0]


def test_each_of_the_ten_closest_people_appears_once_at_their_closest():
    approaches = measures.Approaches()
    for person in np.random.default_rng(0).permutation(30).tolist():
        for extra in (1.0, 0.0, 0.5):
            approaches.add(frame_at(person + extra), {person: 0.5 + person + extra})
    found = [(row["id"], row["time"], round(row["gap"], 6)) for row in approaches.summary()]
    assert found == [(person, person, person + 0.5) for person in range(10)]


def test_quantiles():
    spread = measures.Spread()
    for value in range(1, 201):
        spread.add(value)
    assert spread.summary() == {"median": 100, "p95": 190, "p99": 198, "max": 200}


def test_people_out_of_sight_are_left_out_of_the_second_score():
    accuracy = measures.TrackingAccuracy()
    frame = frame_at(0, {"x": 10, "y": 2}, {"id": 2, "x": 10, "y": 6}, pose=(10, 0, math.pi / 2))
    accuracy.add(frame, {"tracked": [2, 0], "missed": [2, 2], "coasting": [6, 0], "behind": [-2, 0]})
    everyone, in_sight = accuracy.summary().values()
    assert [(each["truths"], each["misses"], each["false_positives"]) for each in (everyone, in_sight)] == [
        (4, 2, 0),
        (2, 1, 0),
    ]


def test_tracking_errors_name_who_and_where():
    accuracy = measures.TrackingAccuracy()
    accuracy.add(frame_at(0, {"x": 2}), {"a": [2, 0]})
    frame = frame_at(1, {"id": 7, "x": 12}, {"id": 8, "x": 11, "y": 3}, pose=(10, 0, 0), lidars=(None, 0, math.pi))
    miss, false, switch = (event for event, _ in accuracy.add(frame, {"a": [2, 0], "behind": [-2, 0], "far": [9, 0]}))
    assert (miss.kind, miss.point.tolist()) == ("miss", [8, 0])
    assert (false.kind, false.person) == ("false", 8)
    assert (switch.person, switch.text) == (7, "Person 1 is now person 7.")


def test_the_picture_has_the_footprint_every_lidar_and_the_keep_outs():
    cells = np.zeros((30, 40), bool)
    cells[:20, 10:], cells[5:15, 20:30] = True, False
    keep_out = KeepOut(cells, 0.05, (-1, -3, math.pi / 2))  # x from -2 to -1 and y from -2.5 to -1, with a hole
    frame = frame_at(0, pose=(0, 0, math.pi / 2), lidars=(None, 0, math.pi), keep_out=keep_out)
    image = Painter(CART, span=10, centre=(0, 0), size=500).draw(frame)
    expected = {(0.2, 0.8): "robot", (0.5, 0): "free", (0.2, -0.5): "free", (1, -3): "free", (1, -4.4): "unseen"}
    expected |= {(-1.1, -1.1): "keep out", (-1.9, -2.4): "keep out", (-1.5, -1.75): "free", (-1.5, -2.6): "free"}
    for (x, y), colour in expected.items():
        assert tuple(image[26 + round(50 * (5 - y)), round(50 * (x + 5))]) == RGB[colour], (x, y)


def test_the_picture_puts_things_where_they_are():
    people = {"x": 9, "y": 22}, {"id": 2, "x": 12, "y": 18, "hidden": 1.0}
    image = Painter(Robot(), span=10, centre=(10, 20), size=500).draw(
        frame_at(0, *people, pose=(10, 20, math.pi / 2), goal=(7, 17))
    )
    expected = {(10.1, 19.9): "robot", (12, 21): "free", (10, 24.5): "unseen", (10, 18): "unseen", (7, 17): "route"}
    expected |= {(10, 24): "ink", (8.9, 21.9): "pale person", (11.9, 17.9): "pale hidden"}
    for (x, y), colour in expected.items():
        assert tuple(image[26 + round(50 * (25 - y)), round(50 * (x - 5))]) == RGB[colour], colour


def test_the_forecast_of_hidden_people_turns_with_the_robot_and_grows_with_the_chance():
    hidden = np.zeros(FORECAST_SHAPE, np.float32)
    hidden[1, 17, 14], hidden[2, 17, 9], hidden[0, 6, 14] = 0.3, 0.03, 0.01  # 2.2 m ahead or behind, 1 m to a side
    image = Painter(Robot(), span=10, centre=(0, 0), size=500).draw(
        frame_at(0, pose=(0, 0, math.pi / 2), hidden=hidden)
    )
    for (x, y), is_marked in {(-1, 2.2): 1, (-1.12, 2.32): 1, (1, 2.2): 1, (1.12, 2.32): 0, (-1, -2.2): 0}.items():
        assert (tuple(image[26 + round(50 * (5 - y)), round(50 * (x + 5))]) == RGB["may come"]) == is_marked


def test_a_long_animation_stays_short_and_shows_the_end(tmp_path, monkeypatch):
    monkeypatch.setattr(animation, "MAX_PICTURES", 10)
    gif = animation.Animation(Painter(Robot(), span=10, centre=(0, 0), size=200))
    for index in range(101):
        gif.add(frame_at(index / 20, pose=(index * 0.04, 0, 0)))
    gif.save(tmp_path / "run.gif")
    with Image.open(tmp_path / "run.gif") as image:
        assert 5 < image.n_frames <= 11
        image.seek(image.n_frames - 1)
        assert image.convert("RGB").getpixel((180, 129)) == RGB["robot"]
