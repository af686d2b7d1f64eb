"""Real processes die by SIGKILL, and the output and the ledger stay those of an undisturbed run."""

import json
import os
import random
import signal
import time
from contextlib import suppress

import pytest
from harness import ROOT, eventually

JOB = (ROOT / "tests" / "cli" / "kills.yaml").read_text()
CALM = ["--name", "calm", "--set", "OUT=calm", "--set", "RATE=1000000"]
PACED = ["--set", "OUT=out", "--set", "RATE=15000"]
SEEDS = range(int(os.environ.get("WEIR_KILL_SEEDS", 3)))


@pytest.fixture
def calm(weir):
    return weir.run(JOB, *CALM)


def assert_as_calm(weir, calm, summary):
    assert summary["state"] == "FINISHED"
    assert summary["ledger"] == calm["ledger"]
    for sink in ["sums", "visits", "late", "duplicates"]:
        assert weir.table(f"out/{sink}") == weir.table(f"calm/{sink}") != []


def kill(weir, name, signal_number=signal.SIGKILL):
    pid = eventually(lambda: weir.processes().get(name))
    with suppress(ProcessLookupError):
        os.kill(pid, signal_number)
    return pid


@pytest.mark.parametrize("seed", SEEDS)
def test_workers_killed_at_seeded_moments(weir, calm, seed):
    draw = random.Random(seed)
    weir.start_cluster(3)
    weir("submit", "job.yaml", *PACED, "--parallelism", draw.randint(3, 5))
    for sixth in range(1, 5):
        weir.await_count("events", "read", 5000 * sixth - draw.randint(0, 4000))
        # The second kill comes while the job recovers from the first.
        for victim in draw.sample(["w1", "w2", "w3"], draw.randint(1, 2)):
            time.sleep(draw.uniform(0, 0.03))
            kill(weir, victim)
    summary = weir.json("wait", "job")
    assert summary["restarts"] >= 1
    assert_as_calm(weir, calm, summary)


def test_run_replaces_its_worker_and_its_coordinator(weir, calm):
    run = weir.start("run", "job.yaml", *PACED, "--json")
    for rows, victim in [(1000, "w1"), (5000, "coordinator")]:
        weir.await_count("events", "read", rows)
        kill(weir, victim)
    summary = json.load(run.stdout)
    assert (run.wait(), summary["restarts"]) == (0, 2)
    assert_as_calm(weir, calm, summary)


@pytest.mark.parametrize("signal_number, status", [(signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)])
def test_interrupted_run_leaves_no_process_and_resumes_at_another_parallelism(weir, calm, signal_number, status):
    run = weir.start("run", "job.yaml", *PACED, "--workers", 2)
    weir.await_count("events", "read", 3000)
    run.send_signal(signal_number)
    assert run.wait() == status
    run.stdout.read()  # It ends only when every process that shares it has.
    summary = weir.json("run", "job.yaml", *PACED, "--parallelism", 5)
    assert summary["resumed"]
    assert_as_calm(weir, calm, summary)


def test_paused_worker_is_replaced_and_changes_nothing_when_it_wakes(weir, calm):
    weir.start_cluster(2)
    weir("submit", "job.yaml", *PACED)
    weir.await_count("events", "read", 1000)
    paused = kill(weir, "w1", signal.SIGSTOP)
    eventually(lambda: weir.status()["restarts"] and "w3" in weir.processes())
    os.kill(paused, signal.SIGCONT)
    summary = weir.json("wait", "job")
    assert_as_calm(weir, calm, summary)
    assert "lost the worker w1: it has been silent" in weir("logs", "job").stdout
    eventually(lambda: list(weir.processes()) == ["w2", "w3", "coordinator"])


@pytest.mark.parametrize("seed", SEEDS)
def test_coordinator_killed_alone_or_with_workers_between_rescalings(weir, calm, seed):
    draw = random.Random(seed)
    weir.start_cluster(2)
    weir("submit", "job.yaml", *PACED)
    for rows in [1000, 6000, 11000]:
        weir.await_count("events", "read", rows)
        weir("rescale", "job", draw.randint(1, 6), expect=None)  # On a slow machine the job may have ended.
        time.sleep(draw.uniform(0, 0.03))
        for victim in draw.sample(["w1", "w2"], draw.randint(0, 2)) + ["coordinator"]:
            kill(weir, victim)
    assert_as_calm(weir, calm, weir.json("wait", "job"))


def test_cluster_that_is_stopped_and_started_goes_on(weir, calm):
    weir.start_cluster(2)
    weir("submit", "job.yaml", *PACED)
    weir.await_count("events", "read", 3000)
    weir("cluster", "stop")
    weir.start_cluster(1)
    assert_as_calm(weir, calm, weir.json("wait", "job"))
