"""The workloads that go by the clock: latency, pauses, and what a cluster costs."""

import json
import os
import statistics
import time
from datetime import datetime
from itertools import pairwise
from pathlib import Path

import duck
import flink_peer
import weir_runs
from measure import BUILD, measure, process_megabytes
from queries import WEIR
from report import Section
from throughput import Bench

RATE = 100_000
ROWS = 20 * RATE
WARMING_ROWS = 10 * RATE
LATENCY_JOB = f"""
sources:
  rows: {{connector: datagen, rate: {RATE}, rows: {ROWS}, schema: {{id: bigint}}, fields: {{id: {{sequence: 0}}}}}}
operators:
  sent: {{from: rows, select: {{id: id, k: id % 1000, sent: now()}}}}
  shuffled: {{from: sent, window: {{key: k, count: 1, aggregate: {{id: max(id), sent: max(sent)}}}}}}
  arrived: {{from: shuffled, select: {{id: id, sent: sent, arrived: now()}}}}
sinks:
  out: {{from: arrived, connector: file, path: out}}
"""
SHUFFLE_JOB = """
checkpoint: {interval: 200ms}
sources:
  rows: {connector: datagen, rate: 1000, splits: "${SPLITS}", schema: {k: bigint, ts: timestamp}, time: {column: ts}}
operators:
  counts: {from: rows, window: {key: k, tumbling: 1s, aggregate: {n: count(*)}}}
sinks:
  out: {from: counts, connector: blackhole}
"""
WATCHED_SECONDS = 4
# One task comes to hold 4,200,000 keys of 256 bytes, and says when it has passed on every twentieth.
PAUSES_JOB = """
parallelism: 1
checkpoint: {interval: "${INTERVAL}"}
sources:
  rows: {connector: datagen, rate: 200000, rows: 4200000, schema: {id: bigint}, fields: {id: {sequence: 0}}}
operators:
  keys:
    from: rows
    select:
      id: id
      key: sha512('a' || cast(id as string)) || sha512('b' || cast(id as string))
  once: {from: keys, deduplicate: {key: key, keep: forever}}
  some: {from: once, filter: id % 20 = 0}
  passed: {from: some, select: {passed: now()}}
sinks:
  out: {from: passed, connector: print}
"""


def weir_latency() -> list[float]:
    """No row is sent before it is due, so the one that was sent most promptly dates them all."""
    with weir_runs.scratch_folder() as scratch:
        (scratch / "job.yaml").write_text(LATENCY_JOB)
        weir_runs.run_file(scratch / "job.yaml")
        rows = duck.read_json(scratch / "out" / "part-*", {"id": "BIGINT", "sent": "TIMESTAMP", "arrived": "TIMESTAMP"})
        found, = json.loads(duck.execute(f"""
            WITH warm AS (SELECT *, id * {1e6 / RATE} AS due FROM {rows} WHERE id >= {WARMING_ROWS}),
                 origin AS (SELECT min(epoch_us(sent) - due) AS start FROM warm)
            SELECT quantile_disc((epoch_us(arrived) - start - due)::DOUBLE / 1000, [0.5, 0.99, 1]) AS waits
            FROM warm, origin""").output)
        return list(map(float, found["waits"]))


def latency(bench: Bench) -> Section:
    waits = {"Weir": weir_latency()}
    for time_out in ("1 ms", "100 ms") if bench.with_flink else ():
        waits[f"Flink, buffers sent after {time_out}"] = flink_peer.latency(RATE, ROWS, WARMING_ROWS, time_out)
    section = Section()
    section.table(["milliseconds", "median", "p99", "longest"],
                  *[[name, *(f"{wait:.2f}" for wait in own)] for name, own in waits.items()])
    if bench.with_flink:
        section.at_most("p99 over Flink's at 1 ms", waits["Weir"][1] / waits["Flink, buffers sent after 1 ms"][1], 0.5)
    return section


def longest_pause(interval: str, memory: str) -> float:
    with weir_runs.scratch_folder() as scratch:
        (scratch / "job.yaml").write_text(PAUSES_JOB)
        printed = measure(WEIR, "run", scratch / "job.yaml", "--state-dir", scratch / "state",
                          f"--set=INTERVAL={interval}", "--memory", memory).output
    times = [datetime.fromisoformat(json.loads(line)["passed"]) for line in printed.splitlines()]
    return 1000 * max(later - earlier for earlier, later in pairwise(times)).total_seconds()


def pauses(bench: Bench) -> Section:
    settings = {"the default memory": ("1s", "512MB"), "all state in memory": ("1s", "4GB"),
                "the same, and no checkpoint until the end": ("1h", "4GB")}
    longest = {name: [longest_pause(*own) for _ in range(bench.runs)] for name, own in settings.items()}
    section = Section()
    section.table(["", "the longest pause of each run, in ms"],
                  *[[name, ", ".join(f"{pause:.0f}" for pause in own)] for name, own in longest.items()])
    with_checkpoints = [pause for name, own in longest.items() if settings[name][0] == "1s" for pause in own]
    section.at_most("the longest pause with checkpoints, in ms", max(with_checkpoints), 50)
    return section


def shared_megabytes(pid: int) -> float:
    """A page that several processes have counts for each in part."""
    return process_megabytes(pid, "smaps_rollup", "Pss")


def processor_seconds(pid: int) -> float:
    return sum(int(task.read_text().split()[0]) for task in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def cost_of_workers(count: int) -> list[str]:
    with weir_runs.cluster(count) as cluster:
        cluster.submit("job.yaml", SHUFFLE_JOB, f"--set=SPLITS={count}", "--parallelism", count)
        while cluster.ask("status", "job")["checkpoints"] < 3:
            time.sleep(0.1)
        coordinator, *workers = cluster.pids()
        before = [processor_seconds(pid) for pid in (coordinator, *workers)]
        time.sleep(WATCHED_SECONDS)
        busy = [(processor_seconds(pid) - then) / WATCHED_SECONDS for pid, then in zip((coordinator, *workers), before)]
        checkpoint_ms = []
        for _ in range(9):
            checkpoint_ms.append(cluster.ask("status", "job")["checkpoint_ms"])
            time.sleep(0.25)
        return [str(count), f"{statistics.median(len(os.listdir(f'/proc/{pid}/fd')) for pid in workers):.0f}",
                f"{statistics.median(map(shared_megabytes, workers)):.0f}", f"{statistics.median(busy[1:]):.1%}",
                f"{statistics.median(checkpoint_ms):.0f}", f"{busy[0]:.1%}"]


def cluster_costs(_: Bench) -> Section:
    section = Section()
    section.table(["workers", "a worker's open files", "its MB", "its share of a core", "a checkpoint's ms",
                   "the coordinator's share of a core"], *map(cost_of_workers, (2, 4, 8, 16, 32)))
    with weir_runs.cluster() as cluster:
        pids = cluster.pids()
        supervisor = int(Path(f"/proc/{pids[0]}/stat").read_text().split()[3])
        idle = sum(map(shared_megabytes, [supervisor, *pids]))
    section.at_most("MB of an idle cluster with two workers, with shared pages counted once", idle, 60)
    return section


def simulated_costs(_: Bench) -> Section:
    costs = {count: json.loads(measure(BUILD / "bin" / "many_workers", count).output) for count in (32, 100, 320, 1000)}
    section = Section()
    section.table(["workers", "a worker's events a second", "its MB", "its share of a core",
                   "the coordinator's events a second", "its share of a core", "its ms to start the job"],
                  *[[f"{count:,}", f"{cost['worker_events']:,.0f}", f"{cost['worker_megabytes']:.1f}",
                     f"{cost['worker_seconds']:.1%}", f"{cost['coordinator_events']:,.0f}",
                     f"{cost['coordinator_seconds']:.1%}", f"{cost['start_ms']:,.0f}"]
                    for count, cost in costs.items()])
    return section
