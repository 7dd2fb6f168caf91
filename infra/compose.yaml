# Set POSTGRES_PASSWORD, PREFECT_AUTH (user:password), FIRESIFT_REGION and any other FIRESIFT_*
# variables in infra/.env, then:
#   docker compose -f infra/compose.yaml up -d
name: firesift

# Each service gets a tag of its own, since two builds can't write one. They share all layers.
x-image: &image
  build:
    context: ..
    dockerfile: infra/Dockerfile
    args:
      EXTRAS: ${EXTRAS:-}
  restart: unless-stopped
  init: true

services:
  database:
    image: postgres:16
    restart: unless-stopped
    environment:
      POSTGRES_USER: prefect
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password of letters and digits}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: ["CMD", "pg_isready", "-U", "prefect"]
      interval: 5s
      retries: 20

  server:
    <<: *image
    command: ["prefect", "server", "start", "--host", "0.0.0.0"]
    environment:
      PREFECT_SERVER_DATABASE_CONNECTION_URL: postgresql+asyncpg://prefect:${POSTGRES_PASSWORD:?}@database/prefect
      PREFECT_SERVER_API_AUTH_STRING: ${PREFECT_AUTH:?choose user:password}
      PREFECT_SERVER_UI_API_URL: http://127.0.0.1:4200/api
      PREFECT_SERVER_UI_STATIC_DIRECTORY: /home/firesift/ui
    ports: ["127.0.0.1:4200:4200"]
    depends_on:
      database: { condition: service_healthy }
    healthcheck:
      test: ["CMD", "python", "-c", "import urllib.request as u; u.urlopen('http://127.0.0.1:4200/api/health')"]
      interval: 10s
      retries: 30

  worker:
    <<: *image
    command: ["sh", "infra/worker.sh"]
    # Only the worker reads this file, which holds its keys.
    env_file:
      - { path: .env, required: false }
    environment:
      POSTGRES_PASSWORD: ""  # also in that file, and not the worker's to know
      PREFECT_API_URL: http://server:4200/api
      PREFECT_API_AUTH_STRING: ${PREFECT_AUTH:?}
      # These four may also come from the shell.
      FIRESIFT_REGION: ${FIRESIFT_REGION:?a country or a box}
      FIRESIFT_FIRMS_KEY: ${FIRESIFT_FIRMS_KEY:-}
      FIRESIFT_ALERT_URLS: ${FIRESIFT_ALERT_URLS:-}
      FIRESIFT_HEARTBEAT: ${FIRESIFT_HEARTBEAT:-}
    volumes: ["workspace:/data"]
    depends_on:
      server: { condition: service_healthy }

volumes:
  database:
  workspace:
