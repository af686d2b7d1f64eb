"""SQL files as jobs: their statements, tables, plans, state and mistakes."""

import json
import time

import pytest
from harness import SANITIZED, canonical, eventually, lines_of, peak_megabytes

ORDERS = [
    {"id": 1, "shop": "north", "amount": 10, "ts": "2026-01-01 10:00:00"},
    {"id": 2, "shop": "south", "amount": 5, "ts": "2026-01-01 10:00:30"},
    {"id": 3, "shop": "north", "amount": 7, "ts": "2026-01-01 10:01:10"},
    {"id": 4, "shop": "north", "amount": 1, "ts": "2026-01-01 10:00:10"},
]
TABLE = """CREATE TABLE orders (id INT, shop STRING, amount INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts)
WITH ('connector' = 'filesystem', 'path' = 'orders.jsonl', 'format' = 'json');
"""
TOTALS = "SELECT shop, SUM(amount) AS total FROM orders GROUP BY shop"


def files(path, format="json", more=""):
    return f"WITH ('connector' = 'filesystem', 'path' = '{path}', 'format' = '{format}'{more})"


def run(weir, script, *flags, command="run", **options):
    weir.write("orders.jsonl", lines_of(ORDERS))
    weir.write("job.sql", TABLE + script)
    return weir(command, "job.sql", *flags, **options)


def printed(done):
    return canonical(map(json.loads, done.stdout.splitlines()))


def test_statement_set_shares_a_view_and_counts_late_rows(weir):
    summary = json.loads(run(weir, f"""
        SET 'pipeline.name' = 'minutes';
        CREATE VIEW minutes AS SELECT window_start, COUNT(*) AS n
          FROM TABLE(TUMBLE(TABLE orders, DESCRIPTOR(ts), INTERVAL '1' MINUTE)) GROUP BY window_start;
        CREATE TABLE a (window_start TIMESTAMP(3), n BIGINT) {files('a')};
        CREATE TABLE b WITH ('path' = '${{OUT}}') LIKE a (OVERWRITING OPTIONS);
        EXECUTE STATEMENT SET BEGIN
          INSERT INTO a SELECT * FROM minutes;
          INSERT INTO b (n) SELECT n FROM minutes WHERE n > 1;
        END;""", "--json", "--set", "OUT=it's").stdout)
    assert summary["name"] == "minutes"
    assert [(node, counts["late"]) for node, counts in summary["ledger"].items() if "windowed" in counts] == [
        ("minutes:window", 1)]
    assert sorted(row["n"] for row in weir.rows("a")) == [1, 2]
    assert weir.rows("it's") == [{"window_start": None, "n": 2}]


def test_late_rows_are_selected_by_their_watermark(weir):
    done = run(weir, "SELECT id, CURRENT_WATERMARK(ts) AS w FROM orders WHERE ts <= CURRENT_WATERMARK(ts)")
    assert printed(done) == canonical([{"id": 4, "w": "2026-01-01T10:01:10.000Z"}])


def test_changelog_survives_a_trip_through_debezium_json(weir):
    table = f"CREATE TABLE totals (shop STRING, total INT) {files('totals', 'debezium-json')};"
    paced = TOTALS.replace("orders", "orders /*+ OPTIONS('rate' = '20') */")
    run(weir, f"{table} INSERT INTO totals {paced}", "--parallelism", 1)
    assert {row["op"] for row in weir.rows("totals")} == {"c", "d"}
    run(weir, f"{table} CREATE TABLE copied {files('copied')} AS SELECT * FROM totals", "--name", "copy")
    assert weir.table("copied") == canonical([{"shop": "north", "total": 18}, {"shop": "south", "total": 5}])


def test_primary_key_upserts_even_if_it_is_not_the_querys_own(weir):
    run(weir, f"""CREATE TABLE latest (n BIGINT, shop STRING, PRIMARY KEY (n) NOT ENFORCED) {files('out')};
        INSERT INTO latest SELECT COUNT(*), shop FROM orders /*+ OPTIONS('rate' = '20') */ GROUP BY shop""")
    last = {row["n"]: row for row in weir.rows("out")}
    assert "-U" not in {row["_op"] for row in weir.rows("out")}
    assert {n: row["shop"] for n, row in last.items() if row["_op"] != "-D"} == {1: "south", 3: "north"}


@pytest.mark.parametrize("format", ["json", "csv"])
def test_partitions_are_written_and_read_back(weir, format):
    columns = "(id INT, shop STRING, origin STRING METADATA FROM 'file.name') PARTITIONED BY (shop) "
    columns += files("p", format)
    run(weir, f"CREATE TABLE p {columns}; INSERT INTO p SELECT id, shop || '/..' FROM orders")
    assert sorted(path.name for path in (weir.folder / "p").glob("shop*")) == ["shop=north%2F..", "shop=south%2F.."]
    done = run(weir, f"CREATE TABLE p {columns}; SELECT id, shop FROM p WHERE origin LIKE 'part-%'", "--name", "back")
    assert printed(done) == canonical({"id": row["id"], "shop": row["shop"] + "/.."} for row in ORDERS)


def test_days_of_timestamp_ltz_follow_the_local_time_zone(weir):
    # In Berlin, 29 March 2026 runs from 23:00 UTC on the 28th, for 23 hours.
    weir.write("in.jsonl", lines_of({"second": 1774738800 + offset} for offset in [-1, 0, 23 * 3600 - 1, 23 * 3600]))
    run(weir, f"""SET 'table.local-time-zone' = 'Europe/Berlin';
        CREATE TABLE t (`second` BIGINT, ts AS TO_TIMESTAMP_LTZ(`second`, 0), WATERMARK FOR ts AS ts)
        {files('in.jsonl')};
        CREATE TABLE days (wall TIMESTAMP(3), instant TIMESTAMP_LTZ(3), n BIGINT, last STRING) {files('out')};
        INSERT INTO days SELECT window_start, window_start, COUNT(*), DATE_FORMAT(MAX(ts), 'HH:mm:ss')
        FROM TABLE(TUMBLE(TABLE t, DESCRIPTOR(ts), INTERVAL '1' DAY)) GROUP BY window_start, window_end""")
    assert sorted(tuple(row.values()) for row in weir.rows("out")) == [
        ("2026-03-28T00:00:00.000Z", "2026-03-27T23:00:00.000Z", 1, "23:59:59"),
        ("2026-03-29T00:00:00.000Z", "2026-03-28T23:00:00.000Z", 2, "23:59:59"),
        ("2026-03-30T00:00:00.000Z", "2026-03-29T22:00:00.000Z", 1, "00:00:00")]


def test_yaml_job_joins_through_the_sql_operator(weir):
    weir.write("orders.jsonl", lines_of(ORDERS))
    weir.run("""
        sources:
          orders:
            {connector: file, path: orders.jsonl, schema: {id: int, shop: string, ts: timestamp}, time: {column: ts}}
        operators:
          pairs:
            sql: >
              SELECT a.id, b.id AS later, a.ts FROM orders a JOIN orders b
              ON a.shop = b.shop AND b.ts > a.ts AND b.ts < a.ts + INTERVAL '5' MINUTE
          counted: {from: pairs, window: {tumbling: 1h, aggregate: {ids: "sum(10 * id + later)"}}}
        sinks:
          out: {from: counted, connector: file, path: out}
          late: {from: pairs.late, connector: file, path: late}""")
    assert [row["ids"] for row in weir.rows("out")] == [13]
    assert [json.loads(row["row"])["id"] for row in weir.rows("late")] == [4, 4]


def test_explain_shows_what_the_optimiser_did_and_what_grows(weir):
    plan = run(weir, """
        CREATE TABLE endless (k INT, v INT) WITH ('connector' = 'datagen');
        WITH sums AS (SELECT k, SUM(v) AS total FROM (SELECT * FROM endless WHERE v > 1) WHERE k < 2 + 3 GROUP BY k)
        SELECT id, a.total, b.total FROM orders JOIN sums a ON id = a.k JOIN sums b ON amount = b.k WHERE shop = 'north'
        """, "--json", command="explain")
    nodes = json.loads(plan.stdout)["nodes"]
    by_name = {node["name"]: node for node in nodes}
    filters = {node["from"][0]: node["does"] for node in nodes if node["kind"] == "filter"}
    assert filters.keys() == {"orders", "endless"} and "v > 1" in filters["endless"] and "k <" in filters["endless"]
    assert by_name["orders"]["unread_columns"] == ["ts"]
    assert sorted(name.split(":")[1] for name, node in by_name.items() if node["state_grows"]) == [
        "groups", "join", "join2"]


def test_editing_one_statement_leaves_the_state_of_another(weir):
    def script(aggregate):
        return TABLE.replace("'json'", "'json', 'watch' = 'true'") + f"""
            CREATE TABLE kept {files('kept')} AS {TOTALS};
            CREATE TABLE edited WITH ('connector' = 'blackhole') AS
            SELECT {aggregate}(id) AS n FROM orders GROUP BY shop"""
    weir.write("orders.jsonl", lines_of(ORDERS))
    weir.write("job.sql", script("MIN"))
    weir.start_cluster(1)
    weir("submit", "job.sql")
    weir.await_count("orders", "read", 4)
    weir.write("job.sql", script("MAX"))
    refusal = weir("upgrade", "job", "job.sql", expect=2).stderr
    assert "edited:groups" in refusal and "kept" not in refusal
    weir("upgrade", "job", "job.sql", "--drop-state", "edited")
    weir.append("orders.jsonl", lines_of(ORDERS[1:2]))
    expected = canonical([{"shop": "north", "total": 18}, {"shop": "south", "total": 10}])
    eventually(lambda: weir.table("kept") == expected)


@pytest.mark.parametrize("query, node", [
    (TOTALS, "groups"),
    ("SELECT a.id FROM orders a JOIN orders b USING (shop)", "join"),
    ("SELECT id FROM orders QUALIFY ROW_NUMBER() OVER (PARTITION BY shop ORDER BY amount) <= 2", "rank"),
])
@pytest.mark.parametrize("span, is_freed", [("100 ms", True), ("1 h", False)])
def test_time_to_live_frees_state(weir, query, node, span, is_freed):
    weir.write("orders.jsonl", lines_of(ORDERS))
    weir.write("job.sql", f"SET 'table.exec.state.ttl' = '{span}'; SET 'execution.checkpointing.interval' = '50ms';"
               + TABLE.replace("'json'", "'json', 'watch' = 'true'") + query)
    weir.start_cluster(1)
    weir("submit", "job.sql")
    weir.await_count("orders", "read", 4)

    def is_empty():
        path = f"saved-{time.monotonic_ns()}"
        weir("savepoint", "job", path)
        return not weir.json("state", "inspect", path, f"result:{node}")["entries"]

    assert eventually(is_empty) if is_freed else not is_empty()


KEYS = 10_000 if SANITIZED else 150_000
# Each key has two rows, far apart. Each query gives one row a key, in which `d` is the distance between the two.
SPILLING = {
    "join": "SELECT b.id - a.id AS d, a.pad FROM t a JOIN t b ON a.k = b.k AND a.id < b.id",
    "interval": "SELECT b.id - a.id AS d, a.pad FROM t a, t b WHERE a.k = b.k AND a.id < b.id "
                "AND b.ts BETWEEN a.ts AND a.ts + INTERVAL '1' DAY",
    "temporal": f"SELECT a.id - b.id AS d, b.pad FROM t a JOIN (SELECT * FROM t WHERE id < {KEYS}) "
                f"FOR SYSTEM_TIME AS OF a.ts b ON a.k = b.k WHERE a.id >= {KEYS}",
    "groups": "SELECT MAX(id) - MIN(id) AS d, MAX(pad) AS pad FROM t GROUP BY k",
    "rank": "SELECT id - k AS d, pad FROM t QUALIFY ROW_NUMBER() OVER (PARTITION BY k ORDER BY id) = 2",
    "over": "SELECT id - LAG(id) OVER w AS d, LAG(pad) OVER w AS pad FROM t WINDOW w AS (PARTITION BY k ORDER BY ts)",
    "match": "SELECT d, pad FROM t MATCH_RECOGNIZE (PARTITION BY k ORDER BY ts MEASURES B.id - A.id AS d, A.pad AS pad "
             "PATTERN (A B) DEFINE B AS B.id > A.id)",
}


@pytest.mark.parametrize("operator", SPILLING)
def test_state_beyond_the_memory_budget_spills(weir, operator):
    weir.write("job.sql", f"""
        CREATE TABLE t (id BIGINT, k AS id % {KEYS}, pad AS REPEAT(MD5(CAST(id AS STRING)), 30),
                        ts AS TO_TIMESTAMP_LTZ(id, 3), WATERMARK FOR ts AS ts)
        WITH ('connector' = 'datagen', 'rows-per-second' = '100000000', 'fields.id.kind' = 'sequence',
              'fields.id.start' = '0', 'fields.id.end' = '{2 * KEYS - 1}');
        CREATE TABLE counted {files('out')} AS
        SELECT COUNT(*) AS n FROM ({SPILLING[operator]}) WHERE d = {KEYS} AND CHAR_LENGTH(pad) = 960""")
    weir.start_cluster(1, "--memory", "8MB" if SANITIZED else "48MB")
    weir("submit", "job.sql")
    assert weir.json("wait", "job")["restarts"] == 0
    assert weir.table("out") == canonical([{"n": KEYS}])
    # Batches of these wide rows come on top of the budget. Most of the queries take 350 MB or more if nothing spills.
    assert SANITIZED or peak_megabytes(weir.processes()["w1"]) < 240


@pytest.mark.parametrize("script, message", [
    ("SELECT shopp FROM orders", '3:8: unknown column "shopp"; did you mean "shop"?'),
    ("SELECT *\n  FROM order_s", '4:8: unknown table "order_s"; did you mean "orders"?'),
    ("SELECT 'é', id, FROM orders", "3:17: expected a column, a value or a function"),
    ("SELECT id FROM orders GROUP BY shop", "3:8: the column id must be in GROUP BY"),
    ("SELECT COLLECT(id) FROM orders GROUP BY shop", '3:8: unknown function "collect"'),
    ("SELECT * FROM orders /*+ OPTIONS('formt' = 'csv') */",
     '3:34: unknown or unsupported option "formt"; did you mean'),
    ("SET 'table.local-time-zone' = 'Mars/Base'", '3:31: unknown time zone "Mars/Base"'),
    ("CREATE TABLE k (id INT) WITH ('connector' = 'hbase'); SELECT * FROM k",
     "3:45: 'connector' = \"hbase\" is not supp"),
    ("CREATE TABLE p (id INT) WITH ('connector' = 'print'); INSERT INTO p SELECT shop FROM orders",
     "3:67: the column id of p is int, and the query gives string"),
    ("SELECT * FROM TABLE(TUMBLE(TABLE orders, DESCRIPTOR(id), INTERVAL '1' HOUR))", "3:53: this is no time attribute"),
    ("SELECT id FROM orders EXCEPT ALL SELECT id FROM orders", "3:23: INTERSECT ALL and EXCEPT ALL are not supported"),
    ("SELECT * FROM " + "(SELECT * FROM " * 5000 + "orders" + ")" * 5000, "deeper than the limit"),
    ("SELECT " + "(" * 5000 + "1" + ")" * 5000, "deeper than the limit"),
    ("SELECT " + "1 + " * 5000 + "1", "deeper than the limit"),
    ("WITH q0 AS (SELECT id FROM orders)" + "".join(
        f", q{i + 1} AS (SELECT * FROM q{i} UNION ALL SELECT * FROM q{i})" for i in range(30)) + " SELECT * FROM q30",
     "limit of 20,000 queries"),
], ids=range(15))
def test_mistake_is_named_with_its_place(weir, script, message):
    error = run(weir, script, command="check", expect=2).stderr
    assert "job.sql:" in error and message in error


def test_no_break_space_is_a_space_except_in_quotes(weir):
    assert printed(run(weir, "SELECT 1 AS n, 'a b' AS s".replace(" ", "\xa0"))) == canonical([{"n": 1, "s": "a\xa0b"}])


def test_option_that_only_tunes_flink_gets_a_warning(weir):
    done = run(weir, f"SET table.exec.mini-batch.enabled=true; {TOTALS}", command="check")
    assert 'job.sql:3:5: "table.exec.mini-batch.enabled" only tunes Flink, and is ignored' in done.stderr + done.stdout


def test_mistyped_option_that_could_tune_flink_gets_a_suggestion(weir):
    done = run(weir, "SET 'table.exec.state.tll' = '1h';" + TOTALS, command="check")
    assert 'did you mean "table.exec.state.ttl"?' in done.stderr


def test_total_that_has_expired_is_not_given_again_as_that_of_no_rows(weir):
    assert weir.json("sql", "-e", """
        SET 'table.exec.state.ttl' = '100 ms';
        CREATE TABLE g (i INT) WITH ('connector' = 'datagen', 'rows-per-second' = '10', 'fields.i.kind' = 'sequence',
                                     'fields.i.start' = '1', 'fields.i.end' = '10');
        SELECT COUNT(*) AS n FROM g WHERE i = 1""")["rows"] == [{"n": 1}]


def test_variable_is_substituted_in_a_watermarks_column(weir):
    weir.write("days.jsonl", lines_of([{"day": "2026/01/02T"}]))
    script = (f"CREATE TABLE d (day STRING, ts AS TO_TIMESTAMP(day, '${{F}}'), WATERMARK FOR ts AS ts) "
              f"{files('days.jsonl')}; SELECT ts FROM d")
    assert printed(run(weir, script, "--set", "F=yyyy/MM/dd'T'")) == canonical([{"ts": "2026-01-02T00:00:00.000Z"}])


def test_local_folder_may_start_with_s3(weir):
    weir.write("s3data/a.jsonl", "")
    watched = files("s3data", more=", 'source.monitor-interval' = '5s'")
    assert "s3data" in run(weir, f"CREATE TABLE t (n INT) {watched}; SELECT * FROM t", command="explain").stdout


def test_name_of_with_hides_a_node_from_the_sql_operator(weir):
    weir.write("orders.jsonl", lines_of(ORDERS))
    weir.run("""
        sources: {orders: {connector: file, path: orders.jsonl, schema: {id: int}}}
        operators:
          big:
            sql: WITH orders AS (SELECT * FROM orders WHERE id > 3), big AS (SELECT * FROM orders) SELECT * FROM big
        sinks: {out: {from: big, connector: file, path: out}}""")
    assert weir.rows("out") == [{"id": 4}]


@pytest.mark.parametrize("clauses, rows", [
    ("MEASURES SUM(10 / (A.amount - 5)) AS n PATTERN (A) DEFINE A AS A.amount > 5", [{"n": 2}, {"n": 5}]),
    ("MEASURES 10 / (B.amount - 10) AS n PATTERN (A B) DEFINE A AS A.id = 1, B AS 10 / (B.amount - 10) < 0",
     [{"n": -2}]),
])
def test_pattern_does_not_fail_on_a_row_that_an_expression_is_not_for(weir, clauses, rows):
    script = f"SELECT * FROM (SELECT * FROM orders WHERE id < 4) MATCH_RECOGNIZE (ORDER BY ts {clauses})"
    assert printed(run(weir, script)) == canonical(rows)
    reaching = script.replace("> 5", "> 0").replace("- 10", "- 5")
    assert "division by zero" in run(weir, reaching, "--fresh", expect=1).stderr


def test_temporal_join_tests_no_row_that_has_no_partner(weir):
    weir.write("rates.jsonl", lines_of([{"shop": "north", "ts": "2026-01-01 09:00:00"}]))
    done = run(weir, f"""
        CREATE TABLE rates (shop STRING PRIMARY KEY, ts TIMESTAMP(3), WATERMARK FOR ts AS ts) {files('rates.jsonl')};
        SELECT id FROM orders o JOIN rates FOR SYSTEM_TIME AS OF o.ts r
        ON o.shop = r.shop AND 100 / (amount - 5) > CHAR_LENGTH(r.shop)""")
    assert printed(done) == canonical([{"id": 1}, {"id": 3}])
