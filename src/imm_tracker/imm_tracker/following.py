"""The choice of which track to follow."""

from uav_common.geometry import norm
from uav_common.stamped import Track


class Follower:
    """Keeps to one track, and never moves on to one that it has seen beside it."""

    def __init__(self) -> None:
        self._followed = 0
        self._others: set[int] = set()

    def choose(self, candidates: list[Track], chosen_id: int) -> Track | None:
        """With a `chosen_id` of 0, start with the best score."""
        by_id = {track.id: track for track in candidates}
        self._others &= by_id.keys()
        if chosen_id:
            self._followed = chosen_id
        elif self._followed not in by_id:
            fresh = [track for track in candidates if track.id not in self._others]
            self._followed = max(fresh, key=lambda track: track.score).id if fresh else 0
        if followed := by_id.get(self._followed):
            # One that overlaps it is a second track of the same thing, and may carry on from it.
            reach = followed.size.max()
            self._others |= {
                t.id for t in candidates if norm(t.position - followed.position) > reach
            }
            self._others.discard(followed.id)
        return followed
