# Land on a vehicle that drives straight on, in a direction set by the seed.
route: straight
