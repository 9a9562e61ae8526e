# Drive the vehicle yourself through cmd_vel. The aircraft takes off and follows until told to land.
route: manual
speed: 0.0
start: deck
follow_time: 300.0
