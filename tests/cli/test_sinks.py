"""Partitions, rolling, delivery, and rows that fail."""

import pytest
from harness import eventually, lines_of


def job(sink, source="", operators="", checkpoint="10ms"):
    return f"""
        checkpoint: {{interval: {checkpoint}}}
        sources: {{src: {{connector: file, path: in.jsonl, schema: {{k: string, ts: timestamp}}, {source}}}}}
        operators: {{{operators}}}
        sinks:
          out: {{from: src, connector: file, path: out, {sink}}}
          failed: {{from: out.errors, connector: file, path: failed}}"""


def folders(weir):
    return sorted({str(path.parent.relative_to(weir.folder / "out")) for path in weir.files("out")})


def test_partitions_are_named_by_their_expressions(weir):
    weir.write("in.jsonl", lines_of({"ts": ts} for ts in ["2026-01-01 10:59", "2026-01-02 09:00", "2026-01-01 10:00"]))
    weir.run(job("partition_by: {dt: cast(ts as date), hour: \"date_format(ts, 'HH')\"}"))
    assert folders(weir) == ["dt=2026-01-01/hour=10", "dt=2026-01-02/hour=09"]
    weir.write("in.jsonl", lines_of([{"ts": "2026-02-02"}]))
    weir.run(job("partition_by: {dt: cast(ts as date)}"))
    assert sorted(path.name for path in (weir.folder / "out").iterdir()) == ["_run", "dt=2026-02-02"]


def test_no_value_leaves_the_sinks_folder(weir):
    weir.write("in.jsonl", lines_of({"k": k} for k in ["../../up", "/root", "..", "a\0b", "", None, "東", "x" * 300]))
    assert weir.run(job("partition_by: {k: k}"))["ledger"]["out"] == {"in": 8, "written": 7, "errors": 1}
    assert folders(weir) == [
        "k=", "k=%2Froot", "k=..", "k=..%2F..%2Fup", "k=__HIVE_DEFAULT_PARTITION__", "k=a%00b", "k=東"]
    assert "limit of 255 bytes" in weir.rows("failed")[0]["reason"]


def test_more_partitions_than_open_files_lose_no_row(weir):
    weir.write("in.jsonl", lines_of({"k": str(n % 150)} for n in range(300)))
    weir.run(job("partition_by: {k: k}, format: csv"))
    assert len(folders(weir)) == 150 and len(weir.rows("out")) == 300


@pytest.mark.parametrize("compression, suffix", [("none", ".csv"), ("gzip", ".gz"), ("zstd", ".zst")])
def test_rolled_file_spans_checkpoints(weir, compression, suffix):
    weir.write("in.jsonl", lines_of({"k": f"{n:08}"} for n in range(500)))
    summary = weir.run(job(f"format: csv, compression: {compression}, roll: {{size: 2KB}}", "rate: 500"))
    assert [path.suffix for path in weir.files("out")] == [suffix] * 3 and summary["checkpoints"] > 3
    assert [int(row["k"]) for row in weir.rows("out")] == list(range(500))


@pytest.mark.parametrize("sink, checkpoint", [("roll: {every: 200ms}", "10ms"), ("delivery: at_least_once", "1h")])
def test_quiet_stream_is_published_by_age_or_at_once(weir, sink, checkpoint):
    weir.write("in.jsonl", lines_of([{"k": "a"}]))
    weir.write("job.yaml", job(sink, "watch: true", checkpoint=checkpoint))
    weir.start("run", "job.yaml")
    assert eventually(lambda: weir.rows("out")) == [{"k": "a", "ts": None}]


def test_complete_table_by_key_holds_each_keys_last_row_and_may_be_empty(weir):
    weir.write("in.jsonl", lines_of({"k": k, "ts": f"2026-01-0{day}"} for day, k in enumerate("aba", 1)))
    weir.run(job("mode: complete, key: k"))
    assert sorted((row["k"], row["ts"][:10]) for row in weir.rows("out")) == [("a", "2026-01-03"), ("b", "2026-01-02")]
    weir.write("in.jsonl", "")
    weir.run(job("mode: complete, key: k"))
    assert [(path.name, path.read_text()) for path in weir.files("out")] == [("table.jsonl", "")]


def test_row_that_fails_is_set_aside_whole_or_else_fails_the_job(weir):
    weir.write("in.jsonl", lines_of({"k": k, "ts": "2026-01-01"} for k in ["1", "x", "2"]))
    window = "w: {from: src, window: {tumbling: 1d, aggregate: {s: 'sum(cast(k as int))'}}}"
    text = job("", "time: {column: ts}", window)
    failure = weir.run(text, expect=1)
    assert failure["restarts"] == 0 and '"x" is not a number' in failure["error"] and "w.errors" in failure["error"]
    ledger = weir.run(text.replace("out.errors", "w.errors"))["ledger"]["w"]
    assert (ledger["in"], ledger["windowed"], ledger["errors"]) == (3, 2, 1)
    assert weir.rows("failed")[0]["row"] == '{"k":"x","ts":"2026-01-01T00:00:00.000Z"}'
