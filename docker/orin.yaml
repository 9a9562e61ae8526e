name: uav-orin
services:
  stack:
    extends: {file: aircraft.yaml, service: stack}
    build:
      args: {AIRCRAFT_BASE: "nvcr.io/nvidia/l4t-jetpack:r36.4.0"}
    runtime: nvidia
    volumes:
      - engines:/root/.cache/crackdet
volumes:
  engines:
