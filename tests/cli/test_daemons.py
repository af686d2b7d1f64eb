"""Coordinators and workers that are started by hand: settings, addresses, leaving, and strangers on their ports."""

import os
import random
import socket
from contextlib import suppress

import pytest
from api import Api
from daemons import connect, log, start_coordinator, start_worker
from harness import SANITIZED, eventually, peak_megabytes

ENDLESS = """
    parallelism: 2
    checkpoint: {interval: 50ms}
    sources: {src: {connector: datagen, rate: 1000, schema: {id: bigint}, fields: {id: {sequence: 0}}}}
    sinks: {out: {from: src, connector: file, path: out}}"""


def stop_and_check(weir):
    summary = weir.json("stop", "job")
    assert sorted(row["id"] for row in weir.rows("out")) == list(range(summary["ledger"]["src"]["read"]))
    return summary


def test_flags_override_the_environment_which_overrides_the_file(weir):
    start_coordinator(weir)
    weir.write("worker.yaml", "{id: filed, cores: 3, advertise: 'filed:1', log_format: json}")
    environment = {**os.environ, "WEIR_CONFIG": "worker.yaml", "WEIR_ID": "set", "WEIR_ADVERTISE": "[::1]:2"}
    start_worker(weir, "given", env=environment)
    [worker] = weir.json("cluster", "status")["workers"]
    assert (worker["id"], worker["address"], worker["cores"]) == ("given", "[::1]:2", 3)
    assert '"process":"given"' in log(weir)


@pytest.mark.parametrize("text, complaint", [
    ("cores: 2\nmemroy: 1GB", 'w.yaml:2:1: memroy: unknown setting; did you mean "memory"'),
    ("cores: many", "w.yaml:1:8: --cores"),
    ("no-tls: perhaps", "w.yaml:1:9: "),
    ("[cores]", "w.yaml:1:1: "),
])
def test_a_wrong_setting_is_named_with_its_place(weir, text, complaint):
    weir.write("w.yaml", text)
    assert complaint in weir("worker", "--config", "w.yaml", expect=2).stderr


def test_the_environment_names_the_cluster_for_the_command_line(weir, monkeypatch):
    _, url = start_coordinator(weir)
    monkeypatch.setenv("WEIR_COORDINATOR", url)
    monkeypatch.setenv("WEIR_TOKEN_FILE", ".weir/token")
    assert weir.json("cluster", "status", "--state-dir", "elsewhere")["url"] == url


def test_a_job_leaves_a_worker_that_ends_and_no_row_is_read_twice(weir):
    start_coordinator(weir)
    workers = [start_worker(weir, name) for name in ["a", "b"]]
    weir.write("job.yaml", ENDLESS)
    weir("submit", "job.yaml")
    weir.await_count("src", "read", 1)
    for worker in workers:
        worker.terminate()
        assert worker.wait() == 0
    assert weir.status()["state"] == "RESTARTING"
    start_worker(weir, "c")
    weir.await_count("src", "read", weir.status()["ledger"]["src"]["read"] + 1)
    assert stop_and_check(weir)["restarts"] == 0


def test_another_version_is_refused_by_name(weir):
    _, url = start_coordinator(weir)
    with connect(url) as link:
        link.sendall(b"\x01WEIR/99\np".ljust(40, b"0"))
        eventually(lambda: 'protocol "99"' in log(weir))
    refusal = Api(weir, url).post("/api/jobs", b"\x0a\x00", expect=409, headers={"Weir-Protocol": "99"})
    assert "--as-text" in refusal["error"]


@pytest.mark.parametrize("tls", [[], ["--tls-dir", "certs"]], ids=["plain", "tls"])
def test_garbage_huge_lengths_and_silence_harm_no_process(weir, tls):
    weir("certs", "certs")
    processes = [start_coordinator(weir, *tls)[0], start_worker(weir, "a", *tls)]
    weir.write("job.yaml", ENDLESS)
    weir("submit", "job.yaml")
    weir.await_count("src", "read", 1)
    cluster = weir.json("cluster", "status")
    before = [peak_megabytes(process.pid) for process in processes]
    dice = random.Random(1)
    silent = []
    for address in [cluster["url"], cluster["workers"][0]["address"]]:
        with connect(address) as link:
            link.sendall(b"\x01")
            greeting = link.recv(40, socket.MSG_WAITALL)
        starts = [b"", b"\x01", greeting, greeting + b"\xff" * 40, b"\x16\x03\x01\xff\xff", b"GET /" + b"a" * 100000,
                  b"POST /login HTTP/1.1\r\nContent-Length: 99999999999\r\n\r\n",
                  b"POST /login HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nffffffff\r\n"]
        for start in starts * 40:
            silent.append(connect(address))
            with suppress(OSError):
                silent[-1].sendall(start + dice.randbytes(dice.choice([0, 0, 50, 70000])))
    weir.await_count("src", "read", weir.status()["ledger"]["src"]["read"] + 1)
    assert stop_and_check(weir)["restarts"] == 0
    assert SANITIZED or all(peak_megabytes(process.pid) < peak + 50 for process, peak in zip(processes, before))
    for link in silent:
        link.close()


@pytest.mark.parametrize("flags, complaint", [
    (["--election-url", "http://127.0.0.1:1"], "need --election"),
    (["--election-url", "127.0.0.1:1"], "--election-url: expected a URL"),
    (["--lease", "5"], '--lease: "5" has no unit'),
])
def test_a_wrong_flag_is_named(weir, flags, complaint):
    assert complaint in weir("coordinator", "--port", 0, *flags, expect=2).stderr


def test_a_jobs_dir_must_be_usable_and_no_other_coordinators(weir):
    start_coordinator(weir, "--jobs-dir", "jobs")
    second = ["coordinator", "--port", 0, "--state-dir", "second", "--jobs-dir"]
    assert "another coordinator uses" in weir(*second, "jobs", expect=2).stderr
    assert "Not a directory" in weir(*second, ".weir/token", expect=1).stderr


@pytest.mark.parametrize("command", [["cluster", "start", "--port", 0], ["run", "job.yaml"]])
def test_a_state_directory_leaves_the_jobs_of_an_elected_cluster_alone(weir, command):
    weir.write("job.yaml", ENDLESS)
    weir.write(".weir/jobs/.election", "etcd/weir")
    assert 'elected as "etcd/weir"' in weir(*command, expect=2).stderr


def test_a_blank_token_in_the_environment_counts_as_none(weir, monkeypatch):
    monkeypatch.setenv("WEIR_TOKEN", " ")
    _, url = start_coordinator(weir)
    assert Api(weir, url).get("/api/jobs") == {"jobs": []}


def test_an_upgrade_that_only_explains_changes_nothing(weir):
    weir.start_cluster(1)
    weir.write("job.yaml", ENDLESS)
    weir("submit", "job.yaml")
    weir.await_count("src", "read", 1)
    weir("upgrade", "job", weir.write("explain.sql", "EXPLAIN SELECT 1"), "--drop-state", "src", "--drop-state", "out")
    stop_and_check(weir)
    weir.write("both.sql", "EXPLAIN SELECT 1; CREATE TABLE t WITH ('connector' = 'blackhole') AS SELECT 1 AS n")
    assert "cannot both run" in weir("check", "both.sql", expect=2).stderr
