# Follow a vehicle along 150 m of street, under trees, signals and an underpass, then land on it.
world: road
route: winding
speed: 3.0
follow_time: 50.0
