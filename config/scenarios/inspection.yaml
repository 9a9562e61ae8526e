# Leave the vehicle to survey a stretch of road, then catch it up by its reports and land.
survey: road
speed: 2.0
start: deck
follow_time: 5.0
vehicle_reports: true
time_limit: 60.0
