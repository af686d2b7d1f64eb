"""Finds the `weir` binary."""

import os
import shutil
from pathlib import Path

from ._errors import Error


def find_binary() -> str:
    if named := os.environ.get("WEIR"):
        if not (found := shutil.which(named)):
            raise Error(f"WEIR is {named}, which is not a program")
        return os.path.abspath(found)
    packaged = Path(__file__).parent / "bin" / "weir"
    if packaged.exists():
        return str(packaged)
    for folder in os.get_exec_path():
        found = shutil.which("weir", path=folder)
        if found and not _is_console_script(found):
            return os.path.abspath(found)
    raise Error("the weir binary is neither in this package nor on the PATH; install the wheel, or set WEIR to it")


def _is_console_script(path: str) -> bool:
    """That of this package would only look for the binary again."""
    with open(path, "rb") as file:
        head = file.read(4096)
    return head.startswith(b"#!") and b"weir.__main__" in head
