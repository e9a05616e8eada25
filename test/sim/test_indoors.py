"""The places indoors, their people, and the measures of manners."""

import math

import numpy as np
import pytest
from driving import box, staged

from crowdnav_occ import Command
from crowdnav_occ.commands.episode_options import EpisodeOptions
from crowdnav_occ.evaluation.manners import FAULTS, FIGURES, MannersMeter
from crowdnav_occ.evaluation.study.hidden import gains_with_intervals
from crowdnav_occ.geometry import distance_to_segment
from crowdnav_occ.sim.scenario import Scenario
from crowdnav_occ.sim.scene import Scene, Walker, width_of
from crowdnav_occ.sim.state import AtEnd, CrowdModel, Outcome
from crowdnav_occ.sim.world import World


def hall(width, *walkers, walls=()):
    walls = [*box(-20, -width / 2, 30, width / 2), *walls]
    return Scene((0.0, 0.0), (10.0, 0.0), walls, walkers=list(walkers), model=CrowdModel.ATTENTIVE, time_limit=20)


def oncoming(y=0.0, **manner):
    return Walker((9, y), [(9, y), (-15, y)], 1, 1.2, **{"yields": True, "at_end": AtEnd.LEAVE} | manner)


def measured(scene, *speeds):
    """Driving straight, at each speed for 3 s and then at the last."""
    world, meter, track = staged(scene), MannersMeter(1), []
    while not world.episodes["outcome"][0]:
        world.obey(Command(speeds[min(int(world.episodes["time"][0] / 3), len(speeds) - 1)]))
        meter.add(world)
        track.append((world.people["x"][0, 0], world.people["y"][0, 0]))
    figures = dict(zip((*FAULTS, *FIGURES), meter.result(world, 0), strict=True))
    return figures | {"outcome": world.episodes["outcome"][0], "track": np.array(track)}


@pytest.mark.parametrize("place", ["encounter", "building", "aisles"])
@pytest.mark.parametrize("hardware", ["cart", "varied"])
def test_the_robot_fits_along_its_way_and_starts_clear(place, hardware):
    world = World(Scenario(place=place, hardware=hardware), 16)
    assert not world.episodes["outcome"].any() and world.episodes["people"].sum() >= 16
    for setup in world.setups.values():
        path = setup.scene.legs[0].path[::4]
        least = min(distance_to_segment(*point, *wall) for point in path for wall in setup.scene.walls)
        assert least > width_of(setup.robot) / 2 and math.dist(setup.scene.start, setup.scene.goal) > 2


def test_nobody_walks_through_a_wall():
    world = World(Scenario(place="building"), 8)
    for _ in range(10):
        for _ in range(12):
            world.step(np.zeros((8, 3)))
        for people, setup in zip(world.people, world.setups.values(), strict=True):
            for person in people[(people["id"] > 0) & (people["walked"] > 3)]:
                assert min(distance_to_segment(person["x"], person["y"], *wall) for wall in setup.scene.walls) > 0.08


def test_people_step_round_a_robot_once_they_notice_it_and_on_their_own_side():
    def swerve(**manner):
        trip = measured(hall(4, oncoming(**manner)), 0.0)
        x, y = trip["track"][trip["track"][:, 0] < 100].T
        assert trip["outcome"] == Outcome.TIMEOUT and x.min() < -5 and trip["imposed"] > 0.3
        return x[np.argmax(abs(y) > 0.1)], y[np.argmax(x < 0)]

    early, late = swerve(side=-0.1), swerve(notices=1.2, side=0.1)
    assert early[0] > late[0] + 0.5 and early[1] > 0.5 and late[1] < -0.5
    assert measured(hall(4, oncoming(yields=False)), 0.0)["outcome"] == Outcome.WALKED_INTO


def test_somebody_who_cannot_pass_waits_and_then_turns_back():
    trip = measured(hall(1.0, oncoming(patience=5.0)), 0.0)
    assert trip["outcome"] == Outcome.TIMEOUT and trip["blocked"]
    assert 0.55 < np.hypot(*trip["track"].T).min() < 1.2 and trip["track"][-1, 0] > 3


@pytest.mark.parametrize(("aside", "speed", "brushed"), [(0.8, 1.0, True), (0.8, 0.49, False), (0.9, 1.0, False)])
def test_brushing_takes_both_speed_and_nearness(aside, speed, brushed):
    assert measured(hall(6, Walker((4, aside), [(0, 0)], 0, 0.0)), speed)["brushed"] == brushed


def test_the_other_measures_of_manners():
    def pair(party):
        return hall(6, *(Walker((5, y), [(5, 0)], 0, 0.0, party=party) for y in (-1, 1)))

    straight = measured(pair(0), 1.0)
    assert not any(straight[fault] for fault in FAULTS) and measured(pair(1), 1.0)["cut_through"]
    assert (straight["detour"], straight["slowness"], straight["turning"]) == pytest.approx((0.98, 1.01, 0), abs=0.02)
    assert (
        measured(pair(0), 1.0, -0.3, -0.3, 1.0)["lost_ground"] and not measured(pair(0), 1.0, -0.3, 1.0)["lost_ground"]
    )
    for y, kept_right in ((1.0, 1), (-1.0, 0)):
        trip = measured(hall(6, oncoming(y)), 1.0)
        assert (trip["met"], trip["kept_right"]) == (1, kept_right)


def test_the_study_compares_at_equal_time_and_at_equal_safety():
    def run(*points):
        return {"trips": [{"unsafe": list(range(unsafe)), "times": [time] * 200} for unsafe, time in points]}

    fewer, quicker = gains_with_intervals([run((40, 15.0), (0, 30.0))], [run((100, 10.0), (20, 20.0))])
    assert (fewer[0], quicker[0]) == pytest.approx((100 * (1 - 40 / 60), 100 * (1 - 15 / 17.5)))
    assert 0 < fewer[1] < fewer[0] < fewer[2]


@pytest.mark.parametrize(
    ("options", "considerate"),
    [({}, False), ({"robot": "jackal"}, False), ({"style": "considerate"}, True), ({"place": "aisles"}, True)],
)
def test_commands_drive_the_benchmark_as_agile_and_other_places_considerately(options, considerate):
    chosen = EpisodeOptions(**options)
    trial = chosen.trial(chosen.to_scenario(), "stack", 0)
    trial.decide()
    assert trial.fleet.planner.states["manner"]["scored_so"][0] == considerate
