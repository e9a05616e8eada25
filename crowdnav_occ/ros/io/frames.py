"""TF for the nodes. It never waits, and it tells a transform that has stopped from one that is merely post-dated."""

from types import SimpleNamespace

from rclpy.node import Node
from tf2_msgs.msg import TFMessage

from crowdnav_occ.errors import UnusableReading
from crowdnav_occ.perception.sensing.messages import add_transforms, stamp_of
from crowdnav_occ.perception.sensing.transforms import Transform, TransformBuffer, TransformError
from crowdnav_occ.ros.io.endpoints import STATIC_TRANSFORMS, TRANSFORMS, Mailbox
from crowdnav_occ.ros.io.inputs import Timekeeper


class Frames:
    def __init__(self, node: Node, clock: Timekeeper, timeout: float) -> None:
        self.buffer = TransformBuffer()
        self._clock, self._timeout, self._logger = clock, timeout, node.get_logger()
        self._static = Mailbox(node, TFMessage, "tf_static", STATIC_TRANSFORMS)
        self._moving = Mailbox(node, TFMessage, "tf", TRANSFORMS)
        self._heard: dict[str, tuple[float, float]] = {}  # a moving frame's last stamp, and when that came
        self._polled = 0.0  # silences are judged at this time, so that answers agree until the next poll

    def poll(self) -> None:
        self._polled = self._clock.now()
        for mailbox, static in ((self._static, True), (self._moving, False)):
            for link in (link for message in mailbox for link in message.transforms):
                try:
                    add_transforms(self.buffer, SimpleNamespace(transforms=[link]), static)
                except UnusableReading as fault:
                    self._logger.warning(f"ignoring a transform: {fault}", throttle_duration_sec=10.0)
                    continue
                child, stamp = link.child_frame_id.lstrip("/"), stamp_of(link)
                if static:
                    self._heard.pop(child, None)
                elif child not in self._heard or stamp != self._heard[child][0]:
                    self._heard[child] = stamp, self._polled

    def lookup(self, target: str, source: str, stamp: float | None = None) -> Transform:
        """`source`'s pose in `target`, at `stamp` or the latest. Every moving link between them must be alive."""
        try:
            transform = self.buffer.lookup(target, source, stamp, tolerance=self._timeout)
        except TransformError as error:
            topics = f"{self._moving.subscription.topic_name} and {self._static.subscription.topic_name}"
            raise TransformError(f"{error} (on {topics})") from None
        for frame in set(self.buffer.ancestors(target)) ^ set(self.buffer.ancestors(source)):
            if frame in self._heard and (silence := self._polled - self._heard[frame][1]) > self._timeout:
                parent = self.buffer.ancestors(frame)[1]
                raise TransformError(f"the transform from {parent!r} to {frame!r} has been silent for {silence:.1f} s")
        return transform

    def reset(self) -> None:
        self.buffer.clear()
        self._heard.clear()
