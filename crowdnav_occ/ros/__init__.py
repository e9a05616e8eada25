"""The ROS 2 nodes. Nothing outside this folder imports rclpy."""

NODES = ("occupancy", "tracker", "predictor", "policy")
SANDBOX_NAMESPACE = "/sandbox"  # of everything simulated or replayed
