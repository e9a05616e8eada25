import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from made_scans import box, legs, nearest, places, scan_of, torso, velocities, watch
from scipy.optimize import linear_sum_assignment

from crowdnav_occ import Odometry, Robot
from crowdnav_occ.errors import InputError
from crowdnav_occ.evaluation.tracking_error import TrackingError, measure
from crowdnav_occ.perception.intake import Intake
from crowdnav_occ.perception.people import people_in
from crowdnav_occ.perception.tracker import Tracker
from crowdnav_occ.perception.tracking.assignment import Assignment, solve
from crowdnav_occ.perception.tracking.tracks import LIKELY_PERSON
from crowdnav_occ.records import dtype_of
from crowdnav_occ.sim.drivers import orca_commands
from crowdnav_occ.sim.scenario import Scenario
from crowdnav_occ.sim.world import World

ROOM = box(6, 4)
STILL = Odometry(0.0, 0.0, 0.0)
either_shape = pytest.mark.parametrize("shape", [legs, torso])


def people(tracks):
    return tracks[tracks["person"] == 1]


def person_ids(seen):
    return {number for tracks in seen.values() for number in people(tracks)["id"]}


@either_shape
@pytest.mark.parametrize(("beams", "rate"), [(360, 10), (720, 4), (1081, 40), (3200, 10)])
def test_any_lidar_gives_the_same_people(shape, beams, rate):
    walks = [(-1 + 2j, 1.0), (3 - 1j, -0.6 - 0.4j), (-3 + 1j, -1.3j)]
    seen = watch(lambda time: [disc for walk in walks for disc in shape(*walk, time)], 2, ROOM, rate, beams=beams)
    assert len(person_ids(seen)) == len(people(seen[2])) == 3
    for start, velocity in walks:
        track = nearest(seen[2], start + 2 * velocity)
        assert abs(places(track) - start - 2 * velocity) < 0.1 and abs(velocities(track) - velocity) < 0.25


def test_a_changing_beam_count_loses_no_scan_and_no_id():
    intake, tracker, ids = Intake(Robot()), Tracker(), set()
    for step in range(30):
        scan = scan_of(step / 10, legs(2 - 1.5j, 1j, step / 10), ROOM, beams=449 + step % 3)
        found = people_in(tracker.update(intake.read(scan, STILL))[0])
        ids |= {person.id for person in found}
        assert len(found) == 1 or step < 6
    assert len(ids) == 1


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.floats(0.15, 0.5), st.floats(1.5, 4), st.floats(-np.pi, np.pi))
def test_one_scan_gives_a_disc_its_centre_and_radius(radius, distance, bearing):
    centre = distance * np.exp(1j * bearing)
    (track,) = watch(lambda time: [(centre, radius)], 0)[0]
    assert abs(places(track) - centre) < 0.04 and track["radius"] == pytest.approx(radius, abs=0.03)


def test_touching_and_half_hidden_discs_are_told_apart():
    discs = [(3 + 0j, 0.3), (3 + 0.7j, 0.4), (-2 + 0j, 0.3), (-3.5 + 0.6j, 0.45)]
    tracks = watch(lambda time: discs, 0.5)[0.5]
    assert len(tracks) == 4
    for centre, radius in discs:
        track = nearest(tracks, centre)
        assert abs(places(track) - centre) < 0.05 and track["radius"] == pytest.approx(radius, abs=0.04)


def test_gait_does_not_shake_the_velocity_and_legs_get_a_body():
    seen = watch(lambda time: legs(2 - 3j, 1.2j, time), 5)
    tracks = np.concatenate([tracks for time, tracks in seen.items() if time > 1])
    assert np.abs(velocities(tracks) - 1.2j).max() < 0.25 and (tracks["radius"] == 0.25).all()


@either_shape
def test_a_runner_seen_four_times_a_second_keeps_one_id(shape):
    seen = watch(lambda time: shape(2 - 3j, 2.2j, time), 2.5, rate=4)
    assert len(person_ids(seen)) == 1 and abs(velocities(seen[2.5]) - 2.2j) < 0.3


def test_furniture_does_not_walk_as_the_robot_drives_past():
    chair = [(1 + 1.5j + 0.22 * 1j**corner, 0.02) for corner in range(4)]
    furniture = [*chair, (2 - 1.2j, 0.06), (-1 - 2j, 0.04), (3 + 2j, 0.06), (3.25 + 2j, 0.06), (-2 + 2j, 0.25)]
    seen = watch(lambda time: furniture, 7, ROOM, pose_at=lambda time: (0.9 * time - 3 + 0j, 0.4 * np.sin(time)))
    assert not person_ids(seen)
    assert np.abs(places(seen[7]) - (2 - 1.2j)).min() > 1  # a lone post is left to the grid


def test_a_passing_shadow_gives_walls_no_tracks():
    seen = watch(lambda time: torso(1.5 - 2j, 1j, time) + torso(1.5 - 2.7j, 1j, time), 4, ROOM)
    assert all(len(tracks) == 2 for tracks in seen.values())


def test_slipping_odometry_does_not_set_the_furniture_moving():
    posts = [(place, 0.06) for place in (3 + 2j, 4 - 2j, -3 + 3j, -4 - 1j)]
    seen = watch(lambda time: posts, 4, ROOM, odometry_at=lambda time: (0.2 * time + 0j, 0.1 * time))
    assert all(len(tracks) == 0 for time, tracks in seen.items() if time > 1)


@either_shape
def test_someone_standing_is_tracked_with_their_body(shape):
    (track,) = watch(lambda time: shape(2 + 0.5j, 0, 0), 6, ROOM)[6]
    assert abs(places(track) - 2 - 0.5j) < 0.05 and abs(velocities(track)) < 0.1 and track["radius"] > 0.2


@either_shape
def test_a_walker_who_stops_stays_a_person(shape):
    seen = watch(lambda time: shape(2 - 2j, 1j, min(time, 2.5)), 30, ROOM)
    assert len(person_ids(seen)) == len(people(seen[30])) == 1


@either_shape
@pytest.mark.parametrize("velocity", [1j, -0.8 + 0j, 0.8 + 0j])
def test_someone_who_sets_off_after_standing_is_never_lost(shape, velocity):
    seen = watch(lambda time: shape(2 + 2j, velocity, max(time - 8, 0)), 9.5, ROOM)
    assert all(len(tracks) == 1 for time, tracks in seen.items() if time > 7)
    assert abs(velocities(seen[8.5]) - velocity) < 0.4 and seen[9.5]["person"]


@pytest.mark.parametrize(("velocity", "by"), [(0.6, 8.3), (0.5 + 0.5j, 8.2)])
def test_someone_who_walks_on_after_a_wait_has_a_velocity_at_once(velocity, by):
    seen = watch(lambda time: legs(2 + 1j, velocity, min(time, 1.5) + max(time - 8, 0)), by, ROOM)
    assert velocities(seen[8.0]) == 0 and abs(velocities(seen[by]) - velocity) < 0.4


@pytest.mark.parametrize(("shape", "from_wall"), [(legs, 0.2), (legs, 0.45), (torso, 0.42)])
def test_a_walker_beside_a_wall_keeps_one_id(shape, from_wall):
    seen = watch(lambda time: shape(-3 + (2 - from_wall) * 1j, 1.0, time), 6, box(6, 2))
    assert len(person_ids(seen)) == 1 and all(len(people(seen[time])) == 1 for time in seen if time > 1)


@either_shape
def test_two_who_cross_keep_their_ids(shape):
    walks = [(2 - 2j, 0.3 + 1j), (2.6 + 2j, 0.3 - 1j)]
    seen = watch(lambda time: shape(*walks[0], time) + shape(*walks[1], time), 4, ROOM)
    assert len(person_ids(seen)) == 2
    for start, velocity in walks:
        assert nearest(seen[1], start + velocity)["id"] == nearest(seen[4], start + 4 * velocity)["id"]


@either_shape
def test_a_walker_hidden_for_a_second_coasts_and_keeps_their_id(shape):
    seen = watch(lambda time: shape(3 - 2.5j, 1j, time), 5, [*ROOM, (2 - 0.5j, 2 + 0.5j)])
    coasting = nearest(seen[2.8], 3 + 0.3j)
    assert coasting["hidden"] > 0.5 and coasting["person"]
    assert abs(places(coasting) - 3 - 0.3j) < min(2 * coasting["position_sigma"], 0.4)
    assert coasting["position_sigma"] > 3 * people(seen[1.5])["position_sigma"][0]
    assert max(tracks["hidden"].max(initial=0) for tracks in seen.values()) > 0.95
    assert len(person_ids(seen)) == len(people(seen[5])) == 1


@either_shape
def test_a_track_missing_from_free_space_ends_at_once(shape):
    seen = watch(lambda time: shape(2 - 1j, 1j, time) if time <= 2 else [], 2.5, ROOM)
    assert len(seen[2]) == 1 and len(seen[2.5]) == 0


def test_a_hundred_people_are_all_tracked():
    starts = 9 * np.exp(2j * np.pi * np.arange(100) / 100)
    seen = watch(lambda time: [(start * (1 - time / 15), 0.18) for start in starts], 2, beams=3200)
    assert len(seen[2]) == 100 and len(people(seen[2])) > 90


def test_moving_the_whole_scene_moves_only_the_tracks():
    def walker(time):
        return legs(2 - 1j, 1j, time)

    shift, turn = 37 - 12j, np.exp(2j)
    here, there = watch(walker, 2, ROOM)[2], watch(walker, 2, ROOM, odometry_at=lambda time: (shift, 2.0))[2]
    assert places(there) == pytest.approx(places(here) * turn + shift, abs=1e-3)
    assert velocities(there) == pytest.approx(velocities(here) * turn, abs=1e-3)


def test_rows_of_a_batch_are_independent_and_a_jump_in_time_resets_one():
    intake, batch, single = Intake(Robot()), Tracker(2), Tracker()
    for step in range(15):
        sweeps = intake.read(scan_of(step / 10, torso(2, 1j, step / 10)), STILL).repeat(2)
        sweeps["stamp"][1] -= 5 * (step >= 12)
        tracks, alone = batch.update(sweeps), single.update(sweeps[:1])
    assert places(tracks[0]) == pytest.approx(places(alone[0]))
    assert tracks["age"][:, 0] == pytest.approx([1.4, 0.2]) and tracks["id"][:, 0].tolist() == [1, 2]


def test_each_row_of_a_batch_equals_a_single_robot():
    world = World(Scenario(place="lobby", hardware="varied"), 4, 0)
    batch, singles, named = Tracker(4), [Tracker() for _ in range(4)], 0
    for _ in range(40):
        for tracks, single, sweeps in zip(
            batch.update(world.sweeps), singles, world.sweeps.reshape(4, -1), strict=True
        ):
            alone = single.update(sweeps)[0]
            assert tracks[tracks["id"] > 0].tolist() == alone[alone["id"] > 0].tolist()
            named += tracks["person"].sum()
        world.step(orca_commands(world))
    assert named > 100


def test_given_detections_replace_the_built_in_ones():
    intake, tracker = Intake(Robot()), Tracker()
    for step in range(15):
        sweeps = intake.read(scan_of(step / 10, torso(-2, 1j, step / 10)), STILL)
        tracks = tracker.update(sweeps, [[2 + step / 10, 1], [3, -2], [np.nan, 0]])[0]
    walker, stander = people_in(tracks)
    assert (walker.x, walker.vx, stander.y, stander.vy) == pytest.approx((3.4, 1, -2, 0), abs=0.05)
    assert (tracks["id"] > 0).sum() == 2 and len(people_in(tracker.update(sweeps, [])[0])) == 2
    with pytest.raises(InputError, match="shape"):
        tracker.update(sweeps, [1, 2, 3])


def test_people_can_be_given_in_the_base_frame():
    sweeps = Intake(Robot()).read(scan_of(0.0), Odometry(5.0, 1.0, np.pi / 2))
    (person,) = people_in(Tracker().update(sweeps, [[5, 3]])[0], sweeps[0])
    assert (person.x, person.y) == pytest.approx((2, 0))
    (person,) = people_in(Tracker().update(sweeps, [[2, 0]], from_base=True)[0])
    assert (person.x, person.y) == pytest.approx((5, 3))


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.integers(1, 12), st.integers(1, 12), st.floats(0.1, 1), st.integers(0, 2**31))
def test_assignment_is_as_cheap_as_scipys(rows, columns, density, seed):
    rng = np.random.default_rng(seed)
    costs = rng.uniform(-10, 2, (rows, columns)).round() * (rng.random((rows, columns)) < density)
    row, column = np.nonzero(costs)
    problem = np.zeros(1, dtype_of(Assignment))[0]
    problem["start"][: rows + 1] = np.searchsorted(row, np.arange(rows + 1))
    problem["column"][: len(row)], problem["cost"][: len(row)] = column, costs[row, column]
    solve(problem, rows, columns)
    chosen = [(row, column) for row, column in enumerate(problem["column_of"][:rows]) if column >= 0]
    assert all(problem["row_of"][column] == row for row, column in chosen)
    gains = np.minimum(costs, 0)
    assert sum(costs[pair] for pair in chosen) == gains[linear_sum_assignment(gains)].sum()


def test_errors_in_simulated_crowds_are_small():
    row = measure(TrackingError(scans=200))["benchmark, benchmark"]
    assert row["tracked"] > 0.97 and row["centre p95"] < 0.04 and row["velocity p50"] < 0.07
    assert row["in 2.45 sigma"] > 0.9


def test_somebody_who_stands_side_on_gets_room_until_the_robot_has_seen_round_them():
    def driving(discs):
        return watch(lambda time: discs, 6, box(9, 4), pose_at=lambda time: (time - 4 + 0j, 0.0))

    leg, other = (3 + 0.6j, 0.06), (3.2 + 0.62j, 0.06)
    side_on = driving([leg, other])
    assert all(nearest(tracks, leg[0])["probability"] > LIKELY_PERSON for time, tracks in side_on.items() if time > 4)
    assert len(driving([leg])[6]) == 0
