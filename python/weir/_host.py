"""The process in which the engine runs a function: `python -m weir._host`."""

import gc
import io
import os
import signal
import sys
import traceback
from typing import BinaryIO

from ._calls import FAILED, SUCCEEDED, VERSION, Calls
from ._errors import Error
from ._library import missing_module, open_library
from ._wire import INT, Writer

_SOCKET, _LIBRARY = 3, 4
_PACKAGE = os.path.dirname(__file__) + os.sep
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def explain(error: BaseException) -> str:
    """The cause, and then the traceback of the user's code."""
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(_PACKAGE)]
    if isinstance(error, ModuleNotFoundError):
        cause = missing_module(error)
    elif isinstance(error, Error):
        cause = str(error)
    else:
        cause = f"{type(error).__name__}: {error}".removesuffix(": ")
    shows_more = report.stack or report.__cause__ or isinstance(error, SyntaxError)
    return cause + ("\n" + "".join(report.format()).rstrip() if shows_more else "")


def _failure(error: BaseException) -> bytearray:
    answer = Writer()
    answer.integer(FAILED)
    answer.text(explain(error))
    return answer.frame


def _send(socket: BinaryIO, frame: bytes | bytearray) -> None:
    socket.write(INT.pack(len(frame)))
    socket.write(frame)
    socket.flush()


def _receive(socket: BinaryIO) -> bytes:
    """Empty once the engine has gone."""
    head = socket.read(INT.size)
    size = INT.unpack(head)[0] if len(head) == INT.size else 0
    frame = socket.read(size)
    return frame if len(frame) == size else b""


def serve(requests: BinaryIO, answers: BinaryIO, library: bytes) -> None:
    try:
        calls = Calls(open_library(library))
    except Exception as error:
        return _send(answers, _failure(error))
    _send(answers, INT.pack(SUCCEEDED) + INT.pack(VERSION))
    while request := _receive(requests):
        try:
            answer = calls.answer(request)
        except Exception as error:
            answer = _failure(error)
        _send(answers, answer)


def main() -> None:
    # Ctrl-C reaches every process of the terminal, and it is the engine that ends this one, after a checkpoint.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # A batch's rows live for one call, and the default would search them for cycles a dozen times meanwhile.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)
    # Else a program that the function starts would keep the socket open, and hide this process's death.
    os.set_inheritable(_SOCKET, False)
    with open(f"/proc/self/fd/{_LIBRARY}", "rb") as file:
        library = file.read()
    try:
        serve(open(_SOCKET, "rb", closefd=False), open(_SOCKET, "wb", closefd=False), library)
    except ConnectionError:
        os._exit(1)  # The engine has gone, and nothing can be flushed to it.


if __name__ == "__main__":
    main()
