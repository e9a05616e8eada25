"""Saying what the robot is doing and why: the status topic, the log and /diagnostics."""

import re
import statistics
from collections import deque
from collections.abc import Callable, Sequence

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node
from std_msgs.msg import String

from crowdnav_occ.ros.io.endpoints import LATCHED
from crowdnav_occ.ros.io.inputs import Input, Timekeeper
from crowdnav_occ.ros.io.outgoing import header_message

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
REPORT_PERIOD = 1.0  # s
_WINDOW = 100  # steps that latency and guard activity are taken over


def gist(text: str | None) -> str:
    """Without its figures, so that a silence that grows longer is not news each time."""
    return re.sub(r"\d+\.\d+", "", text or "")


class Monitor:
    def __init__(
        self, node: Node, clock: Timekeeper, inputs: Callable[[], Sequence[Input]], complaint: Callable[[], str | None]
    ) -> None:
        self._logger, self._clock, self._inputs, self._find_complaint = node.get_logger(), clock, inputs, complaint
        self._name = node.get_fully_qualified_name()
        self._status = node.create_publisher(String, "crowdnav/status", LATCHED)
        self._diagnostics = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._steps: deque[tuple[float, bool]] = deque(maxlen=_WINDOW)
        self._counts: dict[Input, int] = {}
        self._reported = clock.now()
        self.level, self._published, self._logged = OK, "", ""
        self._complaint: str | None = None
        self.status = "starting"

    def count_step(self, latency: float, guarded: bool) -> None:
        self._steps.append((latency, guarded))

    def say(
        self, status: str, level: bytes = OK, engaged: bool = False, routine: bool = False, despite: str | None = None
    ) -> None:
        """Publish a status that is news. `routine` ones change many times a second, so the log leaves them out.

        `despite` is a fault that does not stop the robot.
        """
        but = f", but {despite}" if despite else ""
        faults = " and ".join(filter(None, (despite, self._complaint if engaged else None)))
        self.status = f"{status}, but {faults}" if faults else status
        self.level = level = max(level, WARN) if despite else level
        if gist(self.status) != gist(self._published):
            self._publish_status()
        if (entry := ("driving" if routine else status) + but) != self._logged and gist(entry) != gist(self._logged):
            self._logged = entry
            if level == OK:
                self._logger.info(entry)
            else:
                self._logger.warning(entry)

    def report(self) -> None:
        """Call every REPORT_PERIOD."""
        if (complaint := self._find_complaint()) and complaint != self._complaint:
            self._logger.warning(complaint)
        self._complaint = complaint
        if self.status != self._published:
            self._publish_status()
        now = self._clock.now()
        elapsed, self._reported = now - self._reported, now
        statuses = [
            self._entry("status", self.level, self.status, self._step_figures()),
            self._entry("cmd_vel", WARN if complaint else OK, complaint or "connected", {}),
            *(self._input_entry(source, now, elapsed) for source in self._inputs()),
        ]
        self._diagnostics.publish(DiagnosticArray(header=header_message(self._clock.stamp(), ""), status=statuses))

    def _publish_status(self) -> None:
        self._published = self.status
        self._status.publish(String(data=self.status))

    def _step_figures(self) -> dict[str, str]:
        if not self._steps:
            return {}
        latencies, guarded = zip(*self._steps, strict=True)
        return {
            "median latency (ms)": f"{1e3 * statistics.median(latencies):.2f}",
            "worst latency (ms)": f"{1e3 * max(latencies):.2f}",
            "guarded steps (%)": f"{100 * statistics.mean(guarded):.0f}",
        }

    def _input_entry(self, source: Input, now: float, elapsed: float) -> DiagnosticStatus:
        count, self._counts[source] = source.accepted - self._counts.get(source, 0), source.accepted
        figures = {"rate (Hz)": f"{count / elapsed if elapsed > 0 else 0:.1f}", "refused": str(source.refused)}
        fault = source.fault(now)
        return self._entry(source.topic, ERROR if fault else OK, fault or "fresh", figures)

    def _entry(self, name: str, level: bytes, message: str, figures: dict[str, str]) -> DiagnosticStatus:
        values = [KeyValue(key=key, value=value) for key, value in figures.items()]
        name = f"{self._name}: {name}"
        return DiagnosticStatus(level=level, name=name, message=message, hardware_id="crowdnav_occ", values=values)
