# Somebody walks straight at the robot in a corridor.
walls:
  - [[-8, -1.4], [22, -1.4], [22, 1.4], [-8, 1.4], [-8, -1.4]]
start: [0, 0]
goals: [[12, 0]]
people:
  - {walk: [[14, 0], [-6, 0]], after: [0, 2]}
