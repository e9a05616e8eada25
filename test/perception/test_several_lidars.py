"""The tracker with a front and a rear lidar, on sweeps built here."""

import numpy as np
import pytest
from made_scans import box, cast, legs, places, torso, velocities

from crowdnav_occ.perception.sensing.sweep import SWEEP, aim_beams
from crowdnav_occ.perception.tracker import Tracker

ROOM = box(6, 4)
FRONT, REAR = (0.45 + 0.3j, 0.0), (-0.45 - 0.3j, np.pi)  # where each is, and the middle of its view


def sweep_of(lidar, time, discs, view=np.pi, walls=ROOM):
    origin, sweeps, beams = lidar[0], np.zeros(1, SWEEP), round(np.degrees(view) * 2)
    aim_beams(sweeps[0], lidar[1] - view / 2, view / beams, beams)
    ranges = cast(origin, lidar[1] + view * (np.arange(beams) / beams - 0.5), discs, walls)
    sweeps["ranges"][0, :beams] = ranges + np.random.default_rng(round(time * 1000)).normal(0, 0.01, beams)
    sweeps["stamp"], sweeps["range_max"], sweeps["origin_x"], sweeps["origin_y"] = time, 10, origin.real, origin.imag
    return sweeps


def watch(discs_at, seconds, together, view=1.5 * np.pi, change=lambda time, sweeps: sweeps):
    """{time: tracks}. Each lidar runs at 10 Hz; unless `together`, they take turns."""
    tracker, seen, sweeps, taken = Tracker(), {}, np.zeros(2, SWEEP), np.zeros(2)
    for step in range(0, round(seconds * 20) + 1, 1 + together):
        time, fresh = step / 20, [0, 1] if together else [step % 2]
        sweeps["repeated"] = True
        for row in fresh:
            sweeps[row], taken[row] = sweep_of((FRONT, REAR)[row], time, discs_at(time), view)[0], time
        sweeps["stamp"], sweeps["age"] = time, time - taken
        tracks = tracker.update(change(time, sweeps.copy()))[0]
        seen[time] = tracks[tracks["id"] > 0].copy()
    return seen


@pytest.mark.parametrize("shape", [legs, torso])
@pytest.mark.parametrize("together", [True, False])
@pytest.mark.parametrize("way", [1, -1])
def test_a_walker_keeps_their_id_from_one_lidar_to_the_other(shape, together, way):
    seen = watch(lambda time: shape(-4 * way + 1.5j, way, time), 8, together)
    later = {time: tracks for time, tracks in seen.items() if time > 0.8}
    assert all(len(tracks) == 1 and tracks["person"] and tracks["hidden"] == 0 for tracks in later.values())
    assert len({tracks["id"][0] for tracks in later.values()}) == 1
    assert max(abs(places(tracks)[0] - (time - 4) * way - 1.5j) for time, tracks in later.items()) < 0.2
    assert max(abs(velocities(tracks)[0] - way) for tracks in later.values()) < 0.4


def test_a_repeated_sweep_is_not_counted_twice():
    once, twice = Tracker(), Tracker()
    for step in range(15):
        sweeps = sweep_of(FRONT, step / 10, legs(2 - 1j, 1j, step / 10))
        expected = once.update(sweeps)[0]
        twice.update(sweeps)
        sweeps["repeated"] = True
        assert twice.update(sweeps)[0].tolist() == expected.tolist()


def test_a_late_sweep_is_matched_with_where_people_were():
    tracker = Tracker()
    for step in range(30):
        sweeps = sweep_of(FRONT, step / 10, torso(2 - 2j, 1.5j, step / 10))
        sweeps["stamp"], sweeps["age"] = step / 10 + 0.2, 0.2
        track = tracker.update(sweeps)[0, 0]
    assert abs(places(track) - (2 - 2j + 1.5j * 3.1)) < 0.05


def test_a_second_lidar_may_join_and_the_first_fall_silent():
    def change(time, sweeps):
        sweeps["count"][0] *= time < 2
        return sweeps[: 1 + (time > 1)]

    seen = watch(lambda time: torso(3 - 1j, 0.5j, time) + torso(-3 - 1j, 0.5j, time), 5, True, np.pi, change)
    assert [len(seen[time]) for time in (0.9, 1.9, 5)] == [1, 2, 1]
    assert seen[1.9]["id"][0] == seen[0.9]["id"][0] and seen[5]["id"][0] == seen[1.9]["id"][1]
    assert seen[2.5]["hidden"].tolist() == pytest.approx([0.6, 0])


def test_each_lidar_proves_free_space_from_its_own_origin():
    """A post that only one of them sees past a pillar neither appears nor vanishes as they take turns."""
    seen = watch(lambda time: [(0.45 + 1.5j, 0.1), (0.45 + 3j, 0.05)], 4, together=False)
    assert not any(tracks["person"].any() or np.abs(velocities(tracks)).sum() for t, tracks in seen.items() if t > 1)


def test_sweeps_must_divide_among_the_robots():
    with pytest.raises(ValueError, match="for each of 2 robots"):
        Tracker(2).update(np.zeros(3, SWEEP))
