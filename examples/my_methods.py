"""Your own controller, predictor, crowd model and reward. docs/your_method.md shows how to run each."""

import math

import numpy as np

from crowdnav_occ.sim.custom_predictor import TIMES
from crowdnav_occ.sim.state import Outcome


class MyController:
    """Heads for the goal, or along the path, and slows for tracked people ahead. Each episode gets a new one."""

    def __init__(self):
        self.passed = 0

    def __call__(self, view):
        here, target = np.array([view.odometry.x, view.odometry.y]), view.goal
        if view.path is not None:
            ahead = view.path[min(self.passed, len(view.path) - 1) :]
            self.passed += 3 if np.linalg.norm(ahead[0] - here) < 0.8 else 0
            target = ahead[0]
        dx, dy = target - here
        turn = math.remainder(math.atan2(dy, dx) - view.odometry.yaw, math.tau)
        speed = min(view.robot.max_speed, math.hypot(dx, dy)) * max(math.cos(turn), 0.0)
        for track in () if view.tracks is None else view.tracks:
            x, y = track["x"] - here[0], track["y"] - here[1]
            if x * dx + y * dy > 0:
                speed = min(speed, max(math.hypot(x, y) - 0.8, 0.0))
        return speed, 0.0, 2 * turn


def constant_velocity(time, tracks):
    """(tracks, 12, 2): where each will be after each of `TIMES`."""
    positions = np.column_stack([tracks["x"], tracks["y"]])
    velocities = np.column_stack([tracks["vx"], tracks["vy"]])
    return positions[:, None] + velocities[:, None] * TIMES[:, None]


def shy_crowd(people):
    """(people, 2) velocities: everybody walks their own way, and veers off near the robot."""
    away = people.positions - people.robot_position
    distance = np.linalg.norm(away, axis=1, keepdims=True)
    veer = (away + away[:, ::-1] * [-1, 1]) / distance  # away and to one side, or they would stall in front of it
    return people.preferred + veer * np.clip(1.5 - distance, 0.0, 1.0)


def wide_berth(step):
    """(robots,) rewards: for progress, less for coming within a metre of somebody, and much less for a contact."""
    closeness = np.clip(1.0 - step.person_gap, 0.0, 1.0)
    return step.progress - closeness * step.period - 10.0 * (step.outcome > Outcome.TIMEOUT)
