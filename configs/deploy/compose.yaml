# Put cameras.yaml beside this file, and a file named secrets, with a NAME=value line for REDIS_PASSWORD,
# REID_PIPELINE_TOKEN and each of the cameras' variables. A value is all that follows the first =, so use no quotes.
# Models of your own go in a folder named weights beside it. The image holds those that cameras.yaml names.
# Then, with Compose 2.30 or later: docker compose up --build --detach
name: reid

x-secrets: &secrets
  # A .env serves too, but Compose also parses that for itself: it refuses some signs there, and prints what follows a $.
  - {path: .env, format: raw, required: false}
  - {path: secrets, format: raw, required: false}

services:
  pipeline:
    build:
      context: ../..
      dockerfile: configs/deploy/Dockerfile
      args: {PREPARE: configs/deploy/cameras.yaml}
    # For a second process, copy this service, and give each its own volume, ports and --cameras.
    command:
      - run
      - /config/cameras.yaml
      - --set=store=redis://:$${REDIS_PASSWORD}@redis:6379/0
      - --output=/data/results
      - --log=json
      - --metrics=0.0.0.0:9464
      - --serve
      - --host=0.0.0.0
    env_file: *secrets
    volumes: ["./cameras.yaml:/config/cameras.yaml:ro", "pipeline:/data"]
    ports: ["127.0.0.1:8000:8000", "127.0.0.1:9464:9464"]
    depends_on: [redis]
    restart: unless-stopped
    stop_grace_period: 40s
    logging: {driver: local}  # which rotates

  redis:
    image: redis:7.4
    # The container's shell fills the password in, so that Compose never interprets it.
    command:
      - sh
      - -c
      - >-
        exec docker-entrypoint.sh redis-server --appendonly yes --appendfsync always
        --requirepass "$${REDIS_PASSWORD:?set it in the file named secrets}"
    env_file: *secrets
    volumes: ["redis:/data"]
    restart: unless-stopped
    logging: {driver: local}

volumes:
  pipeline:
  redis:
