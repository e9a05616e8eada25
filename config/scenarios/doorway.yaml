# Somebody comes the other way through a door.
walls:
  - [[-2, -3], [12, -3], [12, 3], [-2, 3], [-2, -3]]
  - [[5, -3], [5, -0.55]]
  - [[5, 0.55], [5, 3]]
start: [0, -1]
goals: [[10, 1]]
people:
  - {walk: [[10, -2], [6, 0], [4, 0], [-1, 2]], after: [0, 2.5]}
