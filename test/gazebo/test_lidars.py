"""Real Gazebo with two lidars. One process can run only one Gazebo at a time, so this has a module of its own."""

import numpy as np

from crowdnav_occ import Command
from crowdnav_occ.gazebo.lockstep import lockstep
from crowdnav_occ.gazebo.worlds import GazeboScenario


def test_each_of_a_carts_lidars_renders_its_own_view(installed):
    scenario = GazeboScenario(world="narrow", robot="cart")
    with lockstep(scenario) as gazebo:
        gazebo.begin(scenario.draw(0))
        gazebo.step(Command(wz=0.5))
        rendered = [gazebo.scans[frame].ranges for frame in sorted(gazebo.scans)]
        cast = [scan.ranges for scan in gazebo.world.readings()[0]]
    assert np.shape(rendered) == (2, 540) and (np.median(np.abs(np.subtract(rendered, cast)), axis=1) < 0.03).all()
