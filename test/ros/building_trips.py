"""Hours of trips through `building` without ROS, to count contacts that are too rare for a run under Nav2."""

import argparse
from collections import Counter
from functools import cache
from itertools import pairwise

import numpy as np

from crowdnav_occ import Robot
from crowdnav_occ.sim.fleet import Fleet
from crowdnav_occ.sim.scenario import Scenario
from crowdnav_occ.sim.scene import Leg, width_of
from crowdnav_occ.sim.sites import drawn_site
from crowdnav_occ.sim.state import Outcome
from crowdnav_occ.sim.world import World
from ros.building import COMMAND_DELAY, STAIRWELL, START, WALLS, itinerary, setup_of

ROBOT = Robot(command_delay=COMMAND_DELAY)
PEOPLE, SECONDS = 10, 600
LEGS = SECONDS // 4  # more than it can drive, since none is under 4 m


@cache
def leg(start, goal):
    left, bottom, right, top = STAIRWELL
    floor = drawn_site([[wall[:2], wall[2:]] for wall in WALLS], [])
    stairs = [(left, bottom), (right, bottom), (right, top), (left, top)]
    return Leg(goal, floor.without([stairs]).path(start, goal, width_of(ROBOT)))


def begin_runs(runs):
    world = World(Scenario(people=0), runs)
    for seed in range(runs):
        setup, spots = setup_of(PEOPLE, seed), [START, *(stop[:2] for stop in itinerary(LEGS, seed))]
        setup.robot, setup.global_path, setup.scene.must_stop = ROBOT, True, True
        setup.scene.goal, setup.scene.legs = spots[1], [leg(*ends) for ends in pairwise(spots)]
        world.begin(setup, row=seed, seed=seed)
    return world


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=128, help="of ten minutes each")
    world = begin_runs(parser.parse_args().runs)
    fleet, episodes, events = Fleet(world), world.episodes, Counter()
    for _ in range(round(SECONDS / episodes["period"][0])):
        was_clear = np.minimum(episodes["person_gap"], episodes["obstacle_gap"]) >= 0
        world.step(fleet.decide())
        touched = was_clear & (np.minimum(episodes["person_gap"], episodes["obstacle_gap"]) < 0)
        events.update(Outcome(outcome).name.lower() for outcome in episodes["outcome"][touched])
    print(f"{len(episodes)} runs, {episodes['path_length'].sum() / 1000:.1f} km: {dict(events)}")


if __name__ == "__main__":
    main()
