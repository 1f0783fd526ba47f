# PostgreSQL, a gateway and a worker. docs/deploying.md has the steps.
# Beside this file, .env holds POSTGRES_PASSWORD, gateway.env the chat tokens, and worker.env the model keys.
name: patchbay

x-patchbay: &patchbay
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  restart: unless-stopped
  cap_drop: [ALL]
  logging:
    driver: local

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: patchbay
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put POSTGRES_PASSWORD in deploy/.env, made with openssl rand -hex 24}
    volumes: [postgres:/var/lib/postgresql/data]
    networks: [database]
    shm_size: 256mb
    healthcheck:
      # Over TCP, since the server that sets up a new volume listens only on its socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=patchbay]
      interval: 5s
      start_period: 1m

  gateway:
    <<: *patchbay
    command: [gateway]
    depends_on:
      postgres:
        condition: service_healthy
    env_file: gateway.env
    environment:
      PATCHBAY_DATABASE_URL: postgres://patchbay:${POSTGRES_PASSWORD}@postgres/patchbay
    volumes: [gateway:/var/lib/patchbay]
    networks: [database, link]
    ports: ["127.0.0.1:7420:7420"]
    read_only: true
    tmpfs: [/tmp]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 30s
    healthcheck:
      test:
        - CMD
        - node
        - --eval
        - "fetch('http://127.0.0.1:7420/readyz?exclude=platforms').then(({ ok }) => process.exit(ok ? 0 : 1))"
      interval: 15s
      start_period: 1m

  worker:
    <<: *patchbay
    command: [worker]
    # It redials by itself. This only makes it stop first, so that it drains while the gateway is still there.
    depends_on: [gateway]
    env_file: worker.env
    environment:
      PATCHBAY_GATEWAY_URL: http://gateway:7420
      # The link never leaves this machine.
      PATCHBAY_ALLOW_PLAIN_HTTP: "true"
    volumes: [worker:/var/lib/patchbay]
    networks: [link]
    # The sandbox makes user namespaces and mounts a /proc of its own, which Docker's defaults forbid. Without the
    # last three lines, commands run with no sandbox and can read the model keys.
    security_opt:
      - no-new-privileges:true
      - seccomp=unconfined
      - apparmor=unconfined
      - systempaths=unconfined
    # A stop takes at most 40 s more than PATCHBAY_DRAIN_SECONDS.
    stop_grace_period: 90s

networks:
  database:
    internal: true
  link:

volumes:
  postgres:
  gateway:
  worker:
