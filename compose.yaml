# Two nodes on ports 7655 and 7656. This file is untested.
#
#   TOKEN_SECRET=... API_KEY=... DATABASE_PASSWORD=... docker compose up
x-node: &node
  build: .
  restart: unless-stopped
  stop_grace_period: 15s
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_started }
  environment:
    ROLLCALL_AUTH__TOKEN_SECRET: ${TOKEN_SECRET:?32 characters or more}
    ROLLCALL_AUTH__API_KEY: ${API_KEY:?32 characters or more}
    ROLLCALL_DATABASE__URL: postgres://rollcall:${DATABASE_PASSWORD:?letters and digits}@postgres/rollcall
    ROLLCALL_REDIS__URL: redis://redis

services:
  one:
    <<: *node
    ports: ["127.0.0.1:7655:7655"]
  two:
    <<: *node
    ports: ["127.0.0.1:7656:7655"]
  redis:
    image: redis:7
    restart: unless-stopped
    command: ["redis-server", "--save", ""]
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: rollcall
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD:?letters and digits}
    volumes: ["history:/var/lib/postgresql/data"]
    healthcheck:
      test: ["CMD", "pg_isready", "-h", "127.0.0.1", "-U", "rollcall"]
      interval: 2s
      retries: 30

volumes:
  history:
