# Somebody in a hurry comes from behind.
walls:
  - [[-8, -1.4], [22, -1.4], [22, 1.4], [-8, 1.4], [-8, -1.4]]
start: [0, 0]
goals: [[13, 0]]
people:
  - {walk: [[-4, 0.1], [21, 0.1]], speed: [1.6, 2.0], after: [0, 1.5]}
