"""An action server that hears cancellations while it is still reading a large goal."""

from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

from rclpy.action import ActionServer

_POLL = 0.005  # s


class PromptActionServer(ActionServer):
    """rclpy takes 20 to 40 ms to read 1,000 poses, under a lock that cancellations need too, so a goal is read aside.

    Every callback still runs in the executor's thread. `overtaken` says that a cancellation came while the newest goal
    was being read.
    """

    def __init__(self, *args: Any, **options: Any) -> None:
        self.overtaken = False
        self._reader = ThreadPoolExecutor(1)
        super().__init__(*args, **options)

    def take_data(self) -> dict[str, Any]:
        has_goal, self._is_goal_request_ready = self._is_goal_request_ready, False  # type: ignore[has-type]
        taken: dict[str, Any] = super().take_data()
        if has_goal:
            kind = self.action_type.Impl.SendGoalService.Request
            taken["reading"] = self._reader.submit(self._handle.take_goal_request, kind)
        return taken

    async def execute(self, taken_data: dict[str, Any]) -> None:
        if reading := taken_data.pop("reading", None):
            self.overtaken = False
            while not wait([reading], _POLL).done:
                kind = self.action_type.Impl.CancelGoalService.Request
                cancellation = taken_data.pop("cancel", None) or self._handle.take_cancel_request(kind)
                if all(cancellation):
                    self.overtaken = True
                    await super().execute({"cancel": cancellation})
            if all(reading.result()):
                taken_data["goal"] = reading.result()
        await super().execute(taken_data)
