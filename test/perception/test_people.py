"""Who is named a person, how soon, and under which id."""

import numpy as np
import pytest
from made_scans import box, legs, nearest, places, room_cloud, scan_of, torso, velocities, watch

from crowdnav_occ import Odometry, Robot
from crowdnav_occ.datatypes import Cloud
from crowdnav_occ.evaluation.detection import Detection, measure
from crowdnav_occ.perception.intake import Intake
from crowdnav_occ.perception.people import people_in
from crowdnav_occ.perception.tracker import Tracker
from crowdnav_occ.perception.tracking.tracks import LIKELY_PERSON

ROOM = box(6, 4)


def driving(time):
    return 0.8 * time - 4 + 0j, 0.0


def named_ids(seen):
    return {number for tracks in seen.values() for number in tracks["id"][tracks["person"] == 1]}


@pytest.mark.parametrize("stance", [0.12, 0.12j, 0.11 + 0.11j])
def test_someone_who_stands_is_named_from_a_passing_robot_and_the_furniture_is_not(stance):
    chair = [(-1 - 1.5j + 0.22 * 1j**corner, 0.015) for corner in range(4)]
    scene = [(1.2j + stance, 0.06), (1.2j - stance, 0.06), *chair, (2 - 2j, 0.3)]
    seen = watch(lambda time: scene, 6, ROOM + box(0.25, 0.2, 2 + 2j), pose_at=driving)
    assert len(named_ids(seen)) == 1
    for time in (4, 5, 6):
        track = nearest(seen[time], 1.2j)
        assert track["person"] and track["probability"] > 0.5 and track["radius"] >= 0.25
        assert (seen[time]["probability"] > LIKELY_PERSON).sum() == 1


@pytest.mark.parametrize("shape", [legs, torso])
@pytest.mark.parametrize("rate", [5, 10])
def test_a_walker_is_named_within_half_a_second_of_coming_out_of_a_side_passage(shape, rate):
    walls = [*ROOM, (-6 + 1j, 0.5 + 1j), (0.5 + 1j, 0.5 + 4j)]
    seen = watch(lambda time: shape(1.2 + 3.5j, -1.1j, time), 4, walls, rate, pose_at=driving)
    first = min(
        time for time, tracks in seen.items() if (np.abs(places(tracks) - 1.2 - 3.5j + 1.1j * time) < 0.5).any()
    )
    assert min(time for time, tracks in seen.items() if tracks["person"].any()) <= first + 0.5


@pytest.mark.parametrize("shape", [legs, torso])
def test_someone_who_gives_no_returns_for_a_while_gets_their_id_back(shape):
    seen = watch(lambda time: [] if 2 < time < 3.5 else shape(3 - 3j, 1j, time), 5, ROOM)
    assert len(seen[3]) == 0 and seen[5]["person"].tolist() == [1] and len(named_ids(seen)) == 1


def test_someone_else_does_not_get_it():
    def scene(time):
        return legs(3 - 3j, 1j, time) if time <= 2 else legs(3 + 3.5j, -1j, time) if time > 3.5 else []

    assert len(named_ids(watch(scene, 5, ROOM))) == 2


def test_the_fragments_of_a_dark_wall_are_not_named_and_most_get_no_velocity():
    intake, tracker, rng, movers = Intake(Robot()), Tracker(), np.random.default_rng(0), []
    for step in range(80):
        at, _ = driving(step / 10)
        scan = scan_of(step / 10, walls=box(9, 2.5), at=at)
        scan.ranges[scan.ranges > 4 + np.convolve(rng.normal(0, 0.3, 720), np.ones(4), "same")] = np.inf
        tracks = tracker.update(intake.read(scan, Odometry(at.real, at.imag, 0.0)))[0]
        movers.append((np.abs(velocities(tracks[tracks["id"] > 0])) > 0.25).sum())
        assert not tracks["person"].any()
    assert np.mean(movers) < 0.6


def test_a_heading_that_lags_in_a_turn_makes_no_people():
    def pose(time):
        return 0j, 1.5 * np.sin(1.2 * time)

    things = [(place, 0.06) for place in (3 + 2j, 4 - 2j, -3 + 3j, -4 - 1j)] + [(2 - 2j, 0.2), (-2 + 2j, 0.25)]
    seen = watch(lambda time: things, 8, ROOM, 5, pose, lambda time: pose(time - 0.1 * (round(time * 5) % 3 == 0)))
    assert not named_ids(seen)
    assert max(np.abs(velocities(tracks)).max(initial=0) for time, tracks in seen.items() if time > 1) < 0.25


def solid(place, half_x, half_y, low, high):
    return (place.real - half_x, place.imag - half_y, low), (place.real + half_x, place.imag + half_y, high)


def test_in_a_cloud_hands_and_feet_belong_to_their_torso():
    intake, tracker, ids = Intake(Robot(lidar_mount=(0, 0, 0.6, 0, 0, 0))), Tracker(), set()
    for step in range(25):
        at, swing = 4.5 + 0.5j - step / 10, 0.33 * np.sin(step / 1.8)
        solids = [solid(at, 0.11, 0.19, 0.85, 1.7), solid(2 - 2j, 0.2, 0.25, 0, 0.8)]
        for side in (1, -1):
            solids += [
                solid(at + side * (swing + 0.1j), 0.06, 0.06, 0, 0.85),
                solid(at - side * (swing - 0.28j), 0.04, 0.04, 0.8, 1.3),
            ]
        cloud = Cloud(step / 10, room_cloud(solids=solids, rings=16))
        tracks = tracker.update(intake.read(cloud, Odometry(0, 0, 0)))[0]
        assert (np.abs(places(tracks[tracks["id"] > 0]) - at) < 0.8).sum() == 1
        ids |= {person.id for person in people_in(tracks)}
        assert len(people_in(tracks)) == 1 or step < 4
    assert len(ids) == 1


def people_in_clouds(solids_at, steps):
    intake, tracker = Intake(Robot(lidar_mount=(0, 0, 0.6, 0, 0, 0))), Tracker()
    clouds = (Cloud(step / 10, room_cloud(solids=solids_at(step / 10), rings=32)) for step in range(steps))
    return [people_in(tracker.update(intake.read(cloud, Odometry(0, 0, 0)))[0]) for cloud in clouds]


def body(at):
    return [solid(at, 0.12, 0.23, 0, 1.45), solid(at, 0.09, 0.08, 1.45, 1.75)]


def test_in_a_cloud_a_walker_is_followed_behind_a_long_desk():
    seen = people_in_clouds(lambda time: [solid(2.5, 0.3, 1.0, 0, 0.9), *body(4 - 2.5j + 1.2j * time)], 42)
    assert len({person.id for people in seen for person in people}) == 1
    for step in range(5, 42):
        (person,) = seen[step]
        assert abs(complex(person.x, person.y) - 4 + 2.5j - 0.12j * step) < 0.2


def test_in_a_cloud_someone_who_turns_back_behind_a_screen_keeps_their_id():
    seen = people_in_clouds(
        lambda time: [solid(2.5 + 0.4j, 0.05, 0.9, 0, 2.3), *body(4 + 0.3j - 1.1j * abs(time - 2.6))], 52
    )
    assert seen[10] and seen[-1] and len({person.id for people in seen for person in people}) == 1


def test_in_a_cloud_someone_who_stands_by_a_wall_is_named_and_a_chair_with_a_headrest_is_not():
    chair = [solid(-3 + 1j, 0.25, 0.25, 0, 0.5), solid(-3.2 + 1j, 0.05, 0.17, 0.5, 1.3)]
    (person,) = people_in_clouds(lambda time: [*chair, *body(5.6 + 1j)], 15)[-1]
    assert (person.x, person.y) == pytest.approx((5.6, 1), abs=0.15)


def test_a_moving_robot_names_a_walker_at_the_first_glimpse_and_one_that_stands_waits():
    def first_named(speed):
        seen = watch(
            lambda time: legs(6 + 0.5j, -1.2, time - 2) if time >= 2 else [],
            3,
            box(20, 3),
            pose_at=lambda time: (speed * (time - 2) + 2 + 0j, 0.0),
        )
        return min(time for time, tracks in seen.items() if tracks["person"].any())

    assert first_named(1.0) == 2 < first_named(0.0)


def test_the_probability_is_calibrated_and_the_named_are_mostly_people():
    rows = measure(Detection(clips=60))
    assert rows["named"]["precision"] > 0.8 and rows["named"]["walking"] > 0.75 and rows["named"]["standing"] > 0.5
    for row in rows.values():
        assert row["mean probability"] == pytest.approx(row["precision"], abs=0.1)
