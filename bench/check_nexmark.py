"""Runs Nexmark's queries, undisturbed and under kills, and checks each answer against DuckDB's on the same events."""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from window import BIN, ROOT, sql_text

HERE = ROOT / "bench" / "nexmark"
TABLES = (HERE / "tables.sql").read_text()
ANSWERS = dict(re.findall(r"^-- (q\d+)\n(.*?);\n(?=\n|\Z)", (HERE / "answers.sql").read_text(), re.M | re.S))
TO_FILES = "'connector' = 'filesystem', 'path' = '${OUT}', 'format' = 'json'"
KILLS = 3
PACED_SECONDS = 1.5
SHARES = {"person": 1 / 50, "auction": 3 / 50, "bid": 46 / 50}


def columns_of(script: str, table: str) -> dict[str, str]:
    """The columns that CREATE TABLE declares, with DuckDB's names for their types."""
    declared = script.split(f"CREATE TABLE {table} (")[1].split("WITH")[0].replace("TIMESTAMP(3)", "TIMESTAMP")
    return dict(re.findall(r"`?(\w+)`? (BIGINT|STRING|TIMESTAMP|DECIMAL\(\d+,\d+\))", declared))


def read_json(files: Path, columns: dict[str, str]) -> str:
    return f"read_ndjson({sql_text(files)}, columns = {columns}, hive_partitioning = false)"


@dataclass
class Bench:
    duckdb: str
    events: int
    seed: int
    scratch: Path

    @property
    def data(self) -> Path:
        return ROOT / "build" / "bench-data" / f"nexmark-{self.events}-{self.seed}"

    def weir(self, *arguments: object) -> Any:
        command = [str(BIN / "weir"), *map(str, arguments), "--json", "--state-dir", str(self.scratch / "state")]
        return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)

    def start(self, command: str, name: str, script: str, *flags: object) -> Any:
        job = self.scratch / f"{name}.sql"
        job.write_text(script)
        values = {"DATA": self.data, "OUT": self.scratch / name, "EVENTS": self.events, "SEED": self.seed}
        return self.weir(command, job, *[f"--set={key}={value}" for key, value in values.items()], *flags)

    def generate(self) -> None:
        if not (self.data / "_whole").exists():
            print(f"Writing {self.events:,} events to {self.data}", file=sys.stderr)
            self.start("run", "generate", TABLES + (HERE / "generate.sql").read_text(), "--fresh")
            (self.data / "_whole").touch()

    def run_under_kills(self, name: str, query: str) -> int:
        """Paces the tables, kills a worker each time that a checkpoint has moved on, and returns the restarts."""
        tables = TABLES
        for table, share in SHARES.items():
            tables = tables.replace(f"/{table}',", f"/{table}', 'rate' = '{int(self.events * share / PACED_SECONDS)}',")
        self.start("submit", name, f"SET 'execution.checkpointing.interval' = '100ms';\n{tables}{query}")
        checkpoints = kills = 0
        while kills < KILLS and (status := self.weir("status", name))["state"] not in ("FINISHED", "FAILED"):
            if status["state"] == "RUNNING" and status["restarts"] >= kills and status["checkpoints"] > checkpoints + 1:
                self.weir("cluster", "kill-worker")
                checkpoints, kills = status["checkpoints"], kills + 1
            time.sleep(0.01)
        return int(self.weir("wait", name)["restarts"])

    def check(self, name: str, query: str, output: str) -> int:
        """Folds the changelog that the job wrote, and returns its rows if DuckDB has the same."""
        columns = columns_of(query, name)
        changes = read_json(self.scratch / output / "**" / "part-*", {**columns, "_op": "STRING"})
        *before, answer = ANSWERS[name].split(";")
        script = [f"CREATE VIEW {table} AS FROM {read_json(self.data / table / 'part-*', columns_of(TABLES, table))}"
                  for table in (*SHARES, "labels")]
        script += [
            f"CREATE TABLE folded AS SELECT * EXCLUDE (_op), sum(if(_op[1] = '-', -1, 1))::INT AS n FROM {changes} "
            "GROUP BY ALL HAVING n <> 0",
            "CREATE TABLE ours AS SELECT folded.* EXCLUDE (n) FROM folded, range(n)",
            *before,
            f"CREATE TABLE theirs AS {answer}",
            """SELECT (SELECT count(*) FROM theirs) AS results,
                      (SELECT count(*) FROM (FROM theirs EXCEPT ALL FROM ours)) AS missing,
                      (SELECT count(*) FROM (FROM ours EXCEPT ALL FROM theirs)) AS unexpected,
                      (SELECT count(*) FROM folded WHERE n < 0) AS never_inserted""",
        ]
        done = subprocess.run([self.duckdb, "-json", "-c", ";\n".join(script)], stdout=subprocess.PIPE, check=True)
        counts: dict[str, int] = json.loads(done.stdout)[0]
        results = counts.pop("results")
        if not results or any(counts.values()):
            sys.exit(f"{output}: DuckDB has {results:,} rows, and the answers differ: {counts}")
        return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("queries", nargs="*", default=list(ANSWERS), help="such as q4 q19; the default is all")
    parser.add_argument("--duckdb", required=True, help="DuckDB's command")
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=ROOT / "build") as folder:
        bench = Bench(args.duckdb, args.events, args.seed, Path(folder))
        bench.generate()
        bench.weir("cluster", "start", "--port", 0, "--workers", 2)
        try:
            for name in args.queries:
                query = (HERE / "queries" / f"{name}.sql").read_text().replace("'connector' = 'blackhole'", TO_FILES)
                bench.start("submit", name, TABLES + query, "--parallelism", 3)
                bench.weir("wait", name)
                results = bench.check(name, query, name)
                restarts = bench.run_under_kills(f"{name}-killed", query)
                bench.check(name, query, f"{name}-killed")
                if restarts == 0:
                    sys.exit(f"{name}: the job ended before a kill landed")
                print(f"{name:4}{results:12,} rows equal DuckDB's, and again after {restarts} kills", flush=True)
        finally:
            bench.weir("cluster", "stop")


if __name__ == "__main__":
    main()
