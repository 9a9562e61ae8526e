# Trail a vehicle between 20 standing pillars and 6 that cross its route, then land on it.
world: pillars
route: slalom
speed: 1.5
follow_time: 30.0
trail: 2.0
