# Land on a vehicle that drives a figure eight, starting at a point set by the seed.
route: figure_eight
