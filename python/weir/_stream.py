"""Streams, and what can be done with them. A stream never changes: each method gives a new one."""

import re
from collections.abc import Callable, Iterator, Mapping
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from ._annotations import Schema, name_of
from ._definition import Definition, define, mark_of
from ._errors import InvalidJob
from ._functions import Mark, Process, Sink, TwoPhaseSink
from ._plan import OPERATORS, SINKS, Node, Port, Secretive
from ._times import Duration, duration_text
from ._types import quoted
from ._wire import KEY

if TYPE_CHECKING:
    import pyarrow as pa

    from ._job import Job


def word_for(code: Any, fallback: str) -> str:
    name = name_of(code)
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name).lower() if name.isidentifier() else fallback


def word_for_connector(connector: str, settings: Mapping[str, Any]) -> str:
    """Its file's name without the extensions, its topic, or the like."""
    named = next((str(settings[key]) for key in ("path", "topic", "table", "stream", "index") if key in settings), "")
    parts = [part.partition(".")[0] for part in named.split("/") if not re.search(r"[*?\[$]", part)]
    return next((part for part in reversed(parts) if part), connector)


class Stream:
    """Rows that flow through a job. `name` is a node's identity in the ledger and in saved state."""

    def __init__(self, job: "Job", ports: list[Port]) -> None:
        self._job = job
        self._ports = ports

    def map(self, function: Callable[[Any], Any], *, output: "Schema | None" = None, arrow: bool = False,
            time: str | None = None, name: str | None = None) -> "Stream":
        """Gives one row for each. With `arrow`, it gives a batch for a batch of the same length.

        The columns are `output`, or else those of the function's annotation, or else the input's. The column `time` is
        set to each row's event time, so that SQL can go by it.
        """
        return self._stateless(Mark("map", None, output, arrow), function, time, name)

    def filter(self, condition: str | Callable[[Any], Any], *, arrow: bool = False, time: str | None = None,
               name: str | None = None) -> "Stream":
        """Keeps the rows for which an SQL condition or a function is true. With `arrow`, that gives a mask."""
        if isinstance(condition, str):
            if time or arrow:
                raise InvalidJob("`time` and `arrow` are for a filter that is a function")
            return self._operator("filter", {"filter": condition}, name)
        return self._stateless(Mark("filter", None, None, arrow), condition, time, name)

    def flat_map(self, function: Callable[[Any], Any], *, output: "Schema | None" = None, arrow: bool = False,
                 time: str | None = None, name: str | None = None) -> "Stream":
        """Gives any number of rows for each, and is otherwise as `map`.

        With `arrow` and event time, it gives a pair: a batch, and the index of the row that each of its rows is from.
        """
        return self._stateless(Mark("flat_map", None, output, arrow), function, time, name)

    def select(self, *columns: str | Mapping[str, str], name: str | None = None) -> "Stream":
        """Takes the names of columns to keep, and dicts of new columns with their SQL expressions."""
        selected: dict[str, str] = {}
        for each in columns:
            selected.update({each: quoted(each)} if isinstance(each, str) else each)
        return self._operator("select", {"select": selected}, name)

    def operator(self, kind: str, settings: Any, *, name: str | None = None) -> "Stream":
        """Any operator of a job file, such as `deduplicate`, `unnest` or `lookup`, with its settings as there."""
        given = settings if kind in ("filter", "select", "unnest") else Secretive(settings)
        return self._operator(kind, {kind: given}, name, has_state=kind not in ("filter", "select", "unnest"))

    def union(self, *others: "Stream") -> "Stream":
        """The rows of streams that have the same columns."""
        ports = list(self._ports)
        for other in others:
            repeats = set(other._ports_in(self._job)) & set(ports)
            ports += other._copy()._ports if repeats else other._ports  # A node reads each output only once.
        return Stream(self._job, ports)

    def side(self, name: str) -> "Stream":
        """Another output of the node that gave this stream, such as `late`, `errors` or `malformed`."""
        if any(port.output for port in self._ports):
            raise InvalidJob(f"{self} is a side output already")
        return Stream(self._job, [Port(port.node, name) for port in self._ports])

    def key_by(self, *columns: str) -> "KeyedStream":
        """With no columns, all rows have the same key."""
        if not all(isinstance(column, str) for column in columns):
            raise InvalidJob("key_by takes the names of columns; compute a key with select or map first")
        return KeyedStream(self, list(columns))

    def process(self, function: Process, *, broadcast: "Stream | None" = None, time: str | None = None,
                name: str | None = None) -> "Stream":
        """Runs a function that has no keyed state and no timers. See `KeyedStream.process`."""
        return self._process(function, {"time": time}, [], broadcast, name)

    def sink(self, to: str | Sink | TwoPhaseSink, /, *, name: str | None = None, **settings: Any) -> "Stream":
        """Adds a sink to the job: a connector with the settings of a job file, or your own. Returns its `errors`."""
        function = None if isinstance(to, str) else define(to)
        if function and function.kind != "sink":
            raise InvalidJob(f"expected a connector's name, a Sink or a TwoPhaseSink, and got {to!r}")
        word = word_for_connector(to, settings) + "-sink" if isinstance(to, str) else word_for(to, "sink")
        node = self._sink(to if isinstance(to, str) else "custom", settings, word, name, function)
        self._job._sinks.append(node)
        return Stream(self._job, [Port(node, "errors")])

    @property
    def schema(self) -> "pa.Schema":
        """The engine plans the stream to find it, and so raises whatever is wrong with it."""
        return self._job._describe([self])[0].schema

    def collect(self) -> "pa.Table":
        """Runs what the stream depends on to its end, without the job's sinks. A changelog is folded."""
        return self._job.collect(self)[0]

    def batches(self) -> Iterator["pa.Table"]:
        """Runs the stream, and gives its rows at each checkpoint, with the column `_op` if it revises them.

        Leaving the loop ends the run.
        """
        return self._job._batches(self)

    def rows(self) -> Iterator[dict[str, Any]]:
        """As `batches`, by row."""
        for batch in self.batches():
            yield from batch.to_pylist()

    def __repr__(self) -> str:
        names = " + ".join(port.node.label() + (f".{port.output}" if port.output else "") for port in self._ports)
        return f"<weir.Stream {names}>"

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """IPython shows the columns too. They take a run of the planner, which is too slow for repr()."""
        try:
            columns = "".join(f"\n  {name} {kind}" for name, kind in self._job._describe([self])[0].columns)
        except InvalidJob as error:
            columns = f"\n  {error}"
        printer.text(repr(self) + columns)

    def _ports_in(self, job: "Job") -> list[Port]:
        if self._job is not job:
            raise InvalidJob(f"{self} is of another job")
        return self._ports

    def _one_port_in(self, job: "Job") -> Port:
        return (self if len(self._ports_in(job)) == 1 else self._copy())._ports[0]

    def _copy(self) -> "Stream":
        """The same rows, as the main output of one node."""
        return self._operator("rows", {"filter": "true"}, None)

    def _operator(self, word: str, settings: dict[str, Any], name: str | None, *, has_state: bool = False,
                  function: Definition | None = None, further: list[Port] | None = None) -> "Stream":
        node = Node(OPERATORS, word, name, {"from": self._ports, **settings}, self._ports + (further or []), has_state,
                    function)
        return Stream(self._job, [Port(node)])

    def _sink(self, connector: str, settings: dict[str, Any], word: str, name: str | None = None,
              function: Definition | None = None) -> Node:
        given = {key: Secretive(value) for key, value in settings.items() if value is not None}
        return Node(SINKS, word, name, {"from": self._ports, "connector": connector, **given}, self._ports,
                    function=function)

    def _stateless(self, mark: Mark, code: Any, time: str | None, name: str | None) -> "Stream":
        if own := mark_of(code):
            mark = Mark(mark.kind, own.input, own.output if mark.output is None else mark.output,
                        own.arrow or mark.arrow)
        function = define(code, mark)
        if function.kind != mark.kind:
            raise InvalidJob(f"{mark.kind} takes a plain function, and got {code!r}")
        return self._operator(word_for(code, mark.kind), {"process": {"time": time}}, name, function=function)

    def _process(self, code: Process, settings: dict[str, Any], connected: list[Port], broadcast: "Stream | None",
                 name: str | None) -> "Stream":
        function = define(code)
        if function.kind != "process":
            raise InvalidJob(f"process takes a weir.Process, and got {code!r}")
        if KEY in function.slots and "key" not in settings:
            raise InvalidJob(f"{name_of(code)} has keyed state or timers, so call key_by first")
        if isinstance(broadcast, KeyedStream):
            raise InvalidJob("every task gets the stream to broadcast, so it takes no key_by")
        port = broadcast._one_port_in(self._job) if broadcast else None
        return self._operator(word_for(code, "process"), {"process": {**settings, "broadcast": port}}, name,
                              has_state=bool("key" in settings or port), function=function,
                              further=connected + ([port] if port else []))


class KeyedStream:
    """A stream whose rows go to tasks by their keys."""

    def __init__(self, stream: Stream, key: list[str]) -> None:
        self._stream = stream
        self._key = key

    def process(self, function: Process, *, connect: "KeyedStream | None" = None, broadcast: Stream | None = None,
                ordered: bool = False, time: str | None = None, name: str | None = None) -> Stream:
        """Runs a function with state and timers for each key.

        The rows of `connect` go to `on_connected`, and those of `broadcast` to `on_broadcast` in every task. With
        `ordered`, all rows and timers come in the order of event time. `time` is as for `Stream.map`.
        """
        settings: dict[str, Any] = {"key": self._key, "ordered": ordered or None, "time": time}
        ports = []
        if connect is not None:
            if not isinstance(connect, KeyedStream):
                raise InvalidJob("the stream to connect needs a key too, so call key_by on it")
            ports = [connect._stream._one_port_in(self._stream._job)]
            settings["connect"] = {"from": ports[0], "key": connect._key}
        return self._stream._process(function, settings, ports, broadcast, name)

    def window(self, *, aggregate: Mapping[str, str], tumbling: Duration | None = None,
               sliding: Mapping[str, Duration] | None = None, session: Duration | None = None, count: int | None = None,
               name: str | None = None, **settings: Any) -> Stream:
        """Aggregates in windows of one shape, or with none over all rows. Further settings are those of a job file.

        `aggregate` has SQL expressions by column, which may call the functions of `Job.add_function`.
        """
        shapes = {"tumbling": tumbling, "sliding": sliding, "session": session, "count": count}
        shape: dict[str, Any] = {kind: size for kind, size in shapes.items() if size is not None} or {"global": True}
        window = {"key": self._key or None, **shape, **settings, "aggregate": aggregate}
        size = tumbling or session or count or ""
        word = "-".join([*shape, duration_text(size) if isinstance(size, timedelta) else str(size), *self._key])
        return self._stream._operator(word, {"window": window}, name, has_state=True)

    def __repr__(self) -> str:
        return f"{repr(self._stream)[:-1]} by ({', '.join(self._key)})>"
