"""The avoider's settings."""

from dataclasses import dataclass

from uav_common.settings import Settings, setting

TRACKING_ALLOWANCE = 0.25  # For gusts, drift and the map's grain.


@dataclass(frozen=True)
class AvoiderSettings(Settings):
    clearance: float = setting(0.3, "m", "Least gap from the airframe to an obstacle", (0.1, 2))
    airframe_radius: float = setting(0.37, "m", "From the body frame to a rotor's tip", (0.1, 1.5))
    depth_range: float = setting(
        10.0, "m", "How far the depth cameras see. No return counts as free this far", (3, 12)
    )
    max_speed: float = setting(6.0, "m/s", "Fastest horizontal speed among obstacles", (0.5, 8))
    braking: float = setting(3.0, "m/s²", "What it counts on to stop, in any wind", (1, 6))
    clouds_keep_ground: bool = setting(True, "", "Whether the clouds for a SLAM hold the ground")

    @property
    def least_distance(self) -> float:
        """From the body frame to an obstacle."""
        return self.airframe_radius + self.clearance + TRACKING_ALLOWANCE
