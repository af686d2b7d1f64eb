"""Answers the engine's calls for functions in expressions, sources and sinks. A method has the name of its call."""

import reprlib
from typing import Any, NamedTuple

from . import _stored
from ._definition import Definition
from ._errors import Error
from ._functions import TwoPhaseSink
from ._types import BYTES, Type, parse_row
from ._values import read_column, read_rows, read_tuples, write_column, write_rows
from ._wire import INPUT, Reader, Slots, Writer

CHANGES = ("+I", "-U", "+U", "-D")


class Start(NamedTuple):
    slots: Slots
    task: int
    tasks: int
    ordered: bool
    broadcast: bytes

    def schema(self, definition: Definition, slot: int) -> Type:
        """What the function declares, which knows its classes, or else what the job has."""
        declared = definition.slots.get(slot)
        return declared if declared and declared.names else parse_row(self.slots[slot] or [])


class ScalarRunner:
    def __init__(self, definition: Definition, start: Start) -> None:
        self._definition = definition
        self._result = definition.outputs[None].children[0]

    def scalar(self, request: Reader, answer: Writer) -> None:
        function, required = self._definition.code, self._definition.required
        if self._definition.arrow:
            return self._on_arrays(request, answer)
        results = [function(*row) if _has_all(row, required) else None
                   for row in read_tuples(request, self._definition.slots[INPUT])]
        if self._definition.kind == "table":
            results = [[] if rows is None else list(rows) for rows in results]
        write_column(answer, self._result, results, "result")

    def _on_arrays(self, request: Reader, answer: Writer) -> None:
        from ._arrow import read_batch, to_array, write_array
        arguments = read_batch(request, self._definition.slots[INPUT])
        results = to_array(self._definition.code(*arguments.columns), self._result, "result")
        if len(results) != len(arguments):
            raise Error(f"the function gave {len(results)} values for {len(arguments)} rows")
        write_array(answer, self._result, results)


def _has_all(arguments: tuple[Any, ...], required: tuple[int, ...]) -> bool:
    return None not in arguments or all(arguments[index] is not None for index in required)


class AggregateRunner:
    def __init__(self, definition: Definition, start: Start) -> None:
        self._definition = definition
        self._function = definition.code
        self._function.open(start.task, start.tasks)

    def add(self, request: Reader, answer: Writer) -> None:
        accumulators = [self._function.create() for _ in range(request.integer())]
        add, required = self._function.add, self._definition.required
        for group, row in zip(request.numbers("i"), read_tuples(request, self._definition.slots[INPUT])):
            if _has_all(row, required):
                accumulators[group] = self._checked(add(accumulators[group], *row), accumulators[group], "add")
        write_column(answer, BYTES, list(map(_stored.dumps, accumulators)), "accumulator")

    def merge(self, request: Reader, answer: Writer) -> None:
        count, groups = request.integer(), request.numbers("i")
        merged: dict[int, Any] = {}
        for group, stored in zip(groups, read_column(request, BYTES, len(groups))):
            if stored:
                other = _stored.loads(stored)
                merged[group] = (self._checked(self._function.merge(merged[group], other), merged[group], "merge")
                                 if group in merged else other)
        accumulators = [merged[group] if group in merged else self._function.create() for group in range(count)]
        if request.integer():
            results = list(map(self._function.result, accumulators))
            write_column(answer, self._definition.outputs[None].children[0], results, "result")
        else:
            write_column(answer, BYTES, list(map(_stored.dumps, accumulators)), "accumulator")

    def _checked(self, returned: Any, before: Any, method: str) -> Any:
        if returned is None and before is not None:
            raise Error(f"{type(self._function).__name__}.{method} must return the accumulator")
        return returned


class SourceRunner:
    def __init__(self, definition: Definition, start: Start) -> None:
        self._schema = definition.outputs[None]
        self._source = definition.code
        self._source.open(start.task, start.tasks)

    def splits(self, request: Reader, answer: Writer) -> None:
        names = list(self._source.splits())
        if not all(isinstance(name, str) for name in names) or len(set(names)) < len(names):
            raise Error(f"splits must return different texts, and returned {reprlib.repr(names)}")
        answer.texts(names)

    def read(self, request: Reader, answer: Writer) -> None:
        result = self._source.read(request.text(), request.text())
        if not (isinstance(result, tuple) and len(result) == 3 and isinstance(result[1], str)):
            raise Error("read must return the rows, the position as a text, and whether the split has ended; it "
                        f"returned {reprlib.repr(result)}")
        rows, position, ended = result
        if isinstance(rows, (list, tuple)):
            write_rows(answer, self._schema, rows)
        else:
            from ._arrow import to_batch, write_batches
            write_batches(answer, self._schema, [to_batch(rows, self._schema)])
        answer.text(position)
        answer.integer(bool(ended))


class SinkRunner:
    def __init__(self, definition: Definition, start: Start) -> None:
        self._schema = start.schema(definition, INPUT)
        self._sink = definition.code
        self._sink.open(start.task, start.tasks)

    def write(self, request: Reader, answer: Writer) -> None:
        transaction = request.text()
        rows: Any
        if self._sink.arrow:
            from ._arrow import read_batch
            rows = read_batch(request, self._schema)
        else:
            rows = read_rows(request, self._schema)
        changes = [CHANGES[change] for change in request.buffer()] or [CHANGES[0]] * len(rows)
        if isinstance(self._sink, TwoPhaseSink):
            self._sink.write(transaction, rows, changes)
        else:
            self._sink.write(rows, changes)

    def prepare(self, request: Reader, answer: Writer) -> None:
        if not isinstance(self._sink, TwoPhaseSink):
            self._sink.flush()
            return answer.text("")
        prepared = self._sink.prepare(request.text())
        if not isinstance(prepared, str):
            raise Error(f"prepare must return a text, and returned {reprlib.repr(prepared)}")
        answer.text(prepared)

    def commit(self, request: Reader, answer: Writer) -> None:
        self._sink.commit(request.text())

    def abort(self, request: Reader, answer: Writer) -> None:
        self._sink.abort()
