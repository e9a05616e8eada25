"""The `tracker` node: sweeps, and perhaps a user's detections, to tracks."""

import numpy as np
from geometry_msgs.msg import PoseArray
from rclpy.node import Node

from crowdnav_occ.errors import UnusableReading
from crowdnav_occ.perception.sensing.messages import frame_of, positions_from, stamp_of
from crowdnav_occ.perception.tracker import Tracker
from crowdnav_occ.ros.io.endpoints import subscribe
from crowdnav_occ.ros.io.sensors import Reading
from crowdnav_occ.ros.io.wiring import TRACKS, Backlog, Wiring, filled
from crowdnav_occ.ros.nodes.warm_up import warm_up_sweeps


class TrackerNode(Node):
    def start(self, wiring: Wiring) -> None:
        external = wiring.settings.ros.external_detections
        self._tracker = Tracker(model=wiring.settings.models.detector)
        for sweeps in warm_up_sweeps(wiring.settings):
            self._tracker.update(sweeps, np.ones((1, 2)) if external else None)
        self._backlog = Backlog()
        self._reset()
        self._sensors, self._max_offset = wiring.sensors, wiring.settings.ros.max_stamp_offset
        self._send = wiring.sender(self, TRACKS)
        self._sensors.on_reading.append(self._take_reading if external else self._track)
        self._sensors.on_reset.append(lambda _: self._reset())
        if external:
            self._topic = subscribe(self, PoseArray, "detections", self._take_detections).topic_name

    def _reset(self) -> None:
        self._tracker.reset()
        self._backlog.clear()
        self._detections: PoseArray | None = None

    def _track(self, reading: Reading, detections: np.ndarray | None = None) -> None:
        self._send(reading.header, filled(self._tracker.update(reading.sweeps, detections)))

    def _take_reading(self, reading: Reading) -> None:
        self._backlog.add(reading)
        self._track_detections()

    def _take_detections(self, message: PoseArray) -> None:
        self._detections = message
        self._track_detections()

    def _track_detections(self) -> None:
        """Tracks go out only with fresh detections, so the robot stops when the detector does."""
        if self._detections is None or not (reading := self._backlog.take(stamp_of(self._detections))):
            return
        message, self._detections = self._detections, None
        try:
            if (offset := stamp_of(message) - reading.stamp) > self._max_offset:
                raise UnusableReading(f"its stamps are {offset:.2f} s ahead of the lidar's")
            pose = self._sensors.poses.odom_from(frame_of(message), reading.odometry, reading.stamp)
            points = pose.apply(positions_from(message.poses))
            self._track(reading, np.ascontiguousarray(points[:, :2]))
        except UnusableReading as fault:
            self.get_logger().warning(f"{self._topic}: {fault}", throttle_duration_sec=5.0)


NODE = TrackerNode
