# Unitree Go2 with a driver that takes Twist, and a lidar of your own. For go2_ros2_sdk's, use the preset go2_sdk.
# For a 3D lidar's cloud, set ros.lidar to points and name its topic.
robot:
  drive: holonomic
  footprint: [[0.36, 0.2], [-0.45, 0.2], [-0.45, -0.2], [0.36, -0.2]]  # with room for the legs' stride
  max_speed: 0.6  # it applies in every direction, and the Go2 is slowest sideways
  max_reverse_speed: 0.3
  max_turn_rate: 1.5
  max_acceleration: 1.0
  max_turn_acceleration: 3.0
  command_delay: 0.2
ros:
  lidar: scan
  stamped_commands: false
  stop_turn_rate: 0.001  # go2_ros2_sdk drops a command that is all zero
