"""Times a command, with the processor time and the memory of all its processes."""

import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
CORES = 2
# A longer run is not repeated.
LONG_RUN_SECONDS = 20


@dataclass
class Run:
    seconds: float
    cpu_seconds: float
    megabytes: float
    """The peaks of all its processes, summed."""
    output: str = ""


def process_megabytes(pid: int, file: str, field: str) -> float:
    """A line of a file such as /proc/PID/status."""
    lines = Path(f"/proc/{pid}/{file}").read_text().splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith(field + ":")) / 1024


def note_peaks(pid: int, peaks: dict[int, float]) -> None:
    try:
        peaks[pid] = process_megabytes(pid, "status", "VmHWM") or peaks.get(pid, 0)
        for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
            note_peaks(int(child), peaks)
    except OSError:
        return  # It has ended.


def measure(*command: object) -> Run:
    peaks: dict[int, float] = {}
    ended = threading.Event()
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdin=subprocess.DEVNULL, stdout=output, stderr=errors)

        def watch() -> None:
            while not ended.wait(0.05):
                note_peaks(process.pid, peaks)

        watcher = threading.Thread(target=watch)
        watcher.start()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        ended.set()
        watcher.join()
        output.seek(0)
        errors.seek(0)
        if status != 0:
            sys.exit(f"{command[0]} failed:\n{errors.read()}")
        largest = usage.ru_maxrss / 1024
        return Run(seconds, usage.ru_utime + usage.ru_stime, max(sum(peaks.values()), largest), output.read())


def warm(folder: Path) -> None:
    """Reads its files into the page cache, which a virtual machine may empty at any time."""
    piece = bytearray(1 << 20)
    for path in folder.glob("*/part-*"):
        with open(path, "rb", buffering=0) as file:
            while file.readinto(piece):
                pass


def median_of(runs: list[Run]) -> Run:
    """The median times, and the greatest memory."""
    return Run(statistics.median(run.seconds for run in runs), statistics.median(run.cpu_seconds for run in runs),
               max(run.megabytes for run in runs), runs[-1].output)


def in_turns(count: int, *contenders: Callable[[], Run]) -> list[Run]:
    """Runs them in turn, so that a noisy minute falls on all, and returns the median of each."""
    runs: list[list[Run]] = [[] for _ in contenders]
    for _ in range(count):
        for own, contender in zip(runs, contenders):
            if not own or own[0].seconds < LONG_RUN_SECONDS:
                own.append(contender())
    return [median_of(own) for own in runs]
