"""Real recordings that the detector never learned from. Each test skips where its recording is absent."""

from pathlib import Path

import numpy as np
import pytest
from made_scans import hits

from crowdnav_occ import Robot
from crowdnav_occ.bags.topics import Selection
from crowdnav_occ.datatypes import Cloud
from crowdnav_occ.evaluation.bags.recording import Recording
from crowdnav_occ.perception.intake import Intake
from crowdnav_occ.perception.people import people_in
from crowdnav_occ.perception.tracker import Tracker

DATA = Path(__file__).parents[3] / "shared" / "data"
pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason="needs the recordings")


def people_by_scan(bag, lidar=None):
    intake, tracker = Intake(Robot()), Tracker()
    moments = Recording(DATA / "bags" / bag, Selection(lidar=lidar))
    return [people_in(tracker.update(intake.read(m.reading, m.odometry, m.mount))[0]) for m in moments]


def test_empty_rooms_have_nobody_in_them():
    assert np.mean([len(people) for people in people_by_scan("leg_tracker/negative_2.bag", "/left_scan")]) <= 0.1


@pytest.mark.parametrize(("example", "walkers", "slack"), [(1, 1, 1), (3, 2, 1), (5, 2, 1), (7, 5, 1), (9, 15, 2)])
def test_walkers_are_counted(example, walkers, slack):
    ids = {person.id for people in people_by_scan(f"walkers/example{example}") for person in people}
    assert abs(len(ids) - walkers) <= slack


def test_the_walker_in_a_velodyne_cloud_is_tracked_and_the_floor_is_gone():
    data, intake, tracker, found = np.load(DATA / "clouds" / "velodyne_one_walker.npz"), Intake(Robot()), Tracker(), 0
    for frame, stamp in enumerate(data["stamps"]):
        points, (x, y, *_) = data[f"points_{frame}"].astype(float), data[f"boxes_{frame}"][0]
        sweeps = intake.read(Cloud(stamp, points), None)
        found += any(np.hypot(p.x - x, p.y - y) < 0.5 for p in people_in(tracker.update(sweeps)[0], sweeps[0]))
        raised = points[points[:, 2] > -0.8] @ [1, 1j, 0]  # the floor is about 0.9 m under the lidar
        assert np.abs(hits(sweeps)[::4, None] - raised).min(axis=1).max() < 0.1
    assert found >= 0.85 * len(data["stamps"])


def test_an_office_seen_with_poor_odometry_has_few_people():
    assert np.mean([len(people) for people in people_by_scan("radish/fr079.bag")]) <= 0.25
