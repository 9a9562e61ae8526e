"""The simulation's rates and delays."""

from uav_common.stamped import to_ns

STEP = 0.004  # Physics and the autopilot's inner loops.
STEPS_PER_TICK = 5
TICK = STEP * STEPS_PER_TICK  # Odometry, planner and the autopilot's outer loops.
STEP_NS, TICK_NS = to_ns(STEP), to_ns(TICK)
FRAME_NS = 2 * TICK_NS
FORWARD_FRAME_NS = 2 * FRAME_NS
PHOTO_NS = 5 * FORWARD_FRAME_NS  # The inspection camera.
VIEW_NS = 2 * FRAME_NS  # The report's animation.

ODOMETRY_DELAY_NS = TICK_NS
SETPOINT_DELAY_NS = TICK_NS
REPORT_NS, REPORT_DELAY_NS = to_ns(0.2), to_ns(0.5)  # The vehicle's own position.
CAMERA_DELAY_NS = (to_ns(0.04), to_ns(0.08))

START_NS = to_ns(0.4)  # Until then everything is held still while the renderer starts.
