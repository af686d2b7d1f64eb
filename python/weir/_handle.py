"""A job that runs on a cluster."""

import os
import time
from typing import Any

from ._command import Status, ask, flags, unless_failed

PathLike = str | os.PathLike[str]
ENDED = ("FINISHED", "STOPPED", "CANCELED", "FAILED")
_LONGEST_PAUSE = 1.0


class JobHandle:
    """`Job.submit` and `Job.start` give one. Make one yourself for a job that was submitted before."""

    def __init__(self, name: str, *, state_dir: PathLike = ".weir", coordinator: str | None = None,
                 token_file: PathLike | None = None) -> None:
        self.name = name
        self._cluster = flags(state_dir=os.path.abspath(state_dir), coordinator=coordinator,
                              token_file=token_file and os.path.abspath(token_file))

    def status(self) -> dict[str, Any]:
        """What `weir status --json` gives: the state, the ledger and more."""
        return self._ask("status")

    def why(self) -> str:
        """What the job waits for, and what to change."""
        return str(self._ask("why")["summary"])

    def wait(self, timeout: float | None = None) -> dict[str, Any]:
        """Returns the last status once the job has ended. Raises JobFailed, or TimeoutError after so many seconds."""
        if timeout is None:
            return unless_failed(self._ask("wait"))
        deadline, pause = time.monotonic() + timeout, 0.02
        while (status := self.status())["state"] not in ENDED:
            if time.monotonic() >= deadline:
                raise TimeoutError(f"{self.name} is still {status['state']} after {timeout} seconds")
            time.sleep(max(0, min(pause, deadline - time.monotonic())))
            pause = min(2 * pause, _LONGEST_PAUSE)
        return unless_failed(status)

    def savepoint(self, path: PathLike) -> dict[str, Any]:
        """Copies the job's state to a new folder, while it goes on."""
        return self._ask("savepoint", os.path.abspath(path))

    def rescale(self, parallelism: int) -> dict[str, Any]:
        return self._ask("rescale", parallelism)

    def stop(self, *, savepoint: PathLike | None = None, drain: bool = False) -> dict[str, Any]:
        """Ends the job after one more checkpoint. `drain` first closes its windows and fires its timers."""
        return unless_failed(self._ask("stop", *flags(savepoint=savepoint and os.path.abspath(savepoint), drain=drain)))

    def cancel(self) -> dict[str, Any]:
        """Ends the job at once. It keeps its last checkpoint."""
        return self._ask("cancel")

    def __enter__(self) -> "JobHandle":
        return self

    def __exit__(self, *exception: object) -> None:
        """Stops the job, if it still runs."""
        if self.status()["state"] not in ENDED:
            self.stop()

    def __repr__(self) -> str:
        return f"<weir.JobHandle {self.name}>"

    def _ask(self, command: str, *arguments: object) -> Status:
        return ask(command, self.name, *arguments, *self._cluster)
