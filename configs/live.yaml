# Live cameras: reid-pipeline run live.yaml --serve --metrics 9464
cameras:
  - id: lobby
    # ${NAME} comes from the environment, and may hold any sign. This is a Hikvision camera's substream.
    source: rtsp://viewer:${CAMERA_PASSWORD}@lobby.example/Streaming/Channels/102
    size: [1280, 720]  # the pixels that `ignore` is in, whatever size the camera sends
    ignore: [[[0, 0], [200, 0], [200, 300], [0, 300]]]  # a screen on the wall
  - id: yard
    source: ${YARD_URL}  # the whole URL may be a secret
    offset_s: -1.5  # its pictures arrive 1.5 s later than the others'
  - id: gate
    source: http://gate.example/video.mjpg
  - id: desk
    source: /dev/video0

retention: 7d  # by default pictures and embeddings go after 7 days, and the rest after 30

# To share the cameras between processes, each with its own --cameras and --output:
# store: redis://:${REDIS_PASSWORD}@localhost:6379/0
