"""The workloads that read files as fast as they can."""

import json
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import duck
import flink_peer
import weir_runs
from measure import BUILD, CORES, Run, in_turns, measure
from queries import WEIR, Query, generate, highest_bids, nexmark, window
from report import Section, ratio_chart

FLINK_NAMES = {"hashmap": "Flink, heap", "rocksdb": "Flink, RocksDB"}
# Not q7, whose join keeps every bid.
WINDOW_QUERIES = {"q5", "q8", "q11", "q12"}
SPILL_MEGABYTES = 32


@dataclass
class Bench:
    events: int
    checked_events: int
    runs: int
    flink_runs: int
    queries: list[str]
    resumes: bool

    @property
    def with_flink(self) -> bool:
        return self.flink_runs > 0

    def weir(self, *jobs: tuple[Query, Path]) -> list[Run]:
        for query, _ in jobs:
            weir_runs.check(query, generate(self.checked_events))
        return in_turns(self.runs, *[partial(weir_runs.run, query, data) for query, data in jobs])

    def flink(self, query: Query, backend: str) -> Run:
        return flink_peer.run(query, generate(self.events), generate(self.checked_events), backend, self.flink_runs)

    def race(self, query: Query) -> dict[str, Run]:
        data = generate(self.events)
        weir_runs.check(query, generate(self.checked_events))
        runs = dict(zip(["Weir", "DuckDB"],
                        in_turns(self.runs, partial(weir_runs.run, query, data), partial(duck.run, query, data))))
        if self.with_flink and query.name not in flink_peer.CANNOT_RUN:
            runs |= {name: self.flink(query, backend) for backend, name in FLINK_NAMES.items()}
        print(query.name, *(f"{name} {run.seconds:.2f} s," for name, run in runs.items()), file=sys.stderr)
        return runs

    def kept_race(self, name: str) -> dict[str, Run]:
        """Of one of Nexmark's queries. It is kept, so that an hour's work need not be done in one go."""
        kept = BUILD / "bench-results" / f"{name}-{self.events}-{self.runs}-{self.flink_runs}.json"
        if not self.resumes or not kept.exists():
            kept.parent.mkdir(exist_ok=True)
            kept.write_text(json.dumps({engine: [run.seconds, run.cpu_seconds, run.megabytes]
                                        for engine, run in self.race(nexmark(name)).items()}))
        return {engine: Run(*figures) for engine, figures in json.loads(kept.read_text()).items()}

    def section(self) -> Section:
        runs = f"{self.runs}" + ("" if self.flink_runs in (0, self.runs) else f", and {self.flink_runs} of Flink")
        return Section([f"Events: {self.events:,}, and {self.checked_events:,} to check answers. Runs: {runs}."])

    def rate(self, run: Run | None) -> str:
        return f"{self.events / run.seconds / 1000:,.0f}" if run else ""

    def section_of(self, runs: dict[str, Run]) -> Section:
        section = self.section()
        section.table(["", "thousand events a second", "CPU seconds", "peak MB"],
                      *[[name, self.rate(run), f"{run.cpu_seconds:.1f}", f"{run.megabytes:,.0f}"]
                        for name, run in runs.items()])
        return section


def least_flink_megabytes(runs: dict[str, Run]) -> float:
    return min(runs[name].megabytes for name in FLINK_NAMES.values())


def all_of_nexmark(bench: Bench) -> Section:
    races = {name: bench.kept_race(name) for name in bench.queries}
    ratios = {name: [runs[flink].seconds / runs["Weir"].seconds for flink in FLINK_NAMES.values()]
              for name, runs in races.items() if "Flink, heap" in runs}
    engines = ["Weir", *(FLINK_NAMES.values() if ratios else []), "DuckDB"]
    section = bench.section()
    section.table(["thousand events a second", *engines, "Weir's CPU seconds", "Weir's peak MB"],
                  *[[name, *(bench.rate(runs.get(engine)) for engine in engines), f"{runs['Weir'].cpu_seconds:.1f}",
                     f"{runs['Weir'].megabytes:,.0f}"] for name, runs in races.items()])
    if not ratios:
        return section
    heap, rocks = map(geometric_mean, zip(*ratios.values()))
    section.at_least(f"speed over Flink's with heap state, geometric mean of {len(ratios)}", heap, 10)
    section.at_least("speed over Flink's on RocksDB, geometric mean", rocks, 20)
    worst = min(ratios, key=lambda name: min(ratios[name]))
    section.at_least(f"speed over the faster Flink's, at worst ({worst})", min(ratios[worst]), 5)
    shares = {name: races[name]["Weir"].megabytes / least_flink_megabytes(races[name])
              for name in WINDOW_QUERIES & ratios.keys()}
    if shares:
        worst = max(shares, key=lambda name: shares[name])
        section.at_most(f"memory over the smaller Flink's on window jobs, at worst ({worst})", shares[worst], 0.1)
    section.chart = ratio_chart("Weir's events a second, as a multiple of", list(FLINK_NAMES.values()), ratios)
    return section


def keyed_window(bench: Bench) -> Section:
    runs = bench.race(window())
    files = list((generate(bench.events) / "bid").glob("part-*"))
    runs["simdjson alone"], = in_turns(bench.runs, partial(measure, BUILD / "bin" / "parse_only", *files))
    section = bench.section_of(runs)
    section.at_least("speed over DuckDB's", runs["DuckDB"].seconds / runs["Weir"].seconds, 2)
    section.at_least("speed over that of only parsing", runs["simdjson alone"].seconds / runs["Weir"].seconds, 0.5)
    if bench.with_flink:
        section.at_most("memory over the smaller Flink's", runs["Weir"].megabytes / least_flink_megabytes(runs), 0.1)
    return section


def stored_megabytes(query: Query, data: Path) -> float:
    with weir_runs.scratch_folder() as scratch:
        weir_runs.run_in(scratch, query, data)
        state = json.loads(measure(WEIR, "state", "inspect", scratch / "state" / "jobs" / "job", "--json").output)
        return float(sum(node["bytes"] for node in state["nodes"])) / 2**20


def checkpoints(bench: Bench) -> Section:
    query, data = nexmark("q19"), generate(bench.events)
    often, never = bench.weir((query, data), (query.setting("execution.checkpointing.interval", "1h"), data))
    section = bench.section_of({"a checkpoint every second": often, "only one, at the end": never})
    section.paragraphs[0] += f" The state grows to {stored_megabytes(query, data):,.0f} MB on disk."
    section.at_most("share of the throughput that is lost", 1 - never.seconds / often.seconds, 0.1)
    return section


def spilling(bench: Bench) -> Section:
    query, data = nexmark("q18"), generate(bench.events)
    flags = ["--memory", f"{SPILL_MEGABYTES}MB"]
    weir_runs.check(query, generate(bench.checked_events), *flags)
    ten_keys = replace(query, sql=query.sql.replace("PARTITION BY bidder, auction", "PARTITION BY MOD(price, 10)"))
    small, stateless = in_turns(bench.runs, *[partial(weir_runs.run, job, data, *flags) for job in (query, ten_keys)])
    flink = {"Flink, RocksDB": bench.flink(query, "rocksdb")} if bench.with_flink else {}
    section = bench.section_of({"Weir": small} | flink)
    section.paragraphs[0] += (f" The state grows to {stored_megabytes(query, data):,.0f} MB on disk, and the two "
                              f"budgets come to {CORES * SPILL_MEGABYTES} MB.")
    section.at_most("memory beyond that of the same job with ten keys, over the budget",
                    (small.megabytes - stateless.megabytes) / (CORES * SPILL_MEGABYTES), 1)
    for run in flink.values():
        section.at_least("speed over Flink's on RocksDB", run.seconds / small.seconds, 5)
    return section


def hot_key(bench: Bench) -> Section:
    data = generate(bench.events)
    keys = [f"CASE WHEN MOD(price, 2) < {hot} THEN 0 ELSE MOD(auction + price, 10000) END" for hot in (0, 1)]
    section = bench.section()
    shapes: dict[str, Callable[[str], Query]] = {"a window": window, "a top-N": highest_bids}
    for name, shape in shapes.items():
        even, hot = bench.weir(*[(shape(key), data) for key in keys])
        section.at_least(f"{name}: speed with the hot key over that with even keys", even.seconds / hot.seconds, 0.8)
    return section


def file_sizes(bench: Bench) -> Section:
    names = {2: "two files", 1: "one file", 10_000: "10,000 files"}
    for count in (1, 10_000):
        weir_runs.check(window(), generate(bench.checked_events, files=count))
    runs = dict(zip(names.values(), bench.weir(*[(window(), generate(bench.events, files=count)) for count in names])))
    section = bench.section_of(runs)
    for name in list(runs)[1:]:
        section.at_least(f"speed on {name} over that on two", runs["two files"].seconds / runs[name].seconds, 0.7)
    return section


def growth(bench: Bench) -> Section:
    data = generate(bench.events)
    few_keys, many_keys = (f"MOD(auction * 7919 + price, {keys})" for keys in (1000, 10_000))
    jobs = {"a tenth of the rows": (window(few_keys), generate(bench.events // 10)),
            "1,000 keys, in windows of 10 s": (window(few_keys), data),
            "ten times the keys": (window(many_keys), data),
            "ten times the windows": (window(few_keys, 1), data)}
    section = bench.section()
    section.table(["", "seconds", "peak MB"], *[[name, f"{run.seconds:.2f}", f"{run.megabytes:,.0f}"]
                                                for name, run in zip(jobs, bench.weir(*jobs.values()))])
    return section


def kernels(_: Bench) -> Section:
    found = json.loads(measure(BUILD / "bin" / "kernels", "--benchmark_format=json").output)["benchmarks"]
    section = Section()
    section.table(["", "nanoseconds a row"], *[[f"`{kernel['name'].partition('/iterations')[0]}`",
                                                f"{1e9 / kernel['items_per_second']:.1f}"] for kernel in found])
    return section
