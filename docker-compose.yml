# FoundationDB, the reference database, three shards, two coordinators and a worker, serving examples/shop.
# Set PGPASSWORD, FANFOLD_TOKEN and FANFOLD_ADMIN_TOKEN, and run: docker compose up --build

x-postgres: &postgres
  image: postgres:17
  command: postgres -c wal_level=logical -c max_prepared_transactions=100 -c max_connections=200 -c max_slot_wal_keep_size=4GB
  environment:
    POSTGRES_USER: fanfold
    POSTGRES_PASSWORD: ${PGPASSWORD:?set PGPASSWORD}
  healthcheck:
    test: pg_isready -h 127.0.0.1 -U fanfold
    interval: 2s
    retries: 30

x-fanfold: &fanfold
  build: .
  environment:
    PGPASSWORD: ${PGPASSWORD:?set PGPASSWORD}
    FANFOLD_TOKEN: ${FANFOLD_TOKEN:?set FANFOLD_TOKEN}
    FANFOLD_ADMIN_TOKEN: ${FANFOLD_ADMIN_TOKEN:?set FANFOLD_ADMIN_TOKEN}
    FANFOLD_REFERENCE_URL: postgresql://fanfold@reference/fanfold
    FANFOLD_FDB_CLUSTER_FILE: /etc/fdb.cluster
    FANFOLD_SERVER: http://coordinator-1:8080
  configs:
    - {source: cluster-file, target: /etc/fdb.cluster}
  volumes: [exports:/exports]
  depends_on:
    migrate: {condition: service_completed_successfully}

x-coordinator: &coordinator
  <<: *fanfold
  command: serve --no-export-worker
  restart: unless-stopped
  healthcheck:
    test: fanfold shard list --server http://127.0.0.1:8080
    interval: 30s
    start_period: 60s
    start_interval: 2s

x-foundationdb: &foundationdb
  image: foundationdb/foundationdb:7.3.79
  configs:
    - {source: cluster-file, target: /etc/fdb.cluster}

services:
  # The image's own entry points leave the database unconfigured, or keep it in memory.
  foundationdb:
    <<: *foundationdb
    entrypoint: [sh, -c, "exec fdbserver -C /etc/fdb.cluster -p $$(hostname -i):4500 -d /var/fdb/data -L /var/fdb/logs"]
    volumes: [foundationdb:/var/fdb/data]
    networks:
      default: {ipv4_address: 172.29.73.2}

  foundationdb-setup:
    <<: *foundationdb
    entrypoint:
      - sh
      - -c
      - fdbcli -C /etc/fdb.cluster --timeout 60 --exec 'configure new single ssd'; fdbcli -C /etc/fdb.cluster --timeout 60 --exec getversion
    depends_on: [foundationdb]

  reference: {<<: *postgres, volumes: [reference:/var/lib/postgresql/data]}
  shard-0: {<<: *postgres, volumes: [shard-0:/var/lib/postgresql/data]}
  shard-1: {<<: *postgres, volumes: [shard-1:/var/lib/postgresql/data]}
  shard-2: {<<: *postgres, volumes: [shard-2:/var/lib/postgresql/data]}

  migrate:
    <<: *fanfold
    command: migrate --schema /opt/fanfold/examples/shop
    depends_on:
      foundationdb-setup: {condition: service_completed_successfully}
      reference: {condition: service_healthy}
      shard-0: {condition: service_healthy}
      shard-1: {condition: service_healthy}
      shard-2: {condition: service_healthy}

  coordinator-1: {<<: *coordinator, ports: ["127.0.0.1:8080:8080"]}
  coordinator-2: {<<: *coordinator, ports: ["127.0.0.1:8081:8080"]}
  worker: {<<: *fanfold, command: worker, restart: unless-stopped}

  add-shards:
    <<: *fanfold
    entrypoint:
      - sh
      - -ec
      - for name in shard-0 shard-1 shard-2; do fanfold shard list | grep -q "^$$name " || fanfold shard add $$name postgresql://fanfold@$$name/fanfold; done
    depends_on:
      coordinator-1: {condition: service_healthy}

configs:
  cluster-file:
    content: fanfold:compose@172.29.73.2:4500

# FoundationDB's cluster file names an address, so that address must stay the same.
networks:
  default:
    ipam:
      config: [{subnet: 172.29.73.0/24, ip_range: 172.29.73.128/25}]

volumes: {foundationdb: {}, reference: {}, shard-0: {}, shard-1: {}, shard-2: {}, exports: {}}
