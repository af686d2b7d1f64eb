"""Apache Flink, with the best settings that we know for it."""

import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import duck
from measure import BUILD, LONG_RUN_SECONDS, ROOT, Run, measure, median_of, warm
from queries import TABLES, Query
from weir_runs import scratch_folder

HOME = BUILD / "flink"
CANNOT_RUN = {"q6": "it has no OVER on rows that are revised", "q13": "its file connector has no lookup"}
# Flink drops the last window of processing time when its input ends.
CANNOT_CHECK = {"q12"}
REVISING = {"q4", "q9", "q15", "q16", "q17", "q18", "q19"}
MINI_BATCH = {"table.exec.mini-batch.enabled": "true", "table.exec.mini-batch.allow-latency": "2s",
              "table.exec.mini-batch.size": "50000"}
SETTINGS = {
    "execution.runtime-mode": "streaming",
    "pipeline.object-reuse": "true",
    "taskmanager.memory.managed.size": "2g",
    "execution.checkpointing.interval": "10s",
    "execution.checkpointing.mode": "EXACTLY_ONCE",
    "execution.checkpointing.incremental": "true",
    "restart-strategy.type": "none",
    # A long pause of the collector is slow, but is no failure.
    "heartbeat.timeout": "10min",
    "pekko.ask.timeout": "10min",
    "rest.bind-port": "0",
    # Its defaults listen everywhere.
    **dict.fromkeys(["jobmanager.bind-host", "taskmanager.bind-host", "taskmanager.host", "rest.bind-address",
                     "rest.address"], "127.0.0.1"),
}


@cache
def class_path() -> str:
    """Installs Flink if it is not there, and compiles the drivers."""
    subprocess.run([ROOT / "scripts" / "install", "openjdk-17-jdk-headless"], check=True)
    if not list(HOME.glob("**/flink-dist*.jar")):
        if not shutil.which("micromamba"):
            sys.exit("Debian has no Flink. Put micromamba on the PATH to install it with, or pass --no-flink.")
        subprocess.run(["micromamba", "create", "--yes", "--quiet", "--prefix", HOME, "--channel", "conda-forge",
                        "--no-deps", "apache-flink-libraries=2.2.0"], check=True, stdout=sys.stderr)
    path = f"{next(HOME.glob('**/flink-dist*.jar')).parent}/*:{HOME}/drivers"
    subprocess.run(["javac", "-Xlint:all,-path,-classfile", "-Werror", "-proc:none", "-cp", path,
                    "-d", HOME / "drivers", *(ROOT / "bench" / "flink").glob("*.java")], check=True)
    return path


def java(driver: str, arguments: list[object], scratch: Path, settings: dict[str, str]) -> Run:
    folders = {"execution.checkpointing.dir": (scratch / "checkpoints").as_uri(), "io.tmp.dirs": str(scratch)}
    opened = [f"--add-opens=java.base/java.{package}=ALL-UNNAMED" for package in ("lang", "util")]
    return measure("java", "-Xmx8g", "-Duser.timezone=UTC", f"-Djava.io.tmpdir={scratch}", *opened, "-cp", class_path(),
                   driver, *arguments, *[f"{key}={value}" for key, value in (SETTINGS | folders | settings).items()])


def time_scripts(scratch: Path, runs: int, settings: dict[str, str]) -> Run:
    """Runs the folder's script `checked` once, and then times its script `timed`."""
    whole = java("TimeSql", [scratch / "checked", scratch / "timed", runs, LONG_RUN_SECONDS], scratch, settings)
    times = [line.split() for line in whole.output.splitlines()]
    return median_of([Run(float(wall), float(cpu), whole.megabytes) for wall, cpu in times])


def run(query: Query, data: Path, sample: Path, backend: str, runs: int) -> Run:
    """Checks its answer on `sample`, and times it on `data`. `backend` is hashmap or rocksdb."""
    with scratch_folder() as scratch:
        checked = query.to_files("debezium-json")
        output = scratch / f"flink-{query.name}"
        for name, sql, source, target in [("checked", checked.sql, sample, output),
                                          ("timed", query.sql, data, scratch / "out")]:
            script = (TABLES + sql).replace("'${DATA}", duck.sql_text(source)[:-1])
            (scratch / name).write_text(script.replace("'${OUT}'", duck.sql_text(target)))
        settings = {"state.backend.type": backend} | (MINI_BATCH if query.name in REVISING else {})
        warm(data)
        timed = time_scripts(scratch, runs, settings)
        if query.name not in CANNOT_CHECK:
            duck.check(checked, sample, output)
        return timed


def latency(rate: int, rows: int, warming: int, buffer_time_out: str) -> list[float]:
    with scratch_folder() as scratch:
        settings = {"execution.buffer-timeout.interval": buffer_time_out}
        return list(map(float, java("TimeLatency", [rate, rows, warming], scratch, settings).output.split()))
