# Take off from a parked vehicle that sends nothing, survey the wall beside it, and land again.
survey: wall
survey_size: [5.0, 2.5]
speed: 0.0
start: deck
follow_time: 4.0
time_limit: 60.0
