# Land on a vehicle that turns, brakes and speeds up at random.
route: erratic
