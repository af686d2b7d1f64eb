"""The source that gives a job the rows of a table."""

import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa

from ._annotations import is_struct, schema_of
from ._arrow import batch_of_rows, to_batch, to_table, type_from_arrow
from ._definition import Definition
from ._errors import Error, InvalidJob
from ._functions import Source
from ._types import Type

_BATCH_ROWS = 4096


def table_of(data: Any, schema: Type | None) -> pa.Table:
    """With the engine's types, in batches of the size that it reads."""
    try:
        if isinstance(data, (list, tuple)):
            schema = schema or _schema_of_rows(data)
            batches = [batch_of_rows(list(data[at:at + _BATCH_ROWS]), schema)
                       for at in range(0, len(data) or 1, _BATCH_ROWS)]
        else:
            table = to_table(data)
            schema = schema or type_from_arrow(table.schema, "the table")
            table = table.select([name for name in table.schema.names if name in schema.names])
            batches = [to_batch(table.slice(at, _BATCH_ROWS), schema) for at in range(0, len(table) or 1, _BATCH_ROWS)]
    except (Error, pa.ArrowException, TypeError, ValueError, OverflowError) as error:
        raise InvalidJob(f"these rows cannot be a source: {error}") from None
    return pa.Table.from_batches(batches)


def _schema_of_rows(rows: Any) -> Type:
    if rows and is_struct(type(rows[0])):
        return schema_of(type(rows[0]), "the rows")
    if not rows or not all(isinstance(row, Mapping) for row in rows):
        raise Error("only dicts and dataclasses tell their columns, so give a `schema`")
    names = dict.fromkeys(name for row in rows for name in row)
    return type_from_arrow(pa.table({name: [row.get(name) for row in rows] for name in names}).schema, "the rows")


class TableSource(Source):
    def __init__(self, file: str | bytes) -> None:
        """The path of an Arrow file, or its content."""
        self._file = file

    def open(self, task: int, tasks: int) -> None:
        self._reader = pa.ipc.open_file(pa.memory_map(self._file) if isinstance(self._file, str) else self._file)

    def read(self, split: str, position: str) -> tuple[Any, str, bool]:
        index, count = int(position or 0), self._reader.num_record_batches
        return self._reader.get_batch(index) if index < count else [], str(index + 1), index + 1 >= count


def table_source(table: pa.Table, folder: Path | None) -> Definition:
    """The rows go into a file in `folder`, or without one into the library, whose size is limited."""
    if folder:
        descriptor, path = tempfile.mkstemp(".arrow", dir=folder)
        os.close(descriptor)
    sink: Any = pa.OSFile(path, "wb") if folder else pa.BufferOutputStream()
    with pa.ipc.new_file(sink, table.schema) as writer:
        writer.write_table(table)
    source = TableSource(path if folder else sink.getvalue().to_pybytes())
    sink.close()
    return Definition("source", source, {}, {None: type_from_arrow(table.schema, "the table")})
