# Somebody comes round a corner that the lidar cannot see past.
walls:
  - [[-4, -1.1], [8.1, -1.1], [8.1, 11], [5.9, 11], [5.9, 1.1], [-4, 1.1], [-4, -1.1]]
start: [0, 0]
goals: [[7, 7]]
people:
  - {walk: [[6.7, 9], [6.7, 0.3], [-3, 0.3]], after: [0, 1.5]}
