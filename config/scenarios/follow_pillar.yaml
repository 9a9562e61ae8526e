# Follow a pillar with the forward camera, from 3 m, as it turns, stops and speeds up.
vehicle: pillar
route: erratic
speed: 1.5
trail: 3.0
follow_time: 25.0
land: false
