# A Prefect server on PostgreSQL, a store on SeaweedFS, one worker and its monitor.
# See docs/operating.md.
#
# Set PREFECT_PASSWORD, POSTGRES_PASSWORD, S3_PASSWORD and INBOX, the input directory.
# Then run: docker compose -f deployments/compose.yaml up --build
#
# The UI is at http://127.0.0.1:4200; sign in as nutgraf:PREFECT_PASSWORD.

name: nutgraf

x-nutgraf: &nutgraf
  build:
    context: ..
    dockerfile: deployments/Dockerfile
  init: true
  restart: unless-stopped

x-s3-credentials: &s3-credentials
  AWS_ACCESS_KEY_ID: nutgraf
  AWS_SECRET_ACCESS_KEY: ${S3_PASSWORD:?}

x-prefect-client: &prefect-client
  PREFECT_API_URL: http://server:4200/api
  PREFECT_API_AUTH_STRING: nutgraf:${PREFECT_PASSWORD:?}
  PREFECT_UI_URL: http://127.0.0.1:4200
  NUTGRAF_WEBHOOK: ${NUTGRAF_WEBHOOK:-}

services:
  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: prefect
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      test: pg_isready --host 127.0.0.1 --username prefect
      interval: 5s

  s3:
    image: chrislusf/seaweedfs:4.18
    init: true
    restart: unless-stopped
    # Only S3 listens beyond the container's loopback: the other components have no authentication.
    entrypoint:
      - sh
      - -c
      - |
        until echo s3.bucket.create -name news | weed shell -master=127.0.0.1:9333 | grep created
        do sleep 1; done &
        exec weed server -dir=/data -ip=127.0.0.1 -volume.max=0 -master.volumeSizeLimitMB=1024 \
          -master.telemetry=false -s3 -s3.ip.bind=0.0.0.0 -s3.port=9000 -s3.port.iceberg=0
    environment:
      <<: *s3-credentials
    ports: ["127.0.0.1:9000:9000"]
    volumes: [s3:/data]

  server:
    <<: *nutgraf
    command: prefect server start --host 0.0.0.0
    environment:
      PREFECT_SERVER_DATABASE_DRIVER: postgresql+asyncpg
      PREFECT_SERVER_DATABASE_HOST: postgres
      PREFECT_SERVER_DATABASE_NAME: prefect
      PREFECT_SERVER_DATABASE_USER: prefect
      PREFECT_SERVER_DATABASE_PASSWORD: ${POSTGRES_PASSWORD:?}
      PREFECT_SERVER_API_AUTH_STRING: nutgraf:${PREFECT_PASSWORD:?}
      PREFECT_SERVER_CORS_ALLOWED_ORIGINS: http://127.0.0.1:4200
      PREFECT_SERVER_CSRF_PROTECTION_ENABLED: "true"
      PREFECT_SERVER_ANALYTICS_ENABLED: "false"
      PREFECT_SERVER_UI_API_URL: /api
      PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT: "false"
      PREFECT_SERVER_UI_STATIC_DIRECTORY: /home/nutgraf/ui
    ports: ["127.0.0.1:4200:4200"]
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck:
      test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:4200/api/health').raise_for_status()"]
      interval: 10s
      start_period: 2m

  worker:
    <<: *nutgraf
    command: /opt/nutgraf/deployments/start-worker.sh
    environment:
      <<: [*prefect-client, *s3-credentials]
      AWS_ENDPOINT_URL: http://s3:9000
      AWS_DEFAULT_REGION: us-east-1
      NUTGRAF_SOURCE: /inbox
      NUTGRAF_STORE: s3://news/nutgraf
      NUTGRAF_CONFIG: /etc/nutgraf.toml
    volumes:
      - ${INBOX:?}:/inbox:ro
      - ./settings.toml:/etc/nutgraf.toml:ro
    depends_on:
      server: {condition: service_healthy}
      s3: {condition: service_started}

  monitor:
    <<: *nutgraf
    command: nutgraf monitor
    environment: *prefect-client
    depends_on:
      server: {condition: service_healthy}

volumes:
  postgres:
  s3:
