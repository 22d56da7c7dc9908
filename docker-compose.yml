# Servers to point lockbench at, published on loopback only. See docs/reference.md.
name: lockbench

x-redis: &redis
  image: redis:8
  command: [redis-server, --save, "", --appendonly, "no"]
  healthcheck:
    test: [CMD, redis-cli, ping]
    interval: 2s
    timeout: 2s
    retries: 15

x-patience: &patience
  interval: 3s
  timeout: 5s
  retries: 40

services:
  redis:
    <<: *redis
    ports: ["127.0.0.1:6379:6379"]
  redlock-1:
    <<: *redis
    ports: ["127.0.0.1:6381:6379"]
  redlock-2:
    <<: *redis
    ports: ["127.0.0.1:6382:6379"]
  redlock-3:
    <<: *redis
    ports: ["127.0.0.1:6383:6379"]
  redlock-4:
    <<: *redis
    ports: ["127.0.0.1:6384:6379"]
  redlock-5:
    <<: *redis
    ports: ["127.0.0.1:6385:6379"]

  mysql:
    profiles: [mysql, all]
    image: mysql:8.4
    environment:
      MYSQL_RANDOM_ROOT_PASSWORD: "yes"
      MYSQL_DATABASE: lockbench
      MYSQL_USER: lockbench
      MYSQL_PASSWORD: lockbench
    ports: ["127.0.0.1:3306:3306"]
    healthcheck:
      <<: *patience
      test: [CMD, mysqladmin, ping, --host=127.0.0.1]

  postgres:
    profiles: [postgres, all]
    image: postgres:17
    environment:
      POSTGRES_USER: lockbench
      POSTGRES_PASSWORD: lockbench
    ports: ["127.0.0.1:5432:5432"]
    healthcheck:
      <<: *patience
      test: [CMD, pg_isready, --host=127.0.0.1, --username=lockbench]

  zookeeper:
    profiles: [zookeeper, all]
    image: zookeeper:3.9
    environment:
      ZOO_4LW_COMMANDS_WHITELIST: srvr,conf,cons
    ports: ["127.0.0.1:2181:2181"]
    healthcheck:
      <<: *patience
      test: [CMD, zkServer.sh, status]

  etcd:
    profiles: [etcd, all]
    image: ${ETCD_IMAGE:-gcr.io/etcd-development/etcd:v3.6.0}
    entrypoint: [etcd, --data-dir=/tmp/etcd, "--listen-client-urls=http://0.0.0.0:2379", "--advertise-client-urls=http://127.0.0.1:2379"]
    command: []
    ports: ["127.0.0.1:2379:2379"]
    healthcheck:
      <<: *patience
      test: [CMD, etcdctl, endpoint, health]
