# docker compose up                               one server, on localhost:8000
# docker compose --profile gpu up gpu             one server with a GPU, on localhost:8001
# docker compose --profile cluster up balancer    replicas behind HAProxy, on localhost:8080

name: mien

x-locked-down: &locked-down
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  stop_grace_period: 30s
  logging: {driver: local} # it rotates

x-settings: &settings
  MIEN_API_KEYS: ${MIEN_API_KEYS:-}
  MIEN_ALLOWED_ORIGINS: ${MIEN_ALLOWED_ORIGINS:-}
  MIEN_DISABLE: ${MIEN_DISABLE:-}
  MIEN_WORKERS: ${MIEN_WORKERS:-}

services:
  mien:
    <<: *locked-down
    build: {context: ., target: cpu}
    environment: *settings
    ports: ["127.0.0.1:8000:8000"]

  gpu:
    <<: *locked-down
    profiles: [gpu]
    build: {context: ., target: cuda}
    environment: *settings
    ports: ["127.0.0.1:8001:8000"]
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

  replica:
    <<: *locked-down
    profiles: [cluster]
    build: {context: ., target: cpu}
    environment:
      <<: *settings
      MIEN_WORKERS: ${MIEN_WORKERS:-2} # replicas share the host's cores
      MIEN_DRAIN_SECONDS: 3 # time for the balancer to see that a replica is stopping
    deploy:
      replicas: ${MIEN_REPLICAS:-2}

  balancer:
    <<: *locked-down
    profiles: [cluster]
    image: haproxy:3.0-alpine
    command: [haproxy, -f, /etc/mien/haproxy.cfg, -f, /etc/mien/compose-replicas.cfg]
    environment:
      MIEN_BALANCER_BIND: ":8080"
    volumes: ["./deploy:/etc/mien:ro"]
    ports: ["127.0.0.1:8080:8080"]
    depends_on:
      replica: {condition: service_healthy}
