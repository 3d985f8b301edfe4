# Runs that name one Redis database share their ids. Give each run its own --output.
store: redis://localhost:6379/0  # to keep a password out of this file: --set store="$REDIS_URL"

cameras:
  - id: lobby
    source: lobby.mp4
  - id: hall
    source: hall.mp4

detector:
  model: facebook/detr-resnet-50  # Apache-licensed, from Hugging Face; it wants a GPU
identity:
  revise: false  # a track keeps the id first announced, for a consumer that cannot take corrections
results:
  crops: false  # no pictures of people in the results or in Redis
