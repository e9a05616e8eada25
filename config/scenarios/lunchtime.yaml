# A delivery round past a canteen: from the store to the office and back, clear of a wet floor.
walls:
  - [[0, 0], [24, 0], [24, 11], [0, 11], [0, 0]]
  - [[0, 4], [3, 4]]  # the corridor's far side, with three doors
  - [[4.3, 4], [10.5, 4]]
  - [[13, 4], [19.5, 4]]
  - [[20.8, 4], [24, 4]]
  - [[7, 4], [7, 11]]
  - [[17, 4], [17, 11]]
posts:
  - [9.5, 8, 0.5]
  - [14.5, 8, 0.5]
places:
  store: [3, 8]
  office: [21, 8]
  canteen: [12, 9.5]
  stairs: [1, 1.5]
  lifts: [23, 1.5]
start: store
goals: [office, store]
keep_outs:
  - [[15, 2.4], [17, 2.4], [17, 4], [15, 4]]
people:
  - {flow: [stairs, canteen], per_minute: 6}
  - {flow: [canteen, lifts], per_minute: 3, group: 2}
  - {stand: [8, 1], group: 2}
