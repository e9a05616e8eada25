"""The last word: the real pipeline is given what was heard, and asked to drive. Its commands go nowhere."""

from dataclasses import replace
from importlib.util import find_spec

from crowdnav_occ.datatypes import Cloud, Command, Odometry, Scan
from crowdnav_occ.errors import InputError
from crowdnav_occ.navigator import Navigator
from crowdnav_occ.ros.doctor.advice import Advice

_GOALS = ((2.0, 0.0), (0.0, 2.0), (0.0, -2.0), (-2.0, 0.0))  # ahead first, as its status says the most
_STEPS = 10


def check_that_it_drives(readings: list[Scan | Cloud], advice: Advice) -> None:
    """`readings` are each lidar's latest; with none, only the settings and models are tried."""
    settings = advice.settings
    if settings.ros.use_planner and find_spec("nav2_msgs") is None:
        advice.problems.append("`up` would refuse the settings: ros.use_planner needs the nav2_msgs package.")
    try:
        navigator = Navigator(settings.robot, settings)
    except InputError as error:
        advice.problems.append(f"`up` would refuse the settings: {error}.")
        return
    statuses = []
    for goal in _GOALS if readings else ():
        navigator.reset()
        for step in range(_STEPS):
            now = [replace(reading, stamp=step / 10) for reading in readings]
            decision = navigator.step(now, Odometry(0.0, 0.0, 0.0), goal)
        if decision.command != Command():
            advice.findings.append("In a trial on these readings, the pipeline set off for a goal.")
            return
        statuses.append(decision.status)
    if statuses:
        advice.problems.append(f"In a trial on these readings it would not move in any direction: {statuses[0]}.")
