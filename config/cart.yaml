# A cart like the MiR100: 0.90 x 0.58 m, with a 270 degree lidar at each of two opposite corners.
robot:
  drive: differential
  footprint: [[0.45, 0.29], [-0.45, 0.29], [-0.45, -0.29], [0.45, -0.29]]
  max_speed: 1.2
  max_reverse_speed: 0.3
  max_turn_rate: 1.2
  max_acceleration: 0.8
  max_turn_acceleration: 2.0
ros:
  lidar: scan
topics:
  scan: [f_scan, b_scan]
frames:
  mounts:  # used only where TF does not have them
    front_laser_link: [0.45, 0.29, 0.2, 0, 0, 0.7854]
    back_laser_link: [-0.45, -0.29, 0.2, 0, 0, -2.3562]
