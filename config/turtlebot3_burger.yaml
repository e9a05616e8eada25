# TurtleBot 3 Burger on Jazzy. On Humble, set ros.stamped_commands to false.
robot:
  drive: differential
  footprint: [[0.04, 0.09], [-0.105, 0.09], [-0.105, -0.09], [0.04, -0.09]]  # the origin is on the axle, near the front
  max_speed: 0.22
  max_reverse_speed: 0.1
  max_turn_rate: 2.84
  max_acceleration: 1.0
  max_turn_acceleration: 3.2
  command_delay: 0.25  # its lidar takes 0.2 s over a scan
perception:
  zero_is_no_return: true  # as the LDS drivers report open space
ros:
  lidar: scan
  stamped_commands: true
