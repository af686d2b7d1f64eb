"""Answers the call `process` for map, filter and flat_map."""

from itertools import compress
from typing import Any

from ._definition import Definition
from ._errors import Error
from ._output import Output, pick_origins
from ._runners import Start
from ._types import BYTES, Type, parse_row
from ._values import read_column, read_rows, read_tuples, row_maker, write_column
from ._wire import INPUT, Reader, Writer


class StatelessRunner:
    def __init__(self, definition: Definition, start: Start) -> None:
        self._function = definition.code
        self._reads = start.schema(definition, INPUT)
        given = _with_classes(parse_row(start.slots[INPUT] or []), self._reads)
        self._input = given if definition.kind == "filter" else self._reads
        declared = definition.outputs[None]
        self._output = Output(declared if declared.names else given)
        self._run = getattr(self, f"_{definition.kind}_{'batch' if definition.arrow else 'rows'}")
        self._read: Any = read_tuples if definition.kind == "filter" else read_rows
        if definition.arrow:
            from ._arrow import read_batch
            self._read = read_batch

    def process(self, request: Reader, answer: Writer) -> None:
        request.integer(), request.integer()  # The watermark and the clock, which only timers need.
        read_column(request, BYTES, request.integer())  # There are no keys, and so no states.
        rows = self._read(request, self._input)
        self._times = request.numbers("q")
        if len(rows):
            self._run(rows)
        write_column(answer, BYTES, [], "state")
        answer.numbers("q", [])
        answer.numbers("q", [])
        self._output.write(answer, self._times or None)
        answer.numbers("i", [])

    def _map_rows(self, rows: list[Any]) -> None:
        function, add = self._function, self._output.add
        for step, row in enumerate(rows):
            add(function(row), step)

    def _filter_rows(self, rows: list[tuple[Any, ...]]) -> None:
        function, add = self._function, self._output.add
        columns = dict(zip(self._input.names, zip(*rows)))
        given = map(row_maker(self._reads.names, self._reads.struct), *[columns[name] for name in self._reads.names])
        for step, row in enumerate(given):
            if function(row):
                add(rows[step], step)

    def _flat_map_rows(self, rows: list[Any]) -> None:
        function, add = self._function, self._output.add
        for step, row in enumerate(rows):
            for each in function(row) or ():
                add(each, step)

    def _map_batch(self, batch: Any) -> None:
        self._output.add_batch(self._function(batch), range(len(batch)))

    def _filter_batch(self, batch: Any) -> None:
        from ._arrow import to_array
        passes = to_array(self._function(batch), Type("boolean"), "that a filter gives")
        if len(passes) != len(batch):
            raise Error(f"the filter gave {len(passes)} values for {len(batch)} rows")
        self._output.add_batch(batch.filter(passes), list(compress(range(len(batch)), passes.to_pylist())))

    def _flat_map_batch(self, batch: Any) -> None:
        result = self._function(batch)
        if isinstance(result, tuple):
            self._output.add_batch(result[0], pick_origins(range(len(batch)), result[1]))
        elif self._times:
            raise Error("these rows have event time, so flat_map must return a pair: its batch, and for each of its "
                        "rows the index of the row that it comes from")
        else:
            self._output.add_batch(result, len(batch) - 1)


def _with_classes(given: Type, declared: Type) -> Type:
    """The job's type, with the function's classes for the rows in it that have the same fields."""
    wanted = dict(zip(declared.names or [""], declared.children))
    children = tuple(_with_classes(child, wanted[name]) if name in wanted else child
                     for name, child in zip(given.names or [""], given.children))
    return given._replace(children=children, struct=declared.struct if given.names == declared.names else None)
