# Any base that drives forwards and turns. Set your own radius and limits.
robot:
  drive: differential
  radius: 0.3
  max_speed: 1.0
  max_reverse_speed: 0.3
  max_turn_rate: 2.0
  max_acceleration: 2.0
  max_turn_acceleration: 4.0
