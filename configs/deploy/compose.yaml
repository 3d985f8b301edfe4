# Put cameras.yaml beside this file, and a .env with REDIS_PASSWORD, REID_PIPELINE_TOKEN and the cameras' variables.
# Then: docker compose up --detach
name: reid

services:
  pipeline:
    build: {context: ../.., dockerfile: configs/deploy/Dockerfile}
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
    env_file: .env
    volumes: ["./cameras.yaml:/config/cameras.yaml:ro", "pipeline:/data"]
    ports: ["127.0.0.1:8000:8000", "127.0.0.1:9464:9464"]
    depends_on: [redis]
    restart: unless-stopped
    stop_grace_period: 40s
    logging: {driver: local}  # which rotates

  redis:
    image: redis:7.4
    command: [--appendonly, "yes", --appendfsync, always, --requirepass, "${REDIS_PASSWORD:?set it in .env}"]
    volumes: ["redis:/data"]
    restart: unless-stopped
    logging: {driver: local}

volumes:
  pipeline:
  redis:
