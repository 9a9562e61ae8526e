# Ride the vehicle, take off, follow it, map the cracks in the road, and land on it as it drives.
route: figure_eight
speed: 2.5
start: deck
follow_time: 4.0
survey: road
survey_size: [3.2, 2.6]
vehicle_reports: true
time_limit: 60.0
