"""Runs clang-tidy on every C++ file of a finished build, but those that have passed as they are now."""

import hashlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
PASSED = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "weir" / "tidy"
# Clang does not know all of GCC's warnings, and finds calls in GCC 12's own library deprecated.
CLANG_FLAGS = ["-Wno-unknown-warning-option", "-Wno-deprecated-declarations"]
TIDY = ["clang-tidy-19", "--quiet", "-p", str(BUILD), *(f"--extra-arg={flag}" for flag in CLANG_FLAGS)]


def output_of(command: list[str]) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@cache
def digest_of(path: str) -> bytes:
    return hashlib.sha256((BUILD / path).read_bytes()).digest()


def included_files() -> dict[str, list[str]]:
    """For each object file, all that the compiler read for it."""
    included: dict[str, list[str]] = {}
    for record in output_of(["ninja", "-C", str(BUILD), "-t", "deps"]).strip().split("\n\n"):
        heading, *files = record.splitlines()
        included[heading.split(": #deps")[0]] = [file.strip() for file in files]
    return included


def key_of(settings: str, command: str, files: list[str]) -> str:
    key = hashlib.sha256((settings + command.replace(str(ROOT), "")).encode())
    for file in files:
        key.update(digest_of(file))
    return key.hexdigest()


def check(source: str, key: str) -> bool:
    result = subprocess.run([*TIDY, source], capture_output=True, text=True)
    if result.returncode == 0:
        (PASSED / key).touch()
    else:
        print(result.stdout or result.stderr, flush=True)
    return result.returncode == 0


def main() -> int:
    PASSED.mkdir(parents=True, exist_ok=True)
    settings = output_of([TIDY[0], "--version"]).splitlines()[0] + (ROOT / ".clang-tidy").read_text()
    included = included_files()
    keys = {
        entry["file"]: key_of(settings, entry["command"], included[entry["command"].split(" -o ")[1].split()[0]])
        for entry in json.loads((BUILD / "compile_commands.json").read_text())
        if not Path(entry["file"]).is_relative_to(BUILD)
    }
    changed = {source: key for source, key in keys.items() if not (PASSED / key).exists()}
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        failures = list(pool.map(check, changed, changed.values())).count(False)
    print(f"clang-tidy: checked {len(changed)} of {len(keys)} files, and {failures} have findings")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
