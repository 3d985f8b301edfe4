# A site whose layout is known. Every hint is optional, and each rules out some wrong links.
cameras:
  - id: lobby-east
    source: lobby-east.mp4
    # Image pixels -> metres on the floor. Cameras that share a view must share the floor's axes too.
    homography: [[0.012, 0.001, -3.8], [0, 0.031, -6.2], [0, 0.0016, 1]]
    ignore:  # a box whose centre lies in one of these polygons is dropped
      - [[1040, 80], [1260, 80], [1260, 420], [1040, 420]]  # a mirror
  - id: lobby-west
    source: lobby-west.mp4
    homography: [[-0.011, 0.002, 9.4], [0, -0.018, 14.1], [0, 0.0014, 1]]
  - id: car-park
    source: car-park.mp4

overlaps:  # once this is given, no other cameras share a view
  - [lobby-east, lobby-west]

transits:  # how long the walk takes, either way
  - {between: [lobby-west, car-park], min_s: 20, max_s: 120}
