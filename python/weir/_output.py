"""The rows that a process function has emitted to one output during one call."""

from collections.abc import Sequence
from typing import Any

from ._errors import Error
from ._types import BIGINT, Type
from ._values import write_rows
from ._wire import Writer


class Output:
    def __init__(self, schema: Type) -> None:
        self.schema = schema
        self.rows: list[Any] = []
        self.origins: list[int] = []
        """For each row its step. For a timer it is -1 less the timer's place among those that the call has fired."""
        self._batches: list[Any] = []

    def add_batch(self, data: Any, origins: Sequence[int] | int) -> None:
        from ._arrow import to_batch
        batch = to_batch(data, self.schema)
        if not isinstance(origins, int) and len(origins) != len(batch):
            raise Error(f"expected a batch of {len(origins)} rows, and got one of {len(batch)}")
        self._seal_rows()
        self._batches.append(batch)
        self.origins += [origins] * len(batch) if isinstance(origins, int) else origins

    def write(self, answer: Writer, times: list[int] | None) -> None:
        """`times` is indexed by origin, and None without event time. The output is empty afterwards."""
        if self._batches:
            from ._arrow import write_batches
            self._seal_rows()
            write_batches(answer, self.schema, self._batches)
        else:
            write_rows(answer, self.schema, self.rows)
        origins = self.origins
        answer.numbers("q", [] if times is None else [times[origin] for origin in origins])
        answer.numbers("i", origins if min(origins, default=0) >= -1 else [max(origin, -1) for origin in origins])
        self.rows, self.origins, self._batches = [], [], []

    def _seal_rows(self) -> None:
        if self.rows:
            from ._arrow import batch_of_rows
            self._batches.append(batch_of_rows(self.rows, self.schema))
            self.rows = []


def pick_origins(steps: Sequence[int], indices: Any) -> list[int]:
    """The steps of a batch's rows at `indices`, which may be a list, or an array of Arrow's or NumPy's."""
    from ._arrow import to_array
    picked = to_array(indices, BIGINT, "of origins").to_pylist()
    if picked and (None in picked or min(picked) < 0 or max(picked) >= len(steps)):
        raise Error(f"an origin is the index of a row that the function was given, from 0 to {len(steps) - 1}")
    return [steps[index] for index in picked]
