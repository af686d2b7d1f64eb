"""Answers the calls `process` and `broadcast` for a Process."""

import copy
from bisect import bisect_right
from collections.abc import Iterator
from itertools import repeat
from typing import Any, NamedTuple

from . import _stored
from ._context import NO_KEY, Context
from ._definition import Definition, overrides
from ._errors import Error
from ._functions import Process
from ._key_state import KeyState
from ._output import Output
from ._runners import Start
from ._state import states_of
from ._times import AFTER_INPUT, BEFORE_INPUT, NEVER, to_datetime
from ._types import BIGINT, BYTES
from ._values import read_column, read_rows, read_tuples, write_column
from ._wire import BROADCAST, CONNECTED, INPUT, KEY, Reader, Writer

MOST_CHAINED_TIMERS = 100_000


class _Input(NamedTuple):
    rows: Any
    times: list[int]
    watermarks: list[int]
    keys: list[int]


def _in_turns(turns: list[int], first: Any, second: Any) -> list[Any]:
    both = iter(first), iter(second)
    return [next(both[turn]) for turn in turns]


class ProcessRunner:
    def __init__(self, definition: Definition, start: Start) -> None:
        self._schemas = [start.schema(definition, slot) for slot in range(KEY + 1)]
        self._by_batch = definition.arrow
        self._ordered = start.ordered
        self._outputs = {name: Output(schema if schema.names else self._schemas[INPUT])
                         for name, schema in definition.outputs.items()}
        self._function: Process = copy.copy(definition.code)
        self._context = Context(self._outputs, overrides(self._function, Process, "on_timer"),
                                overrides(self._function, Process, "on_clock_timer"))
        self._context._broadcast = _stored.loads(start.broadcast) if start.broadcast else {}
        self._states: list[KeyState] = []
        for attribute, state in states_of(self._function).items():
            setattr(self._function, attribute, state._bound(attribute, self._context))
        self._function.open(start.task, start.tasks)
        if unbound := [name for name, state in states_of(self._function).items() if not hasattr(state, "_context")]:
            raise Error(f"declare the state {unbound[0]} in the class or in __init__, and not in open")

    def broadcast(self, request: Reader, answer: Writer) -> None:
        context = self._context
        rows = read_rows(request, self._schemas[BROADCAST])
        context._times, context._watermarks = request.numbers("q"), []
        context._state, context._broadcasting, context._outputs = NO_KEY, True, {}
        for context._origin, row in enumerate(rows):
            self._function.on_broadcast(row, context)
        context._broadcasting, context._outputs = False, self._outputs
        answer.buffer(_stored.dumps(context._broadcast))

    def process(self, request: Reader, answer: Writer) -> None:
        context = self._context
        watermark, clock = request.integer(), request.integer()
        keys = read_tuples(request, self._schemas[KEY])
        self._states = [KeyState(stored, clock) for stored in read_column(request, BYTES, len(keys))]
        context._keys = [key for key, in keys] if len(self._schemas[KEY].names) == 1 else keys
        context._clock, context._fired = clock, []
        steps = self._run_steps(request, watermark)
        for key, state in enumerate(self._states):
            if state.timers or state.clock_timers:
                self._fire_timers(key, watermark)
                self._fire_clock_timers(key, watermark)
                self._fire_timers(key, watermark)
        context._state = NO_KEY
        write_column(answer, BYTES, [state.to_bytes() for state in self._states], "state")
        answer.numbers("q", [state.timers[0] if state.timers else NEVER for state in self._states])
        answer.numbers("q", [state.next_by_clock() for state in self._states])
        times = context._times + [time for _, time, _ in reversed(context._fired)]
        for output in self._outputs.values():
            output.write(answer, times if context._times or not steps else None)
        answer.numbers("i", [])

    def _read_input(self, request: Reader, slot: int) -> _Input:
        read: Any = read_rows
        if slot == INPUT and self._by_batch:
            from ._arrow import read_batch
            read = read_batch
        return _Input(read(request, self._schemas[slot]), request.numbers("q"), request.numbers("q"),
                      request.numbers("i"))

    def _run_steps(self, request: Reader, watermark: int) -> int:
        context = self._context
        main, connected = self._read_input(request, INPUT), self._read_input(request, CONNECTED)
        turns = request.numbers("B")
        # In place of a batch's rows stand their indices.
        rows = range(len(main.rows)) if self._by_batch else main.rows
        if turns:
            steps = _Input(*[_in_turns(turns, ours, theirs) if ours else []
                             for ours, theirs in zip(main._replace(rows=rows), connected)])
        else:
            steps = connected if connected.rows else main._replace(rows=rows)
            turns = [CONNECTED if connected.rows else INPUT] * len(steps.rows)
        context._times, context._watermarks, context._key_indices = steps.times, steps.watermarks, steps.keys
        # A row's own watermark is that of its split, which may be ahead of other splits.
        limits = steps.times if self._ordered and steps.times else [watermark] * len(turns)
        if self._by_batch:
            self._run_batches(main.rows, steps, turns, limits)
        else:
            self._run_rows(steps, turns, limits)
        return len(turns)

    def _run_rows(self, steps: _Input, turns: list[int], limits: list[int]) -> None:
        context, states = self._context, self._states
        handlers = self._function.on_row, self._function.on_connected
        for step, (row, turn, key) in enumerate(zip(steps.rows, turns, steps.keys or repeat(-1))):
            if key >= 0:
                state = context._state = states[key]
                if state.timers and state.timers[0] <= limits[step]:
                    self._fire_timers(key, limits[step])
            context._origin = step
            handlers[turn](row, context)

    def _run_batches(self, batch: Any, steps: _Input, turns: list[int], limits: list[int]) -> None:
        context = self._context
        by_key: dict[int, list[int]] = {}
        for step, key in zip(range(len(turns)), steps.keys or repeat(-1)):
            by_key.setdefault(key, []).append(step)
        if len(by_key) > 1 and len(batch):
            from ._arrow import to_array
            order = [steps.rows[step] for own in by_key.values() for step in own if turns[step] == INPUT]
            batch = batch.take(to_array(order, BIGINT, "order"))
        done = 0
        for key, own in by_key.items():
            for run in self._runs(key, own, turns, limits):
                context._origin = run[-1]
                if turns[run[0]] == CONNECTED:
                    self._function.on_connected(steps.rows[run[0]], context)
                    continue
                context._batch_steps = run
                self._function.on_batch(batch.slice(done, len(run)), context)
                context._batch_steps = ()
                done += len(run)

    def _runs(self, key: int, steps: list[int], turns: list[int], limits: list[int]) -> Iterator[list[int]]:
        """Cuts a key's steps at each connected row, and where a timer is due, which it fires."""
        start = 0
        while start < len(steps):
            due = NEVER
            if key >= 0:
                self._fire_timers(key, limits[steps[start]])
                due = min(self._states[key].timers[:1], default=NEVER)
            end = start + 1
            if turns[steps[start]] == INPUT:
                while end < len(steps) and turns[steps[end]] == INPUT and limits[steps[end]] < due:
                    end += 1
            yield steps[start:end]
            start = end

    def _fire_timers(self, key: int, limit: int) -> None:
        state = self._context._state = self._states[key]
        timers = state.timers
        # Only those that were there before, and while input comes those that move forward, are sure to end.
        allowed, latest = len(timers) + MOST_CHAINED_TIMERS, BEFORE_INPUT
        while timers and timers[0] <= limit:
            time = timers.pop(0)
            self._enter_timer(key, time, limit)
            if limit >= AFTER_INPUT or time <= latest:
                allowed -= 1
            if allowed < 0:
                raise Error(self._endless_timers())
            latest = max(latest, time)
            self._function.on_timer(to_datetime(time), self._context)

    def _fire_clock_timers(self, key: int, watermark: int) -> None:
        timers = self._states[key].clock_timers
        # One that these set for the past waits for the next call, so this ends.
        for time in timers[:bisect_right(timers, self._context._clock)]:
            if time in timers:
                timers.remove(time)
                self._enter_timer(key, watermark, watermark)
                self._function.on_clock_timer(to_datetime(time), self._context)

    def _enter_timer(self, key: int, time: int, watermark: int) -> None:
        self._context._origin = ~len(self._context._fired)
        self._context._fired.append((key, time, watermark))

    def _endless_timers(self) -> str:
        cause = ("since the input ended; set none if context.input_ended" if self._context.input_ended
                 else "that are no later than the one that fired")
        return (f"{type(self._function).__name__}.on_timer has set {MOST_CHAINED_TIMERS:,} timers for the key "
                f"{self._context.key!r} {cause}")
