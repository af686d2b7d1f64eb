"""Tests one function without a cluster. The harness plays the engine, and speaks to the function as that does."""

import copy
import pickle
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from . import _stored
from ._annotations import Schema, name_of, schema_of
from ._calls import Calls
from ._definition import Definition, define
from ._errors import Error, InvalidJob
from ._packing import survey
from ._signature import NEEDS_TIME, Signature
from ._times import AFTER_INPUT, BEFORE_INPUT, MICROSECOND, to_datetime, to_micros
from ._types import BYTES, Type, parse_row, row_of
from ._values import fields_of, read_column, read_rows, write_column, write_rows
from ._wire import BROADCAST, CONNECTED, INPUT, KEY, Reader, Slots, Writer

__all__ = ["Harness"]

_INPUT_NAMES = ("input", "connected", "broadcast")
_LATE_NAMES = ("late", "connected_late", "broadcast_late")


class _Row(NamedTuple):
    slot: int
    fields: dict[str, Any]
    key: tuple[Any, ...]
    time: int


class _Kept(NamedTuple):
    state: bytes
    next_timer: int
    next_by_clock: int


@dataclass
class _Checkpoint:
    watermark: int = BEFORE_INPUT
    broadcast: bytes = b""
    keys: dict[tuple[Any, ...], _Kept] = field(default_factory=dict)
    waiting: list[_Row] = field(default_factory=list)


class _OneFunction(NamedTuple):
    function: Definition

    def signature(self, name: str, params: dict[str, str]) -> Signature:
        return self.function.signature()

    def definition(self, name: str, params: dict[str, str]) -> Definition:
        return copy.deepcopy(self.function)


class Harness:
    """Feeds a Process, or a function that is marked as a map, filter or flat_map.

    `key` and `time` name columns of the rows that are fed; `connected_key` is the same as `key` by default. `input`,
    `connected` and `broadcast` give those rows' columns, where the function does not declare them all. The watermark
    and the clock move only when they are told to, and the clock starts in 1970.
    """

    def __init__(self, function: Any, *, key: str | Sequence[str] | None = None, time: str | None = None,
                 ordered: bool = False, input: "Schema | None" = None, connected: "Schema | None" = None,
                 connected_key: str | Sequence[str] | None = None, broadcast: "Schema | None" = None) -> None:
        self._function = definition = define(function)
        if definition.kind not in ("process", "map", "filter", "flat_map"):
            raise InvalidJob(f"a harness takes a Process, a map, a filter or a flat_map; call {name_of(function)} as "
                             "it is")
        if key is None and (ordered or KEY in definition.slots):
            raise InvalidJob(f"{name_of(function)} has keyed state, timers or ordered rows, so give a `key`")
        if not time and (ordered or definition.flags & NEEDS_TIME):
            raise InvalidJob(f"{name_of(function)} needs event time here, so give the column as `time`")
        self._time, self._ordered = time, ordered
        self._schemas = {slot: self._schema(slot, given) for slot, given in enumerate((input, connected, broadcast))
                         if slot in definition.slots}
        self._keys = {INPUT: _names(key), CONNECTED: _names(connected_key or key), BROADCAST: []}
        for slot, schema in self._schemas.items():
            if unknown := {*self._keys[slot], *filter(None, [time])} - {*schema.names}:
                raise InvalidJob(f"the rows of `{_INPUT_NAMES[slot]}` have no column {min(unknown)}")
        self._is_keyed = key is not None and definition.kind == "process"
        found = survey(name_of(function), definition)
        _stored.use_classes(found.classes, found.own_modules)
        self._clock = 0
        self._saved = _Checkpoint()
        self._start()

    def feed(self, *rows: Any) -> None:
        """Feeds rows to the main input, as one batch."""
        self._feed(INPUT, rows)

    def feed_connected(self, *rows: Any) -> None:
        self._feed(CONNECTED, rows)

    def feed_broadcast(self, *rows: Any) -> None:
        self._feed(BROADCAST, rows)

    def advance_watermark(self, to: datetime) -> None:
        self._advance(to_micros(to))

    def advance_clock(self, to: datetime | timedelta) -> None:
        """Moves it to a time, or by a span."""
        clock = self._clock + to // MICROSECOND if isinstance(to, timedelta) else to_micros(to)
        if clock < self._clock:
            raise Error(f"the clock is at {to_datetime(self._clock)}, and cannot go back")
        self._clock = clock
        self._process([], self._saved.watermark)

    def end_input(self) -> None:
        """Ends the input, which fires all timers of event time."""
        self._advance(AFTER_INPUT)

    def take(self, side: str | None = None) -> list[Any]:
        """Removes and returns what has been emitted, or has gone to a side output such as `late`."""
        if side not in self._emitted:
            raise Error(f"there is no side output {side!r}")
        rows, self._emitted[side] = self._emitted[side], []
        return rows

    def keys(self) -> list[Any]:
        """The keys that have any state or timer."""
        return [key[0] if len(key) == 1 else key for key in self._saved.keys]

    def snapshot(self) -> bytes:
        """What a checkpoint would hold: states, timers, the watermark, and the rows that wait for it."""
        return pickle.dumps(self._saved)

    def restore(self, snapshot: bytes) -> None:
        """Starts the function anew from a snapshot, which may be of other code. Output that was not taken is gone."""
        self._saved = pickle.loads(snapshot)
        self._start()

    def _schema(self, slot: int, given: "Schema | None") -> Type:
        schema = self._function.slots[slot] if given is None else schema_of(given, _INPUT_NAMES[slot])
        if not schema.names:
            raise InvalidJob(f"the function does not declare its rows' columns, so give them as `{_INPUT_NAMES[slot]}`")
        return schema

    def _start(self) -> None:
        self._calls = Calls(_OneFunction(self._function))
        types = dict(zip(self._schemas[INPUT].names, self._schemas[INPUT].children))
        self._key_schema = row_of((name, types[name]) for name in self._keys[INPUT])
        offered: Slots = [self._schemas[slot].pairs() if slot in self._schemas else None for slot in range(KEY)]
        answer = self._call(self._opening("describe", [*offered, self._key_schema.pairs() if self._is_keyed else None]))
        answer.text()
        wanted = answer.slots()
        self._wanted = [parse_row(schema or []) for schema in wanted]
        described = {answer.text() or None: parse_row(answer.pairs()) for _ in range(answer.integer())}
        # Rows come back as the classes that the function has declared for them.
        declared = [*self._function.outputs.values(), *self._schemas.values(), self._function.slots[INPUT]]
        self._outputs = {name: next((each for each in [self._function.outputs[name], *declared]
                                     if each.pairs() == schema.pairs()), schema) for name, schema in described.items()}
        self._emitted: dict[str | None, list[Any]] = {name: [] for name in (*described, *_LATE_NAMES)}
        start = self._opening("start", wanted)
        for number in (0, 1, self._ordered):
            start.integer(number)
        start.buffer(self._saved.broadcast)
        self._call(start)

    def _opening(self, call: str, slots: Slots) -> Writer:
        request = Writer()
        request.text(call)
        request.text("")
        request.pairs([])
        request.pairs([])
        request.slots(slots)
        return request

    def _call(self, request: Writer) -> Reader:
        answer = Reader(self._calls.answer(request.frame))
        answer.integer()
        return answer

    def _feed(self, slot: int, given: Sequence[Any]) -> None:
        if slot not in self._schemas:
            raise Error(f"the function has no on_{_INPUT_NAMES[slot]}")
        schema, rows = self._schemas[slot], []
        for each in given:
            fields = dict(zip(schema.names, fields_of(each, schema)))
            row = _Row(slot, fields, tuple(fields[name] for name in self._keys[slot]),
                       to_micros(fields[self._time]) if self._time else 0)
            if not self._ordered:
                rows.append(row)
            elif row.time < self._saved.watermark:
                self._emitted[_LATE_NAMES[slot]].append(each)
            else:
                self._saved.waiting.append(row._replace(fields=self._plain(fields, schema)))
        if rows:
            self._broadcast(rows) if slot == BROADCAST else self._process(rows, self._saved.watermark)

    def _plain(self, fields: dict[str, Any], schema: Type) -> dict[str, Any]:
        """Without the user's classes, which a snapshot could not hold."""
        writer = Writer()
        write_rows(writer, schema, [fields])
        plain: dict[str, Any] = read_rows(Reader(writer.frame), parse_row(schema.pairs()))[0]
        return plain

    def _advance(self, watermark: int) -> None:
        saved = self._saved
        if watermark < saved.watermark:
            raise Error(f"the watermark is at {to_datetime(saved.watermark)}, and cannot go back")
        due = sorted((row for row in saved.waiting if row.time < watermark),
                     key=lambda row: (row.time, row.slot != BROADCAST))
        saved.waiting = [row for row in saved.waiting if row.time >= watermark]
        steps: list[_Row] = []
        for row in due:
            if row.slot != BROADCAST:
                steps.append(row)
                continue
            self._process(steps, row.time)
            self._broadcast([row])
            steps = []
        self._process(steps, watermark)
        saved.watermark = watermark

    def _write_rows(self, request: Writer, slot: int, rows: list[_Row]) -> None:
        names = self._wanted[slot].names
        if rows and (missing := {*names} - rows[0].fields.keys()):
            raise Error(f"the function reads the column {min(missing)}, which `{_INPUT_NAMES[slot]}` lacks")
        write_rows(request, self._wanted[slot], [tuple(row.fields[name] for name in names) for row in rows])
        request.numbers("q", [row.time for row in rows if self._time])

    def _broadcast(self, rows: list[_Row]) -> None:
        request = Writer()
        request.text("broadcast")
        self._write_rows(request, BROADCAST, rows)
        self._saved.broadcast = bytes(self._call(request).buffer())

    def _process(self, rows: list[_Row], watermark: int) -> None:
        kept = self._saved.keys
        due = [key for key, each in kept.items() if each.next_timer <= watermark or each.next_by_clock <= self._clock]
        keys = list(dict.fromkeys([row.key for row in rows] + due)) if self._is_keyed else []
        if not rows and not keys:
            return
        answer = self._call(self._process_request(rows, keys, watermark))
        states = map(_Kept, read_column(answer, BYTES, len(keys)), answer.numbers("q"), answer.numbers("q"))
        for key, each in zip(keys, states):
            if each.state:
                kept[key] = each
            else:
                kept.pop(key, None)
        for name, schema in self._outputs.items():
            self._emitted[name] += read_rows(answer, schema)
            answer.buffer(), answer.buffer()  # Their times and origins.

    def _process_request(self, rows: list[_Row], keys: list[tuple[Any, ...]], watermark: int) -> Writer:
        request, kept = Writer(), self._saved.keys
        request.text("process")
        request.integer(watermark)
        request.integer(self._clock)
        write_rows(request, self._key_schema if self._is_keyed else row_of([]), keys)
        write_column(request, BYTES, [kept[key].state if key in kept else b"" for key in keys], "state")
        indices = {key: index for index, key in enumerate(keys)}
        for slot in (INPUT, CONNECTED):
            own = [row for row in rows if row.slot == slot]
            self._write_rows(request, slot, own)
            request.numbers("q", [self._saved.watermark] * len(own) if self._time else [])
            request.numbers("i", [indices[row.key] for row in own if self._is_keyed])
        turns = [row.slot for row in rows]
        request.numbers("B", turns if len(set(turns)) > 1 else [])
        return request


def _names(key: str | Sequence[str] | None) -> list[str]:
    return [key] if isinstance(key, str) else list(key or [])
