"""The rows that a process function has emitted to one output during one call."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import attrgetter
from typing import Any

from ._errors import Error
from ._types import BIGINT, Type
from ._values import fields_of, write_rows
from ._wire import Writer


class Output:
    def __init__(self, schema: Type) -> None:
        self.schema = schema
        self._rows: list[Any] = []
        self._origins: list[int] = []
        """For each row its step. For a timer it is -1 less the timer's place among those that the call has fired."""
        self._batches: list[Any] = []
        self._is_flat = not any(child.children for child in schema.children)
        self._getter: Callable[[Any], Any] = (
            attrgetter(*schema.names) if len(schema.names) > 1 else lambda row: fields_of(row, schema))

    def add(self, row: Any, origin: int) -> None:
        """Keeps the row as it is now, since the function may go on to change it, as when it is also its state."""
        kind = type(row)
        if not self._is_flat or not (kind is tuple or kind is dict or kind is self.schema.struct):
            row = _copy_fields(row, self.schema)
        elif kind is not tuple:
            row = row.copy() if kind is dict else self._getter(row)
        self._rows.append(row)
        self._origins.append(origin)

    def add_batch(self, data: Any, origins: Sequence[int] | int) -> None:
        from ._arrow import to_batch
        batch = to_batch(data, self.schema)
        if not isinstance(origins, int) and len(origins) != len(batch):
            raise Error(f"expected a batch of {len(origins)} rows, and got one of {len(batch)}")
        self._seal_rows()
        self._batches.append(batch)
        self._origins += [origins] * len(batch) if isinstance(origins, int) else origins

    def write(self, answer: Writer, times: list[int] | None) -> None:
        """`times` is indexed by origin, and None without event time. The output is empty afterwards."""
        if self._batches:
            from ._arrow import write_batches
            self._seal_rows()
            write_batches(answer, self.schema, self._batches)
        else:
            write_rows(answer, self.schema, self._rows)
        origins = self._origins
        answer.numbers("q", [] if times is None else [times[origin] for origin in origins])
        answer.numbers("i", origins if min(origins, default=0) >= -1 else [max(origin, -1) for origin in origins])
        self._rows, self._origins, self._batches = [], [], []

    def _seal_rows(self) -> None:
        if self._rows:
            from ._arrow import batch_of_rows
            self._batches.append(batch_of_rows(self._rows, self.schema))
            self._rows = []


def _copy_fields(row: Any, schema: Type) -> tuple[Any, ...]:
    return tuple(map(_copy, fields_of(row, schema), schema.children))


def _copy(value: Any, kind: Type) -> Any:
    """What does not fit its type stays as it is, to be refused when it is written."""
    if value is None or not kind.children:
        return value
    if kind.kind == "row":
        return _copy_fields(value, kind)
    if kind.kind == "map" and isinstance(value, Mapping):
        return {key: _copy(item, kind.children[0]) for key, item in value.items()}
    if kind.kind == "array" and isinstance(value, Iterable) and not isinstance(value, (str, bytes, Mapping)):
        return [_copy(item, kind.children[0]) for item in value]
    return value


def pick_origins(steps: Sequence[int], indices: Any) -> list[int]:
    """The steps of a batch's rows at `indices`, which may be a list, or an array of Arrow's or NumPy's."""
    from ._arrow import to_array
    picked = to_array(indices, BIGINT, "of origins").to_pylist()
    if picked and (None in picked or min(picked) < 0 or max(picked) >= len(steps)):
        raise Error(f"an origin is the index of a row that the function was given, from 0 to {len(steps) - 1}")
    return [steps[index] for index in picked]
