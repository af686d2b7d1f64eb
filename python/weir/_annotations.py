"""Finds the engine's types in what users write: annotations, their own classes, texts and Arrow's types."""

import dataclasses
import inspect
import types
import typing
from collections import abc
from collections.abc import Callable, Mapping
from datetime import date, datetime
from decimal import Decimal
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

from ._errors import InvalidJob
from ._types import Type, parse_type, row_of

if TYPE_CHECKING:
    import pyarrow as pa

Schema: TypeAlias = "type | Mapping[str, Any] | pa.Schema"
"""A dataclass, a NamedTuple, a TypedDict, a dict of names and types, or Arrow's schema."""

_KINDS = {bool: "boolean", int: "bigint", float: "double", str: "string", bytes: "bytes", date: "date",
          datetime: "timestamp"}
_SEQUENCES = (list, abc.Sequence, abc.Iterable, abc.Iterator, abc.Generator)
_DEEPEST = 16


def hints_of(annotated: Any) -> dict[str, Any]:
    try:
        return typing.get_type_hints(annotated, include_extras=True)
    except NameError as error:
        raise InvalidJob(f"the annotations of {name_of(annotated)} cannot be read: {error}") from None


def name_of(thing: Any) -> str:
    return str(getattr(thing, "__name__", type(thing).__name__))


def parameters_of(function: Callable[..., Any]) -> tuple[dict[str, Any], Any]:
    """The annotations of the positional parameters and of the result, with Any for a missing one."""
    try:
        signature = inspect.signature(function)
    except ValueError:  # Some built-in functions have none.
        return {}, Any
    inner = getattr(function, "func", function)  # That of a functools.partial.
    hints = hints_of(inner if inspect.isroutine(inner) else type(inner).__call__)
    names = [name for name, each in signature.parameters.items() if each.kind <= each.POSITIONAL_OR_KEYWORD]
    return {name: hints.get(name, Any) for name in names}, hints.get("return", Any)


def _alternatives(annotation: Any) -> tuple[Any, ...]:
    is_union = typing.get_origin(annotation) in (typing.Union, types.UnionType)
    return typing.get_args(annotation) if is_union else (annotation,)


def allows_none(annotation: Any) -> bool:
    if typing.get_origin(annotation) is Annotated:
        annotation = typing.get_args(annotation)[0]
    return types.NoneType in _alternatives(annotation)


def without_none(annotation: Any) -> Any:
    """The T of a `T | None`. Any other stays as it is."""
    others = [each for each in _alternatives(annotation) if each not in [types.NoneType]]
    return others[0] if len(others) == 1 else annotation


def element_of(annotation: Any) -> Any:
    """The T of a list[T], a tuple[T, ...] or an Iterator[T], and otherwise Any."""
    annotation = without_none(annotation)
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    is_sequence = origin in _SEQUENCES or (origin is tuple and arguments[1:] == (...,))
    return arguments[0] if arguments and is_sequence else Any


def is_struct(annotation: Any) -> bool:
    return isinstance(annotation, type) and (
        dataclasses.is_dataclass(annotation) or typing.is_typeddict(annotation) or hasattr(annotation, "_fields"))


def is_arrow(thing: Any) -> bool:
    """Tells without importing pyarrow, which takes longer than all the rest of a function's start."""
    return type(thing).__module__.startswith("pyarrow")


def type_of(given: Any, place: str, depth: int = 0) -> Type:
    """`place` says in an error where it was written."""
    if depth > _DEEPEST:
        raise InvalidJob(f"{place}: types nest deeper than the limit of {_DEEPEST} levels")
    if isinstance(given, str):
        try:
            return parse_type(given)
        except InvalidJob as error:
            raise InvalidJob(f"{place}: {error}") from None
    if is_arrow(given):
        from ._arrow import type_from_arrow
        return type_from_arrow(given, place)
    if isinstance(given, Mapping):
        return row_of((name, type_of(each, f"{place}: {name}", depth + 1)) for name, each in given.items())
    origin, arguments = typing.get_origin(given), typing.get_args(given)
    if origin is Annotated:
        return type_of(next((note for note in arguments[1:] if isinstance(note, str)), arguments[0]), place, depth)
    if without_none(given) is not given:
        return type_of(without_none(given), place, depth)
    if origin in _SEQUENCES and arguments:
        return Type("array", (type_of(arguments[0], place, depth + 1),))
    if origin in (dict, abc.Mapping) and arguments[:1] == (str,):
        return Type("map", (type_of(arguments[1], place, depth + 1),))
    if is_struct(given):
        return _struct_type(given, depth)
    if isinstance(given, type) and given in _KINDS:
        return Type(_KINDS[given])
    if given is Decimal:
        raise InvalidJob(f'{place}: a Decimal needs its digits, as in Annotated[Decimal, "decimal(12,2)"]')
    if given is Any:
        raise InvalidJob(f"{place} needs a type; annotate it, or give `input` and `output`")
    raise InvalidJob(f"{place}: no column can hold {given!r}; use bool, int, float, str, bytes, date, datetime, "
                     "Decimal, list[T], dict[str, T] or a dataclass")


def _struct_type(struct: Any, depth: int) -> Type:
    hints = hints_of(struct)
    if dataclasses.is_dataclass(struct):
        names = [field.name for field in dataclasses.fields(struct) if field.init]
    else:
        names = list(getattr(struct, "_fields", hints))
    fields = [(name, type_of(hints.get(name, Any), f"{name_of(struct)}.{name}", depth + 1)) for name in names]
    return row_of(fields, None if typing.is_typeddict(struct) else struct)


def schema_of(given: Any, place: str) -> Type:
    schema = type_of(given, place)
    if schema.kind != "row" or not schema.names:
        raise InvalidJob(f"{place}: expected columns, such as a dataclass or {{'id': 'bigint'}}, and got {given!r}")
    return schema


def declared_schema(given: Any, annotation: Any, place: str) -> Type | None:
    """What is given outright, or else what an annotation says, if that names columns."""
    if given is not None:
        return schema_of(given, place)
    annotation = without_none(annotation)
    return schema_of(annotation, place) if is_struct(annotation) else None
