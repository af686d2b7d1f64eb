"""Builds and runs Weir's jobs, with functions in Python. docs/python.md is the guide."""

import importlib
from typing import TYPE_CHECKING, Any

from ._context import Context
from ._errors import Error, InvalidJob, JobFailed
from ._functions import Aggregate, Process, Sink, Source, TwoPhaseSink, function
from ._state import BroadcastState, ListState, MapState, ValueState

__all__ = ["Aggregate", "BroadcastState", "Context", "Error", "InvalidJob", "Job", "JobFailed", "JobHandle",
           "KeyedStream", "ListState", "MapState", "Process", "Sink", "Source", "Stream", "TwoPhaseSink", "ValueState",
           "function"]

if TYPE_CHECKING:
    from ._handle import JobHandle
    from ._job import Job
    from ._stream import KeyedStream, Stream
else:
    # Each task's process imports this file, and needs none of these.
    _LAZY = {"Job": "._job", "JobHandle": "._handle", "KeyedStream": "._stream", "Stream": "._stream"}

    def __getattr__(name: str) -> Any:
        if name not in _LAZY:
            raise AttributeError(f"module 'weir' has no attribute {name!r}")
        return getattr(importlib.import_module(_LAZY[name], __name__), name)

    def __dir__() -> list[str]:
        return __all__
