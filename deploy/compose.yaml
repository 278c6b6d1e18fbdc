# Copy example.env to .env, fill it in, and run: docker compose up --detach --build
name: crowdchat

services:
  app:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
      args:
        REQUIREMENTS: ${REQUIREMENTS:-requirements-web.txt}
    init: true
    restart: unless-stopped
    stop_grace_period: 30s
    env_file:
      - path: .env
        required: false
    environment:
      CROWDCHAT_PUBLIC_URL: https://${DOMAIN:?set DOMAIN in .env}
      DATABASE_URL: postgres://crowdchat:${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in .env}@database/crowdchat
    ulimits:
      nofile: 65536
    volumes:
      - app:/data
    depends_on:
      database:
        condition: service_healthy

  database:
    image: postgres:16
    # The last two keep a failed statement's text out of the log.
    command: postgres -c max_connections=200 -c log_min_error_statement=panic -c log_error_verbosity=terse
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: crowdchat
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in .env}
      POSTGRES_INITDB_ARGS: --data-checksums
    healthcheck:
      test: pg_isready --host 127.0.0.1 --username crowdchat
      interval: 3s
      retries: 40
    volumes:
      - database:/var/lib/postgresql/data

  proxy:
    image: caddy:2
    restart: unless-stopped
    environment:
      DOMAIN: ${DOMAIN:?set DOMAIN in .env}
      UPSTREAM: app:8000
    ports:
      - "80:80"
      - "443:443"
    volumes:
      - ./Caddyfile:/etc/caddy/Caddyfile:ro
      - certificates:/data

volumes:
  app:
  database:
  certificates:
