"""How fresh an input is, and why not."""

import math
import time

from rclpy.node import Node


class Timekeeper:
    """`stamp()` is for comparing with headers; `now()` is for timeouts, which a step of the system's clock spares."""

    def __init__(self, node: Node) -> None:
        self._clock = node.get_clock()
        self.simulated: bool = node.get_parameter("use_sim_time").value

    def stamp(self) -> float:
        return self._clock.now().nanoseconds / 1e9

    def now(self) -> float:
        return self.stamp() if self.simulated else time.monotonic()


class Input:
    """The health of one topic that driving depends on."""

    def __init__(self, topic: str, clock: Timekeeper, timeout: float) -> None:
        self.topic, self._clock, self._timeout = topic, clock, timeout
        self.accepted = self.refused = 0  # messages since the start
        self._refusal: str | None = None
        self.reset()

    def accept(self, stamp: float) -> None:
        self.stamp, self._heard, self._refusal = stamp, self._clock.now(), None
        self.accepted += 1

    def refuse(self, reason: object) -> None:
        self._refusal, self._refused_at = f"{self.topic}: {reason}", self._clock.now()
        self.refused += 1

    def fail(self, reason: object) -> None:
        """Refuse a message, and stop trusting the one before it."""
        self.refuse(reason)
        self._heard = min(self._heard, self._refused_at - 2 * self._timeout)

    def fault(self, now: float) -> str | None:
        """Why the input cannot be driven on at the time `now`, if it cannot."""
        if 0 <= now - self._heard <= self._timeout:
            return None
        if self._refusal and now - self._refused_at <= max(self._timeout, 2.0):
            return self._refusal
        if self._heard == -math.inf:
            return f"waiting for {self.topic}"
        return f"{self.topic} has been silent for {now - self._heard:.1f} s"

    def reset(self) -> None:
        self.stamp = self._heard = self._refused_at = -math.inf
        self._refusal = None
