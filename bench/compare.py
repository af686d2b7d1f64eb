"""Times Weir beside Flink and DuckDB on the same cores and files, and writes the results to docs/performance.md."""

import argparse
import os

import cpp_function
import paced
import python_function
import report
import through_kafka
import throughput
import watching
from measure import CORES
from queries import ANSWERS

WORKLOADS = {
    "nexmark": throughput.all_of_nexmark,
    "window": throughput.keyed_window,
    "kafka": through_kafka.keyed_window,
    "latency": paced.latency,
    "checkpoints": throughput.checkpoints,
    "pauses": paced.pauses,
    "watching": watching.cost,
    "spilling": throughput.spilling,
    "hot-key": throughput.hot_key,
    "files": throughput.file_sizes,
    "growth": throughput.growth,
    "cluster": paced.cluster_costs,
    "simulated": paced.simulated_costs,
    "kernels": throughput.kernels,
    "python": python_function.keyed_process,
    "cpp": cpp_function.keyed_process,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help=f"{', '.join(WORKLOADS)}, or queries such as q4; all by default")
    parser.add_argument("--events", type=int, default=10_000_000)
    parser.add_argument("--checked-events", type=int, default=1_000_000, help="on how many the answers are compared")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--flink-runs", type=int, help="as many as the others by default")
    parser.add_argument("--no-flink", action="store_true", help="Flink takes most of the time")
    parser.add_argument("--resume", action="store_true", help="keep the results of the queries that have been run")
    parser.add_argument("--dry-run", action="store_true", help="only print the results")
    args = parser.parse_args()
    if unknown := set(args.workloads) - WORKLOADS.keys() - ANSWERS.keys():
        parser.error(f"there is no workload {', '.join(sorted(unknown))}")
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:CORES])
    queries = [name for name in args.workloads if name in ANSWERS]
    flink_runs = 0 if args.no_flink else args.flink_runs or args.runs
    bench = throughput.Bench(args.events, args.checked_events, args.runs, flink_runs, queries or list(ANSWERS),
                             args.resume)
    for name, workload in WORKLOADS.items():
        if args.workloads and name not in args.workloads and not (name == "nexmark" and queries):
            continue
        section = workload(bench)
        print(f"## {name}\n\n{section.text()}\n", flush=True)
        if not args.dry_run:
            report.write(name, section)


if __name__ == "__main__":
    main()
