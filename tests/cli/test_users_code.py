"""How the engine keeps, runs and gives up on users' code. The APIs themselves have tests of their own."""

import json
import os
import shutil
import signal
from collections import Counter
from pathlib import Path

import pytest
from harness import LIBRARIES, ROOT, canonical, eventually, lines_of

FUNCTIONS, PROBES = LIBRARIES / "libtest_functions.so", LIBRARIES / "libtest_probes.so"
EVENTS = "connector: datagen, splits: 2, schema: {user: string, n: bigint, ts: timestamp}, time: {column: ts}"
JOB = """
checkpoint: {interval: 100ms}
sources:
  src: {%s, %s}
operators:
  op: {from: src, %s}
sinks:
  out: {from: op, connector: file, path: out}
"""
TALLY = JOB % (EVENTS, "rows: 6000, rate: 3000, fields: {user: {keys: 7}}",
               "process: {library: own.so, function: tally, key: user}")


def children(pid):
    found = []
    for thread in Path(f"/proc/{pid}/task").iterdir():
        try:
            found += map(int, (thread / "children").read_text().split())
        except OSError:
            continue  # The thread has ended.
    return found


def assert_each_was_counted_once(weir):
    rows = weir.rows("out")
    users = Counter(row["user"] for row in rows)
    assert len(rows) == 6000
    assert sorted((row["user"], row["seen"]) for row in rows) == [
        (user, seen + 1) for user in sorted(users) for seen in range(users[user])]


def test_a_job_outlives_its_librarys_file_its_process_and_its_cluster(weir):
    shutil.copy(FUNCTIONS, weir.folder / "own.so")
    weir.write("job.yaml", TALLY)
    weir.start_cluster(1)
    weir("submit", "job.yaml")
    (weir.folder / "own.so").unlink()
    weir.await_count("op", "out", 1)
    os.kill(children(weir.processes()["w1"])[0], signal.SIGKILL)
    assert "op: the function tally of own.so failed: its process was killed" in eventually(
        lambda: weir.status().get("last_failure"))
    weir("cluster", "stop")
    assert len(list((weir.folder / ".weir/jobs/job/code").iterdir())) == 1
    weir.start_cluster(2)
    assert weir.json("wait", "job")["restarts"] >= 2
    assert_each_was_counted_once(weir)


def test_state_beyond_memory(weir):
    summary = weir.run(JOB % (EVENTS.replace("datagen, splits: 2", "datagen"),
                              "rows: 150000, fields: {user: {keys: 50000}, n: {sequence: 0}}",
                              f"process: {{library: '{FUNCTIONS}', function: tally, key: user, ordered: true}}"),
                       "--memory", "4MB")
    seen = Counter()
    for row in weir.rows("out"):
        seen[row["user"]] += 1
        assert row["seen"] == seen[row["user"]]
    assert summary["ledger"]["op"]["out"] == sum(seen.values()) == 150000


def test_code_that_hangs_holds_up_no_other_job_and_ends_with_its_own(weir):
    sleepy = JOB % (EVENTS, "rate: 2000",
                    f"process: {{library: '{PROBES}', function: sleepy, params: {{millis: '${{MS}}'}}}}")
    weir.write("job.yaml", sleepy.replace("path: out", "path: 'out${MS}'"))
    weir.start_cluster(1)
    weir("submit", "job.yaml", "--set", "MS=100000000", "--name", "hung", "--parallelism", 4)
    weir("submit", "job.yaml", "--set", "MS=5", "--name", "slow", "--parallelism", 1)
    weir.await_count("out", "written", 1, "slow")
    why = eventually(lambda: weir.json("why", "slow")["causes"])[0]
    assert (why["cause"], why["node"]) == ("slow_operator", "op")
    worker = weir.processes()["w1"]
    assert len(children(worker)) == 3
    weir("cancel", "hung")
    eventually(lambda: len(children(worker)) == 1)
    weir("submit", "job.yaml", "--set", "MS=100000000", "--name", "hung", "--parallelism", 1)
    orphans = eventually(lambda: len(found := children(worker)) == 2 and found)
    weir("cluster", "stop")
    eventually(lambda: not any(Path(f"/proc/{pid}/fd/3").exists() for pid in orphans))


@pytest.mark.parametrize("time", ["", ", time: {column: ts}"])
def test_a_broadcast_that_is_not_ordered_holds_no_timer_back(weir, time):
    weir.write("rules.jsonl", lines_of([{"user": "", "n": 0, "ts": "1970-01-01"}]))
    job = JOB % (EVENTS, "rate: 200, step: 1s",
                 f"process: {{library: '{PROBES}', function: weighted, key: user, broadcast: rules}}")
    weir.write("job.yaml", job.replace("operators:", "  rules: {connector: file, path: rules.jsonl, watch: true, "
                                       "schema: {user: string, n: bigint, ts: timestamp}%s}\noperators:" % time))
    weir.start_cluster()
    weir("submit", "job.yaml")
    weir.await_count("rules", "read", 1)
    weir.await_count("out", "written", weir.status()["ledger"]["out"]["written"] + 200)
    ledger = weir.status()["ledger"]
    assert ledger["op"]["in"] == ledger["src"]["out"] + 1 == ledger["op"]["accepted"]


def test_an_aggregate_takes_retractions_distinct_and_many_small_batches(weir):
    weir.write("job.sql", f"""
        CREATE FUNCTION squares AS 'sum_of_squares' USING LIBRARY '{FUNCTIONS}';
        CREATE TABLE t (`user` STRING, n BIGINT)
        WITH ('connector' = 'custom', 'library' = '{FUNCTIONS}', 'function' = 'numbers', 'params.rows' = '3000');
        CREATE TABLE plain WITH ('connector' = 'filesystem', 'path' = 'plain', 'format' = 'json') AS
        SELECT squares(n) AS every, squares(DISTINCT n % 4) AS different,
          squares(n) FILTER (WHERE n < 0) AS nothing FROM t;
        CREATE TABLE revised WITH ('connector' = 'filesystem', 'path' = 'revised', 'format' = 'json') AS
        SELECT squares(c) AS s FROM (SELECT n % 7, COUNT(*) AS c FROM t GROUP BY n % 7)""")
    weir("run", "job.sql", "--parallelism", 2)
    assert weir.table("plain") == canonical([{"every": 3 * sum(n * n for n in range(3000)), "different": 14,
                                              "nothing": None}])
    assert weir.table("revised") == canonical(
        [{"s": sum((3 * count) ** 2 for count in Counter(n % 7 for n in range(3000)).values())}])


def test_an_exception_in_an_expression_names_the_node_that_has_it(weir):
    job = JOB % (EVENTS, "rows: 20, fields: {n: {sequence: 0}}", "filter: picky(n) > 0")
    failed = weir.run(f"functions: {{picky: {{library: '{PROBES}'}}}}" + job, expect=1)
    assert failed["restarts"] == 0 and failed["error"].startswith("op: the function picky of libtest_probes.so failed")
    assert "not 13" in failed["error"]


@pytest.mark.parametrize("statement, words", [
    ("CREATE FUNCTION f AS 'picky' USING LIBRARY 'gone.so'", "1:22: cannot read the library"),
    ("CREATE FUNCTION f AS 'picky' USING JAR 'old.jar'", "old.jar is neither"),
    ("CREATE FUNCTION f AS 'picky' USING LIBRARY 'text.so'", "text.so: it cannot be loaded"),
    ("CREATE FUNCTION f AS 'picky' USING LIBRARY 'huge.so'", "limit of 48 MiB"),
    ("CREATE FUNCTION f AS 'a.B' LANGUAGE JAVA", "CPP or PYTHON"),
    (f"CREATE FUNCTION f AS 'sleepy' USING LIBRARY '{PROBES}' WITH ('millis' = '1')", "of the kind process"),
    (f"CREATE FUNCTION picky USING LIBRARY '{PROBES}'; SELECT picky('a')", "takes bigint as argument 1, not string"),
    (f"CREATE FUNCTION picky USING LIBRARY '{PROBES}'; SELECT picky(1, 2)", "takes 1 argument, not 2"),
    (f"CREATE FUNCTION picky USING LIBRARY '{PROBES}'; DROP FUNCTION picky; SELECT picky(1)", "unknown function"),
])
def test_a_function_that_cannot_be_used_is_refused(weir, statement, words):
    weir.write("text.so", "not a library")
    os.truncate(weir.write("huge.so", ""), 49 << 20)
    weir.write("job.sql", statement + "; SELECT 1")
    assert words in weir("check", "job.sql", expect=2).stderr


@pytest.fixture
def stored(weir, monkeypatch):
    shutil.copytree(ROOT / "tests" / "fixtures" / "functions-format-1", weir.folder, dirs_exist_ok=True)
    monkeypatch.setenv("LIBRARIES", str(LIBRARIES))
    return json.loads((weir.folder / "expected.json").read_text())


def test_a_stored_savepoint_of_functions_starts_a_run(weir, stored):
    kinds = {entry["kind"] for entry in weir.json("state", "inspect", "savepoint", "sums")["entries"]}
    assert kinds == {"memory", "row", "timer", "clock_timer"}
    assert 0 < len(weir.rows("results/by_ten")) < len(stored["by_ten"])
    weir("run", "job.yaml", "--from-savepoint", "savepoint", "--parallelism", 3)
    assert {sink: weir.table("results/" + sink) for sink in stored} == stored


def test_chaos_and_profile_take_a_job_with_functions(weir, stored):
    assert weir.json("chaos", "job.yaml", "--kills", 4, "--pauses", 0, "--seed", 1)["verdict"] == "same"
    assert "events" in weir("profile", "job.yaml").stdout
