"""Real Gazebo under scripted commands."""

import math
import time

import numpy as np
import pytest

from crowdnav_occ import Command
from crowdnav_occ.gazebo.comparison import play
from crowdnav_occ.gazebo.lockstep import lockstep
from crowdnav_occ.gazebo.scoring import SCORE, Answer, summarise_scores
from crowdnav_occ.gazebo.topics import LIDAR_TOPICS
from crowdnav_occ.gazebo.worlds import LIDARS, GazeboScenario
from crowdnav_occ.perception.tracking.tracks import TRACK
from crowdnav_occ.sim.scenario import Setup
from crowdnav_occ.sim.scene import Scene, Walker
from crowdnav_occ.sim.world import World


@pytest.fixture(scope="module")
def gazebo(installed):
    with lockstep(GazeboScenario()) as running:
        yield running


def begin(gazebo, **contents):
    setup = Setup(Scene((0, 0), (9, 0), time_limit=6.0, **contents), gazebo.scenario.robot, LIDARS["2d"], legs=True)
    gazebo.begin(setup)
    return setup


def steer_at(gazebo, target):
    def answer():
        x, y = gazebo.world.true_pose().inverse().apply(target)
        return Answer(Command(vx=0.8, wz=2 * math.atan2(y, x)), False, np.zeros(0, TRACK))

    return summarise_scores(np.array([play(gazebo.world, answer, gazebo.step)], SCORE))


def test_steering_into_a_person_is_counted(gazebo):
    begin(gazebo, walkers=[Walker((2, 0), [(2, 0), (3, 0)], 1, pace=0.0)], people=1)
    summary = steer_at(gazebo, (2, 0))
    assert summary["failed"] == {0: "drove_into_person"} and summary["at_fault"][0] == 100
    assert math.dist(gazebo.world.true_pose()[:2], (2, 0)) == pytest.approx(0.55, abs=0.09)


def test_steering_into_a_wall_is_counted_and_the_wall_holds(gazebo):
    begin(gazebo, walls=[(1.5, -9, 1.5, 9)])
    assert steer_at(gazebo, (3, 0))["wall_contacts"] == 1
    for _ in range(10):
        gazebo.step(Command(vx=0.8))
    assert gazebo.world.true_pose().x == pytest.approx(1.2, abs=0.03)


def test_the_wheels_are_close_to_the_2d_model_however_long_the_pauses(gazebo):
    def drive(step, pause=0.0):
        for index, command in enumerate([Command(vx=1.0)] * 8 + [Command(vx=0.5, wz=1.5)] * 8 + [Command()] * 6):
            time.sleep(pause * (index % 8 == 0))
            step(command)

    ends, flat = [], World(gazebo.scenario)
    for pause in (0.0, 0.3):
        flat.begin(begin(gazebo))
        drive(gazebo.step, pause)
        ends.append(gazebo.world.true_pose())
    drive(flat.obey)
    assert ends[0] == pytest.approx(ends[1], abs=2e-3)
    assert math.dist(ends[0][:2], flat.true_pose()[:2]) < 0.06 < 1 < flat.episodes["path_length"][0]
    assert ends[0].yaw == pytest.approx(flat.true_pose().yaw, abs=0.06)


@pytest.mark.parametrize("world", ["lobby", "plaza"])
def test_the_rendered_scan_is_the_ray_cast_one_with_noise(gazebo, world):
    """In the plaza only legs are there to be seen, and the lobby that stood there before must be gone."""
    setup = GazeboScenario(world=world, people=6).draw(3)
    gazebo.begin(setup, 3)
    rendered, cast = [], []
    for _ in range(8):
        gazebo.step(Command(vx=0.3, wz=0.8))
        rendered.append(gazebo.latest[LIDAR_TOPICS["2d"]].ranges)
        cast.append(gazebo.world.reading()[0].ranges)
    rendered, cast = np.ravel(rendered), np.ravel(cast)
    both = np.isfinite(rendered) & np.isfinite(cast)
    assert both.sum() > max(30, 0.6 * (np.isfinite(rendered) | np.isfinite(cast)).sum())
    assert 0.008 < np.median(np.abs(rendered[both] - cast[both])) < 0.03
