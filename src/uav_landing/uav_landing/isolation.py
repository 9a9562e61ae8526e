"""Keeping a simulation or a replay away from real aircraft, and from any other."""

import os
import socket

from uav_common.errors import InputError
from uav_common.share import shared_folder

_DOMAINS = range(60, 100)  # Clear of the low ids that people pick, and of Linux's ephemeral ports.
_WAYS_OFF_THE_MACHINE = (
    "ROS_STATIC_PEERS",
    "ROS_DISCOVERY_SERVER",
    "ROS_SUPER_CLIENT",
    "FASTDDS_BUILTIN_TRANSPORTS",
    "FASTRTPS_DEFAULT_PROFILES_FILE",
    "FASTDDS_DEFAULT_PROFILES_FILE",
    "CYCLONEDDS_URI",
    "RMW_IMPLEMENTATION",  # Zenoh, for one, ignores the discovery range.
    "GZ_RELAY",
)
_held_domains: list[socket.socket] = []


def isolate_ros() -> int:
    """Confine this process's children to loopback, in a domain of their own, and return it."""
    for name in _WAYS_OFF_THE_MACHINE:
        os.environ.pop(name, None)
    domain = _claim_domain()
    os.environ.update(_loopback_settings(), ROS_DOMAIN_ID=str(domain))
    return domain


def require_isolated_ros(starters: str) -> None:
    expected = dict.fromkeys(_WAYS_OFF_THE_MACHINE) | _loopback_settings()
    if any(os.environ.get(name) != value for name, value in expected.items()):
        raise InputError(f"it gives orders, so it runs only on loopback; start it with {starters}")


def _loopback_settings() -> dict[str, str]:
    profile = str(shared_folder("uav_landing", "config") / "loopback_dds.xml")
    distro = os.environ.get("ROS_DISTRO")
    vendor = "FASTRTPS" if distro in ("humble", "iron", "jazzy") else "FASTDDS"
    settings = {f"{vendor}_DEFAULT_PROFILES_FILE": profile}
    if distro == "humble":
        return settings | {"ROS_LOCALHOST_ONLY": "1"}
    return settings | {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}


def _claim_domain() -> int:
    """An abstract socket is a lock that leaves no file and ends with this process."""
    for domain in _DOMAINS:
        if str(domain) == os.environ.get("ROS_DOMAIN_ID"):
            continue
        lock = socket.socket(socket.AF_UNIX)
        try:
            lock.bind(f"\0uav-sim-domain-{domain}")
        except OSError:
            lock.close()
        else:
            _held_domains.append(lock)
            return domain
    raise InputError(f"{len(_DOMAINS)} simulations and replays are running already")
