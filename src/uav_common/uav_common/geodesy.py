"""Between odom and WGS 84. An origin is the latitude and longitude of odom, in degrees."""

import numpy as np

_EQUATOR, _ECCENTRICITY_SQUARED = 6_378_137.0, 6.69437999014e-3


def east_and_north(origin: tuple[float, ...], latitude: float, longitude: float) -> np.ndarray:
    """Return metres in the origin's tangent plane."""
    (x, y, z), phi = _earth_centred(latitude, longitude - origin[1]), np.radians(origin[0])
    x0, _, z0 = _earth_centred(origin[0], 0)
    return np.array([y, np.cos(phi) * (z - z0) - np.sin(phi) * (x - x0)])


def longitudes_and_latitudes(origin: tuple[float, ...], points: np.ndarray) -> np.ndarray:
    """Take rows that begin with east and north. It errs by under a millimetre within 5 km."""
    (x, _, z), phi = _earth_centred(origin[0], 0), np.radians(origin[0])
    x, y, z = x - np.sin(phi) * points[:, 1], points[:, 0], z + np.cos(phi) * points[:, 1]
    latitudes = np.degrees(np.arctan2(z, (1 - _ECCENTRICITY_SQUARED) * np.hypot(x, y)))
    return np.column_stack(
        [(origin[1] + np.degrees(np.arctan2(y, x)) + 180) % 360 - 180, latitudes]
    )


def _earth_centred(latitude: float, longitude: float) -> np.ndarray:
    phi, lam = np.radians([latitude, longitude])
    radius = _EQUATOR / np.sqrt(1 - _ECCENTRICITY_SQUARED * np.sin(phi) ** 2)
    level, polar = radius * np.cos(phi), radius * (1 - _ECCENTRICITY_SQUARED) * np.sin(phi)
    return np.array([level * np.cos(lam), level * np.sin(lam), polar])
