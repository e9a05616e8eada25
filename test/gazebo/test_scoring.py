"""The measures, on the 2D simulator."""

import numpy as np
import pytest

from crowdnav_occ import Command, NavigatorConfig, Robot
from crowdnav_occ.evaluation.episodes import run_episodes
from crowdnav_occ.evaluation.metrics import RESULT
from crowdnav_occ.gazebo.comparison import play, run_in_2d, side_by_side
from crowdnav_occ.gazebo.scoring import SCORE, Answer, summarise_scores
from crowdnav_occ.gazebo.worlds import LIDARS, GazeboScenario
from crowdnav_occ.perception.tracking.tracks import TRACK
from crowdnav_occ.sim.scenario import Setup
from crowdnav_occ.sim.scene import Scene, Walker
from crowdnav_occ.sim.world import World


def scored(command, track_offset):
    """A second beside somebody who stands, with a track that far from them."""
    world, tracks = World(GazeboScenario()), np.zeros(1, TRACK)
    scene = Scene((0, 0), (9, 0), walkers=[Walker((0, 3), [(0, 3), (0, 4)], 1, pace=0.0)], time_limit=1.0)
    world.begin(Setup(scene, Robot(), LIDARS["2d"], legs=True))
    tracks[["id", "person", "x", "y"]] = 1, 1, track_offset, 3
    return summarise_scores(np.array([play(world, lambda: Answer(command, False, tracks), world.obey)], SCORE))


def test_tracking_is_scored_against_the_truth():
    near, far = scored(Command(), 0.2), scored(Command(), 2.0)
    assert (near["mota"], near["track_error"]) == (100, pytest.approx(0.2))
    assert (far["mota"], far["recall"], far["precision"], far["track_error"]) == (-100, 0, 0, None)
    assert "| -  " in side_by_side({"near": near, "far": far})


def test_following_allows_for_the_delay_but_not_for_acceleration():
    assert scored(Command(vx=0.2), 0)["speed_error"] == pytest.approx(0, abs=1e-9)
    shortfalls = [0.8, 0.6, 0.4, 0.2]  # at 2 m/s^2, in ten steps
    assert scored(Command(vx=1.0), 0)["speed_error"] == pytest.approx(np.sqrt(np.square(shortfalls).sum() / 10))


def test_the_2d_side_is_what_evaluate_measures():
    scenario = GazeboScenario(world="plaza", people=4)
    ours, usual = run_in_2d(scenario, [7], NavigatorConfig()), run_episodes(scenario, "stack", [7])
    assert ours[list(RESULT.names)].tolist() == usual.tolist()
