# The robot is behind a slow walker in a passage that is too narrow to pass in.
walls:
  - [[-2, -0.65], [18, -0.65], [18, 0.65], [-2, 0.65], [-2, -0.65]]
start: [0, 0]
goals: [[11, 0]]
people:
  - {walk: [[2, 0], [17, 0]], speed: [0.5, 0.8]}
