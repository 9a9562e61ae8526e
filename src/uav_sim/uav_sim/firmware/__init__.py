"""Models of PX4 and ArduCopter that speak MAVLink, written from their documented behaviour.

They share no conversion or constant with the stack's link, so that a mistake cannot cancel out.
"""
