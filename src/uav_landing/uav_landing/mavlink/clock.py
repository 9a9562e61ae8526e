"""From the autopilot's time since boot to this computer's."""

from collections import deque

from uav_common.stamped import to_ns

LEAP_NS = to_ns(1.0)
_SLEW = 0.1  # For each reply, so that stamps never step.


class Clock:
    """The offset of the quickest recent TIMESYNC round trip, or else of the quickest message."""

    def __init__(self) -> None:
        self._asked: deque[int] = deque(maxlen=10)
        self._replies: deque[tuple[int, int]] = deque(maxlen=20)  # Round trip, then offset.
        self._arrivals: deque[int] = deque(maxlen=100)
        self._offset_ns: int | None = None

    @property
    def round_trip_ns(self) -> int | None:
        return min(self._replies)[0] if self._replies else None

    def ask(self, now_ns: int) -> None:
        self._asked.append(now_ns)

    def add_reply(self, asked_ns: int, boot_ns: int, now_ns: int) -> None:
        """Replies to other clients reach us too, and some proxies answer on another clock."""
        offset_ns = (asked_ns + now_ns) // 2 - boot_ns
        if asked_ns not in self._asked or not self._arrivals:
            return
        if abs(offset_ns - min(self._arrivals)) < LEAP_NS:
            self._asked.remove(asked_ns)
            self._replies.append((now_ns - asked_ns, offset_ns))
            best_ns = min(self._replies)[1]
            before_ns = best_ns if self._offset_ns is None else self._offset_ns
            self._offset_ns = before_ns + round(_SLEW * (best_ns - before_ns))

    def stamp(self, boot_ns: int, now_ns: int) -> int:
        """Take the time in a message that has just arrived."""
        self._arrivals.append(now_ns - boot_ns)
        return boot_ns + (min(self._arrivals) if self._offset_ns is None else self._offset_ns)
