# Hover at 8 m, and land on a vehicle that drives past below.
start: hover
