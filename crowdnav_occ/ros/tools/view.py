"""The shipped RViz file, fitted to one robot."""

import copy
from typing import Any

from crowdnav_occ.config import read_yaml
from crowdnav_occ.paths import shipped

VIEW = "crowdnav/view"  # where the viewer node publishes


def fitted_view(fixed_frame: str, base_frame: str, lidar_topics: list[str], nav2: bool) -> dict[str, Any]:
    """`lidar_topics` are the nodes' names for them, such as scan and scan_2."""
    view = read_yaml(shipped("rviz") / "crowdnav.rviz")
    manager = view["Visualization Manager"]
    manager["Global Options"]["Fixed Frame"] = fixed_frame
    manager["Views"]["Current"]["Target Frame"] = base_frame
    displays = {display["Topic"]["Value"]: display for display in manager["Displays"] if "Topic" in display}
    for name in ("grid", "hidden_people"):  # the viewer takes them down when they are stale
        displays[f"crowdnav/{name}"]["Topic"]["Value"] = f"{VIEW}/{name}"
    for topic in (topic for topic in lidar_topics if topic not in displays):
        display = copy.deepcopy(displays[topic.partition("_")[0]])
        display["Name"] = display["Topic"]["Value"] = topic
        manager["Displays"].append(display)
    if nav2:
        view["Panels"].append({"Class": "nav2_rviz_plugins/Navigation 2", "Name": "Navigation 2"})
        manager["Tools"].append({"Class": "nav2_rviz_plugins/GoalTool"})
    return view
