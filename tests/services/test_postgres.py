import json
import os
import signal
import threading
import time
from datetime import date, datetime, timezone
from decimal import Decimal
from pathlib import Path

import psycopg
import pytest
from harness import canonical, eventually, lines_of
from servers import free_port, new_name
from trials import COUNTS, EVENTS, await_progress, counts, disturb, events, kill_process, refusal, resume_without_input

COLUMNS = """b boolean, i int, l bigint, d float8, m numeric(12,2), s text, y bytea, day date, ts timestamptz,
             a text[], j jsonb"""
SCHEMA = """{b: boolean, i: int, l: bigint, d: double, m: "decimal(12,2)", s: string, y: bytes, day: date,
             ts: timestamp, a: array<string>, j: "row<x int>"}"""
TEXT = "'); DROP TABLE x; -- \\ \"é\"\n"
ROW = {"b": True, "i": -1, "l": 2**62, "d": 0.1, "m": 12.5, "s": TEXT, "y": "AP8=", "day": "2026-01-02",
       "ts": "2026-01-01T10:00:00.000001Z", "a": [TEXT, None, "NULL", ""], "j": {"x": 1}}


def reach(postgres, table):
    return f"""connector: postgres, url: "{postgres.url}", user: ann, password: "${{env:PASSWORD}}", table: {table}"""


def options(postgres, table):
    return f"""'connector' = 'jdbc', 'url' = 'jdbc:{postgres.url}', 'table-name' = '{table}', 'username' = 'ann',
               'password' = '${{env:PASSWORD}}'"""


def writing(postgres, table, more="", schema=EVENTS, source=""):
    return f"""
        checkpoint: {{interval: 50ms}}
        sources:
          src: {{connector: file, path: in.jsonl, schema: {schema}, {source}}}
        sinks:
          out: {{from: src, {reach(postgres, table)}, {more}}}
          bad: {{from: out.errors, connector: file, path: bad}}"""


def reading(postgres, table, schema, more=""):
    return f"""
        checkpoint: {{interval: 50ms}}
        sources:
          src: {{{reach(postgres, table)}, schema: {schema}, {more}}}
        sinks:
          out: {{from: src, connector: file, path: out}}
          bad: {{from: src.malformed, connector: file, path: bad}}"""


def test_each_result_comes_once_through_kills_of_all_and_a_rescale(weir, postgres):
    table = postgres.table("k text, window_start text, window_end text, n int")
    weir.write("in.jsonl", lines_of(events(30000)))
    weir.write("job.yaml", f"""
        checkpoint: {{interval: 50ms}}
        sources:
          src: {{connector: file, path: in.jsonl, schema: {EVENTS}, time: {{column: ts}}, rate: "${{RATE}}"}}
        operators:
          counts: {{from: src, window: {COUNTS}}}
        sinks:
          out: {{from: counts, {reach(postgres, table)}}}""")
    weir.start_cluster(2)
    weir("submit", "job.yaml", "--set", "RATE=200")
    disturb(weir, "src", postgres)
    weir("upgrade", "job", "job.yaml", "--set", "RATE=100000")
    weir("wait", "job")
    assert canonical(row for row, in postgres(f"SELECT to_json(t) FROM {table} t")) == counts(30000)


@pytest.mark.parametrize("victim", ["server", "coordinator"])
def test_a_crash_in_mid_commit_repeats_nothing(weir, postgres, victim):
    """A trigger holds the commit. A dead coordinator's goes through all the same."""
    table = postgres.table("id bigint, k text, ts timestamp")
    weir.write("in.jsonl", lines_of(events(10)))
    weir.run(writing(postgres, table))
    postgres(f"""TRUNCATE {table}; CREATE FUNCTION {table}() RETURNS trigger LANGUAGE plpgsql AS
                 $$ BEGIN IF tg_when = 'BEFORE' THEN SET CONSTRAINTS hold DEFERRED;
                          ELSE PERFORM pg_advisory_xact_lock(1); END IF; RETURN new; END $$;
                 CREATE TRIGGER defer BEFORE UPDATE ON weir_commits FOR EACH ROW EXECUTE FUNCTION {table}();
                 CREATE CONSTRAINT TRIGGER hold AFTER UPDATE ON weir_commits INITIALLY DEFERRED FOR EACH ROW
                 WHEN (new.run <> old.run) EXECUTE FUNCTION {table}()""")
    (holder := postgres.connect()).execute("SELECT pg_advisory_lock(1)")
    weir.start_cluster(1)
    weir("submit", "job.yaml", "--fresh")
    eventually(lambda: postgres("SELECT FROM pg_locks WHERE locktype = 'advisory' AND NOT granted"))
    postgres.restart() if victim == "server" else kill_process(weir, "coordinator")
    holder.close()
    weir("wait", "job")
    postgres(f"DROP FUNCTION {table} CASCADE")
    assert postgres(f"SELECT id FROM {table} ORDER BY id") == [(i,) for i in range(10)]


def test_every_type_is_written_and_read(weir, postgres):
    table = postgres.table(COLUMNS)
    weir.write("in.jsonl", lines_of([ROW, {}]))
    weir.run(writing(postgres, table, schema=SCHEMA))
    assert postgres(f"SELECT * FROM {table} ORDER BY i") == [
        (True, -1, 2**62, 0.1, Decimal("12.50"), TEXT, b"\0\xff", date(2026, 1, 2),
         datetime(2026, 1, 1, 10, 0, 0, 1, timezone.utc), ROW["a"], {"x": 1}), (None,) * 11]
    weir.run(reading(postgres, table, SCHEMA))
    assert weir.table("out") == canonical([ROW, dict.fromkeys(ROW)])


@pytest.mark.parametrize("delivery", ["exactly_once", "at_least_once"])
def test_rows_that_the_table_refuses_go_to_errors(weir, postgres, delivery):
    table = postgres.table("id int UNIQUE CHECK (id <> 2), k varchar(3) NOT NULL, ts timestamp")
    refused = [{"id": 1, "k": "b"}, {"id": 2, "k": "c"}, {"id": 3}, {"id": 4, "k": "long"}, {"id": 2**40, "k": "d"},
               {"id": 5, "k": "\0"}]
    weir.write("in.jsonl", lines_of([{"id": 1, "k": "a"}, *refused, {"id": 6, "k": "e"}]))
    ledger = weir.run(writing(postgres, table, f"delivery: {delivery}"))["ledger"]
    assert ledger["out"] == {"in": 8, "written": 2, "errors": 6}
    assert postgres(f"SELECT id, k FROM {table} ORDER BY id") == [(1, "a"), (6, "e")]
    assert "unique" in weir.rows("bad")[0]["reason"] and len(weir.rows("bad")) == 6


def test_refused_rows_are_accounted_for_once_through_kills(weir, postgres):
    table = postgres.table("id bigint CHECK (id % 50 > 0), k text, ts timestamp")
    weir.write("in.jsonl", lines_of(events(5000)))
    weir.write("job.yaml", writing(postgres, table, source='rate: "${RATE}"'))
    weir.start_cluster(2)
    weir("submit", "job.yaml", "--set", "RATE=50")
    disturb(weir, "src", postgres)
    weir("stop", "job", "--savepoint", "saved")
    weir("submit", "job.yaml", "--from-savepoint", "saved", "--set", "RATE=100000")
    assert weir.json("wait", "job")["ledger"]["out"] == {"in": 5000, "written": 4900, "errors": 100}
    assert postgres(f"SELECT count(*), count(DISTINCT id) FROM {table}") == [(4900, 4900)]
    assert len({row["row"] for row in weir.rows("bad")}) == len(weir.rows("bad")) == 100


def test_a_refused_row_that_nothing_reads_fails_the_job_until_something_does(weir, postgres):
    table = postgres.table("id bigint CHECK (id <> 1), k text, ts timestamp")
    weir.write("in.jsonl", lines_of(events(3)))
    job = writing(postgres, table)
    assert "add a sink that reads out.errors" in weir.run(job[:job.index("bad:")], expect=1)["error"]
    weir.write("job.yaml", job)
    weir("run", "job.yaml")
    assert len(weir.rows("bad")) == 1 and postgres(f"SELECT count(*) FROM {table}") == [(2,)]


def start_with_a_refused_row(weir, postgres):
    """Returns once the sink has a row that the table will refuse, and the job has no checkpoint."""
    table = postgres.table("id bigint CHECK (id <> 1), k text, ts timestamp")
    weir.write("in.jsonl", lines_of(events(3)))
    job = writing(postgres, table, source="watch: true").replace("50ms", "1h")
    weir.write("job.yaml", job)
    weir.start_cluster(2)
    weir("submit", "job.yaml")
    eventually(lambda: weir.status().get("live", {}).get("out", {}).get("in") == 3)
    return job


@pytest.mark.parametrize("how", [[], ["--drain"], ["--savepoint", "saved"]])
def test_rows_refused_in_the_last_checkpoint_of_a_stop_go_to_errors(weir, postgres, how):
    start_with_a_refused_row(weir, postgres)
    weir("stop", "job", *how)
    assert weir.status()["state"] == "STOPPED"
    assert weir.status()["ledger"]["out"] == {"in": 3, "written": 2, "errors": 1}
    assert len(weir.rows("bad")) == 1


def test_a_drain_that_passes_on_refused_rows_reads_no_more(weir, postgres):
    table = postgres.table("k text, window_start text, window_end text, n int CHECK (n < 0)")
    weir.write("in.jsonl", lines_of(events(30000)))
    weir.write("job.yaml", f"""
        sources:
          src: {{connector: file, path: in.jsonl, schema: {EVENTS}, time: {{column: ts}}, rate: 200}}
        operators:
          counts: {{from: src, window: {COUNTS}}}
        sinks:
          out: {{from: counts, {reach(postgres, table)}}}
          bad: {{from: out.errors, connector: file, path: bad}}""")
    weir.start_cluster(2)
    weir("submit", "job.yaml")
    eventually(lambda: weir.status().get("live", {}).get("src", {}).get("read"))
    weir("stop", "job", "--drain")
    refused = canonical(json.loads(row["row"]) for row in weir.rows("bad"))
    assert refused == counts(weir.status()["ledger"]["src"]["read"])
    assert "was drained" in weir("submit", "job.yaml", expect=2).stderr


@pytest.mark.parametrize("changes", [{"out": "renamed"}, {"from: src,": "from: src, delivery: at_least_once,"}])
def test_an_upgrade_of_the_sink_loses_no_refused_row(weir, postgres, changes):
    (old, new), = changes.items()
    weir.write("job.yaml", start_with_a_refused_row(weir, postgres).replace(old, new))
    weir("upgrade", "job", "job.yaml")
    assert len(weir.rows("bad")) == 1


def test_a_job_does_not_resume_without_the_sink_whose_refused_rows_wait(weir, postgres):
    table = postgres.table("id bigint CHECK (id <> 1), k text, ts timestamp")
    weir.write("in.jsonl", lines_of(events(3)))
    job = writing(postgres, table)
    weir.run(job[:job.index("bad:")], expect=1)
    renamed = weir.write("job.yaml", job.replace("out", "renamed"))
    assert "out.errors has yet to get 1 row" in weir("run", renamed, expect=1).stderr
    weir("run", weir.write("job.yaml", job))
    assert len(weir.rows("bad")) == 1


def test_a_large_output_is_written_ahead_in_bounded_checkpoints(weir, postgres):
    table = postgres.table("id bigint, k text, ts timestamp")
    weir.write("in.jsonl", lines_of({"id": i, "k": "x" * 5000} for i in range(20000)))
    assert weir.run(writing(postgres, table).replace("50ms", "1h"))["checkpoints"] > 1
    assert postgres(f"SELECT count(*), count(DISTINCT id) FROM {table}") == [(20000, 20000)]


def test_sql_upserts_and_deletes_by_key(weir, postgres):
    table = postgres.table("k text PRIMARY KEY, n int")
    weir.write("in.jsonl", lines_of({"k": k} for k in "abcaba"))
    weir.write(
        "job.sql",
        f"""
        SET 'execution.checkpointing.interval' = '10ms';
        CREATE TABLE src (k STRING)
        WITH ('connector' = 'filesystem', 'path' = 'in.jsonl', 'format' = 'json', 'rate' = '20');
        CREATE TABLE tally (k STRING, n BIGINT, PRIMARY KEY (k) NOT ENFORCED) WITH ({options(postgres, table)});
        INSERT INTO tally SELECT k, count(*) FROM src GROUP BY k HAVING count(*) < 3""",
    )
    weir("run", "job.sql")
    assert postgres(f"SELECT * FROM {table} ORDER BY k") == [("b", 2), ("c", 1)]


@pytest.mark.parametrize("key", ["PRIMARY KEY", ""])
def test_a_table_is_read_once_through_a_kill(weir, postgres, key):
    table = postgres.table(f"id int {key}, t int DEFAULT 0")
    postgres(f"INSERT INTO {table} SELECT generate_series(1, 10000)")
    weir.write("job.yaml", reading(postgres, table, "{id: int}", "rate: 5000"))
    weir.start_cluster(1)
    weir("submit", "job.yaml")
    weir.await_count("src", "read", 1)
    weir("cluster", "kill-worker")
    weir("wait", "job")
    assert sorted(row["id"] for row in weir.rows("out")) == list(range(1, 10001))


def test_change_capture_of_a_table_without_a_key_loses_no_row_to_deletes_before_a_kill(weir, postgres):
    table = postgres.table("id int")
    postgres(f"ALTER TABLE {table} REPLICA IDENTITY FULL")
    postgres(f"INSERT INTO {table} SELECT generate_series(10001, 30000)")
    more = f"rate: 10000, primary_key: id, slot: {new_name()}"
    weir.write("job.yaml", reading(postgres, table, "{id: int}", more))
    weir.start_cluster(1)
    weir("submit", "job.yaml")
    eventually(lambda: weir.rows("out"))
    postgres(f"DELETE FROM {table} WHERE id <= 10010")
    weir("cluster", "kill-worker")
    eventually(lambda: weir.table("out") == canonical({"id": n} for n in range(10011, 30001)))


def test_arrays_of_bytes_are_written_as_bytes(weir, postgres):
    table = postgres.table("n int, a bytea[]")
    weir.write("in.jsonl", lines_of([{"n": 1, "a": ["AP8=", None]}, {"n": 2, "a": []}, {"n": 3}]))
    weir.run(writing(postgres, table, schema="{n: int, a: array<bytes>}"))
    assert postgres(f"SELECT a FROM {table} ORDER BY n") == [([b"\0\xff", None],), ([],), (None,)]


def test_change_capture_refuses_what_the_log_does_not_tell(weir, postgres):
    table = postgres.table("id int, v int NOT NULL, twice int GENERATED ALWAYS AS (2 * v) STORED, "
                           "PRIMARY KEY (id) INCLUDE (v)")
    job = reading(postgres, table, "{id: int, twice: int}", "slot: s, primary_key: id")
    assert 'the generated column "twice"' in refusal(weir, job)
    job = job.replace("twice", "v")
    weir("check", weir.write("job.yaml", job), "--connect")
    postgres(f"CREATE UNIQUE INDEX {table}_v ON {table} (v)")
    for identity in ["NOTHING", f"USING INDEX {table}_v"]:
        postgres(f"ALTER TABLE {table} REPLICA IDENTITY {identity}")
        assert "REPLICA IDENTITY FULL" in refusal(weir, job)


def test_a_table_that_has_been_read_may_be_dropped(weir, postgres):
    table = postgres.table("id int")
    postgres(f"INSERT INTO {table} VALUES (1)")
    resume_without_input(weir, f"{reach(postgres, table)}", lambda: postgres(f"DROP TABLE {table}"))


def test_sql_lookup_join(weir, postgres):
    table = postgres.table("id int, name text, tier int")
    postgres(f"INSERT INTO {table} VALUES (1, 'a', 1), (1, 'b', 2), (1, 'c', 3), (2, 'd', 0)")
    weir.write("in.jsonl", lines_of([{"id": 1, "most": 2}, {"id": 2, "most": 9}, {"id": 3}, {}]))
    for join, unmatched in [("LEFT", [2, 3, None]), ("INNER", [])]:
        weir.write("job.sql", f"""
            CREATE TABLE src (id BIGINT, most INT, now AS PROCTIME())
            WITH ('connector' = 'filesystem', 'path' = 'in.jsonl', 'format' = 'json');
            CREATE TABLE people (id INT, name STRING, tier INT) WITH ({options(postgres, table)});
            CREATE TABLE result WITH ('connector' = 'filesystem', 'path' = 'out', 'format' = 'json') AS
            SELECT s.id, p.name FROM src s {join} JOIN people FOR SYSTEM_TIME AS OF s.now p
            ON s.id = p.id AND p.tier > 0 AND p.tier <= s.most""")
        assert "people" not in weir.json("run", "job.sql", "--fresh")["ledger"]
        assert weir.table("out") == canonical([{"id": 1, "name": "a"}, {"id": 1, "name": "b"}] +
                                              [{"id": id, "name": None} for id in unmatched])


@pytest.mark.parametrize("cache, second", [("{ttl: 1h}", "old"), ("{ttl: 1ms}", "new"), ("{rows: 0}", "new")])
def test_a_lookup_is_cached_and_a_bad_key_goes_to_errors(weir, postgres, cache, second):
    table = postgres.table("id int, name text")
    postgres(f"INSERT INTO {table} VALUES (1, 'old')")
    weir.write("in.jsonl", lines_of([{"user": "1"}, {"user": "1 OR true"}]))
    weir.write("job.yaml", f"""
        parallelism: 1
        checkpoint: {{interval: 50ms}}
        sources:
          src: {{connector: file, path: in.jsonl, watch: true, schema: {{user: string}}}}
        operators:
          named: {{from: src, lookup: {{{reach(postgres, table)}, on: {{id: user}}, schema: {{name: string}},
                                       cache: {cache}}}}}
        sinks:
          out: {{from: named, connector: file, path: out}}
          bad: {{from: named.errors, connector: file, path: bad}}""")
    weir.start_cluster(1)
    weir("submit", "job.yaml")
    weir.await_count("src", "read", 2)
    postgres(f"UPDATE {table} SET name = 'new'")
    weir.append("in.jsonl", lines_of([{"user": "1"}]))
    weir.await_count("src", "read", 3)
    assert weir.rows("out") == [{"user": "1", "name": "old"}, {"user": "1", "name": second}]
    assert "invalid input syntax" in weir.rows("bad")[0]["reason"]


def test_change_capture_follows_a_busy_table_through_kills_of_all(weir, postgres):
    table, slot = postgres.table("id int PRIMARY KEY, n int"), new_name()
    postgres(f"INSERT INTO {table} SELECT generate_series(1, 9000), 0")
    done = threading.Event()

    def change():
        for step in range(10**9):
            try:
                postgres(f"""UPDATE {table} SET n = n + 1 WHERE id % 500 = {step % 500};
                             UPDATE {table} SET id = -id WHERE id = {step * 7}; DELETE FROM {table} WHERE id = {step};
                             INSERT INTO {table} VALUES ({10000 + step}, 0)""")
            except psycopg.OperationalError:
                pass
            if done.wait(0.02):
                return

    (changer := threading.Thread(target=change, daemon=True)).start()
    weir.write("job.yaml", reading(postgres, table, "{id: int, n: int}", f"slot: {slot}, primary_key: id, rate: 8000"))
    weir.start_cluster(2)
    weir("submit", "job.yaml")
    await_progress(weir, "src")
    weir("cluster", "kill-worker")
    weir.await_count("src", "read", 9100)
    disturb(weir, "src", postgres)
    done.set()
    changer.join()
    postgres(f"INSERT INTO {table} VALUES (0, -1)")
    (log_end,), = postgres("SELECT pg_current_wal_lsn()::text")
    eventually(lambda: postgres("SELECT FROM pg_replication_slots WHERE slot_name = %s AND confirmed_flush_lsn >= %s",
                                slot, log_end))
    weir("stop", "job")
    assert weir.table("out") == canonical(row for row, in postgres(f"SELECT to_json(t) FROM {table} t"))


def worker_connected_from(weir, port):
    sockets = {f"socket:[{fields[9]}]" for fields in map(str.split, Path("/proc/net/tcp").read_text().splitlines())
               if fields[1].endswith(f":{port:04X}")}
    return next(pid for pid in weir.processes().values()
                if any(os.path.realpath(link).split("/")[-1] in sockets for link in Path(f"/proc/{pid}/fd").iterdir()))


@pytest.mark.parametrize("how", ["replaced", "paused"])
def test_a_reader_that_outlives_its_attempt_leaves_the_slot_alone(weir, postgres, how):
    """An open transaction holds the first reader as it makes the slot, until its successor has ended that."""
    table, slot = postgres.table("id int PRIMARY KEY"), new_name()

    def holder():
        return postgres("""SELECT pid, client_port FROM pg_replication_slots JOIN pg_stat_activity ON pid = active_pid
                           WHERE slot_name = %s""", slot)

    (blocker := postgres.connect()).execute(f"BEGIN; INSERT INTO {table} VALUES (1)")
    weir.write("job.yaml", reading(postgres, table, "{id: int}", f"slot: {slot}, primary_key: id"))
    weir.start_cluster(2)
    weir("submit", "job.yaml")
    first = eventually(holder)
    worker = worker_connected_from(weir, first[0][1])
    if how == "paused":
        os.kill(worker, signal.SIGSTOP)
    else:
        weir("cancel", "job")
        weir("submit", "job.yaml", "--fresh")
    try:
        eventually(lambda: holder() not in [first, []])
        blocker.execute("COMMIT")
        weir.await_count("src", "read", 1)
        second = eventually(holder)
    finally:
        os.kill(worker, signal.SIGCONT)
    time.sleep(1)  # A reader tries again well within this.
    postgres(f"INSERT INTO {table} VALUES (2)")
    assert holder() == second
    weir.await_count("src", "read", 2)
    assert weir.table("out") == canonical([{"id": 1}, {"id": 2}])


def test_change_capture_in_sql_reads_every_type_and_names_what_it_cannot(weir, postgres):
    table = postgres.table(COLUMNS + ", PRIMARY KEY (i)")
    weir.write(
        "job.sql",
        f"""
        SET 'execution.checkpointing.interval' = '50ms';
        CREATE TABLE src (b BOOLEAN, i INT, l BIGINT, d DOUBLE, m DECIMAL(12,2), s STRING, y BYTES, `day` DATE,
                          ts TIMESTAMP(6), a ARRAY<STRING>, j ROW<x INT>, PRIMARY KEY (i) NOT ENFORCED)
        WITH ('connector' = 'postgres-cdc', 'hostname' = '127.0.0.1', 'port' = '{postgres.port}', 'username' = 'ann',
              'password' = '${{env:PASSWORD}}', 'database-name' = 'postgres', 'table-name' = '{table}',
              'slot.name' = '{table}');
        CREATE TABLE result WITH ('connector' = 'filesystem', 'path' = 'out', 'format' = 'json')
        AS SELECT * FROM src""",
    )
    weir.start_cluster(1)
    weir("submit", "job.sql")
    eventually(lambda: postgres("SELECT FROM pg_replication_slots WHERE slot_name = %s AND active", table))
    weir.write("in.jsonl", lines_of([ROW]))
    weir.run(writing(postgres, table, schema=SCHEMA), "--name", "filler")
    weir.await_count("src", "read", 1)
    assert weir.table("out") == canonical([ROW])
    postgres(f"UPDATE {table} SET s = (SELECT string_agg(md5(n::text), '') FROM generate_series(1, 1000) n)")
    postgres(f"UPDATE {table} SET b = false")
    assert "REPLICA IDENTITY FULL" in weir("wait", "job", expect=1).stderr


def test_what_is_wrong_is_found_before_the_job_starts(weir, postgres, monkeypatch):
    table = postgres.table("id bigint, k text, ts timestamp")
    weir.write("in.jsonl", "")
    assert "no table" in refusal(weir, writing(postgres, "missing"))
    assert 'no column "kk"; did you mean "k"' in refusal(weir, writing(postgres, table, schema="{kk: string}"))
    assert "no unique or exclusion constraint" in refusal(weir, writing(postgres, table, "key: id"))
    assert "REPLICA IDENTITY" in refusal(weir, reading(postgres, table, "{id: int}", "slot: s, primary_key: id"))
    assert "refused" in refusal(weir, writing(postgres, table).replace(str(postgres.port), str(free_port())))
    monkeypatch.setenv("PASSWORD", "wrong")
    assert "password authentication failed" in refusal(weir, writing(postgres, table))
    monkeypatch.delenv("PASSWORD")
    assert "${env:PASSWORD} is not there" in refusal(weir, writing(postgres, table))
