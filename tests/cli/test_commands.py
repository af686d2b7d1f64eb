"""The commands, their exit statuses and the HTTP API."""

import json
import os
import pty
import socket
import urllib.error
import urllib.request
from contextlib import suppress

import pytest
from harness import eventually, lines_of

JOB = """
sources:
  src:
    connector: file
    path: in.jsonl
    schema: {k: string, ts: {type: timestamp, format: epoch_seconds}}
    time: {column: ts}
operators:
  w: {from: src, window: {key: k, tumbling: 10s, aggregate: {n: count(*)}}}
sinks:
  out: {from: w, connector: file, path: out}
"""
ENDLESS = """
sources: {src: {connector: datagen, rate: 100, schema: {n: int}}}
sinks: {out: {from: src, connector: blackhole}}
"""


@pytest.fixture(autouse=True)
def job(weir):
    weir.write("in.jsonl", lines_of({"k": "a", "ts": ts} for ts in [1, 2, 15]))
    weir.write("job.yaml", JOB)


def test_wrong_call_or_job_exits_with_2_and_says_what_to_do(weir):
    assert 'did you mean "run"?' in weir("rnu", "job.yaml", expect=2).stderr
    assert 'did you mean "--workers"?' in weir("run", "job.yaml", "--wrokers", 2, expect=2).stderr
    assert "NAME=VALUE" in weir("run", "job.yaml", "--set", "x", expect=2).stderr
    assert "cannot be a name" in weir("run", "job.yaml", "--name", "../up", expect=2).stderr
    assert "none.yaml: No such file" in weir.json("check", "none.yaml", expect=2)["error"]
    assert "weir cluster start" in weir("submit", "job.yaml", expect=1).stderr
    assert not (weir.folder / ".weir").exists()


def test_check_and_explain_run_nothing(weir):
    assert weir.json("check", "job.yaml") == {"name": "job", "valid": True, "warnings": []}
    assert [node["stage"] for node in weir.json("explain", "job.yaml")["nodes"]] == [1, 2, 2]
    assert "append; exactly once" in weir("explain", "job.yaml").stdout
    assert not (weir.folder / "out").exists()


def test_output_of_two_runs_is_never_mixed(weir):
    first = weir.json("run", "job.yaml")
    again = weir.json("run", "job.yaml")
    assert again["done_already"] and again["ledger"] == first["ledger"] == weir.status()["ledger"]
    weir.append("in.jsonl", '{"k": "b", "ts": 16}\n')
    assert "add --fresh" in weir("run", "job.yaml", expect=2).stderr
    assert "another job" in weir("run", "job.yaml", "--name", "other", "--fresh", expect=2).stderr
    assert len(weir.rows("out")) == 2
    notes = weir.write("out/_notes.txt", "mine")
    weir("run", "job.yaml", "--fresh")
    assert len(weir.rows("out")) == 3 and notes.exists()


def test_summary_warns_and_names_the_setting_to_change(weir):
    weir.write("in.jsonl", lines_of({"key": "a", "ts": ts} for ts in [1, 2, 99999999999, 3, 4, 5]))
    done = weir("run", "job.yaml")
    assert "late  windowed" in done.stdout
    wild, null, late = done.stderr[done.stderr.index("warning: "):].splitlines()
    assert "in.jsonl:3" in wild and "max_ahead" in wild
    assert '"k" is NULL in every row' in null
    assert "3 late rows were dropped" in late and "out_of_orderness" in late


def test_run_shows_its_progress_on_a_terminal(weir):
    weir.write("job.yaml", ENDLESS)
    terminal, its_end = pty.openpty()
    weir.start("run", "job.yaml", stderr=its_end)
    shown = bytearray()
    eventually(lambda: shown.extend(os.read(terminal, 1000)) or b"rows read" in shown and b"\rRUNNING" in shown)
    assert b"\n" not in shown[shown.index(b"\rRUNNING"):]


def test_cluster_runs_lists_and_cancels_jobs(weir):
    weir.write("endless.yaml", ENDLESS)
    assert [worker["id"] for worker in weir.start_cluster(1)["workers"]] == ["w1"]
    assert "running" in weir("cluster", "start", "--port", 0, expect=1).stderr
    weir("submit", "endless.yaml")
    assert "running already" in weir("submit", "endless.yaml", expect=1).stderr
    assert "running already" in weir("run", "endless.yaml", expect=1).stderr
    assert len(weir.json("cluster", "add-worker")["workers"]) == 2
    killed = weir.json("cluster", "kill-worker", "w1")
    assert weir.processes()["w1"] != killed["pid"]
    weir("submit", "job.yaml")
    assert weir.json("wait", "job")["state"] == "FINISHED"
    assert weir.json("cancel", "endless")["state"] == weir.json("wait", "endless", expect=1)["state"] == "CANCELED"
    assert [job["state"] for job in weir.json("jobs")["jobs"]] == ["CANCELED", "FINISHED"]
    assert 'did you mean "endless"?' in weir("status", "endles", expect=1).stderr
    processes = weir.processes()
    weir("cluster", "stop")
    assert not [pid for pid in processes.values() if os.path.exists(f"/proc/{pid}")]


def call(url, token, body=None):
    request = urllib.request.Request(url, body, {"Authorization": f"Bearer {token}"})
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
            return response.status, json.load(response)
    except urllib.error.HTTPError as refusal:
        return refusal.code, json.load(refusal)


def test_api_listens_on_loopback_and_needs_the_token(weir):
    url = weir.start_cluster(1)["url"]
    token = weir.folder / ".weir" / "token"
    assert url.startswith("http://127.0.0.1:") and token.stat().st_mode & 0o077 == 0
    assert call(f"{url}/api/jobs", "wrong")[0] == call(f"{url}/nowhere", "")[0] == 401
    assert call(f"{url}/api/jobs", token.read_text(), b"not a plan")[0] == 400
    for noise in [b"\x01" + bytes(200), b"nonsense\r\n\r\n"]:
        with socket.create_connection(("127.0.0.1", int(url.split(":")[2]))) as connection, suppress(OSError):
            connection.sendall(noise)
            connection.recv(1000)
    assert call(f"{url}/api/jobs", token.read_text()) == (200, {"jobs": []})


def test_daemons_form_a_cluster_of_those_with_the_token(weir):
    weir.start("coordinator", "--port", 0)
    url = eventually(lambda: weir.json("cluster", "status", expect=None).get("url"))
    remote = ["--coordinator", url, "--state-dir", "elsewhere", "--token-file", ".weir/token"]
    weir.start("worker", "--id", "stranger", *remote[:-1], weir.write("other", "another token"))
    eventually(lambda: "the other end has another token" in (weir.folder / "background.log").read_text())
    assert weir.json("submit", "job.yaml", *remote)["state"] == "PENDING"
    weir.start("worker", "--id", "friend", *remote)
    assert weir.json("wait", "job", *remote)["state"] == "FINISHED"
    assert list(weir.processes()) == ["friend", "coordinator"]
