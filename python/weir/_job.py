"""A job: its sources and functions, and the ways to run it."""

import copy
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ._annotations import Schema, name_of, schema_of, type_of
from ._command import ask, execute, flags, unless_failed
from ._definition import Definition, define
from ._errors import InvalidJob
from ._functions import Aggregate, Function
from ._handle import JobHandle, PathLike
from ._local_run import LocalRun
from ._plan import OPERATORS, SOURCES, Node, Plan, Port, Query, Secretive
from ._result_sink import ResultSink
from ._stream import Stream, word_for, word_for_connector
from ._types import parse_row

if TYPE_CHECKING:
    import pyarrow as pa

_POLL_SECONDS = 0.02


class Description(NamedTuple):
    columns: list[tuple[str, str]]
    revises: bool

    @property
    def schema(self) -> "pa.Schema":
        from ._arrow import arrow_schema
        return arrow_schema(parse_row(self.columns))


class Job:
    """Holds the sinks that its streams are given. Nothing runs until it is asked to.

    `settings` are the other keys at the top of a job file, such as `checkpoint`. `batch` makes it a backfill, in which
    no row is late. `workers` and `memory` are for local runs.
    """

    def __init__(self, name: str = "job", *, parallelism: int | None = None, batch: bool = False, workers: int = 1,
                 memory: str | None = None, **settings: Any) -> None:
        self.name = name
        given = {"parallelism": parallelism, **settings}
        self._settings = {key: value for key, value in given.items() if value is not None}
        self._batch = batch
        self._local_flags = flags(workers=workers, memory=memory)
        self._functions: dict[str, Definition] = {}
        self._sinks: list[Node] = []

    def source(self, source: Any, /, *, schema: "Schema | None" = None, time: str | Mapping[str, Any] | None = None,
               name: str | None = None, **settings: Any) -> Stream:
        """Reads a connector, with the settings of a job file; a Source; or a table, a DataFrame or a list of rows.

        `time` is the column of event time, or a dict such as {"column": "ts", "out_of_orderness": "2m"}.
        """
        if isinstance(time, str) and time not in ("ingestion", "processing"):
            time = {"column": time}
        given = {key: Secretive(value) for key, value in settings.items() if value is not None}
        node = Node(SOURCES, "table", name, {"connector": "custom", **given, "time": time}, has_state=True)
        if isinstance(source, str):
            node.word = word_for_connector(source, settings)
            node.settings |= {"connector": source, "schema": _source_columns(schema)}
        elif isinstance(source, (Function, type)):
            node.word, node.function = word_for(source, "source"), define(source)
            if node.function.kind != "source":
                raise InvalidJob(f"expected a weir.Source, and got {source!r}")
            node.settings["schema"] = _source_columns(schema)
        else:
            from ._tables import table_of
            node.table = table_of(source, None if schema is None else schema_of(schema, "schema"))
        return Stream(self, [Port(node)])

    def sql(self, query: str, /, *, name: str | None = None, **tables: Stream) -> Stream:
        """The result of a query whose tables are the given streams, as in `job.sql("SELECT * FROM t", t=orders)`."""
        if not tables or not all(isinstance(stream, Stream) for stream in tables.values()):
            raise InvalidJob('give each table of the query as a stream, as in job.sql("SELECT * FROM t", t=orders)')
        ports = {table: stream._one_port_in(self) for table, stream in tables.items()}
        node = Node(OPERATORS, "-".join(["sql", *sorted(tables)]), name, {"sql": Query(query, ports)},
                    list(ports.values()), has_state=True)
        return Stream(self, [Port(node)])

    def add_function(self, function: Callable[..., Any] | Aggregate, name: str | None = None) -> None:
        """Lets the job's expressions and queries call a function, which is scalar unless it is marked otherwise."""
        definition = define(function)
        if definition.kind not in ("scalar", "table", "aggregate"):
            raise InvalidJob(f"{name_of(function)} is not a scalar, table or aggregate function")
        if not (name := name or word_for(function, "")):
            raise InvalidJob("a lambda needs a `name`, by which SQL calls it")
        self._functions[name] = definition

    def explain(self) -> str:
        """Checks the job, and tells how it will run."""
        with self._planned(self._own_sinks()) as plan:
            ask("check", *self._job_flags(plan), locate=plan.locate)
            return plan.locate(execute("explain", *self._job_flags(plan)).stdout)

    def run(self, *, state_dir: PathLike | None = None, fresh: bool = False, from_savepoint: PathLike | None = None,
            allow_duplicates: bool = False, drop_state: Sequence[str] = ()) -> dict[str, Any]:
        """Runs the job here to its end, and returns its status. It can resume only if it has a `state_dir`."""
        start = _start_flags(fresh, from_savepoint, allow_duplicates, drop_state)
        with self._running(self._own_sinks(), _scratch_folder(), start, state_dir) as run:
            return run.wait()

    def start(self, *, state_dir: PathLike | None = None, fresh: bool = False, from_savepoint: PathLike | None = None,
              allow_duplicates: bool = False, drop_state: Sequence[str] = ()) -> JobHandle:
        """As `run`, in the background. The job ends with this process at the latest."""
        start = _start_flags(fresh, from_savepoint, allow_duplicates, drop_state)
        with self._running(self._own_sinks(), _scratch_folder(), start, state_dir, goes_on=True) as run:
            run.await_start()
            return run

    def submit(self, *, state_dir: PathLike = ".weir", coordinator: str | None = None,
               token_file: PathLike | None = None, fresh: bool = False, from_savepoint: PathLike | None = None,
               allow_duplicates: bool = False, drop_state: Sequence[str] = ()) -> JobHandle:
        """Starts the job on the local cluster of `state_dir`, or at a coordinator's URL."""
        start = _start_flags(fresh, from_savepoint, allow_duplicates, drop_state)
        handle = JobHandle(self.name, state_dir=state_dir, coordinator=coordinator, token_file=token_file)
        with self._planned(self._own_sinks(), for_cluster=True) as plan:
            status = ask("submit", *self._job_flags(plan), *start, *handle._cluster, locate=plan.locate)
            for warning in status.get("warnings", []):
                print("warning:", plan.locate(warning), file=sys.stderr)
        unless_failed(status)
        return handle

    def collect(self, *streams: Stream) -> list["pa.Table"]:
        """As `Stream.collect`, for several streams in one run."""
        import pyarrow as pa

        from ._results import fold, take_committed
        described = self._describe(streams)
        with self._collecting(streams, described) as (run, folders):
            unless_failed(run.outcome())
            parts = [take_committed(folder) for folder in folders]
        return [each.schema.empty_table() if not tables else fold(pa.concat_tables(tables)) if each.revises
                else pa.concat_tables(tables) for tables, each in zip(parts, described)]

    def __repr__(self) -> str:
        sinks = ", ".join(sink.label() for sink in self._sinks)
        return f"<weir.Job {self.name}, with {f'the sinks {sinks}' if sinks else 'no sink'}>"

    def _batches(self, stream: Stream) -> Iterator["pa.Table"]:
        from ._results import take_committed
        with self._collecting([stream], self._describe([stream])) as (run, (folder,)):
            has_ended = False
            while not has_ended:
                has_ended = run.has_ended(_POLL_SECONDS)
                yield from take_committed(folder)
            unless_failed(run.outcome())

    def _describe(self, streams: Sequence[Stream]) -> list[Description]:
        for stream in streams:
            stream._ports_in(self)
        copies = [stream._copy() for stream in streams]  # The plan shows only main outputs.
        with self._planned([each._sink("blackhole", {}, "result") for each in copies]) as plan:
            explained = ask("explain", *self._job_flags(plan), locate=plan.locate)
        nodes = {node["name"]: node for node in explained["nodes"]}
        found = [nodes[plan.names[each._ports[0].node]] for each in copies]
        return [Description(list(node["columns"].items()), node["revises"]) for node in found]

    @contextmanager
    def _collecting(self, streams: Sequence[Stream],
                    described: list[Description]) -> Iterator[tuple[LocalRun, list[Path]]]:
        scratch = _scratch_folder()
        folders = [Path(tempfile.mkdtemp(dir=scratch)) for _ in streams]
        sinks = [stream._sink("custom", {}, "result", function=define(ResultSink(str(folder), each.revises)))
                 for stream, folder, each in zip(streams, folders, described)]
        passing = copy.copy(self)  # Its checkpoints are of no use afterwards, so they stay out of the job's folder.
        if isinstance(checkpoint := self._settings.get("checkpoint"), Mapping) and "dir" in checkpoint:
            passing._settings = {**self._settings, "checkpoint": {**checkpoint, "dir": scratch / "checkpoints"}}
        with passing._running(sinks, scratch, [], None) as run:
            yield run, folders

    @contextmanager
    def _running(self, sinks: list[Node], scratch: Path, start: list[str], state_dir: PathLike | None,
                 goes_on: bool = False) -> Iterator[LocalRun]:
        try:
            plan = Plan(scratch, self._settings, self._functions, sinks, is_local=True,
                        keeps_state=state_dir is not None or any(flag.startswith("--from-savepoint") for flag in start))
            run = LocalRun(self.name, plan, [*self._job_flags(plan), *self._local_flags, *start], state_dir)
        except BaseException:
            shutil.rmtree(scratch)
            raise
        try:
            run.launch()
            yield run
        except BaseException:
            run.close()
            raise
        if not goes_on:
            run.close()

    @contextmanager
    def _planned(self, sinks: list[Node], for_cluster: bool = False) -> Iterator[Plan]:
        with tempfile.TemporaryDirectory(prefix="weir-") as folder:
            yield Plan(Path(folder), self._settings, self._functions, sinks, keeps_state=for_cluster,
                       is_local=not for_cluster)

    def _job_flags(self, plan: Plan) -> list[str]:
        return [str(plan.path), *flags(name=self.name, folder=os.getcwd(), batch=self._batch)]

    def _own_sinks(self) -> list[Node]:
        if not self._sinks:
            raise InvalidJob(f"the job {self.name} has no sink; call sink() on a stream, or collect() to get its rows")
        return self._sinks


def _scratch_folder() -> Path:
    return Path(tempfile.mkdtemp(prefix="weir-"))


def _start_flags(fresh: bool, from_savepoint: PathLike | None, allow_duplicates: bool,
                 drop_state: Sequence[str]) -> list[str]:
    return flags(fresh=fresh, from_savepoint=from_savepoint, allow_duplicates=allow_duplicates, drop_state=drop_state)


def _source_columns(schema: Any) -> dict[str, Any] | None:
    """An entry such as {"type": "timestamp", "format": "epoch_millis"} is the job file's own, and so is a text."""
    if not isinstance(schema, Mapping):
        return None if schema is None else dict(schema_of(schema, "schema").pairs())

    def is_own(entry: Any) -> bool:
        texts = [entry.get(key) for key in ("type", "expr", "metadata")] if isinstance(entry, Mapping) else [entry]
        return any(isinstance(text, str) for text in texts)

    return {name: entry if is_own(entry) else str(type_of(entry, f"schema: {name}")) for name, entry in schema.items()}
