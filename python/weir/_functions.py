"""What users derive their functions from."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeVar, get_args

from ._annotations import Schema
from ._context import Context
from ._errors import InvalidJob

if TYPE_CHECKING:
    import pyarrow as pa

F = TypeVar("F", bound=Callable[..., Any])
FunctionKind = Literal["scalar", "table", "map", "filter", "flat_map"]


class Mark(NamedTuple):
    kind: str
    input: Any = None
    output: Any = None
    arrow: bool = False


def function(kind: FunctionKind, *, input: Any = None, output: Any = None, arrow: bool = False) -> Callable[[F], F]:
    """Marks a plain function for `Job.add_function`, or for a YAML or SQL job that names its file.

    Types come from its annotations, unless `input` and `output` give them. The `input` of a scalar or table function
    is a list of its parameters' types. With `arrow`, it gets Arrow's arrays or batches.
    """
    if kind not in get_args(FunctionKind):
        raise InvalidJob(f'write @weir.function("scalar"), or another of {", ".join(get_args(FunctionKind))}')

    def mark(plain: F) -> F:
        setattr(plain, "_weir_mark", Mark(kind, input, output, arrow))
        return plain

    return mark


class Function:
    def open(self, task: int, tasks: int) -> None:
        """Runs once in each process, ahead of all else. The coordinator is task -1."""


class Process(Function):
    """Has state, as its attributes, and timers. Define `on_row` or `on_batch`, and whichever others it needs."""

    input: "Schema | None" = None
    """The columns that it reads. By default those of the row's annotation, or else all."""
    output: "Schema | None" = None
    """By default the same as the input."""
    side_outputs: "Mapping[str, Schema]" = {}

    def on_row(self, row: Any, context: Context, /) -> None:
        """Gets a row of the main input."""

    def on_batch(self, batch: "pa.RecordBatch", context: Context, /) -> None:
        """Gets rows of one key, between which none of the timers that it has set so far is due."""

    def on_connected(self, row: Any, context: Context, /) -> None:
        """Gets a row of the connected input."""

    def on_broadcast(self, row: Any, context: Context, /) -> None:
        """Runs in every task, to update the broadcast state. It has no key, and cannot emit."""

    def on_timer(self, time: datetime, context: Context, /) -> None:
        """The watermark has reached a time that was given to `set_timer`."""

    def on_clock_timer(self, time: datetime, context: Context, /) -> None:
        """The clock has reached a time that was given to `set_clock_timer`."""


class Aggregate(Function, ABC):
    """Its accumulator is any value that can be pickled. Rows are added, and accumulators merged, in any order."""

    input: Sequence[Any] | None = None
    """The arguments' types. By default from the annotations of `add`."""
    output: Any = None
    """By default from the annotation of `result`."""

    @abstractmethod
    def create(self) -> Any:
        """The accumulator of no rows."""

    @abstractmethod
    def add(self, *arguments: Any, **unused: Any) -> Any:
        """Takes an accumulator and then a row's arguments, and returns the accumulator."""

    @abstractmethod
    def merge(self, accumulator: Any, other: Any, /) -> Any:
        """Returns the accumulator of the rows of both."""

    @abstractmethod
    def result(self, accumulator: Any, /) -> Any:
        """The aggregate's value."""


class Source(Function, ABC):
    output: Schema
    endless = False

    def splits(self) -> list[str]:
        """Names its ordered inputs, which are shared among the tasks."""
        return ["all"]

    @abstractmethod
    def read(self, split: str, position: str, /) -> tuple[Any, str, bool]:
        """Returns a list of rows or a batch, the position after them, and whether the split has ended.

        The first position is empty. The same position must give the same rows again. With nothing new, return no rows.
        """


class AnySink(Function):
    input: "Schema | None" = None
    """The columns that it reads. By default those of the rows' annotation, or else all."""
    arrow = False
    """Whether `rows` is an Arrow batch, and not a list."""


class Sink(AnySink, ABC):
    """Gets each row at least once."""

    @abstractmethod
    def write(self, rows: Any, changes: list[str], /) -> None:
        """`changes` has +I, -U, +U or -D for each row."""

    def flush(self) -> None:
        """Comes at a checkpoint. When it returns, all that was written must be safe."""


class TwoPhaseSink(AnySink, ABC):
    """Gets each row exactly once. Tasks write and prepare; the coordinator commits and aborts."""

    @abstractmethod
    def write(self, transaction: str, rows: Any, changes: list[str], /) -> None:
        """Stages rows where no reader sees them. `changes` has +I, -U, +U or -D for each."""

    @abstractmethod
    def prepare(self, transaction: str, /) -> str:
        """Comes at a checkpoint. Makes the transaction safe from a crash, and returns what `commit` needs."""

    @abstractmethod
    def commit(self, prepared: str, /) -> None:
        """Publishes it. After a failure it comes again, and must then do no harm."""

    @abstractmethod
    def abort(self) -> None:
        """Removes all that is staged and not committed. It comes while no task runs."""
