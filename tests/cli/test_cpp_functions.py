"""C++ functions of every kind, in YAML jobs, SQL jobs and a library's own."""

import json
import random
import shutil
from collections import Counter

import pytest
from harness import LIBRARIES, canonical, eventually, lines_of
from test_cpp_examples import disturb, stamp, submit

EVENTS = "{connector: file, path: events.jsonl, schema: {user: string, n: int, ts: timestamp}%s}"


@pytest.fixture(autouse=True)
def library(weir):
    return shutil.copy(LIBRARIES / "libtest_functions.so", weir.folder / "lib.so")


def events(*pairs):
    return lines_of({"user": user, "n": n, "ts": stamp(0)} for user, n in pairs)


def process_job(process, source="", library="lib.so"):
    return f"""
        checkpoint: {{interval: 100ms}}
        sources: {{events: {EVENTS % source}}}
        operators: {{mine: {{from: events, process: {{library: {library}, {process}}}}}}}
        sinks: {{out: {{from: mine, connector: file, path: out}}}}"""


def failure_of(weir, job, status):
    return weir("run", weir.write("job.yaml", job), "--fresh", expect=status).stderr


def test_connected_inputs_params_and_a_side_output(weir):
    weir.write("events.jsonl", events(("a", 5), ("b", 7), ("a", 101), ("a", 2)))
    weir.write("refunds.csv", "customer,n\na,3\nc,1\n")
    weir.run(f"""
        sources:
          events: {EVENTS % ""}
          refunds: {{connector: file, path: refunds.csv, schema: {{n: bigint, customer: string}}}}
        operators:
          balance:
            from: events
            process: {{library: lib.so, key: [user], params: {{limit: 100}},
                      connect: {{from: refunds, key: [customer]}}}}
        sinks:
          out: {{from: balance, connector: file, path: out}}
          large: {{from: balance.large, connector: file, path: large}}""")
    assert sorted((row["customer"], row["n"]) for row in weir.rows("out")) == [("a", 4), ("b", 7), ("c", -1)]
    assert weir.rows("large") == [{"user": "a", "n": 101, "ts": stamp(0)}]


def test_every_type_comes_back_as_it_went(weir):
    full = {"flag": True, "small": -7, "real": 0.25, "exact": -12.34, "text": "Grüße", "raw": "AP8=",
            "day": "1969-12-31", "at": stamp(1),
            "places": [{"city": "Oslo", "zip": None}, None, {"city": "", "zip": 1}],
            "lists": {"a": [1, 2**62], "b": []}, "home": {"city": "Bern", "zip": 3000}}
    draw = random.Random(3)
    rows = [full] + [{name: draw.choice([value, None]) for name, value in full.items()} for _ in range(200)]
    weir.write("in.jsonl", lines_of(rows))
    place = "row<city string, zip int>"
    types = ["boolean", "int", "double", "decimal(38,2)", "string", "bytes", "date", "timestamp", f"array<{place}>",
             "map<string,array<bigint>>", place]
    job = json.dumps({"sources": {"in": {"connector": "file", "path": "in.jsonl", "schema": dict(zip(full, types))}},
                      "operators": {"echo": {"from": "in", "process": {"library": "lib.so"}}},
                      "sinks": {"out": {"from": "echo", "connector": "file", "path": "out"}}})
    weir.run(job)
    assert weir.table("out") == canonical(rows)
    weir.write("in.jsonl", lines_of([{"places": [{"zip": 1}]}]))
    assert 'the column "places[].city" has a NULL, but its C++ type is no std::optional' in failure_of(weir, job, 1)


def test_scalar_table_and_aggregate_functions_in_sql(weir):
    weir.write("events.jsonl", events(("x y", 2), ("y", 3), (None, 4), ("x", None)) * 1000)
    weir.write("job.sql", """
        CREATE FUNCTION triple AS 'scale' USING LIBRARY 'lib.so' WITH ('by' = '3');
        CREATE FUNCTION or_none AS 'or_none' USING LIBRARY 'lib.so';
        CREATE FUNCTION words AS 'words' USING LIBRARY 'lib.so';
        CREATE FUNCTION squares AS 'sum_of_squares' USING LIBRARY 'lib.so';
        CREATE TABLE events (`user` STRING, n INT)
        WITH ('connector' = 'filesystem', 'path' = 'events.jsonl', 'format' = 'json');
        CREATE TABLE plain WITH ('connector' = 'filesystem', 'path' = 'plain', 'format' = 'json')
        AS SELECT or_none(`user`) AS who, triple(n) AS n FROM events;
        CREATE TABLE sums WITH ('connector' = 'filesystem', 'path' = 'sums', 'format' = 'json')
        AS SELECT word, squares(n) AS n FROM events, LATERAL TABLE(words(`user`)) AS t(word) GROUP BY word;""")
    weir("run", "job.sql")
    plain = Counter((row["who"], row["n"]) for row in weir.rows("plain"))
    assert plain == dict.fromkeys([("x y", 6), ("y", 9), ("none", 12), ("x", None)], 1000)
    assert weir.table("sums") == canonical([{"word": "x", "n": 4000}, {"word": "y", "n": 13000}])


def test_a_plain_sink_gets_a_changelog(weir):
    weir.write("events.jsonl", events(*[(f"u{n % 3}", n) for n in range(40)]))
    summary = weir.run(f"""
        parallelism: 1
        batch_rows: 4
        sources: {{events: {EVENTS % ", rate: 200"}}}
        operators: {{sums: {{sql: "SELECT `user` AS customer, SUM(n) AS n FROM events GROUP BY `user`"}}}}
        sinks: {{total: {{from: sums, connector: custom, library: lib.so, params: {{path: {weir.folder}/total}}}}}}""")
    assert (weir.folder / "total").read_text() == str(sum(range(40)))
    assert summary["ledger"]["total"]["written"] >= 3


def test_own_source_and_two_phase_sink_under_kills(weir):
    submit(weir, weir.write("job.yaml", f"""
        checkpoint: {{interval: 100ms}}
        sources: {{numbers: {{connector: custom, library: lib.so, params: {{rows: 4000}}, rate: 4000}}}}
        sinks:
          folder: {{from: numbers, connector: custom, library: lib.so, params: {{folder: {weir.folder}/out}}}}"""))
    disturb(weir, "numbers", 12_000)
    assert weir.table("out") == canonical({"user": split, "n": n} for split in "abc" for n in range(4000))
    assert not list(weir.folder.glob("out/.*"))


@pytest.mark.parametrize("batch, parallelism", [(7, 1), (4096, 3)])
def test_windows_agree_with_the_engines_own(weir, batch, parallelism):
    draw = random.Random(batch)
    total = 0
    for name in "ab":
        rows = [{"user": f"u{draw.randrange(5)}", "n": draw.randrange(1000),
                 "ts": stamp(250 * (i - draw.choice([0, 0, 1, 8, 9, 20, 40])))} for i in range(1500)]
        weir.write(f"{name}.jsonl", lines_of(rows))
        total += sum(row["n"] for row in rows)
    weir("run", "lib.so", "--set", f"BATCH={batch}", "--parallelism", parallelism)
    for shape in ["tumbling", "strict", "sliding", "session"]:
        for output in [shape, f"{shape}_late", f"{shape}_again"]:
            assert weir.table(f"out/{output}") == weir.table(f"out/own_{output}") != [], output
    assert [row["n"] for row in weir.rows("out/everything")] == [total]
    assert [row["n"] for row in weir.rows("out/twice")] == [2 * total]
    assert weir.rows("out/sums") == [{"value": [total] * 3}]


def test_an_exception_names_its_node(weir):
    weir.write("events.jsonl", events(("a", 1), ("b", 13)))
    error = failure_of(weir, process_job("function: failing, params: {crashes: false}"), 1)
    assert "mine" in error and "unlucky b" in error


def test_a_crash_fails_its_job_while_another_goes_on(weir):
    weir.write("events.jsonl", events(("a", 1)))
    submit(weir, weir.write("job.yaml", process_job("function: tally, key: [user]", ", watch: true")))
    crashing = process_job("function: failing, params: {crashes: true}", ", watch: true")
    weir("submit", weir.write("crashing.yaml", crashing.replace("path: out", "path: other")))
    processes = weir.processes()
    weir.append("events.jsonl", events(("a", 13)))
    failed = weir("wait", "crashing", expect=1)
    assert "mine" in failed.stdout + failed.stderr and "crashed" in failed.stdout + failed.stderr
    weir.append("events.jsonl", events(("a", 2)))
    eventually(lambda: len(weir.rows("out")) == 3)
    assert weir.status()["restarts"] == weir.status("crashing")["restarts"] == 0 and weir.processes() == processes


@pytest.mark.parametrize("process, file, cause", [
    ("function: tally", LIBRARIES / "libtest_later_api.so", "version 2"),
    ("function: tallly, key: [user]", "lib.so", 'no function "tallly"; it has balance, echo'),
    ("function: tally, key: [user, n]", "lib.so", "the job's key has 2 columns, but the function's has 1"),
    ("function: failing, params: {crashes: 1}", "lib.so", '"crashes" is "1", but must be true or false')])
def test_a_job_that_cannot_work_is_refused(weir, process, file, cause):
    weir.write("events.jsonl", "")
    error = failure_of(weir, process_job(process, library=file), 2)
    assert "job.yaml:4:" in error and cause in error


def test_a_new_build_keeps_the_state(weir, library):
    weir.write("events.jsonl", events(("a", 1), ("a", 2), ("b", 3)))
    submit(weir, weir.write("job.yaml", process_job("function: tally, key: [user]", ", watch: true")))
    weir.await_count("mine", "in", 3)
    shutil.copy(LIBRARIES / "libtest_next_build.so", library)
    weir("upgrade", "job", "job.yaml", "--parallelism", 3)
    weir.append("events.jsonl", events(("a", 4), ("b", 5)))
    eventually(lambda: len(weir.rows("out")) == 5)
    tallies = sorted(tuple(row.values()) for row in weir.rows("out"))
    assert tallies == [("a", 1, 0), ("a", 2, 0), ("a", 3, 1), ("b", 1, 0), ("b", 2, 1)]

    weir("upgrade", "job", weir.write("job.yaml", process_job("function: narrow_tally, key: [user]", ", watch: true")))
    weir.append("events.jsonl", events(("a", 6)))
    failed = weir("wait", "job", expect=1)
    assert 'the state "seen" was stored with another type' in failed.stdout + failed.stderr
