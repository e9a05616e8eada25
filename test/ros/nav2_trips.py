"""Goals and a tour of waypoints among people under the real Nav2, with the policy or with MPPI: `make nav2-trips`."""

import argparse
import math
import os
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import rclpy
from action_msgs.msg import GoalStatus
from ament_index_python import get_package_share_path
from nav2_msgs.action import FollowWaypoints

from crowdnav_occ.ros.nav2.fitting import Fitting
from crowdnav_occ.ros.nav2.params_file import GLOBAL_COSTMAP, LOCAL_COSTMAP, read_params, write_params
from crowdnav_occ.ros.sandbox import sandbox_environment
from crowdnav_occ.settings import Settings
from crowdnav_occ.sim.state import Outcome
from ros.building import COMMAND_DELAY, STAIRWELL, building, gap_to_box, itinerary, write_maps
from ros.real_nav2 import Launch, Visitor, pose

LEG_LIMIT = 90.0  # s
BRUSH_GAP, BRUSH_SPEED = 0.3, 0.5  # m from edge to edge; m/s
# The stock file holds MPPI to 0.5 m/s and a 3 m costmap. These follow its README for a horizon of 2.8 s at 1 m/s.
MPPI = {
    "batch_size": 1000,
    "vx_max": 1.0,
    "vx_min": -0.3,
    "wz_max": 2.0,
    "ax_max": 2.0,
    "ax_min": -2.0,
    "az_max": 4.0,
    "vx_std": 0.3,
    "wz_std": 0.5,
    "prune_distance": 3.5,
    "visualize": False,
    "regenerate_noises": False,
    "GoalCritic.threshold_to_consider": 2.8,
    "PathFollowCritic.threshold_to_consider": 2.8,
    "PathAlignCritic.offset_from_furthest": 30,
}
MPPI_COSTMAP = {
    "width": 7,
    "height": 7,
    "update_frequency": 10.0,
    "voxel_layer.publish_voxel_map": False,
    "voxel_layer.scan.inf_is_valid": True,
    "voxel_layer.scan.obstacle_max_range": 4.0,
    "voxel_layer.scan.raytrace_max_range": 5.0,
}


class Watched(Visitor):
    """Counts each contact, brush and entry into the stairwell once, as it begins."""

    def __init__(self, launch):
        super().__init__(launch)
        self.events, self._ongoing = Counter(), set()
        self.distance, self.turning, self.late = 0.0, 0.0, 0
        self.stairwell_gap, self.is_travelling = math.inf, False

    def step(self):
        before = self.time
        super().step()
        if not self.is_travelling:
            return
        self.late += self.time - before > 1.2 * self._period
        episode, base, radius = self.world.episodes[0], self.world.bases[0], self.world.setups[0].robot.radius
        self.distance += self.speed * episode["period"]
        self.turning += abs(base["wz"]) * episode["period"]
        self.stairwell_gap = min(self.stairwell_gap, gap := gap_to_box(*self.truth, STAIRWELL) - radius)
        now = {
            "contact": episode["person_gap"] < 0,
            "hit a wall": episode["obstacle_gap"] < 0,
            "entered the keep-out": gap < 0,
            "brushed": episode["person_gap"] < BRUSH_GAP and self.speed > BRUSH_SPEED,
        }
        ongoing = {name for name, happens in now.items() if happens}
        for name in ongoing - self._ongoing:
            self.events[Outcome(episode["outcome"]).name.lower() if name == "contact" else name] += 1
        self._ongoing = ongoing

    def has_finished(self, handle, seconds):
        deadline = self.time + seconds
        self.run_until(lambda: handle.answer.done() or self.time > deadline, 2 * seconds)
        if not handle.answer.done():
            handle.cancel_goal_async()
        return self.outcome(handle) == GoalStatus.STATUS_SUCCEEDED


def start(launch, folder, controller, plan_round_people):
    """Both get the same parameters, but for MPPI's larger local costmap."""
    maps, namespace = write_maps(folder), launch.namespace.strip("/")
    fitting = Fitting(
        read_params(get_package_share_path("nav2_bringup") / "params" / "nav2_params.yaml"), Settings(), namespace
    )
    fitting.describe_robot()
    nodes, params = fitting.nodes, folder / "params.yaml"
    if not plan_round_people:
        nodes[GLOBAL_COSTMAP]["plugins"] = ["static_layer", "inflation_layer"]
    if controller == "policy":
        write_params(params, nodes)
        (robot := folder / "robot.yaml").write_text(f"robot: {{command_delay: {COMMAND_DELAY}}}")
        launch.start_ours(params_file=params, robot=robot, map=maps["map"], keep_out=maps["keep_out"])
        return
    servers = fitting.add_mask("keep_out", maps["keep_out"])
    fitting.agree(robot_is_named=False)
    nodes["controller_server"] |= {f"FollowPath.{key}": each for key, each in MPPI.items()}
    nodes[LOCAL_COSTMAP] |= MPPI_COSTMAP
    # MPPI scores only its centre's cell, so it needs the keep-out inflated, as the planner does.
    nodes[LOCAL_COSTMAP] |= {key: each for key, each in nodes[GLOBAL_COSTMAP].items() if key.startswith("keep_out_inf")}
    nodes[LOCAL_COSTMAP]["filters"].append("keep_out_inflation")
    nodes["mask_manager"] = {"autostart": True, "node_names": servers}
    write_params(params, nodes)
    options = f"map:={maps['map']}", f"params_file:={params}", f"namespace:={namespace}", "use_namespace:=true"
    launch.start("launch", "nav2_bringup", "bringup_launch.py", *options, "use_composition:=False")
    write_params(placed := folder / "masks.yaml", {f"{namespace}/{name}": each for name, each in nodes.items()})
    programs = (
        ("nav2_map_server", "map_server"),
        ("nav2_map_server", "costmap_filter_info_server"),
        ("nav2_lifecycle_manager", "lifecycle_manager"),
    )
    for name, program in zip([*servers, "mask_manager"], programs, strict=True):
        launch.start(
            "run", *program, "--ros-args", "-r", f"__node:={name}", "-r", f"__ns:=/{namespace}", "--params-file", placed
        )


def travel(rig, stops, waypoints, deadline):
    """Whether each leg was finished."""
    finished = []
    for stop in stops[: len(stops) - waypoints]:
        if rig.time > deadline:
            return finished
        began, handle = rig.time, rig.navigate(*stop)
        finished.append(rig.has_finished(handle, LEG_LIMIT) and math.dist(rig.truth, stop[:2]) < 0.6)
        rig.events["recoveries"] += handle.feedback[-1].number_of_recoveries if handle.feedback else 0
        print(f"{stop[:2]}: {finished[-1]} in {rig.time - began:.1f} s, {dict(rig.events)}", flush=True)
        if not finished[-1] and gap_to_box(*rig.truth, STAIRWELL) < rig.world.setups[0].robot.radius + 0.1:
            rig.events["carried away"] += 1  # no plan starts from there, so every later leg would fail too
            rig.carry_to(*stop[:2])
    if waypoints:
        tour = rig.ask(
            FollowWaypoints,
            "follow_waypoints",
            FollowWaypoints.Goal(poses=[pose(*each) for each in stops[-waypoints:]]),
        )
        missed = (
            len(tour.answer.result().result.missed_waypoints)
            if rig.has_finished(tour, waypoints * LEG_LIMIT)
            else waypoints
        )
        finished += [leg >= missed for leg in range(waypoints)]
    return finished


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("controller", choices=["policy", "mppi"])
    for name, default in (("goals", 30), ("waypoints", 5), ("people", 10), ("seed", 0), ("minutes", 60)):
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--map-only", action="store_true", help="leave people out of the planner's costmap")
    parser.add_argument("--log", type=Path, help="keep the nodes' output here")
    args = parser.parse_args()
    os.environ.update(sandbox_environment())
    rclpy.init(args=[])
    with tempfile.TemporaryDirectory() as folder, Launch(Path(folder)) as launch, Watched(launch) as rig:
        start(launch, Path(folder), args.controller, not args.map_only)
        rig.start_up(building(args.people, args.seed), has_policy=args.controller == "policy")
        words = ["controller_server", *(["up", "serve"] if args.controller == "policy" else [])]
        processes = [launch.process(word) for word in words]
        cpu, began, rig.is_travelling = [sum(each.cpu_times()[:2]) for each in processes], time.time(), True
        finished = travel(
            rig, list(itinerary(args.goals + args.waypoints, args.seed)), args.waypoints, began + 60 * args.minutes
        )
        seconds = time.time() - began
        shares = (np.array([sum(each.cpu_times()[:2]) for each in processes]) - cpu) / seconds
        missed = launch.log.count("Control loop missed")
        if args.log:
            args.log.write_text(launch.log)
    print(f"{sum(finished)} of {len(finished)} legs in {seconds:.0f} s and {rig.distance:.0f} m; {dict(rig.events)}")
    print(f"{math.degrees(rig.turning) / rig.distance:.0f} degrees a metre; {rig.stairwell_gap:.2f} m to the keep-out")
    print(f"late: {missed} cycles of Nav2's controller, and {rig.late} steps of the simulator")
    print("share of a core:", ", ".join(f"{word} {share:.0%}" for word, share in zip(words, shares, strict=True)))


if __name__ == "__main__":
    main()
