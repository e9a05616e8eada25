"""A goal of an action server, which ends once, whenever it is told to."""

from typing import Any

from rclpy.action.server import ServerGoalHandle
from rclpy.node import Node
from rclpy.task import Future

from crowdnav_occ.perception.sensing.messages import Message


class ServedGoal:
    """It holds no thread while it lasts. `action` is its type, such as FollowPath."""

    def __init__(self, node: Node, action: Any, handle: ServerGoalHandle) -> None:
        self.handle, self._action = handle, action
        self._ending = Future(executor=node.executor)
        handle.execute(self._conclude)

    @property
    def has_ended(self) -> bool:
        return bool(self._ending.done())

    def end(self, error_code: int, reason: str) -> None:
        """Succeeded if there is no error; otherwise cancelled if the client asked for that, or else aborted."""
        if not self.has_ended:
            self._ending.set_result((error_code, reason))

    async def _conclude(self, handle: ServerGoalHandle) -> Message:
        error_code, reason = await self._ending
        result = self._action.Result()
        if not error_code:
            handle.succeed()
        elif handle.is_cancel_requested:
            handle.canceled()
        else:
            handle.abort()
            if hasattr(result, "error_msg"):  # Humble's results are empty
                result.error_code, result.error_msg = int(error_code), reason
        return result
