name: uav-simulation
services:
  simulation:
    build: {context: .., dockerfile: docker/Dockerfile, target: simulation}
    init: true
    shm_size: 1g  # The nodes pass images through shared memory.
    volumes:
      - ../runs:/uav-inspection/runs
