# Hanying on a schedule. Set HANYING_PASSWORD and POSTGRES_PASSWORD in .env first; see docs/scheduling.md.
name: hanying

x-image: &image
  build: .
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-no-telemetry: &no-telemetry
  DO_NOT_TRACK: "1"
  PREFECT_SERVER_ANALYTICS_ENABLED: "false"
  PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY: "false"
  PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS: "false"
  PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT: "false"

x-client: &client
  <<: *image
  env_file: # for the secrets that a config names, such as a corpus's token
    - { path: .env, required: false }
  environment:
    <<: *no-telemetry
    POSTGRES_PASSWORD: "" # that one is the server's alone
    PREFECT_API_URL: http://server:4200/api
    PREFECT_API_AUTH_STRING: &login hanying:${HANYING_PASSWORD:?choose a password for the UI and the API}
    PREFECT_WORKER_QUERY_SECONDS: "2"
    PREFECT_WORKER_WEBSERVER_HOST: 127.0.0.1
    PREFECT_WORKER_WEBSERVER_PORT: "8080"
    HANYING_ARTIFACTS: /artifacts
  working_dir: /project
  volumes:
    - artifacts:/artifacts
    - ${HANYING_PROJECT:-./configs}:/project:ro
  networks: [api]

x-worker: &worker
  <<: *client
  restart: unless-stopped
  shm_size: 2gb
  stop_grace_period: 1m # a training saves first
  depends_on:
    deploy: { condition: service_completed_successfully }
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8080/health')"]
    interval: 30s
    start_period: 1m

services:
  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: prefect
      POSTGRES_DB: prefect
      POSTGRES_PASSWORD: &database-password ${POSTGRES_PASSWORD:?choose a password for the database}
    volumes:
      - database:/var/lib/postgresql/data
    networks: [database]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --port=5432, --username=prefect]
      interval: 5s
      retries: 20

  server:
    <<: *image
    restart: unless-stopped
    command: [prefect, server, start]
    environment:
      <<: *no-telemetry
      PREFECT_SERVER_API_HOST: 0.0.0.0
      PREFECT_SERVER_API_PORT: "4200"
      # Whoever reaches the API can run commands on the workers.
      PREFECT_SERVER_API_AUTH_STRING: *login
      PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS: http://127.0.0.1:4200
      PREFECT_SERVER_UI_API_URL: /api
      PREFECT_SERVER_UI_STATIC_DIRECTORY: /home/hanying/ui
      PREFECT_SERVER_DATABASE_CONNECTION_URL: postgresql+asyncpg://prefect@postgres:5432/prefect
      PGPASSWORD: *database-password # outside the URL, so that it may hold any character
    ports:
      - 127.0.0.1:4200:4200
    networks: [api, database]
    depends_on:
      postgres: { condition: service_healthy }
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:4200/api/ready')"]
      interval: 5s
      start_period: 3m

  deploy:
    <<: *client
    command: [hanying, deploy, "${HANYING_CONFIG:-starter}"]
    depends_on:
      server: { condition: service_healthy }

  cpu-worker:
    <<: *worker
    command: [python, -P, -m, hanying.flows.container, prefect, worker, start, --pool, cpu, --type, process, --with-healthcheck]

  gpu-worker:
    <<: *worker
    profiles: [gpu]
    command: [python, -P, -m, hanying.flows.container, prefect, worker, start, --pool, gpu, --type, process, --with-healthcheck, --limit, "1"]
    deploy:
      resources:
        reservations:
          devices:
            - { driver: nvidia, count: all, capabilities: [gpu] }

volumes:
  artifacts:
  database:

networks:
  api:
  database:
    internal: true
