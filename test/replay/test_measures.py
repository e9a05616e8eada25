"""The measures and pictures, on frames made by hand."""

import json
import math

import numpy as np
import pytest
from PIL import Image

from crowdnav_occ.datatypes import Command
from crowdnav_occ.evaluation import animation
from crowdnav_occ.evaluation.drawing import RGB, Painter
from crowdnav_occ.evaluation.frames import Frame
from crowdnav_occ.evaluation.replay import film, measures
from crowdnav_occ.perception.sensing.sweep import SWEEP, aim_beams
from crowdnav_occ.perception.tracking.tracks import FORECAST, FUTURE_STEPS, SAMPLE_PERIOD
from crowdnav_occ.robot import Robot

AHEAD = SAMPLE_PERIOD * np.arange(1, FUTURE_STEPS + 1)


def frame_at(time, *people, pose=(0.0, 0.0, 0.0), **extras):
    """A lidar that sees the half plane ahead out to a round wall at 4 m. People are dicts of FORECAST fields."""
    sweeps = np.zeros(1, SWEEP)
    sweep = sweeps[0]
    aim_beams(sweep, -math.pi / 2, math.pi / 180, 181)
    sweep["stamp"], sweep["ranges"], sweep["range_max"] = time, 4.0, 8.0
    sweep["x"], sweep["y"], sweep["yaw"] = pose
    forecasts = np.zeros(len(people), FORECAST)
    for row, person in zip(forecasts, people, strict=True):
        for name, value in ({"id": 1, "person": 1, "radius": 0.25} | person).items():
            row[name] = value
    return Frame(time, sweeps, forecasts, Command(0.5), "driving", **extras)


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
    approaches = measures.Approaches(robot_radius=0.3)
    for person in np.random.default_rng(0).permutation(30).tolist():
        for extra in (1.0, 0.0, 0.5):
            approaches.add(frame_at(person + extra), [(person, 1 + person + extra, 0.2, 0.0), (99, 0.0, 0.2, 1.0)])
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


def test_a_full_film_thins_evenly_but_keeps_the_ends_and_what_is_pinned(monkeypatch):
    monkeypatch.setattr(film, "MAX_BYTES", 20_000)
    reel = film.Film()
    for index in range(500):
        reel.add(frame_at(index, {"x": 1}), {77})
    times = [json.loads(frame)["time"] for frame in reel.frames()]
    assert reel.stride == 32
    assert times == sorted([*range(0, 500, 32), 77, 499])


def test_the_picture_puts_things_where_they_are():
    people = {"x": 9, "y": 22}, {"id": 2, "x": 12, "y": 18, "hidden": 1.0}
    image = Painter(Robot(), span=10, centre=(10, 20), size=500).draw(
        frame_at(0, *people, pose=(10, 20, math.pi / 2), goal=(7, 17))
    )
    expected = {(10.1, 19.9): "robot", (12, 21): "free", (10, 24.5): "unseen", (10, 18): "unseen", (7, 17): "route"}
    expected |= {(10, 24): "ink", (8.9, 21.9): "pale person", (11.9, 17.9): "pale hidden"}
    for (x, y), colour in expected.items():
        assert tuple(image[26 + round(50 * (25 - y)), round(50 * (x - 5))]) == RGB[colour], colour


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
