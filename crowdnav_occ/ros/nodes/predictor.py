"""The `predictor` node: tracks to forecasts."""

import numpy as np
from rclpy.node import Node
from std_msgs.msg import Header

from crowdnav_occ.errors import UnusableReading
from crowdnav_occ.perception.prediction.predictor import Predictor
from crowdnav_occ.ros.io.outgoing import seconds_of
from crowdnav_occ.ros.io.wiring import FORECASTS, TRACKS, Wiring, filled, padded
from crowdnav_occ.ros.nodes.warm_up import warm_up_tracks


class PredictorNode(Node):
    """It needs no clock: the stage starts afresh by itself when the stamps jump."""

    def start(self, wiring: Wiring) -> None:
        self._predictor = Predictor(model=wiring.settings.models.predictor)
        self._predictor.update(np.zeros(1), warm_up_tracks())
        self._predictor.reset()
        self._send = wiring.sender(self, FORECASTS)
        wiring.listen(self, TRACKS, self._predict, self._refuse)

    def _predict(self, header: Header, tracks: np.ndarray) -> None:
        self._send(header, filled(self._predictor.update(np.array([seconds_of(header.stamp)]), padded(tracks))))

    def _refuse(self, fault: UnusableReading) -> None:
        self.get_logger().warning(f"{self.resolve_topic_name(TRACKS.topic)}: {fault}", throttle_duration_sec=5.0)


NODE = PredictorNode
