"""Finding a bag's cameras by what their topics hold, and asking only when that leaves a choice."""

import sys
from collections.abc import Callable
from dataclasses import replace

from uav_common import topics
from uav_common.bags.reader import BagReader
from uav_common.errors import InputError
from uav_common.messages.images import encoding_of
from uav_common.topics import Topic
from uav_common.wire import frame_of

Preference = Callable[[Topic], object]
_TRANSPORTS = ("/compressedDepth", "/compressed")


class Chooser:
    """`given` has the user's topic for some roles. `passed_over` says what else would serve."""

    def __init__(self, bag: BagReader, given: dict[str, str]) -> None:
        self._bag, self._given = bag, {role: name for role, name in given.items() if name}
        self.passed_over: list[str] = []

    def of_type(self, *likes: Topic) -> list[Topic]:
        pairs = ((name, like) for name in self._bag.types for like in likes)
        return [replace(like, name=n) for n, like in pairs if self._bag.types[n] == like.type]

    def images(self, like: Topic) -> list[Topic]:
        """Those that hold depth if `like` does, and otherwise the others. Raw ones come first."""
        found = self.of_type(like, topics.compressed(like))
        fitting = [t for t in found if self._holds_depth(t) == (like.decode is topics.DEPTH.decode)]
        return sorted(fitting, key=lambda topic: topic.type != like.type)

    def frame(self, topic: Topic | None) -> str | None:
        return frame_of(message) if topic and (message := self._bag.first(topic.name)) else None

    def encoding(self, topic: Topic) -> str:
        return encoding_of(message) if (message := self._bag.first(topic.name)) else ""

    def is_given(self, role: str) -> bool:
        return role in self._given

    def choose(self, role: str, candidates: list[Topic], *preferences: Preference) -> Topic | None:
        """Each preference in turn narrows the candidates, unless none meets it.

        Whatever meets the first is beyond doubt.
        """
        if name := self._given.get(role, "").lstrip("/"):
            if found := [t for t in candidates if name in (t.name, stem(t))]:
                return found[0]
            names = ", ".join(f"/{topic.name}" for topic in candidates) or "none"
            raise InputError(f"--{role}: the bag has no such /{name}; those that fit are {names}")
        # The same pictures in another transport are no choice.
        left = everything = list({stem(t): t for t in reversed(candidates)}.values())[::-1]
        for is_preferred in preferences:
            left = list(filter(is_preferred, left)) or left
        chosen = _asked(role, left) if len(left) > 1 else next(iter(left), None)
        is_plain = chosen and preferences and preferences[0](chosen)
        if (
            chosen
            and not is_plain
            and (others := [f"/{t.name}" for t in everything if t is not chosen])
        ):
            self.passed_over.append(f"--{role} could also be {', '.join(others)}")
        return chosen

    def calibration_of(self, role: str, image: Topic | None) -> Topic | None:
        """The camera_info in the image's frame, or else beside it."""
        frame, folder = self.frame(image), image and stem(image).rpartition("/")[0]

        def is_beside(info: Topic) -> bool:
            return info.name.rpartition("/")[0] == folder

        infos = self.of_type(topics.CAMERA_INFO)
        if not self.is_given(role):
            in_frame = [info for info in infos if frame and self.frame(info) == frame]
            infos = sorted(in_frame or filter(is_beside, infos), key=lambda i: not is_beside(i))[:1]
        return self.choose(role, infos)

    def _holds_depth(self, topic: Topic) -> bool:
        encoding = self.encoding(topic)
        is_ambiguous = encoding in ("mono16", "png", "tiff") and "depth" in topic.name.lower()
        return encoding in ("16uc1", "32fc1", "64fc1") or is_ambiguous


def stem(topic: Topic) -> str:
    return topic.name.removesuffix(_TRANSPORTS[0]).removesuffix(_TRANSPORTS[1])


def named(like: Topic) -> Preference:
    """The stack's own name, in any namespace."""
    return lambda topic: f"/{stem(topic)}".endswith(f"/{like.name.lstrip('/')}")


def _asked(role: str, candidates: list[Topic]) -> Topic:
    names = [f"/{topic.name}" for topic in candidates]
    if sys.stdin and sys.stdin.isatty() and sys.stderr.isatty():
        menu = "".join(f"  {number}  {name}\n" for number, name in enumerate(names, 1))
        print(f"Which is the {role} topic?\n{menu}> ", end="", file=sys.stderr, flush=True)
        answer = sys.stdin.readline().strip()
        for number, (name, topic) in enumerate(zip(names, candidates, strict=True), 1):
            if answer in (str(number), name):
                return topic
    raise InputError(f"the bag has a choice; give --{role} one of {', '.join(names)}")
