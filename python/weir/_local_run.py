"""A job on a cluster of its own, which is a child of this process."""

import atexit
import json
import os
import re
import select
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from ._binary import find_binary
from ._command import Status, answer_of, environment, unless_failed
from ._errors import Error
from ._handle import ENDED, JobHandle, PathLike
from ._plan import Plan

# The run has a session of its own, so that an interrupt of one cell spares a job in the background. This keeps it from
# outliving its parent nonetheless: it asks for SIGKILL when that dies.
_LAUNCHER = """import ctypes, os, signal, sys
ctypes.CDLL(None).prctl(1, signal.SIGKILL)
for number in (signal.SIGINT, signal.SIGPIPE, signal.SIGXFSZ): signal.signal(number, signal.SIG_DFL)
if os.getppid() == int(sys.argv[1]): os.execv(sys.argv[2], sys.argv[2:])"""
_SECONDS_TO_STOP = 10
_SECONDS_TO_CLOSE = 3
_SECONDS_HELD = 0.1
_POLL_SECONDS = 0.02


class LocalRun(JobHandle):
    def __init__(self, name: str, plan: Plan, arguments: list[str], state_dir: PathLike | None) -> None:
        """It owns the plan's folder from now on, which also has the state unless `state_dir` is given."""
        self._folder = plan.path.parent
        super().__init__(name, state_dir=state_dir or self._folder / "state")
        self._plan = plan
        self._keeps_state = state_dir is not None
        self._process: subprocess.Popen[bytes] | None = None
        self._output = ""
        self._last_words = ""
        self._launched, self._ended = threading.Event(), threading.Event()
        self._reaping = threading.Lock()
        self._command = [sys.executable, "-I", "-S", "-c", _LAUNCHER, str(os.getpid()), find_binary(), "run",
                         *arguments, *self._cluster, "--json"]

    def launch(self) -> None:
        atexit.register(self.close)
        threading.Thread(target=self._supervise, name=f"weir {self.name}", daemon=True).start()
        self._launched.wait()

    def await_start(self) -> None:
        """Raises what keeps the job from starting."""
        while not self.has_ended(_POLL_SECONDS):
            with suppress(Error):
                # Only a live job has workers. Until then, the answer may be from an earlier run's record.
                status = super().status()
                if status.get("workers") or (status.get("outage_since") and status["state"] not in ENDED):
                    return
        self.wait()

    def has_ended(self, seconds: float | None) -> bool:
        return self._ended.wait(seconds)

    def status(self) -> dict[str, Any]:
        if not self.has_ended(0):
            with self._unless_ended():
                return super().status()
        return self._last_status()

    def why(self) -> str:
        if not self.has_ended(0):
            return super().why()
        status = self._last_status()
        return f"The job has ended as {status['state']}. {status.get('error', '')}".strip()

    def wait(self, timeout: float | None = None) -> dict[str, Any]:
        status = self.outcome(timeout)
        self.close()
        return unless_failed(status)

    def outcome(self, timeout: float | None = None) -> Status:
        """As wait(), but it leaves the folder."""
        if not self.has_ended(timeout):
            raise TimeoutError(f"{self.name} still runs after {timeout} seconds")
        return self._last_status()

    def stop(self, *, savepoint: PathLike | None = None, drain: bool = False) -> dict[str, Any]:
        if savepoint or not self.has_ended(0):
            with self._unless_ended(must_succeed=savepoint is not None):
                super().stop(savepoint=savepoint, drain=drain)
        return self.wait()

    def cancel(self) -> dict[str, Any]:
        if not self.has_ended(0):
            with self._unless_ended():
                super().cancel()
        status = self.outcome()
        self.close()
        return status

    def close(self) -> None:
        """Leaves no process and no file. State that is kept gets the time for one more checkpoint."""
        try:
            if self._keeps_state:
                self._signal(signal.SIGINT)
                self.has_ended(_SECONDS_TO_STOP)
        finally:
            self._signal(signal.SIGKILL)
            if self._launched.is_set():
                self.has_ended(_SECONDS_TO_STOP)
            shutil.rmtree(self._folder, ignore_errors=True)
            atexit.unregister(self.close)

    def __exit__(self, kind: object = None, *exception: object) -> None:
        try:
            if kind is None:
                self.stop()
        finally:
            self.close()

    @contextmanager
    def _unless_ended(self, must_succeed: bool = False) -> Iterator[None]:
        """A request fails if the job has just ended, and its cluster with it."""
        try:
            yield
        except Error:
            if must_succeed or not self.has_ended(_SECONDS_TO_CLOSE):
                raise

    def _signal(self, number: int) -> None:
        # Until it is reaped, its id is no other process's. Its own children die with it.
        with self._reaping:
            if self._process and self._process.returncode is None:
                os.kill(self._process.pid, number)

    def _last_status(self) -> Status:
        exit_status = self._process.returncode if self._process else 1
        status = answer_of(self._output, exit_status, self._last_words, self._plan.locate)
        return status | {"warnings": list(map(self._plan.locate, status["warnings"]))}

    def _supervise(self) -> None:
        """The thread that starts the process counts as its parent, and so must last as long."""
        try:
            with open(self._folder / "status.json", "w+", encoding="utf-8") as output:
                self._process = process = subprocess.Popen(
                    self._command, stdin=subprocess.DEVNULL, stdout=output, stderr=subprocess.PIPE, env=environment(),
                    start_new_session=True)
                self._launched.set()
                assert process.stderr
                with process.stderr:
                    self._last_words = self._pass_on(process.stderr.fileno())
                os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
                with self._reaping:
                    process.wait()
                output.seek(0)
                self._output = output.read()
            with suppress(ValueError):
                # The error becomes an exception, and so is not shown here too.
                error = json.loads(self._output).get("error")
                self._last_words = self._last_words.replace(f"{error}\n", "") if error else self._last_words
            self._show(self._last_words)
        except OSError as error:
            self._last_words = str(error)
        finally:
            self._launched.set()
            self._ended.set()

    def _pass_on(self, errors: int) -> str:
        """Shows what the run prints after a moment, and returns what came in the last one."""
        readable = select.poll()
        readable.register(errors, select.POLLIN)
        held, due = bytearray(), 0.0
        while True:
            if readable.poll(max(0, due - time.monotonic()) * 1000 if b"\n" in held else None):
                if not (piece := os.read(errors, 1 << 16)):
                    return held.decode(errors="replace")
                due = due if b"\n" in held else time.monotonic() + _SECONDS_HELD
                held += piece
            if time.monotonic() >= due:
                lines, end, held = held.rpartition(b"\n")
                self._show((lines + end).decode(errors="replace"))

    def _show(self, text: str) -> None:
        """A notebook shows only what goes through sys.stderr. It is saved, so the link with the token is left out."""
        with suppress(ValueError, OSError):  # It is closed, and the job must not stall for that.
            sys.stderr.write(self._plan.locate(re.sub(r"(?m)^Dashboard: http.*\n", "", text)))
            sys.stderr.flush()
