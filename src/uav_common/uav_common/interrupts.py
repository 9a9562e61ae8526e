"""Ctrl-C as a flag, so that a process stops between steps and not halfway through a write."""

import signal


class _StopRequest:
    def __init__(self) -> None:
        self._requested = False

    def __bool__(self) -> bool:
        return self._requested

    def listen(self) -> None:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) is not signal.SIG_IGN or number != signal.SIGHUP:  # nohup
                signal.signal(number, lambda *_: setattr(self, "_requested", True))

    def raise_if_set(self) -> None:
        if self._requested:
            raise KeyboardInterrupt


stop_requested = _StopRequest()
