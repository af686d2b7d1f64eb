"""Times a keyed tumbling window in Weir beside DuckDB's GROUP BY, on the same files and cores."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BIN = ROOT / "build" / "bin"
JOB = ROOT / "bench" / "window.yaml"
CORES = 2
SEED = 1
WORKER_MEGABYTES = 300


@dataclass
class Run:
    seconds: float
    cpu_seconds: float
    megabytes: float
    """The peaks of all its processes, summed."""
    largest_megabytes: float
    output: str


def note_peaks(pid: int, peaks: dict[int, int]) -> None:
    """Reads the peak resident kilobytes of a process and of its children."""
    try:
        for line in Path(f"/proc/{pid}/status").read_text().splitlines():
            if line.startswith("VmHWM:"):
                peaks[pid] = int(line.split()[1])
        for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
            note_peaks(int(child), peaks)
    except OSError:
        return  # It has ended.


def measure(command: list[str]) -> Run:
    peaks: dict[int, int] = {}
    ended = threading.Event()
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output)

        def watch() -> None:
            while not ended.wait(0.05):
                note_peaks(process.pid, peaks)

        watcher = threading.Thread(target=watch)
        watcher.start()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        ended.set()
        watcher.join()
        if status != 0:
            sys.exit(f"{command[0]} failed")
        output.seek(0)
        largest = usage.ru_maxrss / 1024
        total = max(sum(peaks.values()) / 1024, largest)
        return Run(seconds, usage.ru_utime + usage.ru_stime, total, largest, output.read())


def sql_text(value: object) -> str:
    return "'" + str(value).replace("'", "''") + "'"


def duckdb_query(data: Path) -> str:
    return f"""
        SELECT auction, time_bucket(INTERVAL 10 SECOND, date_time) AS window_start,
               count(*) AS bids, sum(price) AS total, max(price) AS highest
        FROM read_ndjson({sql_text(data / "bids-*.jsonl")},
                         columns = {{auction: 'BIGINT', price: 'BIGINT', date_time: 'TIMESTAMP'}})
        GROUP BY ALL"""


def run_duckdb(duckdb: str, sql: str) -> Run:
    return measure([duckdb, "-json", "-c", f"SET threads = {CORES}; {sql}"])


def run_weir(job: Path, data: Path, scratch: Path) -> Run:
    flags = ["--workers", str(CORES), "--fresh", "--json", "--state-dir", str(scratch / "state")]
    return measure([str(BIN / "weir"), "run", str(job), "--set", f"DATA={data}", *flags])


def generate(rows: int) -> Path:
    data = ROOT / "build" / "bench-data" / f"{rows}-{SEED}"
    if not (data / "_whole").exists():
        data.mkdir(parents=True, exist_ok=True)
        print(f"Writing {rows:,} rows to {data}", file=sys.stderr)
        subprocess.run([BIN / "generate_bids", data, str(rows), str(SEED)], check=True)
        (data / "_whole").touch()
    return data


def check_answers(duckdb: str, data: Path, scratch: Path) -> int:
    """Runs the job into files, and returns how many rows both have. It also fills the page cache."""
    job = scratch / "checked.yaml"
    job.write_text(JOB.read_text().replace("connector: blackhole", "connector: file, path: out"))
    run_weir(job, data, scratch)
    columns = "auction: 'BIGINT', window_start: 'TIMESTAMP', bids: 'BIGINT', total: 'HUGEINT', highest: 'BIGINT'"
    comparison = f"""
        CREATE TABLE theirs AS {duckdb_query(data)};
        CREATE TABLE ours AS FROM read_ndjson({sql_text(scratch / "out" / "part-*")}, columns = {{{columns}}});
        SELECT (SELECT count(*) FROM theirs) AS results,
               (SELECT count(*) FROM (FROM theirs EXCEPT ALL FROM ours)) AS missing,
               (SELECT count(*) FROM (FROM ours EXCEPT ALL FROM theirs)) AS unexpected"""
    counts: dict[str, int] = json.loads(run_duckdb(duckdb, comparison).output)[0]
    if counts["missing"] or counts["unexpected"] or not counts["results"]:
        sys.exit(f"The answers differ: {counts}")
    return counts["results"]


def median_seconds(runs: list[Run]) -> float:
    return statistics.median(run.seconds for run in runs)


def describe(name: str, rows: int, runs: list[Run]) -> str:
    seconds = median_seconds(runs)
    cpu = statistics.median(run.cpu_seconds for run in runs)
    return f"{name:8}{seconds:8.2f}{rows / seconds:14,.0f}{cpu:8.2f}{max(run.megabytes for run in runs):10.0f}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--duckdb", required=True, help="DuckDB's command")
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:CORES])
    data = generate(args.rows)
    # DuckDB's results are summed, so that it computes them all and prints none, as Weir's blackhole does.
    query = f"SELECT count(*), sum(bids), sum(total), sum(highest) FROM ({duckdb_query(data)})"
    ours: list[Run] = []
    theirs: list[Run] = []
    with tempfile.TemporaryDirectory(dir=ROOT / "build") as folder:
        results = check_answers(args.duckdb, data, Path(folder))
        for _ in range(args.runs):
            ours.append(run_weir(JOB, data, Path(folder)))
            theirs.append(run_duckdb(args.duckdb, query))

    ratio = median_seconds(theirs) / median_seconds(ours)
    largest = max(run.largest_megabytes for run in ours)
    row_bytes = sum(file.stat().st_size for file in data.iterdir()) / args.rows
    print(f"{args.rows:,} rows of {row_bytes:.0f} bytes; both give the same {results:,} results")
    print(f"Medians of {args.runs} runs on {len(os.sched_getaffinity(0))} cores\n")
    print(f"{'':8}{'s':>8}{'rows/s':>14}{'CPU s':>8}{'peak MB':>10}")
    print(describe("Weir", args.rows, ours))
    print(describe("DuckDB", args.rows, theirs))
    print(f"\nWeir has {ratio:.2f} times DuckDB's speed, and its largest process took {largest:.0f} MB.")
    return int(ratio < 1 or largest >= WORKER_MEGABYTES)


if __name__ == "__main__":
    sys.exit(main())
