"""`python -m weir` is the `weir` binary, with this Python for the jobs' functions."""

import os
import signal
import sys

from ._binary import find_binary
from ._errors import Error


def main() -> None:
    try:
        binary = find_binary()
        # Python ignores these, which would outlast the exec.
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        os.execve(binary, [binary, *sys.argv[1:]], {"WEIR_PYTHON": sys.executable, **os.environ})
    except (Error, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
