"""Generated surfaces, cracks and pad views, for training and for the simulated road."""
