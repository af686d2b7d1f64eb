"""`weir chaos` proves what it can, and says when it cannot."""

import json

from harness import SANITIZED, eventually, lines_of

JOB = """
checkpoint: {dir: checkpoints}
sources:
  src:
    connector: datagen
    splits: 2
    rate: 100
    rows: 20000
    delays: {share: 0.2, up_to: 20s}
    schema: {k: string, x: double, ts: timestamp}
    time: {column: ts, out_of_orderness: 1s}
operators:
  w: {from: src, window: {key: k, tumbling: 10s, allowed_lateness: 5s, aggregate: {n: count(*), mean: avg(x / 7)}}}
  nested: {from: w, select: {k: k, means: "array[row(n, mean)]"}}
sinks:
  changes: {from: w, connector: file, path: out, format: csv, compression: gzip}
  latest: {from: w, connector: print, key: [k, window_start]}
  nested_out: {from: nested, connector: blackhole}
  late: {from: w.late, connector: blackhole}
"""


def test_job_is_the_same_under_faults_and_its_own_outputs_are_untouched(weir):
    weir.write("job.yaml", JOB)
    report = weir.json("chaos", "job.yaml", "--kills", 8, "--pauses", 1, "--seed", 3)
    assert report["verdict"] == "same" and report["deterministic"]
    assert report["sinks"]["changes"]["rows"] == report["sinks"]["latest"]["rows"] > 0 < report["sinks"]["late"]["rows"]
    assert {name for fault in report["timeline"] for name in fault["processes"]} > {"coordinator"}
    assert sum("recovery_ms" in fault for fault in report["timeline"]) >= 4
    assert [path.name for path in weir.folder.rglob("*") if path.is_file()] == ["job.yaml"]


def test_job_that_reads_the_clock_is_not_deterministic(weir):
    weir.write("job.yaml", """
        sources: {src: {connector: datagen, rows: 2000, schema: {n: int}}}
        operators: {stamped: {from: src, select: {n: n, seen: now()}}}
        sinks: {out: {from: stamped, connector: print}}""")
    shown = weir("chaos", "job.yaml", "--kills", 1, "--pauses", 0, expect=1).stdout
    assert "Verdict: inconclusive" in shown and "not deterministic:\n  stamped: " in shown and '"seen":' in shown


def test_too_few_faults_prove_nothing(weir):
    weir.write("in.jsonl", "")
    weir.write("job.yaml", """
        sources: {src: {connector: file, path: in.jsonl, watch: true, schema: {n: int}}}
        sinks: {out: {from: src, connector: file, path: out}}""")
    report = weir.json("chaos", "job.yaml", "--kills", 20, expect=1)
    assert report["verdict"] == "inconclusive" and "too few" in report["reason"]
    assert "not watched" in report["remarks"][0]


def test_row_that_is_lost_or_repeated_is_shown(weir):
    weir.write("in.jsonl", lines_of({"n": n} for n in range(500)))
    weir.write("job.yaml", """
        sources: {src: {connector: file, path: in.jsonl, schema: {n: int}}}
        sinks: {out: {from: src, connector: file, path: out}}""")
    chaos = weir.start("chaos", "job.yaml", "--kills", 20 if SANITIZED else 10, "--pauses", 0, "--json")
    part = min(eventually(lambda: list(weir.folder.glob(".weir/runs/*/under-faults/sink-1/part-*"))))
    lost, *rest = part.read_text().splitlines(keepends=True)
    part.write_text("".join(rest) + '{"n":499}\n')
    report = json.load(chaos.stdout)
    assert (chaos.wait(), report["verdict"]) == (1, "different")
    assert report["sinks"]["out"]["missing_rows"] == [lost.strip()]
    assert report["sinks"]["out"]["extra_rows"] == ['{"n":499}']
