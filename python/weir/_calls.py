"""Hands each of the engine's calls to the function that it has started."""

from typing import Any

from ._errors import Error
from ._library import Library
from ._process_runner import ProcessRunner
from ._runners import AggregateRunner, ScalarRunner, SinkRunner, SourceRunner, Start
from ._stateless_runner import StatelessRunner
from ._wire import Reader, Writer

VERSION = 1
SUCCEEDED, FAILED = 0, 1

_RUNNERS: dict[str, Any] = {
    "process": ProcessRunner, "map": StatelessRunner, "filter": StatelessRunner, "flat_map": StatelessRunner,
    "scalar": ScalarRunner, "table": ScalarRunner, "aggregate": AggregateRunner, "source": SourceRunner,
    "sink": SinkRunner}


class Calls:
    def __init__(self, library: Library) -> None:
        self._library = library
        self._runner: Any = None

    def answer(self, frame: bytes | bytearray) -> bytearray:
        """Raises whatever the function does."""
        request, answer = Reader(frame), Writer()
        answer.integer(SUCCEEDED)
        call = request.text()
        if call in ("describe", "start"):
            name, params, _, slots = request.text(), dict(request.pairs()), request.pairs(), request.slots()
            if call == "describe":
                self._library.signature(name, params).describe(slots, answer)
            else:
                definition = self._library.definition(name, params)
                start = Start(slots, request.integer(), request.integer(), bool(request.integer()),
                              bytes(request.buffer()))
                self._runner = _RUNNERS[definition.kind](definition, start)
        elif call == "job":
            raise Error("a file of Python is not a job for the command line; run it with python")
        elif hasattr(self._runner, call):
            getattr(self._runner, call)(request, answer)
        else:
            raise Error(f"this function does not take the call {call}; the package may be older than the engine")
        return answer.frame
