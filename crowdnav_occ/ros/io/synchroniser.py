"""What the policy decides on: a reading, paired with the latent and the forecasts that were made of it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from rclpy.node import Node
from std_msgs.msg import Header

from crowdnav_occ.perception.mapping.forecast import Occupancy
from crowdnav_occ.ros.io.inputs import Input
from crowdnav_occ.ros.io.outgoing import seconds_of
from crowdnav_occ.ros.io.sensors import Reading
from crowdnav_occ.ros.io.wiring import FORECASTS, OCCUPANCY_FORECAST, Backlog, Link, Wiring, latent_link, padded


@dataclass(frozen=True)
class SynchronisedInputs:
    reading: Reading
    forecasts: np.ndarray  # FORECAST[1, MAX_TRACKS], at the reading's stamp
    occupancy: Occupancy  # of one robot


class Synchroniser:
    """Calls `listener` for the newest reading that the other inputs have caught up with.

    The shipped nodes keep the lidar's stamps. A user's tracker may have stamps, and a rate, of its own.
    """

    def __init__(
        self, node: Node, wiring: Wiring, fingerprint: str, listener: Callable[[SynchronisedInputs], None]
    ) -> None:
        self._sensors, self._config, self._listener = wiring.sensors, wiring.settings.ros, listener
        self._backlog = Backlog()
        self._records: dict[Input, np.ndarray] = {}
        self._latent = self._listen(node, wiring, latent_link(fingerprint))
        self._chances = self._listen(node, wiring, OCCUPANCY_FORECAST)
        self._forecasts = self._listen(node, wiring, FORECASTS)
        self.inputs = [self._latent, self._chances, self._forecasts]
        self._sensors.on_reading.append(self._take_reading)

    def fault(self) -> str | None:
        now = self._sensors.clock.now()
        faults = []  # both, since one node may be slow while another has died
        if fault := self._latent.fault(now) or self._chances.fault(now):
            faults.append(f"{fault} (from the occupancy node)")
        if fault := self._forecasts.fault(now):
            source = "the detector, tracker" if self._config.external_detections else "the tracker"
            faults.append(f"{fault} (from {source} and predictor nodes)")
        return "; ".join(faults) or None

    def reset(self) -> None:
        for source in self.inputs:
            source.reset()
        self._backlog.clear()

    def _listen(self, node: Node, wiring: Wiring, link: Link) -> Input:
        source = Input(node.resolve_topic_name(link.topic), self._sensors.clock, self._config.input_timeout)
        wiring.listen(node, link, partial(self._take_records, source), source.fail)
        return source

    def _take_reading(self, reading: Reading) -> None:
        self._backlog.add(reading)
        self._match()

    def _take_records(self, source: Input, header: Header, records: np.ndarray) -> None:
        stamp, frame = seconds_of(header.stamp), header.frame_id.lstrip("/")
        offset = self._sensors.clock.stamp() - stamp
        if frame != self._sensors.odom_frame:
            source.fail(f"it is in the frame {frame!r}, not the odometry's {self._sensors.odom_frame!r}")
        elif abs(offset) > self._config.max_stamp_offset + self._config.input_timeout:
            source.refuse(f"its stamps are {offset:+.2f} s behind this node's clock")
        elif source is not self._forecasts and len(records) == 0:
            source.fail("it is empty")
        elif stamp > source.stamp:
            source.accept(stamp)
            self._records[source] = records
            self._match()

    def _match(self) -> None:
        if reading := self._backlog.take(min(source.stamp for source in self.inputs)):
            forecasts = padded(self._records[self._forecasts])
            if lag := reading.stamp - self._forecasts.stamp:
                forecasts["x"] += lag * forecasts["vx"]
                forecasts["y"] += lag * forecasts["vy"]
            latents, chances = self._records[self._latent].view(np.float32)[None], self._records[self._chances]
            occupancy = Occupancy(latents, chances["anyone"], chances["hidden"])
            self._listener(SynchronisedInputs(reading, forecasts, occupancy))
