"""What the `follow_path` server and the policy node tell each other.

The server keeps saying which path it wants followed, and the policy node keeps saying how that is going, so each
notices when the other has died. A path is known by its ticket; ticket 0 is no path.
"""

import json
from dataclasses import asdict, dataclass, field
from enum import IntEnum

import numpy as np
from rclpy.qos import QoSProfile
from rclpy.time import Time
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header, String

from crowdnav_occ.errors import UnusableReading
from crowdnav_occ.ros.io.paths import MAX_PATH_POSES
from crowdnav_occ.ros.io.records import records_from, records_message

REQUESTS, REPORTS = "crowdnav/follow_path/request", "crowdnav/follow_path/report"
IN_ORDER = QoSProfile(depth=20)
PERIOD = 0.1  # s between messages, either way
_POSE = np.dtype([(name, "f8") for name in ("x", "y", "z", "final_heading")])


class ErrorCode(IntEnum):
    """FollowPath's, which Humble's action does not define. Nav2's trees try a recovery after 100 and 104 to 106."""

    NONE = 0
    UNKNOWN = 100
    INVALID_CONTROLLER = 101
    TF_ERROR = 102
    INVALID_PATH = 103
    FAILED_TO_MAKE_PROGRESS = 105
    NO_VALID_CONTROL = 106
    CONTROLLER_TIMED_OUT = 107


@dataclass(frozen=True, eq=False)
class Request:
    """Its points are left out once the policy node has them."""

    ticket: int = 0
    frame: str = ""
    points: np.ndarray = field(default_factory=lambda: np.empty((0, 3)))
    heading: float = 0.0

    def message(self) -> PointCloud2:
        poses = np.column_stack([self.points, np.full(len(self.points), self.heading)])
        header = Header(stamp=Time(nanoseconds=self.ticket).to_msg(), frame_id=self.frame)
        return records_message(header, poses.view(_POSE).ravel())

    @classmethod
    def read(cls, message: PointCloud2) -> "Request":
        poses = records_from(message, _POSE, MAX_PATH_POSES).view("f8").reshape(-1, 4)
        ticket = Time.from_msg(message.header.stamp).nanoseconds
        return cls(ticket, message.header.frame_id, poses[:, :3], poses[-1, 3] if len(poses) else 0.0)


@dataclass(frozen=True)
class Report:
    ticket: int
    distance: float = 0.0  # m left
    speed: float = 0.0
    error_code: int | None = None  # once it has ended
    reason: str = ""

    def message(self) -> String:
        return String(data=json.dumps(asdict(self)))

    @classmethod
    def read(cls, message: String) -> "Report":
        try:
            return cls(**json.loads(message.data))
        except (ValueError, TypeError):
            raise UnusableReading(f"{message.data!r:.60} is not a report") from None
