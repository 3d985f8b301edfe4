# Your own detector's or tracker's MOTChallenge files in place of ours. No detector is loaded.
# With a header, the columns can be any: frame,track_id,x1,y1,x2,y2,confidence,class_name
cameras:
  - id: lobby
    source: lobby.mp4
    boxes: tracks/lobby.txt  # rows with ids are kept as tracks; rows whose id is -1 are tracked
  - id: hall
    source: recordings/hall
    boxes: detections/hall  # a <video name>.txt for each video, with frames from 1 in each
