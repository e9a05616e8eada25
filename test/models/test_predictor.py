import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crowdnav_occ.perception.prediction.inputs import OWN_LEFTWARD, PAIR_LEFTWARD, PAST, TrackHistory
from crowdnav_occ.perception.prediction.predictor import Predictor
from crowdnav_occ.perception.tracking.tracks import FUTURE_STEPS, MAX_TRACKS, SAMPLE_PERIOD, TRACK

TIMES = SAMPLE_PERIOD * np.arange(1, FUTURE_STEPS + 1)


def tracks_of(places, velocities, age=3.0, hidden=0.0, ids=None):
    tracks = np.zeros((1, MAX_TRACKS), TRACK)
    filled, places, velocities = tracks[0, : len(places)], np.asarray(places), np.asarray(velocities)
    filled["id"] = np.arange(1, len(places) + 1) if ids is None else ids
    filled["x"], filled["y"], filled["vx"], filled["vy"] = places.real, places.imag, velocities.real, velocities.imag
    filled["radius"], filled["age"], filled["hidden"] = 0.25, age, hidden
    filled["position_sigma"], filled["velocity_sigma"] = 0.04 + 0.4 * hidden, 0.2 + 0.3 * hidden
    return tracks


def walk(stage, ends, velocities, rate=10.0, ids=None):
    """Feed three seconds of straight walking that finishes at `ends`."""
    for time in np.arange(-round(3 * rate), 1) / rate:
        places = np.asarray(ends) + np.asarray(velocities) * time
        result = stage.update(np.array([100 + time]), tracks_of(places, velocities, 3 + time, ids=ids))
    return result


def offsets(forecasts):
    filled = forecasts[0][forecasts[0]["id"] != 0]
    return filled["dx"] + 1j * filled["dy"]


def crowd(count, seed=0):
    rng = np.random.default_rng(seed)
    return rng.uniform(-4, 4, (count, 2)) @ [1, 1j], rng.normal(0, 0.7, (count, 2)) @ [1, 1j]


@pytest.mark.parametrize("speed", [0.0, 0.5, 1.3, 2.2, 3.5])
@pytest.mark.parametrize("rate", [4, 10, 40])
def test_a_steady_walker_runner_or_post_carries_on(speed, rate):
    velocity = speed * np.exp(0.7j)
    predicted = offsets(walk(Predictor(), [2 + 1j], [velocity], rate))[0]
    assert (np.abs(predicted - velocity * TIMES) <= (0.1 * speed + 0.08 * (speed > 0)) * TIMES).all()


def test_uncertainty_grows_with_time_ahead_time_hidden_and_lack_of_history():
    predictor = Predictor()
    known = walk(predictor, [0j], [1.0])[0, 0]["sigma"].copy()
    for step in range(1, 11):
        hidden = predictor.update(np.array([100 + step / 10]), tracks_of([step / 10], [1.0], hidden=step / 10))
    fresh = tracks_of([0j], [0j], age=0.0)
    fresh["velocity_sigma"] = 1.0
    assert (np.diff(known) > 0).all()
    assert (hidden[0, 0]["sigma"] > known).all()
    assert (Predictor().update(np.zeros(1), fresh)[0, 0]["sigma"] > known).all()


def test_people_on_a_collision_course_are_expected_to_give_way():
    alone = offsets(walk(Predictor(), [-1.5 + 0.1j], [1.0]))
    meeting = offsets(walk(Predictor(), [-1.5 + 0.1j, 1.5 - 0.1j], [1.0, -1.0]))
    assert meeting[0, 5].imag > alone[0, 5].imag + 0.03
    assert meeting[1, 5].imag < -0.03


@settings(deadline=None, max_examples=10, derandomize=True)
@given(st.floats(-1e5, 1e5), st.floats(-1e5, 1e5), st.floats(-math.pi, math.pi))
def test_moving_the_scene_moves_the_forecasts(x, y, yaw):
    ends, velocities = crowd(8)
    velocities[0] = 0
    turn = np.exp(1j * yaw)
    moved = offsets(walk(Predictor(), ends * turn + complex(x, y), velocities * turn, 4))
    np.testing.assert_allclose(moved, offsets(walk(Predictor(), ends, velocities, 4)) * turn, atol=1e-3)


def test_history_follows_ids_when_rows_are_shuffled():
    (ends, velocities), rng = crowd(12), np.random.default_rng(1)
    predictor = Predictor()
    for time in np.arange(-30, 1) / 10:
        order = rng.permutation(12)
        tracks = tracks_of((ends + velocities * time)[order], velocities[order], 3 + time, ids=order + 1)
        shuffled = predictor.update(np.array([100 + time]), tracks)
    np.testing.assert_allclose(offsets(shuffled), offsets(walk(Predictor(), ends, velocities))[order], atol=1e-4)


def test_a_full_table_then_an_empty_one():
    predictor = Predictor()
    tracks = tracks_of(*crowd(MAX_TRACKS))
    tracks["x"][0, 1], tracks["y"][0, 1] = tracks["x"][0, 0], tracks["y"][0, 0]
    forecasts = predictor.update(np.zeros(1), tracks)
    assert all((forecasts[name] == tracks[name]).all() for name in TRACK.names)
    assert np.isfinite(offsets(forecasts)).all() and (forecasts["sigma"] > 0).all()
    assert not predictor.update(np.full(1, 0.1), tracks_of([], []))["id"].any()


def test_a_batch_agrees_with_its_robots_one_at_a_time():
    crowds = [crowd(count, count) for count in (5, 0, 20)]
    batch = Predictor(3)
    for time in np.arange(-12, 1) / 4:
        tracks = np.concatenate([tracks_of(ends + speeds * time, speeds, 3 + time) for ends, speeds in crowds])
        together = batch.update(np.full(3, 100 + time), tracks)
    for row, (ends, speeds) in enumerate(crowds):
        np.testing.assert_allclose(offsets(together[row:]), offsets(walk(Predictor(), ends, speeds, 4)), atol=1e-4)


@pytest.mark.parametrize("rate", [4, 4.7, 10, 17, 40])
def test_the_past_is_sampled_by_time(rate):
    history = TrackHistory()
    for time in np.arange(-round(3 * rate), 1) / rate:  # speeding up at 0.4 m/s^2, to 2 m/s
        own, _ = history.update(np.array([1.7e9 + time]), tracks_of([2 * time + 0.2 * time**2], [2 + 0.4 * time]))
    seen, ahead, left = own[0, PAST:].reshape(-1, 3).T
    assert seen.all() and not left.any()
    np.testing.assert_allclose(ahead / 4, -0.2 * TIMES[:7], atol=0.01)


def test_samples_from_while_a_track_was_hidden_or_unborn_are_masked():
    history = TrackHistory()
    for step, hidden in enumerate([None, None, 0, 0, 0.25, 0.5, 0, 0]):
        tracks = tracks_of([], []) if hidden is None else tracks_of([0.3 * step], [1.0], hidden=hidden)
        own, _ = history.update(np.array([step / 4]), tracks)
    past = own[0, PAST:].reshape(-1, 3)
    assert past[:, 0].tolist() == [1, 0, 0, 1, 1, 0, 0]
    assert not past[past[:, 0] == 0].any()


@pytest.mark.parametrize("stamp", [99.5, 103.0, None])
def test_a_jump_in_time_or_a_reset_forgets_the_past(stamp):
    history = TrackHistory()
    assert walk(history, [0j], [1.0]).own[0, PAST:].any()
    if stamp is None:
        history.reset()
    assert not history.update(np.array([stamp or 100.1]), tracks_of([0.1], [1.0])).own[0, PAST:].any()


def test_the_columns_listed_as_leftward_are_those_that_a_mirror_changes():
    ends, velocities = crowd(9)

    def describe(view):
        history = TrackHistory()
        for time in np.arange(-8, 1) / 4:
            inputs = history.update(np.array([time]), tracks_of(view(ends + time + 0.1j * time**2), view(velocities)))
        return inputs

    (own, neighbours), mirrored = describe(np.asarray), describe(np.conj)
    own[:, OWN_LEFTWARD] *= -1
    neighbours[..., PAIR_LEFTWARD] *= -1
    np.testing.assert_allclose(own, mirrored.own, atol=1e-5)
    np.testing.assert_allclose(neighbours, mirrored.neighbours, atol=1e-5)
