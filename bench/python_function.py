"""A keyed process function in Python, beside the same in PyFlink."""

import compileall
import json
import statistics
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import duck
import flink_peer
import weir_runs
from measure import BUILD, CORES, LONG_RUN_SECONDS, ROOT, Run, in_turns, measure, warm
from queries import WEIR, Query, generate
from report import Section
from throughput import Bench

FUNCTIONS = ROOT / "bench" / "python"
PYFLINK = BUILD / "pyflink"
# PyFlink would take many minutes for the usual number.
MOST_EVENTS = 1_000_000
TENTHS = Query("tenths", "CREATE TABLE tenths (auction BIGINT, bids BIGINT) WITH ()",
               "SELECT auction, unnest(range(10, count(*) + 1, 10)) FROM bid GROUP BY auction")
MODES = {"thread": "PyFlink, Python in the JVM", "process": "PyFlink, Python in processes"}
PYFLINK_SETTINGS = {
    "state.backend.type": "hashmap",
    "parallelism.default": str(CORES),
    "python.fn-execution.bundle.size": "100000",
    # Every key stays in Python's own cache.
    "python.state.cache-size": "1000000",
    "python.metric.enabled": "false",
}
# The servers between its JVM and Python listen everywhere, whatever the settings, so it gets a network of its own.
ONLY_LOOPBACK = ["unshare", "--net", "--map-root-user", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


def run_weir(data: Path, output: Path | None = None) -> Run:
    columns = dict.fromkeys(["auction", "bidder", "price"], "bigint")
    process = {"library": str(FUNCTIONS / "in_weir.py"), "function": "EveryTenth", "key": ["auction"]}
    sink = {"connector": "file", "path": str(output)} if output else {"connector": "blackhole"}
    job = {"sources": {"bid": {"connector": "file", "path": str(data / "bid"), "format": "json", "schema": columns}},
           "operators": {"tenths": {"from": "bid", "process": process}},
           "sinks": {"out": {"from": "tenths", **sink}}}
    warm(data)
    with weir_runs.scratch_folder() as scratch:
        (scratch / "job.yaml").write_text(json.dumps(job, ensure_ascii=False))
        return measure("env", f"WEIR_PYTHON={sys.executable}", f"PYTHONPATH={ROOT / 'python'}", WEIR, "run",
                       scratch / "job.yaml", "--workers", CORES, "--json", "--state-dir", scratch / "state")


def install_pyflink() -> Path:
    python = PYFLINK / "bin" / "python"
    subprocess.run([ROOT / "scripts" / "install", "openjdk-17-jdk-headless", "python3-venv", "iproute2"], check=True)
    if not list(PYFLINK.glob("lib/*/site-packages/apache_flink-*")):
        subprocess.run([sys.executable, "-m", "venv", PYFLINK], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", "apache-flink==2.2.0"], check=True)
    return python


def time_pyflink(mode: str, data: Path, sample: Path, runs: int) -> float:
    python = install_pyflink()
    with weir_runs.scratch_folder() as scratch:
        settings = flink_peer.SETTINGS | PYFLINK_SETTINGS | {
            "python.execution-mode": mode, "python.executable": str(python), "io.tmp.dirs": str(scratch),
            "execution.checkpointing.dir": (scratch / "checkpoints").as_uri()}
        given = {"settings": settings, "runs": runs, "long_run_seconds": LONG_RUN_SECONDS,
                 "sample": duck.sql_text(sample / "bid"), "data": duck.sql_text(data / "bid"),
                 "out": duck.sql_text(scratch / "pyflink")}
        warm(data)
        # The Python in the JVM knows nothing of the virtual environment.
        variables = [f"JVM_ARGS=-Xmx8g -Djava.io.tmpdir={scratch}", f"PYTHONPATH={next(PYFLINK.glob('lib/*/site-*'))}"]
        printed = measure(*ONLY_LOOPBACK, "env", *variables, python, FUNCTIONS / "in_pyflink.py",
                          json.dumps(given)).output
        duck.check(TENTHS, sample, scratch / "pyflink")
    return statistics.median(map(float, printed.split()))


def keyed_process(bench: Bench) -> Section:
    bench = replace(bench, events=min(bench.events, MOST_EVENTS), checked_events=min(bench.checked_events, 200_000))
    compileall.compile_dir(ROOT / "python", quiet=1)  # As pip would.
    data, sample = generate(bench.events), generate(bench.checked_events)
    with weir_runs.scratch_folder() as scratch:
        run_weir(sample, scratch / "weir")
        duck.check(TENTHS, sample, scratch / "weir")
    ours = in_turns(bench.runs, lambda: run_weir(data))[0].seconds
    theirs = {name: time_pyflink(mode, data, sample, bench.flink_runs)
              for mode, name in MODES.items() if bench.with_flink}
    section = bench.section()
    section.table(["", "thousand events a second", "seconds"],
                  *[[name, f"{bench.events / seconds / 1000:,.0f}", f"{seconds:.1f}"]
                    for name, seconds in {"Weir": ours, **theirs}.items()])
    if theirs:
        section.at_least("speed over the faster PyFlink's", min(theirs.values()) / ours, 5)
    return section
