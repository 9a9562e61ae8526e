"""A polygon in odom that the aircraft must stay inside."""

import cv2
import numpy as np

from uav_common.errors import InputError
from uav_common.geometry import norm

MARGIN = 1.5  # For gusts while it brakes and hovers.
MAX_CORNERS = 1000


class Geofence:
    """With no corners it is everywhere. It need not be convex."""

    def __init__(self, corners: np.ndarray) -> None:
        self._corners = np.asarray(corners, float).reshape(-1, 2)
        if len(self._corners) > MAX_CORNERS or not np.isfinite(self._corners).all():
            raise InputError(f"a geofence needs finite corners, {MAX_CORNERS} at most")
        # OpenCV works in single precision, which is centimetres at 100 km from this point.
        self._origin = self._corners[0] if len(self._corners) else np.zeros(2)
        self._outline = (self._corners - self._origin).astype(np.float32)
        if len(self._corners) and cv2.contourArea(self._outline) < (2 * MARGIN) ** 2:
            raise InputError("the geofence encloses no room; give 3 corners or more, in order")

    def clearance(self, point: np.ndarray) -> float:
        """The distance to the fence, which is negative outside it."""
        if not len(self._outline):
            return np.inf
        return cv2.pointPolygonTest(self._outline, (point[:2] - self._origin).tolist(), True)

    def bars(self, start: np.ndarray, end: np.ndarray) -> bool:
        """Whether the straight way passes within the margin, and closer than the start is."""
        here, way = self.clearance(start), end[:2] - start[:2]
        least, gone, length = min(MARGIN, here - 0.1), 0.0, norm(way)
        while gone < length and np.isfinite(here):
            # No fence can be nearer than the clearance, so that much can be skipped.
            gone = min(length, gone + max(here - least, MARGIN / 3))
            if (here := self.clearance(start[:2] + way * gone / length)) < least:
                return True
        return False
