# Two replicas behind HAProxy, sharing Valkey:
#   DIALTONGUE_API_KEY=$(openssl rand -hex 24) docker compose -f deploy/compose.yaml up --build
name: dialtongue

x-replica: &replica
  build:
    context: ..
    dockerfile: deploy/Dockerfile
    args:
      BAKE: auto
  environment:
    DIALTONGUE_API_KEY: ${DIALTONGUE_API_KEY:?set it to 16 or more characters}
    DIALTONGUE_REDIS_URL: redis://valkey:6379
    DIALTONGUE_GRACE_SECONDS: "60"
    DIALTONGUE_LOG_FORMAT: json
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 65s
  restart: unless-stopped
  depends_on: [valkey]

services:
  replica-1: *replica
  replica-2: *replica
  valkey:
    image: valkey/valkey:8-alpine
    command: [valkey-server, --appendonly, "yes"]
    volumes: ["valkey:/data"]
    restart: unless-stopped
  haproxy:
    image: haproxy:3.0-alpine
    environment:
      BIND_HOST: 0.0.0.0
    volumes: ["./haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro"]
    ports: ["127.0.0.1:50051:50051", "127.0.0.1:8080:8080"]
    restart: unless-stopped
    depends_on: [replica-1, replica-2]

volumes:
  valkey:
