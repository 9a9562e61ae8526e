# Ride the vehicle onto the figure eight, take off, follow it, and land on it again.
route: figure_eight
start: deck
follow_time: 9.0
