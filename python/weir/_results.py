"""Reads what a ResultSink has committed."""

from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ._result_sink import CHANGE, COMMITTED


def take_committed(folder: Path) -> list[pa.Table]:
    """In the order of their commits. The files are removed, and last for as long as they are mapped."""
    # A listing can miss a file that is renamed meanwhile, and have a later one. The second has all up to that one.
    last = max(folder.glob("*" + COMMITTED), default=folder)
    tables = []
    for path in sorted(path for path in folder.glob("*" + COMMITTED) if path <= last):
        with pa.memory_map(str(path)) as file:
            tables.append(pa.ipc.open_file(file).read_all())
        path.unlink()
    return tables


def fold(changelog: pa.Table) -> pa.Table:
    """The table that remains of a changelog."""
    rows = changelog.remove_column(changelog.schema.names.index(CHANGE))
    removes = pc.starts_with(changelog.column(0), "-")
    if not pc.any(removes).as_py():
        return rows
    keys = {f"key{index}": _comparable(column) for index, column in enumerate(rows.columns)}
    counted: Any = {"sign": pc.if_else(removes, -1, 1), "index": pa.array(range(len(rows)), pa.int64()), **keys}
    groups = pa.table(counted).group_by(list(keys)).aggregate([("sign", "sum"), ("index", "max")]).sort_by("index_max")
    kept: Any = groups.filter(pc.field("sign_sum") > 0).select(["index_max", "sign_sum"]).to_pydict()
    indices = [index for index, copies in zip(kept["index_max"], kept["sign_sum"]) for _ in range(copies)]
    return rows.take(pa.array(indices, pa.int64()))


def _comparable(column: Any) -> Any:
    """Arrow cannot group by nested values."""
    return pa.array(map(repr, column.to_pylist()), pa.string()) if pa.types.is_nested(column.type) else column
