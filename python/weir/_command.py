"""Runs the `weir` binary."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Callable
from typing import Any

from ._binary import find_binary
from ._errors import Error, InvalidJob, JobFailed

Status = dict[str, Any]
_WRONG_CALL = 2
_IN_PYTHON = {"--fresh": "fresh=True", "--allow-duplicates": "allow_duplicates=True", "--drop-state": "drop_state",
              "--from-savepoint": "from_savepoint", "--coordinator": "coordinator",
              "relative to the job file": "relative to the working directory"}


def flags(**given: Any) -> list[str]:
    """A list repeats its flag, and None and False leave it out."""
    words = []
    for name, value in given.items():
        flag = "--" + name.replace("_", "-")
        for each in value if isinstance(value, (list, tuple)) else [value]:
            if each is not None and each is not False:
                words.append(flag if each is True else f"{flag}={each}")
    return words


def environment() -> dict[str, str]:
    """With it, functions run in this Python, and can import what the caller can."""
    if os.environ.get("WEIR_PYTHON", sys.executable) != sys.executable:
        return dict(os.environ)
    return {**os.environ, "WEIR_PYTHON": sys.executable, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}


def execute(*arguments: object) -> "subprocess.CompletedProcess[str]":
    return subprocess.run([find_binary(), *map(str, arguments)], stdin=subprocess.DEVNULL, capture_output=True,
                          env=environment(), encoding="utf-8", errors="replace")


def ask(*arguments: object, locate: Callable[[str], str] = str) -> Status:
    done = execute(*arguments, "--json")
    return answer_of(done.stdout, done.returncode, done.stderr, locate)


def answer_of(output: str, exit_status: int, errors: str, locate: Callable[[str], str]) -> Status:
    """Raises a refusal. The status of a failed job is an answer like any other."""
    try:
        answer: Status = json.loads(output)
    except ValueError:
        raise Error(f"weir ended with status {exit_status}: {errors.strip()}".removesuffix(": ")) from None
    if exit_status != 0 and "state" not in answer:
        raise (InvalidJob if exit_status == _WRONG_CALL else Error)(_for_python(locate(answer.get("error", errors))))
    return answer


def unless_failed(status: Status) -> Status:
    if status["state"] == "FAILED":
        raise JobFailed(status["error"] if "Traceback" in status["error"] else _for_python(status["error"]), status)
    return status


def _for_python(message: str) -> str:
    return re.sub("|".join(_IN_PYTHON), lambda found: _IN_PYTHON[found[0]], message)
