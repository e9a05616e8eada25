"""Runs any of the nodes in this process."""

import gc
from collections.abc import Callable, Collection
from importlib import import_module

import torch
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.parameter import Parameter

from crowdnav_occ.precompile import precompile
from crowdnav_occ.ros import NODES
from crowdnav_occ.ros.io.wiring import Wiring
from crowdnav_occ.ros.lean_kernels import cache_runtime, drop_intermediate_code
from crowdnav_occ.ros.nodes.warm_up import warm_up_sweeps
from crowdnav_occ.ros.parameters import adopt_overrides
from crowdnav_occ.ros.spinning import spin_until
from crowdnav_occ.settings import Settings


def start_nodes(names: Collection[str], settings: Settings) -> dict[str, Node]:
    """Created, with their models loaded and warm, but not yet spinning."""
    torch.set_num_threads(1)  # the networks are so small that more threads only add waiting
    cache_runtime()
    precompile()
    owner = next(name for name in ("policy", *NODES) if name in names)  # of the sensors, if any are needed
    nodes = {name: _create(name, name == owner) for name in NODES if name in names}
    wiring = Wiring(adopt_overrides(nodes, settings), names, nodes[owner])
    for node in nodes.values():
        node.start(wiring)
        drop_intermediate_code()  # now, so that the next node reuses the space
    if owner == "policy":  # it takes in the readings even where no other node is here to warm that up
        list(warm_up_sweeps(wiring.settings))
    else:
        _log_faults(wiring, has_sensors=owner != "predictor")
    return nodes


def spin(nodes: dict[str, Node], is_interrupted: Callable[[], bool]) -> None:
    """Until a signal or an exception; either way the robot is told to stop."""
    gc.freeze()  # a full collection of torch's and Numba's objects would stall a command for 100 ms
    next(iter(nodes.values())).get_logger().info(f"ready: {', '.join(nodes)}")
    spin_until(is_interrupted, *nodes.values(), last_word=nodes["policy"].close if "policy" in nodes else None)


def _create(name: str, keeps_time: bool) -> Node:
    # Each node on simulated time would take every /clock message for itself, and only the owner reads the time.
    overrides = [] if keeps_time else [Parameter("use_sim_time", value=False)]
    kind = import_module(f"crowdnav_occ.ros.nodes.{name}").NODE
    return kind(name, parameter_overrides=overrides, automatically_declare_parameters_from_overrides=True)


def _log_faults(wiring: Wiring, has_sensors: bool) -> None:
    """With no policy node here to do so. The timer also lets an idle process notice a signal."""

    def log() -> None:
        if has_sensors and (fault := wiring.sensors.fault()):
            wiring.owner.get_logger().warning(fault, throttle_duration_sec=10.0)

    wiring.owner.create_timer(0.5, log, clock=Clock(clock_type=ClockType.STEADY_TIME))
