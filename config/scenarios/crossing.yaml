# Somebody crosses the robot's way on open ground.
start: [0, 0]
goals: [[10, 0]]
people:
  - {walk: [[5, -6], [5, 8]], after: [0, 1.5]}
