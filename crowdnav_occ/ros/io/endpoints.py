"""Quality of service, and a subscription that is read on demand."""

from collections.abc import Callable, Iterator
from typing import Any

from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription, SubscriptionEventCallbacks

from crowdnav_occ.datatypes import MAX_LIDARS
from crowdnav_occ.perception.sensing.messages import Message

NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)  # matches every publisher, and never queues
READINGS = QoSProfile(depth=MAX_LIDARS, reliability=ReliabilityPolicy.BEST_EFFORT)  # lidars may share a topic
RELIABLE = QoSProfile(depth=1)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
TRANSFORMS = QoSProfile(depth=100, reliability=ReliabilityPolicy.BEST_EFFORT)
STATIC_TRANSFORMS = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def subscribe(
    node: Node, kind: type, topic: str, callback: Callable[[Message], Any], qos: QoSProfile = NEWEST, **options: Any
) -> Subscription:
    """Without rclpy's watch for mismatched QoS, which each turn of the executor pays for."""
    unwatched = SubscriptionEventCallbacks(use_default_callbacks=False)
    return node.create_subscription(kind, topic, callback, qos, event_callbacks=unwatched, **options)


class _NeverExecuted(MutuallyExclusiveCallbackGroup):
    def can_execute(self, entity: Any) -> bool:
        return False


class Mailbox:
    """Iterating takes the messages that have arrived; arriving wakes nobody.

    Waking rclpy's executor costs far more than reading a message, and odometry and TF can come at hundreds of hertz.
    """

    def __init__(self, node: Node, kind: type, topic: str, qos: QoSProfile = NEWEST) -> None:
        self.subscription = subscribe(node, kind, topic, lambda _: None, qos, callback_group=_NeverExecuted())

    def __iter__(self) -> Iterator[Message]:
        return waiting_messages(self.subscription)


def waiting_messages(subscription: Subscription) -> Iterator[Message]:
    for _ in range(subscription.qos_profile.depth):  # bounded, so that a flood cannot hold the node
        with subscription.handle:
            taken = subscription.handle.take_message(subscription.msg_type, False)
        if taken is None:
            return
        yield taken[0]
