"""Columns on the wire, to and from Arrow's arrays. Only functions that ask for those pay for importing this."""

from array import array
from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from ._errors import Error, InvalidJob
from ._types import STRING, Type, row_of
from ._values import write_column, write_rows
from ._wire import Reader, Writer

_PLAIN: dict[str, Any] = {
    "boolean": pa.bool_(), "int": pa.int32(), "bigint": pa.int64(), "double": pa.float64(), "string": pa.string(),
    "bytes": pa.binary(), "date": pa.date32(), "timestamp": pa.timestamp("us", "UTC"), "interval": pa.duration("us"),
    "null": pa.null()}
_KINDS = {
    "bool": "boolean", "date32": "date", "date64": "date", "timestamp": "timestamp",
    **dict.fromkeys(["int8", "int16", "int32", "uint8", "uint16"], "int"),
    **dict.fromkeys(["int64", "uint32", "uint64"], "bigint"),
    **dict.fromkeys(["halffloat", "float", "double"], "double"),
    **dict.fromkeys(["string", "large_string", "string_view", "null"], "string"),
    **dict.fromkeys(["binary", "large_binary", "binary_view", "fixed_size_binary"], "bytes"),
}
_OFFSET_BYTES = 4


def arrow_type(kind: Type) -> Any:
    if kind.kind == "decimal":
        return pa.decimal128(kind.precision, kind.scale)
    if kind.kind == "array":
        return pa.list_(arrow_type(kind.children[0]))
    if kind.kind == "map":
        return pa.map_(pa.string(), arrow_type(kind.children[0]))
    return pa.struct(list(arrow_schema(kind))) if kind.kind == "row" else _PLAIN[kind.kind]


def arrow_schema(schema: Type) -> pa.Schema:
    return pa.schema(list(zip(schema.names, map(arrow_type, schema.children))))


def type_from_arrow(given: Any, place: str) -> Type:
    if isinstance(given, (pa.Schema, pa.StructType)):
        return row_of((field.name, type_from_arrow(field.type, f"{place}: {field.name}")) for field in given)
    name = str(given).split("[")[0]
    if name in _KINDS:
        return Type(_KINDS[name])
    if name.startswith("decimal") and 0 <= given.scale <= given.precision <= 38:
        return Type("decimal", precision=given.precision, scale=given.scale)
    if name.startswith("dictionary"):
        return type_from_arrow(given.value_type, place)
    if name.startswith(("list<", "large_list<", "fixed_size_list<")):
        return Type("array", (type_from_arrow(given.value_type, place),))
    if name.startswith("map") and type_from_arrow(given.key_type, place) == STRING:
        return Type("map", (type_from_arrow(given.item_type, place),))
    raise InvalidJob(f"{place}: no column can hold Arrow's {given}; cast it first")


def read_batch(reader: Reader, schema: Type) -> pa.RecordBatch:
    """Its arrays are views of the frame."""
    count = reader.integer()
    return pa.RecordBatch.from_arrays([_read_array(reader, child, count) for child in schema.children],
                                      schema=arrow_schema(schema))


def _read_array(reader: Reader, kind: Type, count: int) -> Any:
    validity = reader.buffer()
    buffers: list[Any] = [pa.py_buffer(validity) if validity else None]
    children: Any = None
    if kind.kind == "row":
        children = [_read_array(reader, child, count) for child in kind.children]
    elif kind.kind in ("string", "bytes", "array", "map"):
        offsets = reader.buffer() or memoryview(bytes(_OFFSET_BYTES))
        buffers.append(pa.py_buffer(offsets))
        size = offsets.cast("i")[-1]
        if kind.kind == "array":
            children = [_read_array(reader, kind.children[0], size)]
        elif kind.kind == "map":
            entries = [_read_array(reader, child, size) for child in (STRING, kind.children[0])]
            children = [pa.Array.from_buffers(arrow_type(kind).field(0).type, size, [None], children=entries)]
        else:
            buffers.append(pa.py_buffer(reader.buffer()))
    else:
        buffers.append(pa.py_buffer(reader.buffer()))
    if kind.kind == "null":
        return pa.nulls(count)
    if kind.kind == "boolean":
        return pa.Array.from_buffers(pa.uint8(), count, buffers).cast(pa.bool_())
    return pa.Array.from_buffers(arrow_type(kind), count, buffers, children=children)


def to_array(values: Any, kind: Type, name: str) -> Any:
    """Takes whatever pyarrow makes an array of, and converts it where nothing is lost."""
    if isinstance(values, list):
        # By the rules for rows. Besides, pyarrow would import pandas for this, which takes half a second.
        write_column(writer := Writer(), kind, values, name)
        return _read_array(Reader(writer.frame), kind, len(values))
    wanted = arrow_type(kind)
    try:
        if not isinstance(values, (pa.Array, pa.ChunkedArray)):
            values = pa.array(values)
        if isinstance(values, pa.ChunkedArray):
            values = values.combine_chunks()
        if pa.types.is_dictionary(values.type):
            values = values.dictionary_decode()
        return values if values.type == wanted else values.cast(wanted)
    except (pa.ArrowException, TypeError, OverflowError) as error:
        raise Error(f"the column {name} is of type {kind}, and cannot hold these values: {error}") from None


def to_table(data: Any) -> pa.Table:
    if type(data).__module__.startswith("pandas"):
        return pa.Table.from_pandas(data, preserve_index=False)
    return pa.table(data)


def to_batch(data: Any, schema: Type) -> pa.RecordBatch:
    """Takes a batch, a table, a DataFrame or a dict of arrays, and picks the columns by name."""
    if not isinstance(data, Mapping):
        try:
            table = data if isinstance(data, (pa.RecordBatch, pa.Table)) else to_table(data)
        except (TypeError, ValueError):
            raise Error(f"expected a batch, a table or a dict of arrays, and got a {type(data).__name__}") from None
        data = dict(zip(table.schema.names, table.columns))
    if set(data) != set(schema.names):
        raise Error(f"a batch has the columns {', '.join(data)}, and those declared are {', '.join(schema.names)}")
    columns = [to_array(data[name], child, name) for name, child in zip(schema.names, schema.children)]
    if len(set(map(len, columns))) > 1:
        raise Error("a batch's columns differ in length: " + str(dict(zip(schema.names, map(len, columns)))))
    return pa.RecordBatch.from_arrays(columns, schema=arrow_schema(schema))


def batch_of_rows(rows: list[Any], schema: Type) -> pa.RecordBatch:
    writer = Writer()
    write_rows(writer, schema, rows)
    return read_batch(Reader(writer.frame), schema)


def write_batches(writer: Writer, schema: Type, batches: list[pa.RecordBatch]) -> None:
    """They have the schema's types already."""
    writer.integer(sum(map(len, batches)))
    for index, child in enumerate(schema.children):
        write_array(writer, child, *[batch.column(index) for batch in batches])


def write_array(writer: Writer, kind: Type, *parts: Any) -> None:
    # The copy starts at offset 0, and has only the children's values that it uses.
    values = pa.concat_arrays(parts)
    count = len(values)
    if kind.kind == "null":
        return write_column(writer, kind, [None] * count, "")
    writer.buffer(values.buffers()[0][:(count + 7) // 8] if values.null_count else b"")
    if kind.kind == "row":
        for child, field in zip(kind.children, values.flatten()):
            write_array(writer, child, field)
    elif kind.kind in ("string", "bytes", "array", "map"):
        offsets = memoryview(values.buffers()[1][:(count + 1) * _OFFSET_BYTES] if count else array("i", [0]))
        writer.buffer(offsets)
        if kind.kind == "array":
            write_array(writer, kind.children[0], values.values)
        elif kind.kind == "map":
            write_array(writer, STRING, values.keys)
            write_array(writer, kind.children[0], values.items)
        else:
            writer.buffer(values.buffers()[2][:offsets.cast("B").cast("i")[-1]] if count else b"")
    else:
        fixed: Any = values.cast(pa.uint8()) if kind.kind == "boolean" else values
        writer.buffer(fixed.buffers()[1][:count * fixed.type.bit_width // 8] if count else b"")
