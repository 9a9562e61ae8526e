# Take off from the ground, far from a vehicle that reports its position, meet it and land.
route: figure_eight
start: ground
start_distance: 60.0
vehicle_reports: true
time_limit: 90.0
