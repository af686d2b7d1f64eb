"""Runs Nexmark's queries, undisturbed and under kills, and checks each answer against DuckDB's on the same events."""

import argparse
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import duck
import weir_runs
from queries import ANSWERS, SHARES, TABLES, Query, generate, nexmark

KILLS = 3
# A busy machine may need a slower pace for a kill to land.
PACED_SECONDS = (1.5, 6, 24)


@dataclass
class Checker:
    events: int
    data: Path
    cluster: weir_runs.Cluster

    def submit(self, name: str, script: str, *flags: object) -> None:
        values = [f"--set=DATA={self.data}", f"--set=OUT={self.cluster.scratch / name}"]
        self.cluster.submit(f"{name}.sql", script, *values, *flags)

    def run_under_kills(self, name: str, query: Query, seconds: float) -> int:
        """Paces the tables, kills a worker each time that a checkpoint has moved on, and returns the kills."""
        tables = TABLES
        for table, share in SHARES.items():
            tables = tables.replace(f"/{table}',", f"/{table}', 'rate' = '{int(self.events * share / seconds)}',")
        self.submit(name, tables + query.setting("execution.checkpointing.interval", "100ms").sql)
        checkpoints = kills = 0
        while kills < KILLS and (status := self.cluster.ask("status", name))["state"] not in ("FINISHED", "FAILED"):
            if status["state"] == "RUNNING" and status["restarts"] >= kills and status["checkpoints"] > checkpoints + 1:
                self.cluster.ask("cluster", "kill-worker")
                checkpoints, kills = status["checkpoints"], kills + 1
            time.sleep(0.01)
        return min(kills, int(self.cluster.ask("wait", name)["restarts"]))

    def check(self, query: Query) -> None:
        self.submit(query.name, TABLES + query.sql, "--parallelism", 3)
        self.cluster.ask("wait", query.name)
        results = duck.check(query, self.data, self.cluster.scratch / query.name)
        for attempt, seconds in enumerate(PACED_SECONDS):
            name = f"{query.name}-killed-{attempt}"
            kills = self.run_under_kills(name, query, seconds)
            duck.check(query, self.data, self.cluster.scratch / name)
            if kills > 0:
                break
        else:
            sys.exit(f"{query.name}: the job ended before a kill landed")
        print(f"{query.name:4}{results:12,} rows equal DuckDB's, and again after {kills} kills", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("queries", nargs="*", default=list(ANSWERS), help="such as q4 q19; the default is all")
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    with weir_runs.cluster() as cluster:
        checker = Checker(args.events, generate(args.events, args.seed), cluster)
        for name in args.queries:
            checker.check(nexmark(name).to_files())


if __name__ == "__main__":
    main()
