"""The ROS 2 nodes. Nothing outside this folder imports rclpy."""

NODES = ("occupancy", "tracker", "predictor", "policy")
SANDBOX_NAMESPACE = "/sandbox"  # of everything simulated or replayed
STOCK_FOLLOW_PATH = "stock/follow_path"  # where Nav2's controller server is moved to, out of the way of ours
