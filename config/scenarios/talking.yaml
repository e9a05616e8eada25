# Two people are talking, one on either side of the direct way.
start: [0, 0]
goals: [[10, 0]]
people:
  - {stand: [5, 0.75]}
  - {stand: [5, -0.75]}
