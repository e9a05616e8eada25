# Somebody stands in the middle of a corridor, and does not move.
walls:
  - [[-8, -1.4], [22, -1.4], [22, 1.4], [-8, 1.4], [-8, -1.4]]
start: [0, 0]
goals: [[10, 0]]
people:
  - {stand: [5, 0]}
