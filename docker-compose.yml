# docker compose up, then open http://localhost:3000. See docs/deployment.md.
name: hushwire

x-hushwire: &hushwire
  build: { context: ., dockerfile: deploy/Dockerfile, target: cpu }
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-settings: &settings
  HUSHWIRE_KAFKA__BOOTSTRAP_SERVERS: kafka:19092
  HUSHWIRE_MODEL__BUNDLE: /models/current
  HUSHWIRE_FEEDBACK__TOPIC: comments.feedback

# The folder and not the file, as editors save by replacing a file.
x-config: &config ./deploy/config:/etc/hushwire:ro

x-after-setup: &after-setup
  kafka: { condition: service_healthy }
  pointer: { condition: service_completed_successfully }

services:
  kafka:
    image: apache/kafka:4.1.0
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INSIDE://:19092,OUTSIDE://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,OUTSIDE://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,OUTSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_NUM_PARTITIONS: 4
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "localhost:19092", --list]
      interval: 10s
      timeout: 20s
      retries: 12

  # Starts /models/current at the shipped model, the first time.
  pointer:
    <<: *hushwire
    command: [promote, --init, --to, /models/current]
    volumes: ["models:/models"]

  worker:
    <<: *hushwire
    command: [run, --config, /etc/hushwire/hushwire.toml]
    environment: *settings
    volumes: ["models:/models", *config]
    ports: ["127.0.0.1:9464:9464"]
    depends_on: *after-setup
    restart: unless-stopped
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - from urllib.request import urlopen; urlopen("http://127.0.0.1:9464/readyz")
      interval: 10s
      start_period: 2m

  feed:
    <<: *hushwire
    entrypoint: [python, -m, hushwire.sandbox.feed]
    command: ["kafka:19092", "50"]
    depends_on:
      kafka: { condition: service_healthy }
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./deploy/prometheus:/etc/prometheus:ro"]

  grafana:
    image: grafana/grafana:12.1.0
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/hushwire.json
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
    depends_on: [prometheus]

  # docker compose run --rm trainer, with a labelled ./data/test.csv.
  trainer:
    <<: *hushwire
    profiles: [train]
    build: { context: ., dockerfile: deploy/Dockerfile, target: trainer }
    command:
      [retrain, --test, /data/test.csv, --out, /models, --promote, --config, /etc/hushwire/hushwire.toml]
    environment: *settings
    volumes: ["models:/models", "./data:/data:ro", *config]
    depends_on: *after-setup

volumes:
  kafka:
  models:
