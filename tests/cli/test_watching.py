"""What a running job shows of itself: metrics, its graph, its history and samples of its rows."""

import json
import subprocess

import pytest
from api import Api
from harness import Weir, eventually, lines_of

JOB = """
parallelism: 2
checkpoint: {interval: 100ms}
sources:
  src:
    connector: file
    path: in.jsonl
    watch: true
    on_malformed: skip
    schema: {k: string, amount: "decimal(38,2)", note: string, ts: {type: timestamp, format: epoch_seconds}}
    time: {column: ts}
operators:
  w: {from: src, window: {key: [k], tumbling: 10s, allowed_lateness: 5s, aggregate: {total: "sum(amount)"}}}
sinks:
  out: {from: w, connector: blackhole}
"""
LARGE = "123456789012345678901234567890.12"


def row(ts, key="a", amount="1"):
    return {"k": key, "amount": amount, "note": "unread", "ts": ts}


def start(weir):
    weir.write("in.jsonl", lines_of([row(1, "<b>", LARGE), row(100), row(2, "tardy")]) + "{oops\n")
    weir.write("job.yaml", JOB)
    api = Api(weir, weir.start_cluster()["url"])
    weir("submit", "job.yaml")
    weir.await_count("w", "late", 1)
    weir.await_count("out", "written", 1)
    return api


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    weir = Weir(tmp_path_factory.mktemp("watched"))
    try:
        yield weir, start(weir)
    finally:
        weir.close()


def test_tail_shows_rows_that_nothing_reads(watched):
    weir, _ = watched
    late, = weir.json("tail", "job", "w.late")["rows"]
    assert (late["k"], late["_time"], late["_watermark"]) == ("tardy", "1970-01-01T00:00:02.000Z",
                                                              "1970-01-01T00:01:40.000Z")
    malformed = json.loads(weir("tail", "job", "src.malformed").stdout)
    assert (malformed["position"], malformed["text"]) == (4, "{oops")
    assert [each["k"] for each in weir.json("tail", "job", "src", "-n", 2)["rows"]] == ["a", "tardy"]
    assert "No row" in weir("tail", "job", "w.errors").stderr
    assert 'did you mean "w.late"' in weir("tail", "job", "w.lat", expect=2).stderr


def test_tail_of_a_sink_shows_what_it_takes_with_every_digit(watched):
    shown = watched[0]("tail", "job", "out").stdout
    assert f'"total":{LARGE}' in shown and json.loads(shown)["k"] == "<b>"


def test_the_graph_has_the_users_nodes_with_their_tasks(watched):
    _, api = watched
    graph = eventually(lambda: (graph := api.get("/api/jobs/job/graph"))["nodes"][1].get("state_bytes")
                       and graph["nodes"][1].get("watermark") and graph)
    source, window, sink = graph["nodes"]
    assert [(node["name"], node["role"]) for node in graph["nodes"]] == [("src", "source"), ("w", "operator"),
                                                                         ("out", "sink")]
    assert [(edge["output"], edge["to"], edge["shuffle"]) for edge in graph["edges"]] == [("src", "w", True),
                                                                                          ("w", "out", False)]
    assert window["watermark"] == "1970-01-01T00:01:40.000Z" and "tumbling" in window["does"]
    assert {task["worker"] for task in window["tasks"]} == {"w1", "w2"} and window["counts"]["late"] == 1
    assert [(split["rows"], split["name"][-8:]) for split in source["splits"]] == [(4, "in.jsonl")]
    assert source["outputs"][0]["unread_columns"] == ["note", "ts"]
    assert [output["name"] for output in sink["outputs"]] == ["out.errors"]
    assert all(sum(node["load"].values()) == pytest.approx(1, abs=0.01) for node in graph["nodes"])


def test_metrics_agree_with_the_ledger_and_pass_promtool(watched):
    weir, api = watched
    watermark = 'weir_input_watermark_timestamp_seconds{job_name="job",node="w",task="1"}'
    late = 'weir_output_rows_total{job_name="job",node="w",output="late"}'
    metrics = eventually(lambda: (metrics := api.metrics()).get(watermark) and metrics[late] and metrics)
    assert metrics[watermark] == 100 and metrics[late] == 1 and metrics["weir_workers"] == 2
    for node, counts in weir.status()["ledger"].items():
        for counter, count in counts.items():
            assert metrics[f'weir_rows_{counter}_total{{job_name="job",node="{node}"}}'] == count
    assert metrics['weir_job_state{job_name="job",state="RUNNING"}'] == 1
    assert metrics['weir_process_resident_memory_bytes{process="w1"}'] > 1 << 20
    assert metrics['weir_checkpoint_last_phase_seconds{job_name="job",phase="metadata"}'] > 0
    subprocess.run(["promtool", "check", "metrics"], input=api.get("/metrics"), text=True, check=True)


def test_odd_names_stay_text_in_labels_and_queries(weir):
    name = 'a "b" \\ & c+é'
    weir.write("job.sql", f"""CREATE TABLE `{name}` (n INT) WITH ('connector' = 'datagen', 'rows-per-second' = '100');
        CREATE TABLE nowhere WITH ('connector' = 'blackhole') AS SELECT * FROM `{name}`""")
    api = Api(weir, weir.start_cluster(1)["url"])
    weir("submit", "job.sql")
    node = api.get("/api/jobs/job/graph")["nodes"][0]["name"]
    weir.await_count(node, "read", 1)
    assert weir.json("tail", "job", node)["rows"]
    assert api.metrics()['weir_rows_read_total{job_name="job",node=%s}' % json.dumps(node, ensure_ascii=False)] > 0
    subprocess.run(["promtool", "check", "metrics"], input=api.get("/metrics"), text=True, check=True)


def test_following_shows_each_new_row_once_and_ends_with_the_job(weir):
    start(weir)
    tail = weir.start("tail", "job", "w.late", "--follow", text=True)
    assert json.loads(tail.stdout.readline())["k"] == "tardy"
    for key in ("second", "x" * 5000):
        weir.append("in.jsonl", lines_of([row(3, key)]))
        shown = json.loads(tail.stdout.readline())
        assert shown["k"] == key if key == "second" else len(shown["_start_of_row"]) == 4096
    weir("cancel", "job")
    assert tail.communicate(timeout=60)[0] == "" and tail.returncode == 0


def test_counters_never_go_back_at_a_restart_and_the_history_has_it(weir):
    weir.write("job.yaml", """
        checkpoint: {interval: 1h}
        sources: {src: {connector: datagen, rate: 1000, schema: {n: int}}}
        sinks: {out: {from: src, connector: blackhole}}""")
    api = Api(weir, weir.start_cluster(1)["url"])
    weir("submit", "job.yaml")
    read = 'weir_rows_read_total{job_name="job",node="src"}'
    eventually(lambda: any(500 < point["read_rate"] < 1500 for point in api.get("/api/jobs/job/history")["points"]))
    before = eventually(lambda: (count := api.metrics()[read]) > 1500 and count)
    weir("cluster", "kill-worker")
    assert api.metrics()[read] >= before and api.metrics()['weir_job_restarts_total{job_name="job"}'] == 1
    restart, = api.get("/api/jobs/job/history")["restarts"]
    assert "lost the worker w1" in restart["reason"]
