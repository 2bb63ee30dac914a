# drover with Postgres and a Temporal server. docs/deploying.md says which files to put beside this one.

x-drover: &drover
  build:
    context: ../..
    dockerfile: deploy/docker/Dockerfile
  restart: unless-stopped
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 90s
  env_file: .env
  environment:
    VAST_API_KEY_FILE: ${VAST_API_KEY_FILE-/run/secrets/vast-api-key}
    DROVER_TOKEN_FILE: /run/secrets/drover-token
    DATABASE_URL_FILE: /run/secrets/database-url
    TEMPORAL_ADDRESS: temporal:7233
    DROVER_TEMPORAL_UI_URL: http://127.0.0.1:8233
  secrets: [vast-api-key, drover-token, database-url]
  depends_on:
    temporal-namespace: { condition: service_completed_successfully }

x-temporal-setup: &temporal-setup
  image: temporalio/admin-tools:1.31.0
  entrypoint: [sh, /temporal-setup.sh]
  volumes: ["./temporal-setup.sh:/temporal-setup.sh:ro"]
  restart: on-failure

services:
  api:
    <<: *drover
    command: [api]
    # Put a TLS proxy in front of 1235, and name it in DROVER_NODE_URL.
    ports: ["127.0.0.1:1235:1235", "127.0.0.1:1236:1236"]
    healthcheck:
      test: [CMD, node, -e, "fetch('http://127.0.0.1:1236/readyz').then((reply) => process.exit(reply.ok ? 0 : 1))"]
      interval: 30s

  worker:
    <<: *drover
    command: [worker]

  postgres:
    image: postgres:16
    restart: unless-stopped
    environment:
      POSTGRES_USER: drover
      POSTGRES_PASSWORD_FILE: /run/secrets/postgres-password
    secrets: [postgres-password]
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, drover]
      interval: 2s
      retries: 60

  temporal-schema:
    <<: *temporal-setup
    command: [schema]
    secrets: [postgres-password]
    depends_on:
      postgres: { condition: service_healthy }

  temporal:
    image: temporalio/server:1.31.0
    restart: unless-stopped
    # The image takes the password only as a variable.
    entrypoint: [sh, -c, "POSTGRES_PWD=$$(cat /run/secrets/postgres-password) exec /etc/temporal/entrypoint.sh"]
    environment:
      DB: postgres12
      DB_PORT: "5432"
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: drover
      BIND_ON_IP: 0.0.0.0
      DYNAMIC_CONFIG_FILE_PATH: /etc/temporal/tuning.yaml
    secrets: [postgres-password]
    volumes: ["./temporal-tuning.yaml:/etc/temporal/tuning.yaml:ro"]
    ports: ["127.0.0.1:7233:7233"]
    depends_on:
      temporal-schema: { condition: service_completed_successfully }

  temporal-namespace:
    <<: *temporal-setup
    command: [namespace]
    depends_on:
      temporal: { condition: service_started }

  temporal-ui:
    image: temporalio/ui:2.49.1
    restart: unless-stopped
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    ports: ["127.0.0.1:8233:8080"]

volumes:
  postgres: {}

secrets:
  vast-api-key: { file: secrets/vast-api-key }
  drover-token: { file: secrets/drover-token }
  database-url: { file: secrets/database-url }
  postgres-password: { file: secrets/postgres-password }
