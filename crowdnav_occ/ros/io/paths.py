"""Reading a nav_msgs/Path."""

import numpy as np
from nav_msgs.msg import Path

from crowdnav_occ.errors import UnusableReading
from crowdnav_occ.perception.sensing.messages import positions_from

MAX_PATH_POSES = 100_000


def points_of(path: Path) -> np.ndarray:
    """(n, 3), in the path's frame."""
    if not 0 < len(path.poses) <= MAX_PATH_POSES:
        raise UnusableReading(f"it has {len(path.poses)} poses, not 1 to {MAX_PATH_POSES}")
    return positions_from([stamped.pose for stamped in path.poses])
