"""The ROS 2 nodes. `presets` and `settings` work without ROS; nothing outside this folder imports rclpy."""
