"""The ROS 2 nodes. `presets` and `settings` work without ROS; nothing outside this folder imports rclpy."""

NODES = ("occupancy", "tracker", "predictor", "policy")
SANDBOX_NAMESPACE = "/sandbox"  # of everything simulated or replayed
