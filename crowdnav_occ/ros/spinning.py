"""Running nodes for a while."""

import time
from collections.abc import Callable

from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node


def spin_until(condition: Callable[[], object], *nodes: Node, last_word: Callable[[], None] | None = None) -> None:
    """Some timer has to keep them awake. `last_word` is called however it ends, and given time to be heard."""
    executor = SingleThreadedExecutor()
    for node in nodes:
        executor.add_node(node)
    try:
        while not condition():
            executor.spin_once()
    finally:
        if last_word:
            last_word()
            deadline = time.monotonic() + 0.1  # so that an action's client hears how its goal ended
            while time.monotonic() < deadline:
                executor.spin_once(timeout_sec=0.01)
    for node in nodes:
        executor.remove_node(node)
