"""The sink through which a local job gives its results: Arrow files, which the caller maps into memory."""

import os
import time
from contextlib import suppress
from typing import Any

from ._functions import TwoPhaseSink
from ._types import STRING

CHANGE = "_op"
STAGED, COMMITTED = ".staged", ".arrow"


class ResultSink(TwoPhaseSink):
    """Its folder lasts no longer than the caller's process, so nothing is synced to the disk."""

    arrow = True

    def __init__(self, folder: str, revises: bool) -> None:
        self._folder = folder
        self._revises = revises
        self._file: Any = None
        self._writer: Any = None

    def write(self, transaction: str, rows: Any, changes: list[str]) -> None:
        import pyarrow as pa  # The coordinator only renames, and is spared this.

        from ._arrow import to_array
        if self._revises:
            rows = pa.RecordBatch.from_arrays([to_array(changes, STRING, CHANGE), *rows.columns],
                                              [CHANGE, *rows.schema.names])
        if self._writer is None:
            self._file = pa.OSFile(self._staged(transaction), "wb")
            self._writer = pa.ipc.new_file(self._file, rows.schema)
        self._writer.write_batch(rows)

    def prepare(self, transaction: str) -> str:
        self._writer.close()
        self._file.close()
        self._writer = None
        return transaction

    def commit(self, prepared: str) -> None:
        with suppress(FileNotFoundError):  # It was committed before.
            os.rename(self._staged(prepared), os.path.join(self._folder, f"{time.monotonic_ns():020}{COMMITTED}"))

    def abort(self) -> None:
        for name in os.listdir(self._folder):
            if name.endswith(STAGED):
                os.remove(os.path.join(self._folder, name))

    def _staged(self, transaction: str) -> str:
        return os.path.join(self._folder, transaction.replace("/", "-") + STAGED)
