"""`crowdnav-occ doctor`. Only `listening` needs ROS; the rest judges what was heard."""
