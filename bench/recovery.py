"""Times recovery from SIGKILL, a checkpoint under backpressure, and what ten thousand checkpoints leave behind."""

import argparse
import json
import os
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from queries import WEIR
from weir_runs import scratch_folder

KILLS = 9
KEYS_IN_A_GIGABYTE = 3_900_000

# After the first, every probe is a duplicate, which only state can tell.
RECOVERY_JOB = """
sources:
  bulk: {connector: datagen, rows: "${KEYS}", splits: 2, schema: {n: bigint}, fields: {n: {sequence: 0}}}
  probe: {connector: datagen, rate: 1000, schema: {n: bigint}, fields: {n: {sequence: 0}}}
operators:
  keys:
    from: bulk
    select:
      key: sha256('a' || cast(n as string)) || sha256('b' || cast(n as string))
        || sha256('c' || cast(n as string)) || sha256('d' || cast(n as string))
      n: n
  probes: {from: probe, select: {key: "'probe'", n: n}}
  seen: {from: [keys, probes], deduplicate: {key: key, keep: forever}}
sinks:
  known: {from: seen.duplicates, connector: print}
"""
BACKPRESSURE_JOB = """
sources:
  events: {connector: datagen, rate: "${RATE}", splits: 2, schema: {id: bigint, v: int}, fields: {id: {sequence: 0}}}
operators:
  each: {from: events, window: {key: id, count: 1, aggregate: {total: sum(v)}}}
sinks:
  out: {from: each, connector: print}
"""
SOAK_JOB = """
checkpoint: {interval: 1ms}
sources:
  events:
    connector: datagen
    rate: 5000
    splits: 2
    schema: {id: bigint, user: string, ts: timestamp}
    fields: {id: {sequence: 0}, user: {keys: 1000}}
    time: {column: ts}
operators:
  once: {from: events, deduplicate: {key: id, keep: 2s}}
  counts: {from: once, window: {key: user, sliding: {size: 2s, every: 1s}, aggregate: {n: count(*)}}}
sinks:
  out: {from: counts, connector: file, path: out, roll: {every: 10s}}
"""


class Run:
    """A `weir run` on two workers, whose printed rows come on a pipe."""

    def __init__(self, folder: Path, flags: list[str]) -> None:
        self.folder = folder
        command = [str(WEIR), "run", "job.yaml", "--workers", "2", *flags]
        self.process = subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        assert self.process.stdout
        self.printed = self.process.stdout

    def ask(self, *command: str) -> Any:
        if self.process.poll() is not None:
            sys.exit("The job has ended.")
        return json.loads(subprocess.run([WEIR, *command, "--json"], cwd=self.folder, capture_output=True).stdout)

    def status(self) -> Any:
        return {"checkpoints": 0, "ledger": {}} | self.ask("status", "job")

    def workers(self) -> list[int]:
        return [worker["pid"] for worker in self.ask("cluster", "status")["workers"]]

    def next_probe(self) -> int:
        return int(json.loads(self.printed.readline())["n"])

    def read_until(self, condition: Callable[[Any], bool]) -> None:
        while not condition(self.status()):
            os.set_blocking(self.printed.fileno(), False)
            while self.printed.readline():
                pass
            os.set_blocking(self.printed.fileno(), True)
            time.sleep(0.02)

    def stored_megabytes(self) -> float:
        du = subprocess.run(["du", "-sb", self.folder / ".weir" / "jobs"], capture_output=True, text=True)
        return int(du.stdout.split()[0]) / 1e6


@contextmanager
def running(job: str, *flags: str) -> Iterator[Run]:
    with scratch_folder() as folder:
        (folder / "job.yaml").write_text(job)
        run = Run(folder, list(flags))
        try:
            yield run
        finally:
            run.process.kill()
            run.printed.read()  # It ends when the workers have.


def time_recovery(keys: int, limit: float) -> bool:
    """From the kill to the first probe that is read again, and found in the restored state."""
    seconds = []
    with running(RECOVERY_JOB, "--set", f"KEYS={keys}") as run:
        run.read_until(lambda status: bool(status["ledger"].get("bulk", {}).get("read") == keys))
        for kill in range(KILLS):
            checkpoints = run.status()["checkpoints"]
            run.read_until(lambda status: bool(status["checkpoints"] > checkpoints + 1))
            victim = run.workers()[kill % 2]
            last = max(run.next_probe() for _ in range(300))
            start = time.perf_counter()
            os.kill(victim, signal.SIGKILL)
            while run.next_probe() > last:
                pass
            seconds.append(time.perf_counter() - start)
        size = run.stored_megabytes()
    print(f"Recovery with {size:,.1f} MB stored: median {statistics.median(seconds) * 1000:.0f} ms, "
          f"longest {max(seconds) * 1000:.0f} ms of {KILLS} kills")
    return max(seconds) < limit


def time_checkpoints(source_rate: int) -> bool:
    """The reader of the pipe takes a hundredth of the source's rows a second."""
    took: dict[int, int] = {}
    with running(BACKPRESSURE_JOB, "--set", f"RATE={source_rate}") as run:
        start = time.perf_counter()
        taken = 0
        while len(took) < 15:
            time.sleep(0.05)
            while taken < (time.perf_counter() - start) * source_rate / 100:
                taken += os.read(run.printed.fileno(), 1024).count(b"\n")
            if "checkpoint_ms" in (status := run.status()):
                took[status["checkpoints"]] = status["checkpoint_ms"]
    print(f"Checkpoints with a source of {source_rate:,} rows a second and a sink of {source_rate // 100:,}: "
          f"median {statistics.median(took.values()):.0f} ms, longest {max(took.values())} ms of {len(took)}")
    return bool(max(took.values()) < 2000)


def measure_growth(checkpoints: int) -> bool:
    """Compares the peaks of the second fifth of the checkpoints with those of the last."""
    peaks = [[0.0, 0.0, 0.0] for _ in range(5)]
    with running(SOAK_JOB) as run:
        run.read_until(lambda status: bool(status["checkpoints"]))
        pids = [*run.workers(), run.ask("cluster", "status")["coordinator"]["pid"]]
        while (done := run.status()["checkpoints"]) < checkpoints:
            files = sum(len(os.listdir(f"/proc/{pid}/fd")) for pid in pids)
            pages = sum(int(Path(f"/proc/{pid}/statm").read_text().split()[1]) for pid in pids)
            now = [run.stored_megabytes(), files, pages * os.sysconf("SC_PAGE_SIZE") / 1e6]
            peaks[done * 5 // checkpoints] = list(map(max, peaks[done * 5 // checkpoints], now))
            time.sleep(0.2)
    print(f"{'checkpoints':>12}{'stored MB':>12}{'open files':>12}{'memory MB':>12}")
    for fifth, (stored, files_open, memory) in enumerate(peaks, 1):
        print(f"{checkpoints * fifth // 5:12,}{stored:12.2f}{files_open:12.0f}{memory:12.0f}")
    return all(late <= 1.25 * early for early, late in zip(peaks[1], peaks[-1]))


def main() -> int:
    parts: dict[str, Callable[[], bool]] = {
        "small": lambda: time_recovery(1000, 0.25),
        "large": lambda: time_recovery(KEYS_IN_A_GIGABYTE, 2),
        "backpressure": lambda: all([time_checkpoints(rate) for rate in (5_000_000, 500_000, 50_000)]),
        "growth": lambda: measure_growth(10_000),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, action="append")
    missed = [name for name in parser.parse_args().only or parts if not parts[name]()]
    if missed:
        print("Over the target:", ", ".join(missed))
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main())
