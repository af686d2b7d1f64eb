"""`weir sql`, and the values of functions as a query gives them."""

import os
import pty
import select
from collections import Counter

import pytest
from harness import ROOT, eventually, lines_of

VALUES = {
    "7 / 2": 3,
    "CAST(TRUE AS STRING)": "TRUE",
    "CAST(TIMESTAMP '2026-01-01 10:00:00' AS STRING)": "2026-01-01 10:00:00.000",
    "CAST(TIMESTAMP '2026-01-01 10:02:03' AS TIME) > TIME '10:02'": True,
    "DATE_FORMAT(TIMESTAMP '2027-01-03 00:00:00', 'YYYY-ww D')": "2026-53 3",
    "DATE_FORMAT(TIMESTAMP '2024-12-30 00:00:00', 'YYYY-ww D')": "2025-01 365",
    "CONVERT_TZ('2026-07-01 12:00:00', 'Europe/Rome', 'UTC')": "2026-07-01 10:00:00",
    "FROM_UNIXTIME(86400)": "1970-01-02 00:00:00",
    "UNIX_TIMESTAMP('02.01.1970', 'dd.MM.yyyy')": 86400,
    "TO_DATE('2026-02-28') + INTERVAL '1' DAY": "2026-03-01T00:00:00.000Z",
    "INITCAP('ab cD')": "Ab Cd",
    "OVERLAY('abcdef' PLACING 'X' FROM 2 FOR 3)": "aXef",
    "INSTR('abc', 'c')": 3,
    "FROM_BASE64(TO_BASE64('é'))": "é",
    "SHA1('abc')": "a9993e364706816aba3e25717850c26c9cd0d89d",
    "PARSE_URL('https://a.example/b?c=1&d=2', 'QUERY', 'd')": "2",
    "URL_DECODE(URL_ENCODE('a b&c'))": "a b&c",
    "REGEXP_COUNT('a1b22', '[0-9]+')": 2,
    "STR_TO_MAP('a:1;b:2', ';', ':')['b']": "2",
    "MAP_FROM_ENTRIES(MAP_ENTRIES(MAP['b', 2, 'a', 1]))": {"a": 1, "b": 2},
    "ARRAY_SLICE(ARRAY_SORT(ARRAY_DISTINCT(ARRAY[3, 1, 3, 2])), -2)": [2, 3],
    "ARRAY_JOIN(ARRAY_REMOVE(ARRAY['a', NULL, 'b', 'c'], 'b'), '-', '?')": "a-?-c",
    "ELEMENT(ARRAY[4])": 4,
    "CAST(ROW(1, '2') AS ROW<a STRING, b INT>)": {"a": "1", "b": 2},
    """JSON_VALUE('{"a": [{"b": 5}]}', '$.a[0].b' RETURNING INT)""": 5,
    """JSON_VALUE('{"a": 0.9999999999999999}', '$.a')""": "0.9999999999999999",
    """JSON_VALUE('12345678901234567890123.25', '$')""": "12345678901234567890123.25",
    """JSON_VALUE('[2.0]', '$[0]' RETURNING INT)""": 2,
    """JSON_QUERY('[1e400, -1.50, "1.5"]', '$')""": '[1e400,-1.50,"1.5"]',
    "'1 2' IS NOT JSON AND '' IS NOT JSON AND ' 1.5 ' IS JSON": True,
    """JSON_VALUE('{}', 'lax $.a' DEFAULT 'none' ON EMPTY)""": "none",
    """JSON_QUERY('{"a": [{"b": 5}, {"c": 6}, {"b": 1.5}]}', '$.a[*].b')""": "[5,1.5]",
    """JSON_EXISTS('{"a": null}', '$.a') AND '{' IS NOT JSON""": True,
    "JSON_OBJECT(KEY 'a' VALUE ARRAY[1], 'b' VALUE JSON_ARRAY(1, NULL))": '{"a":[1],"b":"[1]"}',
    "RAND() < 1 AND RAND_INTEGER(1) = 0 AND CHAR_LENGTH(UUID()) = 36 AND UUID() <> UUID()": True,
}
IN_KOLKATA = {
    "FROM_UNIXTIME(0)": "1970-01-01 05:30:00",
    "UNIX_TIMESTAMP('1970-01-01 05:30:07')": 7,
    "HOUR(TO_TIMESTAMP_LTZ(0, 3) + INTERVAL '30' MINUTE)": 6,
    "EXTRACT(EPOCH FROM CAST('1970-01-01 06:30:00' AS TIMESTAMP_LTZ))": 3600,
    "TO_TIMESTAMP_LTZ(0, 3) = TIMESTAMP '1970-01-01 05:30:00'": True,
    "CAST(TO_TIMESTAMP_LTZ(-1, 0) AS DATE)": "1970-01-01",
}


@pytest.mark.parametrize("zone, values", [("UTC", VALUES), ("Asia/Kolkata", IN_KOLKATA)])
def test_functions(weir, zone, values):
    row, = weir.json("sql", "-e", f"SET 'table.local-time-zone' = '{zone}'; SELECT {', '.join(values)}")["rows"]
    assert dict(zip(values, row.values())) == values


def test_aggregates_that_stand_for_others(weir):
    assert weir.json("sql", "-e", """
        SELECT COUNT(DISTINCT k, v) AS pairs, ARRAY_SORT(SPLIT(LISTAGG(DISTINCT k, '|'), '|')) AS listed,
               JSON_OBJECTAGG(KEY k VALUE v) FILTER (WHERE v > 1) AS object,
               JSON_ARRAYAGG(v) FILTER (WHERE k = 'a') AS ones
        FROM (VALUES ('a', 1), ('a', 1), ('a', NULL), ('b', 2)) AS t (k, v)""")["rows"] == [
        {"pairs": 2, "listed": ["a", "b"], "object": '{"b":2}', "ones": "[1,1]"}]


PAIRS = "(VALUES ('a', 1), ('a', 2), ('b', 2)) AS t (k, v)"
LISTS = "(SELECT k, ARRAY_REMOVE(ARRAY[v, 2 * v], 2) AS list, MAP[k, v] AS entries FROM " + PAIRS + ") AS l"
ROLLED_UP = [("a", 1, 1), ("a", 2, 1), ("b", 2, 1), ("a", None, 2), ("b", None, 1), (None, None, 3)]


@pytest.mark.parametrize("query, rows", [
    (f"SELECT k, v, COUNT(*) FROM {PAIRS} GROUP BY ROLLUP (k, v)", ROLLED_UP),
    (f"SELECT k, v, COUNT(*) FROM {PAIRS} GROUP BY CUBE (k, v)", ROLLED_UP + [(None, 1, 1), (None, 2, 2)]),
    (f"SELECT k, x FROM {LISTS} CROSS JOIN UNNEST(list) AS u (x)", [("a", 1), ("a", 4), ("b", 4)]),
    (f"SELECT x, y FROM {LISTS}, UNNEST(entries) AS u (x, y)", [("a", 1), ("a", 2), ("b", 2)]),
], ids=["rollup", "cube", "array", "map"])
def test_one_row_becomes_several(weir, query, rows):
    assert Counter(tuple(row.values()) for row in weir.json("sql", "-e", query)["rows"]) == Counter(rows)


def test_explain_statement_shows_the_plan(weir):
    weir.write("in.csv", "k\na\n")
    assert "groups by k" in weir("sql", "-e", "EXPLAIN SELECT k, COUNT(*) FROM 'in.csv' GROUP BY k").stdout


def test_page_of_functions_is_the_registrys(weir):
    assert (ROOT / "docs" / "functions.md").read_text() == weir("functions").stdout


def test_file_is_queried_without_a_table(weir):
    weir.write("in.csv", "shop,amount\nnorth,2\nsouth,5\nnorth,4\n")
    done = weir("sql", "-e", "SELECT shop, SUM(amount) AS total FROM 'in.csv' GROUP BY shop ORDER BY total DESC")
    assert [line.split() for line in done.stdout.splitlines()] == [
        ["shop", "total"], ["north", "6"], ["south", "5"], ["2", "rows"]]
    assert [path.name for path in weir.folder.iterdir()] == ["in.csv"]


def test_definitions_last_and_limit_ends_an_endless_query(weir):
    tables, columns, rows = weir.json("sql", stdin="""
        CREATE TABLE t (n INT, ts AS CURRENT_TIMESTAMP, WATERMARK FOR ts AS ts) WITH ('connector' = 'datagen');
        CREATE VIEW v AS SELECT n * 0 AS zero FROM t;
        SHOW TABLES; DESCRIBE v; SELECT * FROM v LIMIT 2;""")["results"]
    assert tables["rows"] == [{"name": "t", "type": "table"}, {"name": "v", "type": "view"}]
    assert columns["rows"] == [{"name": "zero", "type": "int"}]
    assert rows["rows"] == [{"zero": 0}] * 2


def test_terminal_shows_a_live_table_and_keeps_a_history(weir):
    weir.write("in.jsonl", lines_of([{"n": 40}]))
    keyboard, terminal = pty.openpty()
    shell = weir.start("sql", stdin=terminal, stdout=terminal, stderr=terminal,
                       env={**os.environ, "HOME": str(weir.folder), "TERM": "xterm"})

    def type_and_await(keys, wanted):
        seen = bytearray()
        os.write(keyboard, keys.encode())

        def is_shown():
            while select.select([keyboard], [], [], 0)[0]:
                seen.extend(os.read(keyboard, 65536))
            return all(each.encode() in seen for each in wanted)
        eventually(is_shown)

    type_and_await("", ["weir> "])
    type_and_await("SELECT nothing;\n", ['unknown column "nothing"', "weir> "])
    type_and_await("CREATE TABLE t (n INT) WITH ('connector' = 'filesystem', 'path' = 'in.jsonl', 'format' = 'json',\n"
                   "'watch' = 'true'); SELECT SUM(n) * 1001 FROM t;\n", ["40040", "Ctrl-C stops"])
    weir.append("in.jsonl", lines_of([{"n": 2}]))
    type_and_await("", ["42042"])
    shell.send_signal(2)
    type_and_await("", ["weir> "])
    os.write(keyboard, b"quit\n")
    assert shell.wait(60) == 0
    assert "nothing" in (weir.folder / ".weir_history").read_text()


def test_signal_ends_a_script(weir):
    weir.write("in.jsonl", "")
    shell = weir.start("sql", "-e", """
        CREATE TABLE t (n INT)
        WITH ('connector' = 'filesystem', 'path' = 'in.jsonl', 'format' = 'json', 'watch' = 'true');
        CREATE TABLE seen WITH ('connector' = 'filesystem', 'path' = 'seen', 'format' = 'json') AS SELECT * FROM t;
        CREATE TABLE later WITH ('connector' = 'filesystem', 'path' = 'later', 'format' = 'json') AS SELECT 1 AS n""")
    weir.append("in.jsonl", lines_of([{"n": 1}]))
    eventually(lambda: weir.rows("seen"))
    shell.terminate()
    assert shell.wait(60) == 130 and not (weir.folder / "later").exists()


def test_error_in_a_script_has_the_scripts_line(weir):
    error = weir("sql", stdin="SELECT 1;\nCREATE VIEW v AS\nSELECT 2;\n\nSELECT 'é'; SELECT nope;", expect=2).stderr
    assert error.startswith('sql:5:20: unknown column "nope"')


def test_table_that_is_named_result_shows_its_values(weir):
    done = weir("sql", "-e", "CREATE TABLE result (a INT) WITH ('connector' = 'print'); INSERT INTO result SELECT 7")
    assert done.stdout.split()[:2] == ["a", "7"]
