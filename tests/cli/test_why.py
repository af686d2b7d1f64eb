"""Stages each trouble in a real cluster, and asks `weir why`."""

import os
import signal
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from harness import ROOT, SANITIZED, Weir, eventually, lines_of

FILES = """
sources:
  src:
    connector: file
    path: %s/*.jsonl
    watch: true
    schema: {k: string, ts: timestamp}
    time: {column: ts%s}
    on_malformed: skip
operators:
  w: {from: src, window: {key: [k], tumbling: 1m, aggregate: {n: "count(*)"}}}
sinks:
  out: {from: w, connector: blackhole}
"""
GENERATED = """
parallelism: 2
sources:
  src:
    connector: datagen
    splits: 2
    schema: {id: bigint, k: string, ts: timestamp}
    %s
operators:
  op: {from: src, %s}
sinks:
  out: {from: op, %s}
"""
COUNT = 'window: {key: [k], tumbling: 2s, aggregate: {n: "count(*)"}}'
LIVE = "rate: 500\n    time: {column: ts}"
SEQUENCE = "\n    fields: {id: {sequence: 1}}"
NOWHERE = "connector: blackhole"
COSTLY = "length(sha256(repeat(k, 2000)))"


def rows(*times):
    return lines_of({"k": "a", "ts": ts if "-" in ts else f"2020-01-01T{ts}"} for ts in times)


class SlowService(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        time.sleep(0.5)
        self.send_response(200)
        self.send_header("Content-Length", "2")
        self.end_headers()
        self.wfile.write(b"{}")

    def log_message(self, *_):
        pass


def submit(weir, name, job):
    weir.write(name + ".yaml", job)
    weir("submit", name + ".yaml")


def found(weir, name, cause, among="causes"):
    """Waits until that is the first cause, or one of the notes. Returns it, with the whole answer."""
    def probe():
        why = weir.json("why", name)
        findings = why[among][:1] if among == "causes" else why[among]
        return next(({**why, **finding} for finding in findings if finding["cause"] == cause), None)
    return eventually(probe, 60)


@pytest.fixture(scope="module")
def staged(tmp_path_factory):
    """The troubles that take little work run side by side, as each needs some seconds to show."""
    weir = Weir(tmp_path_factory.mktemp("why"))
    server = ThreadingHTTPServer(("127.0.0.1", 0), SlowService)
    server.handle_error = lambda *_: None
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"url: 'http://127.0.0.1:{server.server_port}/'"
    for name, text in {"silent/quiet": rows("10:00:05"), "silent/busy": rows("10:00:01", "10:07:00"),
                       "quiet/only": rows("10:00:05", "10:00:30"), "empty/nothing": "",
                       "wild/day": rows("10:00:00", "10:00:01", "2999-01-01T00:00:00", "10:00:02", "10:00:03")}.items():
        weir.write(name + ".jsonl", text)
    jobs = {name: FILES % (name, "") for name in ("silent", "quiet", "empty", "wild")}
    jobs["patient"] = FILES % ("silent", ", idle_after: 1h")
    for name, parts in {
        "healthy": (LIVE, COUNT, NOWHERE),
        "late": (LIVE + "\n    delays: {share: 0.5, up_to: 1h}", COUNT, NOWHERE),
        "stalled": (LIVE.replace("ts}", "ts, punctuation: id < 0}") + "\n    start: 2020-01-01", COUNT, NOWHERE),
        "sink": ("rate: 5000", "filter: 'true'", "connector: http, " + url),
        "call": ("rate: 5000", "http: {%s, schema: {score: int}}" % url, NOWHERE),
        "growing": ("rate: 5000" + SEQUENCE, "deduplicate: {key: [id], keep: forever}", NOWHERE),
        "bounded": ("rate: 5000", "deduplicate: {key: [k], keep: forever}", NOWHERE),
        "common": (LIVE + "\n    fields: {k: {keys: 50, skew: 4}}", COUNT, NOWHERE),
        "filtered": (LIVE, "filter: id < 0", NOWHERE),
        "endless": (LIVE, 'window: {global: true, aggregate: {n: "count(*)"}}', NOWHERE),
    }.items():
        jobs[name] = GENERATED % parts
    try:
        weir.start_cluster()
        for name, job in jobs.items():
            submit(weir, name, job)
        yield weir
    finally:
        weir.close()
        server.shutdown()


def test_a_silent_split_is_named_with_the_window_that_waits_and_what_to_set(staged):
    why = found(staged, "silent", "silent_split")
    assert why["node"] == "src" and not why["healthy"] and len(why["causes"]) == 1
    for part in ("window of w, from 2020-01-01T10:00:00.000Z", "reaches 2020-01-01T10:01:00.000Z", "quiet.jsonl",
                 "at 2020-01-01T10:00:05.000Z", "silent for", "another has reached 2020-01-01T10:07:00.000Z"):
        assert part in why["text"]
    assert '"idle_after: 30s"' in why["advice"] and "busy.jsonl" not in why["text"]
    assert '"idle_after: 30s"' in staged("why", "silent").stdout
    assert "silent for 1h" in found(staged, "patient", "silent_split")["advice"]


def test_the_trouble_is_over_once_the_split_speaks(staged):
    found(staged, "patient", "silent_split")
    staged.append("silent/quiet.jsonl", rows("10:07:30"))
    assert "from 2020-01-01T10:07:00.000Z" in found(staged, "patient", "quiet_input")["text"]


def test_quiet_input_leaves_the_last_window_open(staged):
    why = found(staged, "quiet", "quiet_input")
    assert "only.jsonl" in why["text"] and "idle_after" not in why["advice"]
    assert "dated 2020-01-01T10:01:00.000Z or later" in why["advice"] and "emit_every" in why["advice"]


def test_a_timestamp_far_ahead_is_named_with_its_line(staged):
    why = found(staged, "wild", "timestamp_ahead")
    assert "day.jsonl:3 has the time 2999-01-01" in why["text"] and "max_ahead" in why["advice"]
    assert len(why["causes"]) == 1


@pytest.mark.parametrize("job, cause, node, words", [
    ("empty", "no_input", "src", "1 split"),
    ("late", "late_rows", "op", "weir tail late op.late"),
    ("stalled", "stalled_watermark", "src", "punctuation"),
    ("sink", "slow_sink", "out", "waits for it"),
    ("call", "slow_service", "op", "concurrency"),
    ("growing", "growing_state", "op", '"keep"'),
])
def test_a_trouble_is_named_with_its_node(staged, job, cause, node, words):
    why = found(staged, job, cause)
    assert why["node"] == node and words in why["summary"]


@pytest.mark.parametrize("job, note", [("healthy", "next_window"), ("common", "common_key"), ("bounded", None),
                                       ("filtered", "all_filtered"), ("endless", "waits_for_end")])
def test_a_healthy_job_has_no_cause(staged, job, note):
    found(staged, "growing", "growing_state")
    eventually(lambda: staged.json("why", job)["healthy"], 10)
    why = found(staged, job, note, "notes") if note else staged.json("why", job)
    assert {finding["cause"] for finding in why["notes"]} <= {note, "next_window", "slow_store", "slow_checkpoint"}
    assert why["settled"] and why["summary"].startswith(f"{job} is healthy. It reads ")


def test_a_hot_key_is_named_with_its_task(weir):
    weir.start_cluster()
    skewed = "fields: {k: {values: [whale, b, c, d, e, f], skew: 5}}"
    submit(weir, "hot", GENERATED % (skewed, 'window: {key: [k], count: 1000, aggregate: {n: "sum(%s)"}}' % COSTLY,
                                     NOWHERE))
    why = found(weir, "hot", "hot_key")
    assert why["node"] == "op" and 'The key "whale" has about 9' in why["text"] and " of 2, on w" in why["text"]


def test_of_chained_operators_the_costly_one_is_named(weir):
    weir.start_cluster(1)
    job = GENERATED % ("", 'filter: "%s > 0"}\n  cheap: {from: op, filter: id >= 0' % COSTLY, NOWHERE)
    costly = job.replace("out: {from: op", "out: {from: cheap").replace("parallelism: 2", "parallelism: 1")
    submit(weir, "costly", costly)
    assert found(weir, "costly", "slow_operator")["node"] == "op"


def test_of_two_sinks_in_one_task_the_stalled_one_is_named(weir):
    weir.write("job.yaml", GENERATED % ("rate: 20000", "filter: 'true'",
                                        "connector: file, path: out}\n  screen: {from: op, connector: print"))
    weir.start("run", "job.yaml")  # Nothing reads its output.
    eventually(lambda: weir.status().get("state") == "RUNNING")
    assert found(weir, "job", "slow_sink")["node"] == "screen"


def test_a_hot_partition_is_named(weir):
    weir.start_cluster()
    weir.write("in/big.jsonl", rows("10:00:00") * 500_000)
    weir.write("in/small.jsonl", rows("10:00:00"))
    job = FILES % ("in", "")
    head = "parallelism: 2" + job[:job.index("window:")]
    submit(weir, "job", head + 'filter: "%s > 0"}\nsinks:\n  out: {from: w, %s}'
           % (COSTLY.replace("2000", "200000"), NOWHERE))
    assert "big.jsonl has had 100%" in found(weir, "job", "hot_partition")["text"]


@pytest.mark.skipif(SANITIZED, reason="a sanitizer's library must be the first that is loaded")
def test_a_slow_store_is_named_and_is_over_when_it_is_fast_again(weir, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("LD_PRELOAD", os.environ.get("WEIR_SLOW_DISK", str(ROOT / "build/tests/libslow_disk.so")))
        patch.setenv("WEIR_SLOW_FOLDER", str(weir.folder / "store"))
        weir.start_cluster()
    submit(weir, "job", "checkpoint: {dir: store}" + GENERATED % (LIVE, COUNT, NOWHERE))
    weir.await_count("src", "read", 1)
    slow = weir.write("store/slow", "")
    why = found(weir, "job", "slow_store")
    assert str(weir.folder / "store") in why["text"] and "checkpoint.dir" in why["advice"]
    slow.unlink()
    eventually(lambda: weir.json("why", "job")["healthy"])


def test_it_tells_why_a_job_restarted_stopped_or_failed(weir):
    weir.start_cluster(1)
    submit(weir, "job", GENERATED % (LIVE, COUNT, NOWHERE))
    weir.await_count("src", "read", 1)
    os.kill(weir.processes()["w1"], signal.SIGKILL)
    assert "lost the worker w1" in found(weir, "job", "restarted", "notes")["text"]
    for _ in range(4):
        eventually(lambda: weir.status()["state"] == "RUNNING")
        weir("cluster", "kill-worker")
    assert "5 times" in found(weir, "job", "keeps_restarting")["text"]
    weir("stop", "job")
    submit(weir, "bad", GENERATED % (LIVE, 'select: {n: "cast(k as int)"}', NOWHERE))
    weir("wait", "bad", expect=1)
    weir("cluster", "stop")
    assert "add a sink that reads op.errors" in found(weir, "bad", "failed")["text"]
    assert weir("why", "job").stdout.startswith("job was stopped")


def test_a_cluster_without_workers_says_so(weir):
    weir.start("coordinator", "--port", 0)
    eventually(lambda: "url" in weir.json("cluster", "status", expect=None))
    submit(weir, "job", GENERATED % (LIVE, COUNT, NOWHERE))
    assert "weir worker" in found(weir, "job", "no_workers")["advice"]
