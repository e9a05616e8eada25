# TurtleBot 4 on Jazzy. On Humble, set ros.stamped_commands to false.
robot:
  drive: differential
  radius: 0.175
  max_speed: 0.306  # 0.46 with the Create 3's safety_override set to full
  max_reverse_speed: 0.0  # the Create 3 refuses to back up more than a few centimetres
  max_turn_rate: 1.9
  max_acceleration: 0.9
  max_turn_acceleration: 3.2
  command_delay: 0.15
ros:
  lidar: scan
  stamped_commands: true
