"""What a process function is given beside its row."""

from bisect import bisect_left
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NoReturn, cast

from ._errors import Error
from ._key_state import KeyState
from ._output import Output, pick_origins
from ._times import AFTER_INPUT, BEFORE_INPUT, to_datetime, to_micros


class _NoKey:
    def __getattr__(self, name: str) -> NoReturn:
        raise Error("keyed state and timers need a key, which open, on_broadcast and a stream without key_by lack")


NO_KEY = cast(KeyState, _NoKey())


class Context:
    """It holds for the length of one call. Times are in UTC, as is one that you give without a zone."""

    def __init__(self, outputs: dict[str | None, Output], has_timers: bool, has_clock_timers: bool) -> None:
        self._outputs = outputs
        self._has_timers = has_timers
        self._has_clock_timers = has_clock_timers
        self._broadcast: dict[str, Any] = {}
        self._broadcasting = False
        self._state = NO_KEY
        self._clock = 0
        self._origin = 0
        self._batch_steps: Sequence[int] = ()
        # Indexed by origin, so that nothing is looked up for a function that does not ask.
        self._keys: list[Any] = []
        self._key_indices: list[int] = []
        self._times: list[int] = []
        self._watermarks: list[int] = []
        self._fired: list[tuple[int, int, int]] = []
        """The key's index, the time and the watermark of each timer of the call."""

    @property
    def key(self) -> Any:
        """The value of the key's column, or a tuple if it has several."""
        if self._state is NO_KEY:
            raise Error("there is no key in on_broadcast, or on a stream without key_by")
        return self._keys[self._key_indices[self._origin] if self._origin >= 0 else self._fired[~self._origin][0]]

    @property
    def time(self) -> datetime:
        """The event time of the row or the timer, which is also that of what is emitted."""
        if self._origin >= 0 and not self._times:
            raise Error("these rows have no event time; give their source a `time`")
        return to_datetime(self._times[self._origin] if self._origin >= 0 else self._fired[~self._origin][1])

    @property
    def watermark(self) -> datetime:
        """That by which the row is judged. It is the least datetime before all input, and the greatest after it."""
        return to_datetime(self._watermark())

    @property
    def now(self) -> datetime:
        """The clock, as it was when this batch began."""
        return to_datetime(self._clock)

    @property
    def input_ended(self) -> bool:
        """Whether the timer fires because all input has ended."""
        return self._watermark() >= AFTER_INPUT

    def emit(self, row: Any, to: str | None = None) -> None:
        """Passes on a row, or sends it `to` a side output."""
        (self._outputs.get(to) or self._refuse(to)).add(row, self._origin)

    def emit_batch(self, batch: Any, to: str | None = None, *, origins: Any = None) -> None:
        """Emits an Arrow batch or table, a DataFrame or a dict of arrays.

        In `on_batch`, `origins` has for each row the index of the given row whose event time it takes. The default is
        the last.
        """
        output = self._outputs.get(to) or self._refuse(to)
        if origins is not None and not self._batch_steps:
            raise Error("origins are for on_batch")
        output.add_batch(batch, self._origin if origins is None else pick_origins(self._batch_steps, origins))

    def set_timer(self, time: datetime) -> None:
        """Has `on_timer` called once the watermark reaches `time`. A key has at most one timer for each time."""
        if not self._has_timers:
            raise Error("set_timer needs the method on_timer")
        _add(self._state.timers, to_micros(time))

    def cancel_timer(self, time: datetime) -> None:
        _remove(self._state.timers, to_micros(time))

    def set_clock_timer(self, time: datetime) -> None:
        """Has `on_clock_timer` called once the clock reaches `time`, unless the input has ended by then."""
        if not self._has_clock_timers:
            raise Error("set_clock_timer needs the method on_clock_timer")
        _add(self._state.clock_timers, to_micros(time))

    def cancel_clock_timer(self, time: datetime) -> None:
        _remove(self._state.clock_timers, to_micros(time))

    def _watermark(self) -> int:
        if self._origin < 0:
            return self._fired[~self._origin][2]
        return self._watermarks[self._origin] if self._watermarks else BEFORE_INPUT

    def _refuse(self, name: str | None) -> NoReturn:
        if self._broadcasting:
            raise Error("on_broadcast cannot emit, as every task runs it")
        raise Error(f"there is no side output {name!r}; declare it in side_outputs")


def _add(timers: list[int], time: int) -> None:
    at = bisect_left(timers, time)
    if timers[at:at + 1] != [time]:
        timers.insert(at, time)


def _remove(timers: list[int], time: int) -> None:
    at = bisect_left(timers, time)
    if timers[at:at + 1] == [time]:
        del timers[at]
