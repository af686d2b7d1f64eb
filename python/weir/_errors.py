"""What the package raises."""

from typing import Any


class Error(Exception):
    """A job or a request failed."""


class InvalidJob(Error):
    """The job, or one of its functions, is wrong as it is written."""


class JobFailed(Error):
    """A job ran and failed. If a function raised an exception, the message has its traceback."""

    def __init__(self, message: str, status: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.status = status or {}
