"""Conversions between the stack's data and standard ROS messages.

Each `encode_*` returns the fields that `uav_common.wire.build` takes. Each `decode_*` takes a
message and raises InputError for one that cannot be used.
"""
