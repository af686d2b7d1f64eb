"""A partition is marked once all its rows are there, and not before."""

import pytest
from harness import eventually, lines_of

BY_HOUR = """partition_by: {dt: "cast(ts as date)", hour: "date_format(ts, 'HH')", k: k}"""


def job(sink, source="watch: true"):
    return f"""
        checkpoint: {{interval: 20ms}}
        sources:
          src: {{connector: file, path: in, format: json, schema: {{k: string, ts: timestamp}}, time: {{column: ts}},
                {source}}}
        sinks:
          out: {{from: src, connector: file, path: out, {sink}}}
          bad: {{from: out.errors, connector: file, path: bad}}"""


def at(*clocks, k="a"):
    return lines_of({"k": k, "ts": f"2026-01-01T{clock}Z"} for clock in clocks)


def marked(weir, name="_SUCCESS"):
    return sorted(str(path.parent.relative_to(weir.folder / "out")) for path in weir.folder.glob(f"out/*=*/**/{name}"))


def settle(weir, rows):
    """Until a checkpoint that began after so many rows were read has been published."""
    weir.await_count("src", "read", rows)
    checkpoints = weir.status()["checkpoints"]
    eventually(lambda: weir.status()["checkpoints"] > checkpoints + 1)


def test_the_slowest_task_decides_and_a_restart_forgets_no_partition(weir):
    weir.write("in/a", at("10:00:00", "11:30:00"))
    weir.write("in/b", at("10:59:59.999999", k="b"))
    weir.write("job.yaml", job(BY_HOUR + ", roll: {every: 1h}, success_file: true"))
    weir.start_cluster(2)
    weir("submit", "job.yaml", "--parallelism", 2)
    settle(weir, 3)
    assert marked(weir) == []
    weir("cluster", "kill-worker")
    weir("rescale", "job", 1)
    weir.append("in/b", at("11:00:00", k="b"))
    settle(weir, 4)
    assert marked(weir) == ["dt=2026-01-01/hour=10/k=a", "dt=2026-01-01/hour=10/k=b"]
    weir.append("in/a", at("12:00:00"))
    weir.append("in/b", at("12:00:00", k="b"))
    eventually(lambda: len(marked(weir)) == 4)
    assert len(weir.rows("out/dt=2026-01-01/hour=11")) == 2
    weir("stop", "job")
    assert len(marked(weir)) == 4


def test_an_idle_task_holds_nothing_back_and_a_late_row_renews_the_mark(weir):
    weir.write("in/a", at("10:00:00", "11:00:00"))
    weir.write("job.yaml", job(BY_HOUR + ", success_file: true"))
    weir.start_cluster(2)
    weir("submit", "job.yaml", "--parallelism", 2)
    settle(weir, 2)
    eventually(lambda: marked(weir))
    (weir.folder / "out" / marked(weir)[0] / "_SUCCESS").unlink()
    weir.append("in/a", at("10:30:00"))
    assert eventually(lambda: marked(weir)) == ["dt=2026-01-01/hour=10/k=a"]


def test_the_end_of_the_input_marks_all_and_a_fresh_run_removes_the_marks(weir):
    weir.write("in/a", at("10:00:00") + at("11:00:00", k="b"))
    weir.run(job("partition_by: {k: k}, success_file: {name: _DONE}", ""))
    assert marked(weir, "_DONE") == ["k=a", "k=b"]
    weir.write("in/a", at("10:00:00"))
    weir.run(job("success_file: {name: _DONE}", ""))
    assert sorted(path.name[:5] for path in (weir.folder / "out").iterdir()) == ["_DONE", "_run", "part-"]


def test_a_row_whose_partition_has_no_time_goes_to_errors(weir):
    weir.write("in/a", at("10:00:00", k="2026-01-01") + at("10:00:00", k="soon"))
    ledger = weir.run(job("partition_by: {k: k}, success_file: {time: k, after: 1d}", ""))["ledger"]
    assert ledger["out"] == {"in": 2, "written": 1, "errors": 1} and marked(weir) == ["k=2026-01-01"]
    assert "its partition has no time" in weir.rows("bad")[0]["reason"]


@pytest.mark.parametrize("options, hours", [
    ("'sink.partition-commit.trigger' = 'partition-time', 'sink.partition-commit.delay' = '1 h'", [10]),
    ("""'sink.partition-commit.trigger' = 'partition-time', 'sink.partition-commit.delay' = '1 h',
        'sink.partition-commit.watermark-time-zone' = 'Europe/Paris'""", [10, 11]),
    ("'sink.partition-commit.delay' = '0 s'", [10, 11]),
    ("'sink.partition-commit.delay' = '1 h'", []),
])
def test_flinks_options(weir, options, hours):
    weir.write("in/a", at("10:00:00", "11:30:00"))
    weir.start_cluster(1)
    weir("submit", "--parallelism", 1, weir.write("job.sql", f"""
        SET 'execution.checkpointing.interval' = '20ms';
        CREATE TABLE src (k STRING, ts TIMESTAMP(3), WATERMARK FOR ts AS ts)
        WITH ('connector' = 'filesystem', 'path' = 'in', 'format' = 'json', 'watch' = 'true');
        CREATE TABLE result (k STRING, d STRING, dh INT) PARTITIONED BY (d, dh)
        WITH ('connector' = 'filesystem', 'path' = 'out', 'format' = 'json', {options},
              'sink.partition-commit.policy.kind' = 'success-file', 'sink.partition-commit.success-file.name' = '_OK',
              'partition.time-extractor.timestamp-pattern' = '$d $dh',
              'partition.time-extractor.timestamp-formatter' = 'yyyyMMdd HH');
        INSERT INTO result SELECT k, DATE_FORMAT(ts, 'yyyyMMdd'), CAST(HOUR(ts) AS INT) FROM src"""))
    settle(weir, 2)
    assert marked(weir, "_OK") == [f"d=20260101/dh={hour}" for hour in hours]


@pytest.mark.parametrize("sink, cause", [
    ("partition_by: {k: k}, success_file: true", "say when one is complete"),
    (BY_HOUR + ", success_file: true, delivery: at_least_once", "remove one of the two"),
    (BY_HOUR + ", success_file: {name: _/../x}", "expected _"),
    (BY_HOUR + ", success_file: {name: _run}", "of that name already"),
    ("success_file: true, mode: complete", "writes one file"),
])
def test_a_mistake_is_named_with_its_place(weir, sink, cause):
    weir.write("job.yaml", job(sink))
    error = weir("check", "job.yaml", expect=2).stderr
    assert error.startswith("job.yaml:") and cause in error
