# The robot comes up behind a slow walker, with room to pass.
walls:
  - [[-8, -1.4], [22, -1.4], [22, 1.4], [-8, 1.4], [-8, -1.4]]
start: [0, 0]
goals: [[15, 0]]
people:
  - {walk: [[2.5, -0.3], [21, -0.3]], speed: [0.3, 0.5]}
