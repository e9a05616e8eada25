# Clearpath Jackal on Jazzy; launch with namespace:= the robot's. On Humble, set ros.stamped_commands to false.
# With a 3D lidar, set ros.lidar to points.
robot:
  drive: differential
  footprint: [[0.254, 0.215], [-0.254, 0.215], [-0.254, -0.215], [0.254, -0.215]]
  max_speed: 2.0
  max_reverse_speed: 0.3
  max_turn_rate: 4.0
  max_acceleration: 2.0
  max_turn_acceleration: 6.0
control:
  speed_cap: 1.2  # walking pace; it can be raised while driving
ros:
  lidar: scan
  stamped_commands: true
topics:
  scan: sensors/lidar2d_0/scan
  points: sensors/lidar3d_0/points
  odom: platform/odom/filtered
