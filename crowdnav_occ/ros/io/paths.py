"""Reading a nav_msgs/Path, and writing one that stands for a goal."""

import math

import numpy as np
from nav_msgs.msg import Path
from std_msgs.msg import Header

from crowdnav_occ.errors import UnusableReading
from crowdnav_occ.perception.sensing.messages import positions_from
from crowdnav_occ.perception.sensing.transforms import Transform
from crowdnav_occ.ros.io.outgoing import path_message, pose_message

MAX_PATH_POSES = 100_000


def points_of(path: Path) -> np.ndarray:
    """(n, 3), in the path's frame."""
    if not 0 < len(path.poses) <= MAX_PATH_POSES:
        raise UnusableReading(f"it has {len(path.poses)} poses, not 1 to {MAX_PATH_POSES}")
    return positions_from([stamped.pose for stamped in path.poses])


def route_message(header: Header, points: np.ndarray) -> Path:
    """A path that ends heading the way that it came."""
    message, (dx, dy) = path_message(header, points), points[-1] - points[max(len(points) - 10, 0)]
    message.poses[-1].pose = pose_message(Transform.planar(points[-1, 0], points[-1, 1], math.atan2(dy, dx)))
    return message
