# What orin.yaml and tx2.yaml share.
services:
  stack:
    build: {context: .., dockerfile: docker/Dockerfile, target: aircraft}
    # LAUNCH holds more arguments, such as "settings:=aircraft.yaml survey:=true".
    command: ros2 launch uav_landing real.launch.py link:=${AUTOPILOT:-/dev/ttyTHS1} ${LAUNCH:-}
    init: true
    stop_signal: SIGINT
    stop_grace_period: 130s  # The recorder and the surveyor may take two minutes to finish.
    devices:
      - ${AUTOPILOT:-/dev/ttyTHS1}
    # A camera gets new device files whenever it resets, so it is let in by kind: video and USB.
    device_cgroup_rules: ["c 81:* rmw", "c 189:* rmw"]
    volumes:
      - /dev:/dev
      - ../runs:/data
