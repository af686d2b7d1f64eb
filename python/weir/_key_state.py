"""All that is kept for one key."""

from typing import Any

from . import _stored
from ._times import NEVER

VALUE, LIST, MAP = "value:", "list:", "map:"


class KeyState:
    """Stored as the tuple of its four fields. A state's slot is its kind and its name, as in `value:total`."""

    __slots__ = ("contents", "expiries", "timers", "clock_timers")

    contents: dict[str, Any]
    """By slot: a value, a list or a dict. None is empty."""
    expiries: dict[str, Any]
    """By slot, for those with a time to live: a time, or a list or a dict of them."""
    timers: list[int]
    """In ascending order, as are those of the clock."""
    clock_timers: list[int]

    def __init__(self, stored: bytes, clock: int) -> None:
        self.contents, self.expiries, self.timers, self.clock_timers = (
            _stored.loads(stored) if stored else ({}, {}, [], []))
        if self.expiries:
            self._expire(clock)

    def to_bytes(self) -> bytes:
        if not (self.contents or self.timers or self.clock_timers):
            return b""
        return _stored.dumps((self.contents, self.expiries, self.timers, self.clock_timers))

    def next_by_clock(self) -> int:
        soonest = self.clock_timers[0] if self.clock_timers else NEVER
        for slot, times in self.expiries.items():
            each = [times] if slot.startswith(VALUE) else times if slot.startswith(LIST) else times.values()
            soonest = min(soonest, min(each, default=NEVER))
        return soonest

    def clear(self, slot: str) -> None:
        self.contents.pop(slot, None)
        self.expiries.pop(slot, None)

    def _expire(self, clock: int) -> None:
        for slot, times in list(self.expiries.items()):
            content = self.contents[slot]
            if slot.startswith(LIST):
                content[:] = [item for item, time in zip(content, times) if time > clock]
                times[:] = [time for time in times if time > clock]
            elif slot.startswith(MAP):
                for key in [key for key, time in times.items() if time <= clock]:
                    del content[key], times[key]
            if times <= clock if slot.startswith(VALUE) else not content:
                self.clear(slot)
