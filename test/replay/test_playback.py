"""What the player is given of a run: its frames, charts, events and people."""

import json
import math
from base64 import b64decode

import numpy as np
import pytest
from made_frames import CART, frame_at

from crowdnav_occ.datatypes import Command
from crowdnav_occ.evaluation.comparison import worst_first
from crowdnav_occ.evaluation.metrics import RESULT
from crowdnav_occ.evaluation.player import series
from crowdnav_occ.evaluation.player.events import KINDS, Event
from crowdnav_occ.evaluation.player.playback import Playback
from crowdnav_occ.evaluation.replay.goals import Goals
from crowdnav_occ.robot import Robot
from crowdnav_occ.sim.state import Outcome

GUARD = "guard: somebody is in the way"


def data_of(frames, robot=CART, **settings):
    playback = Playback(robot, **settings)
    for frame in frames:
        playback.add(frame)
    return json.loads(json.dumps(playback.data(), allow_nan=False))


def test_a_full_film_thins_evenly_but_keeps_the_ends_and_each_events_frame():
    frames = (frame_at(index, {"x": 2}, wanted=Command() if index == 77 else None) for index in range(500))
    data = data_of(frames, max_bytes=20_000)
    assert data["stride"] == 32
    assert [frame["time"] for frame in data["frames"]] == sorted([*range(0, 500, 32), 77, 499])
    assert np.frombuffer(b64decode(data["series"]["time"]), np.float32).tolist() == list(range(500))


@pytest.mark.parametrize(("place", "gap"), [((10, 22), 0.85), ((8, 20.5), 1.45), ((10, 19.5), -0.05)])
def test_gaps_are_to_the_real_shape(place, gap):
    person = dict(zip("xy", place, strict=True))
    assert data_of([frame_at(0, person, pose=(10, 20, math.pi / 2))])["people"]["1"][2] == pytest.approx(gap)


def test_a_hidden_person_has_spells_and_no_gap():
    unseen, distances = [0, 0.1, 0.4, 0.5, 0, 0, 0.4], [3, 2, 1, 1, 3, 3, 1]
    frames = (frame_at(time, {"x": distances[time], "hidden": unseen[time]}) for time in range(7))
    assert data_of(frames, Robot())["people"] == {"1": [0, 6, 1.45, 1, 2, [[2, 3], [6, 6]]]}


def test_a_guard_action_is_one_event_at_its_largest_change_and_names_its_cause():
    def guarded(time, speed, cause):
        return frame_at(time, {"id": 4, "x": 2}, status=GUARD, wanted=Command(speed), cause=cause)

    frames = [guarded(1.0, 0.6, (1.8, 0)), guarded(1.1, 0.9, (1.8, 0)), frame_at(1.2), guarded(1.3, 0.7, (1.8, 0))]
    first, second = data_of([*frames, guarded(3.0, 1.0, (0, 1))])["events"]
    assert (first["start"], first["time"], first["end"], first["person"]) == (1.0, 1.1, 1.3, 4)
    assert first["text"] == (
        "Somebody is in the way (person 4). The policy wanted 0.90 m/s, 0.00 rad/s. Sent: 0.50 m/s, 0.00 rad/s."
    )
    assert (second["person"], second["point"]) == (None, [0, 1])
    assert "(0.70 m from the robot)" in second["text"]


def test_only_the_largest_events_are_kept_and_all_are_counted():
    playback, sizes = Playback(CART), np.random.default_rng(0).permutation(100).tolist()
    for index, size in enumerate(sizes):
        playback.add(frame := frame_at(index))
        playback.events.note(frame, Event("disagreement", "", size))
    data = playback.data()
    assert data["counts"] == {"disagreement": 100}
    assert [event["size"] for event in data["events"]] == [s for s in sizes if s >= 100 - KINDS["disagreement"].most]


def test_a_very_long_chart_keeps_a_peak_of_one_scan(monkeypatch):
    monkeypatch.setattr(series, "MAX_ROWS", 100)
    chart = series.Series(["time", "speed", "gap", "absent"])
    for index in range(10_001):
        chart.add(index, {1234: 9, 9876: -7}.get(index, 0), 0.05 if index == 5000 else math.nan, math.nan)
    time, speed, gap = (np.frombuffer(column, np.float32) for column in chart.columns().values())
    assert len(time) <= 100 and (time[0], time[-1]) == (0, 10_000) and (np.diff(time) >= 0).all()
    assert (speed.min(), speed.max(), np.nanmin(gap)) == (-7, 9, np.float32(0.05))
    assert time[speed.argmax()] == pytest.approx(1234, abs=300)


def test_a_goal_that_wobbles_is_one_goal():
    goals = Goals("/goal_pose", 0.25, Playback(CART).events)
    for index in range(60):
        goals.add(frame_at(index, pose=(index / 10, 0, 0), goal=(2.02, 0.05 * (index % 2)) if index < 30 else (0, 4)))
    summary = goals.summary()
    assert (summary["count"], summary["reached"]) == (2, 1)
    assert [(goal["given"], goal["reached"]) for goal in summary["latest"]] == [(0, 18), (30, None)]
    assert summary["latest"][1]["nearest"] == pytest.approx(5)


def test_the_worst_trips_show_each_kind_of_failure_then_the_near_misses():
    results, hit = np.zeros(6, RESULT), Outcome.HIT_OBSTACLE
    results["outcome"] = [Outcome.SUCCESS, hit, Outcome.SUCCESS, hit, Outcome.TIMEOUT, hit]
    results["clearance"] = [0.3, -0.01, 0.1, -0.05, 0.5, 0.0]
    assert worst_first(results).tolist() == [3, 4, 1, 5, 2, 0]
