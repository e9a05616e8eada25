"""Gazebo as the nodes' robot: the bridge, a world to play in, and episodes in lock-step."""
