name: uav-tx2
services:
  stack:
    extends: {file: aircraft.yaml, service: stack}
    environment: {CRACKDET_WORKER: /engines}
    depends_on:
      worker: {condition: service_healthy}
    volumes:
      - engines:/engines
  worker:
    build: {context: .., dockerfile: docker/Dockerfile, target: tx2-worker}
    runtime: nvidia
    environment: {NVIDIA_REQUIRE_JETPACK: csv-mounts=all}
    init: true
    network_mode: none
    restart: unless-stopped
    healthcheck: {test: test -S /engines/worker.sock, interval: 5s}
    volumes:
      - engines:/engines
volumes:
  engines:
