"""A keyed process function in C++, beside the same in Flink's Java API."""

import shutil
import statistics
from pathlib import Path

import duck
import flink_peer
import weir_runs
from measure import ROOT, Run, in_turns, measure, warm
from queries import Query, generate
from report import Section
from throughput import FLINK_NAMES, Bench

# An auction's bids all come within a few seconds, so it goes quiet just once.
OUTCOMES = Query("outcomes", "CREATE TABLE outcomes (auction BIGINT, bids BIGINT, highest BIGINT) WITH ()",
                 "SELECT auction, count(*), max(price) FROM bid GROUP BY auction")


def run_library(library: Path, data: Path, *flags: str) -> Run:
    warm(data)
    with weir_runs.scratch_folder() as scratch:
        return weir_runs.run_file(Path(shutil.copy(library, scratch)), f"--set=BIDS={data / 'bid'}", *flags)


def time_weir(data: Path, sample: Path, runs: int) -> float:
    with weir_runs.scratch_folder() as scratch:
        library = scratch / "libquiet.so"
        measure("c++", "-std=c++20", "-O2", "-shared", "-fPIC", f"-I{ROOT / 'include'}",
                ROOT / "bench" / "cpp" / "quiet_auctions.cc", "-o", library)
        run_library(library, sample, f"--set=OUT={scratch / 'weir'}")
        duck.check(OUTCOMES, sample, scratch / "weir")
        return in_turns(runs, lambda: run_library(library, data))[0].seconds


def time_flink(data: Path, sample: Path, runs: int) -> float:
    with weir_runs.scratch_folder() as scratch:
        folders = map(duck.sql_text, [sample / "bid", scratch / "flink", data / "bid"])
        warm(data)
        printed = flink_peer.java("TimeProcess", [*folders, runs], scratch, {"state.backend.type": "rocksdb"}).output
        duck.check(OUTCOMES, sample, scratch / "flink")
    return statistics.median(map(float, printed.split()))


def keyed_process(bench: Bench) -> Section:
    data, sample = generate(bench.events), generate(bench.checked_events)
    seconds = {"Weir": time_weir(data, sample, bench.runs)}
    if bench.with_flink:
        seconds[FLINK_NAMES["rocksdb"]] = time_flink(data, sample, bench.flink_runs)
    section = bench.section()
    section.table(["", "thousand events a second", "seconds"],
                  *[[name, bench.rate(Run(own, 0, 0)), f"{own:.1f}"] for name, own in seconds.items()])
    if bench.with_flink:
        section.at_least("speed over Flink's on RocksDB", seconds[FLINK_NAMES["rocksdb"]] / seconds["Weir"], 5)
    return section
