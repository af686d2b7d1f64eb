"""Columns on the wire, to and from Python's own values. This is faster than going through pyarrow."""

import decimal
import reprlib
from array import array
from collections.abc import Callable, Mapping, Sequence
from datetime import date, datetime, timedelta
from functools import cache
from itertools import accumulate, chain, pairwise, repeat
from operator import attrgetter, itemgetter
from typing import Any

from ._errors import Error
from ._times import EPOCH, MICROSECOND, to_micros
from ._types import STRING, Type
from ._wire import Reader, Writer

_CODES: dict[str, Any] = {"boolean": "?", "int": "i", "bigint": "q", "double": "d", "date": "i", "timestamp": "q",
                          "interval": "q", "null": "B"}
_DECIMAL_BYTES = 16
_DECIMALS = decimal.Context(prec=80, rounding=decimal.ROUND_HALF_UP)
_EPOCH_DAY = EPOCH.toordinal()
_MISFITS = (TypeError, ValueError, AttributeError, ArithmeticError)


def read_rows(reader: Reader, schema: Type) -> list[Any]:
    return _read_fields(reader, schema, reader.integer(), "")


def read_tuples(reader: Reader, schema: Type) -> list[tuple[Any, ...]]:
    count = reader.integer()
    return list(zip(*[read_column(reader, child, count) for child in schema.children])) or [()] * count


def read_column(reader: Reader, kind: Type, count: int) -> list[Any]:
    validity = reader.buffer()
    valid = format(int.from_bytes(validity, "little"), f"0{count}b")[::-1] if validity else ""
    if kind.kind == "row":
        return _read_fields(reader, kind, count, valid)
    values, convert = _read_raw(reader, kind, count)
    if valid:
        # What stands in the place of a NULL may be no value of the type.
        return [None if bit == "0" else convert(value) if convert else value for value, bit in zip(values, valid)]
    return list(map(convert, values)) if convert else values


def _read_raw(reader: Reader, kind: Type, count: int) -> tuple[list[Any], Callable[[Any], Any] | None]:
    if kind.kind in _CODES:
        return reader.buffer().cast(_CODES[kind.kind]).tolist(), _FROM_NUMBER.get(kind.kind)
    if kind.kind == "decimal":
        data = bytes(reader.buffer())
        return ([data[at:at + _DECIMAL_BYTES] for at in range(0, count * _DECIMAL_BYTES, _DECIMAL_BYTES)],
                lambda raw: _DECIMALS.scaleb(int.from_bytes(raw, "little", signed=True), -kind.scale))
    offsets = reader.numbers("i") or [0]
    if kind.kind == "array":
        return _cut(read_column(reader, kind.children[0], offsets[-1]), offsets), None
    if kind.kind == "map":
        keys = read_column(reader, STRING, offsets[-1])
        return _cut(list(zip(keys, read_column(reader, kind.children[0], offsets[-1]))), offsets), dict
    data = bytes(reader.buffer())
    if kind.kind == "string" and data.isascii():
        return _cut(data.decode(), offsets), None
    return _cut(data, offsets), bytes.decode if kind.kind == "string" else None


_FROM_NUMBER: dict[str, Callable[[int], Any]] = {
    "date": lambda days: date.fromordinal(_EPOCH_DAY + days),
    "timestamp": lambda micros: EPOCH + MICROSECOND * micros,
    "interval": MICROSECOND.__mul__,
}


def _cut(whole: Sequence[Any], offsets: list[int]) -> list[Any]:
    return [whole[start:end] for start, end in pairwise(offsets)]


def _read_fields(reader: Reader, schema: Type, count: int, valid: str) -> list[Any]:
    columns = [read_column(reader, child, count) for child in schema.children]
    if not columns:
        return [{} for _ in range(count)]
    make = row_maker(schema.names, schema.struct)
    if valid:
        return [make(*fields) if bit == "1" else None for fields, bit in zip(zip(*columns), valid)]
    return list(map(make, *columns))


@cache
def row_maker(names: tuple[str, ...], struct: type | None) -> Callable[..., Any]:
    """Makes a row of its fields. It is compiled, as a dict display is three times as fast as dict(zip())."""
    if struct and not any(field.kw_only for field in getattr(struct, "__dataclass_fields__", {}).values()):
        return struct
    parameters = ", ".join(f"_{index}" for index in range(len(names)))
    fields = "{" + ", ".join(f"{name!r}: _{index}" for index, name in enumerate(names)) + "}"
    maker: Callable[..., Any] = eval(f"lambda {parameters}: {f'struct(**{fields})' if struct else fields}",
                                     {"struct": struct})
    return maker


def write_rows(writer: Writer, schema: Type, rows: Sequence[Any]) -> None:
    """A row is a mapping, a plain tuple, or anything that has the columns as attributes."""
    writer.integer(len(rows))
    _write_fields(writer, schema, rows, "")


def write_column(writer: Writer, kind: Type, values: Sequence[Any], name: str) -> None:
    try:
        _write_column(writer, kind, values, name)
    except _MISFITS:
        for value in values:
            try:
                _write_column(Writer(), kind, [value], name)
            except _MISFITS:
                raise Error(f"the column {name} is of type {kind}, and cannot hold {reprlib.repr(value)}") from None
        raise


def _write_column(writer: Writer, kind: Type, values: Sequence[Any], name: str) -> None:
    if type(None) in set(map(type, values)):
        bits = "".join(["0" if value is None else "1" for value in reversed(values)])
        writer.buffer(int(bits, 2).to_bytes((len(values) + 7) // 8, "little"))
        blank = _BLANKS.get(kind.kind, 0)
        values = [blank if value is None else value for value in values]
    else:
        writer.buffer(b"")
    if kind.kind == "row":
        _write_fields(writer, kind, values, name + ".")
    elif kind.kind in _CODES:
        convert = _TO_NUMBER.get(kind.kind)
        writer.buffer(array(_CODES[kind.kind].replace("?", "B"), map(convert, values) if convert else values))
    elif kind.kind == "decimal":
        writer.buffer(b"".join([_decimal_bytes(value, kind) for value in values]))
    else:
        _write_sequences(writer, kind, list(map(str.encode, values)) if kind.kind == "string" else values, name)


def _write_sequences(writer: Writer, kind: Type, values: Sequence[Any], name: str) -> None:
    writer.numbers("i", accumulate(map(len, values), initial=0))
    if kind.kind == "array":
        if any(issubclass(each, (str, bytes, Mapping)) for each in set(map(type, values))):
            raise TypeError
        write_column(writer, kind.children[0], list(chain.from_iterable(values)), name + "[]")
    elif kind.kind == "map":
        keys = [key for value in values for key in value.keys()]
        if None in keys:
            raise TypeError
        _write_column(writer, STRING, keys, name)
        write_column(writer, kind.children[0], [item for value in values for item in value.values()], name + "[]")
    else:
        writer.buffer(b"".join(values))


def _boolean_byte(value: Any) -> bool:
    if value not in (True, False):
        raise TypeError
    return bool(value)


def _days(value: date) -> int:
    if isinstance(value, datetime):
        raise TypeError
    return value.toordinal() - _EPOCH_DAY


def _decimal_bytes(value: decimal.Decimal | int, kind: Type) -> bytes:
    scaled = _DECIMALS.to_integral_value(_DECIMALS.scaleb(value, kind.scale))
    if scaled.adjusted() >= kind.precision and scaled:
        raise OverflowError
    return int(scaled).to_bytes(_DECIMAL_BYTES, "little", signed=True)


_TO_NUMBER: dict[str, Callable[[Any], int]] = {
    "boolean": _boolean_byte, "date": _days, "timestamp": to_micros, "interval": lambda span: span // MICROSECOND}
_BLANKS: dict[str, Any] = {"string": "", "bytes": b"", "date": EPOCH.date(), "timestamp": EPOCH,
                           "interval": timedelta(), "array": (), "map": {}, "row": {}}


def _write_fields(writer: Writer, schema: Type, rows: Sequence[Any], prefix: str) -> None:
    for name, child, values in zip(schema.names, schema.children, _columns_of(schema, rows)):
        write_column(writer, child, values, prefix + name)


def _columns_of(schema: Type, rows: Sequence[Any]) -> Sequence[Sequence[Any]]:
    classes = set(map(type, rows))
    if classes == {schema.struct}:
        return [list(map(attrgetter(name), rows)) for name in schema.names]
    if classes == {dict} and set().union(*rows) <= set(schema.names):
        return [list(map(dict.get, rows, repeat(name))) for name in schema.names]
    if classes != {tuple} or set(map(len, rows)) != {len(schema.names)}:
        rows = [fields_of(row, schema) for row in rows]
    return [list(map(itemgetter(index), rows)) for index in range(len(schema.names))]


def fields_of(row: Any, schema: Type) -> tuple[Any, ...]:
    if isinstance(row, Mapping):
        unknown = [name for name in row if name not in schema.names]
        if not unknown:
            return tuple(map(row.get, schema.names))
        cause = f"has the unknown column {unknown[0]!r}"
    elif type(row) is tuple:
        if len(row) == len(schema.names):
            return row
        cause = f"has {len(row)} values"
    else:
        missing = [name for name in schema.names if not hasattr(row, name)]
        if not missing:
            return tuple(getattr(row, name) for name in schema.names)
        cause = f"has no attribute {missing[0]!r}"
    raise Error(f"the row {reprlib.repr(row)} {cause}; the columns that are declared are {', '.join(schema.names)}")
