"""Savepoints, upgrades, rescaling, logs, and jobs that share a cluster."""

import json
import shutil

import pytest
from harness import eventually, lines_of

JOB = """
checkpoint: {interval: 50ms}
sources:
  src:
    connector: file
    path: in
    format: json
    watch: true
    schema: {k: string, ts: {type: timestamp, format: epoch_seconds}}
    time: {column: ts}
operators:
  w: {from: src, window: {key: k, tumbling: 10s, aggregate: {n: count(*)}}}
sinks:
  out: {from: w, connector: file, path: out}
"""


def feed(weir, *times, name="job"):
    weir.append("in/a.jsonl", lines_of({"k": "a", "ts": ts} for ts in times))
    weir.await_count("src", "read", len((weir.folder / "in/a.jsonl").read_text().splitlines()), name)


def counts(weir):
    return [row["n"] for row in weir.rows("out")]


@pytest.fixture
def running(weir):
    weir.write("in/a.jsonl", "")
    weir.write("job.yaml", JOB)
    weir.start_cluster(2)
    weir("submit", "job.yaml")
    feed(weir, 1, 2, 11, 12, 13)


def test_stopped_job_goes_on_from_its_moved_savepoint_on_another_cluster_under_another_name(weir, running):
    assert weir.json("stop", "job", "--savepoint", "saved")["state"] == "STOPPED"
    weir("cluster", "stop")
    shutil.rmtree(weir.folder / ".weir")
    (weir.folder / "saved").rename(weir.folder / "moved")
    weir.start_cluster(1)
    weir("submit", "job.yaml", "--from-savepoint", "moved", "--name", "anew", "--parallelism", 5)
    feed(weir, 14, 21, name="anew")
    assert weir.json("stop", "anew", "--drain")["ledger"]["w"]["windowed"] == 7
    assert counts(weir) == [2, 4, 1]
    for command in ["check", "submit"]:
        assert "--allow-duplicates" in weir(command, "job.yaml", "--from-savepoint", "moved", expect=2).stderr


def test_job_that_stops_watching_reads_what_has_come_meanwhile_and_finishes(weir, running):
    weir("stop", "job", "--savepoint", "saved")
    weir.append("in/a.jsonl", '{"k": "a", "ts": 14}')
    weir.write("in/b.jsonl", '{"k": "a", "ts": 25}\n')
    weir.write("job.yaml", JOB.replace("watch: true", ""))
    assert weir.json("run", "job.yaml", "--from-savepoint", "saved")["ledger"]["src"]["read"] == 7
    assert counts(weir) == [2, 4, 1]


def test_new_window_after_a_revising_one_survives_retractions_of_rows_that_it_never_had(weir, running):
    revising = JOB.replace("10s,", "10s, allowed_lateness: 1m,")
    weir("upgrade", "job", weir.write("revising.yaml", revising))
    feed(weir, 21)
    top = "  top: {from: w, window: {global: true, aggregate: {most: max(n), kinds: count(distinct n)}}}\nsinks:"
    weir.write("top.yaml", revising.replace("sinks:", top) + "  t: {from: top, connector: print}")
    weir("upgrade", "job", "top.yaml")
    feed(weir, 14)
    assert weir.json("stop", "job", "--drain")["restarts"] == 0


def test_inspect_shows_positions_watermarks_and_open_windows(weir, running):
    weir("savepoint", "job", "saved")
    source, window = weir.json("state", "inspect", "saved")["nodes"]
    time = "1970-01-01T00:00:13.000Z"
    assert source["splits"] == [{"split": "in/a.jsonl", "position": 5, "watermark": time, "ended": False}]
    assert window["watermark"] == time and window["bytes"] > 0
    assert weir.json("state", "inspect", "saved", "w")["entries"] == [{
        "kind": "slice", "key": {"k": "a"}, "start": "1970-01-01T00:00:10.000Z", "end": "1970-01-01T00:00:20.000Z",
        "rows": 3, "aggregates": {"n": 3}}]
    assert "in/a.jsonl" in weir("state", "inspect", weir.json("cancel", "job")["checkpoint_path"]).stdout
    assert 'did you mean "src"?' in weir("state", "inspect", "saved", "sr", expect=2).stderr


def test_path_that_holds_no_savepoint_is_never_an_empty_start(weir):
    weir.write("in/a.jsonl", "")
    weir.write("job.yaml", JOB)
    (weir.folder / "empty").mkdir()
    for path in ["nowhere", "empty", "in", "job.yaml", ""]:
        weir("run", "job.yaml", "--from-savepoint", path, expect=2)
    assert not (weir.folder / "out").exists()


def test_upgrade_is_refused_or_undone_or_done(weir, running):
    weir.write("longer.yaml", JOB.replace("10s", "20s"))
    assert 'the state of w is for "tumbling windows of 10s' in weir("upgrade", "job", "longer.yaml", expect=2).stderr

    # The row is beyond the old job's reach, so only the new one meets it.
    weir.write("bad.jsonl", "no JSON\n")
    sources = "sources:\n  more: {connector: file, path: bad.jsonl, schema: {a: int}}"
    weir.write("bad.yaml", JOB.replace("sources:", sources) + "  seen: {from: more, connector: blackhole}")
    assert "the old one goes on: bad.jsonl:1" in weir("upgrade", "job", "bad.yaml", expect=1).stderr
    feed(weir, 21)
    assert "bad.jsonl:1" in weir.status()["upgrade_failure"]

    assert weir.json("rescale", "job", 3)["parallelism"] == 3
    assert weir.json("upgrade", "job", "longer.yaml", "--drop-state", "w")["parallelism"] == 3
    feed(weir, 22, 39, 41)
    weir("stop", "job")
    assert counts(weir) == [2, 3, 2]
    assert "has ended already" in weir("rescale", "job", 2, expect=1).stderr


def test_run_can_be_rescaled_and_stopped_with_a_savepoint_from_outside(weir):
    weir.write("in/a.jsonl", "")
    weir.write("job.yaml", JOB)
    run = weir.start("run", "job.yaml", "--json")
    feed(weir, 1, 2)
    weir("rescale", "job", 4)
    weir("stop", "job", "--savepoint", "saved")
    assert (json.load(run.stdout)["state"], run.wait()) == ("STOPPED", 0)
    weir("savepoint", "job", "again")
    assert weir.json("state", "inspect", "again")["parallelism"] == 4
    assert weir.json("check", "job.yaml", "--from-savepoint", "saved")["state"] == {"src": "kept", "w": "kept"}


@pytest.mark.parametrize("form", ["text", "json"])
def test_logs_of_all_processes_are_gathered_for_one_job(weir, form):
    url = weir.start_cluster(2, "--log-format", form)["url"]
    weir.write("in.jsonl", '{"a": "\\n2026-01-01T00:00:00.000Z w1 info [job-2] forged"}\n')
    weir.write("job.yaml", """
        sources: {s: {connector: file, path: in.jsonl, schema: {a: "${TYPE}"}}}
        sinks: {o: {from: s, connector: print, format: csv}}""")
    for name, column, status in [("job", "int", 1), ("job-2", "string", 0)]:
        weir("submit", "job.yaml", "--name", name, "--set", f"TYPE={column}")
        weir("wait", name, expect=status)
    entries = weir.json("logs", "job")["entries"]
    assert {entry["process"][0] for entry in entries if "in.jsonl:1" in entry["message"]} == {"c", "w"}
    assert entries == sorted(entries, key=lambda entry: entry["time"])
    other = weir("logs", "job-2", "--coordinator", url).stdout
    assert "FINISHED" in other and "FAILED" not in other and "forged" not in other
    for line in (weir.folder / ".weir/logs/coordinator.log").read_text().splitlines():
        assert json.loads(line)["process"] == "coordinator" if form == "json" else line.split()[1] == "coordinator"
    assert 'did you mean "job"?' in weir("logs", "jb", expect=1).stderr


def test_what_a_cluster_prints_is_rotated(weir):
    weir.write("job.yaml", """
        sources: {s: {connector: datagen, rows: 60000, schema: {n: int, pad: {expr: "repeat('x', 1000)"}}}}
        sinks: {o: {from: s, connector: print}}""")
    weir.start_cluster(1)
    weir("submit", "job.yaml")
    weir("wait", "job")
    weir("cluster", "stop")
    sizes = [path.stat().st_size for path in (weir.folder / ".weir/logs").glob("output*")]
    assert len(sizes) == 4 and max(sizes) <= 10 << 20


def test_jobs_that_fail_stall_or_outgrow_memory_do_not_stop_another(weir):
    weir.start("coordinator", "--port", 0)
    eventually(lambda: weir.json("cluster", "status", expect=None).get("url"))
    weir.start("worker", "--memory", "8MB")  # Nothing reads what it prints.
    source = "sources: {s: {connector: datagen, schema: {id: bigint}, fields: {id: {sequence: 0}}}}\n"
    neighbours = {
        "stalled": "sinks: {o: {from: s, connector: print}}",
        "greedy": "operators: {d: {from: s, deduplicate: {key: id, keep: forever}}}\n"
                  "sinks: {o: {from: d, connector: blackhole}}",
        "failing": "operators: {f: {from: s, filter: 1 / (id - 5000) < 9}}\n"
                   "sinks: {o: {from: f, connector: blackhole}}",
    }
    weir.write("in/a.jsonl", "")
    weir.write("job.yaml", JOB)
    weir("submit", "job.yaml")
    for name, rest in neighbours.items():
        weir("submit", weir.write(f"{name}.yaml", source + rest))
    assert "the job job is writing to" in weir("submit", "job.yaml", "--name", "twin", expect=2).stderr
    assert weir.json("wait", "failing", expect=1)["state"] == "FAILED"
    weir.await_count("d", "out", 300_000, "greedy")
    feed(weir, 1, 2, 11)
    assert weir.json("stop", "job", "--drain")["restarts"] == 0
    assert counts(weir) == [2, 1]
    assert (weir.status("stalled")["checkpoints"], weir.json("cancel", "stalled")["state"]) == (0, "CANCELED")
