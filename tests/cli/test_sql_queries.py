"""Corners of SQL's meaning, on small tables whose answers can be worked out by hand."""

from collections import Counter

import pytest

TABLES = """CREATE VIEW a (x) AS VALUES (1), (2);
CREATE VIEW b (x, y) AS VALUES (1, 10), (1, 20), (3, 30);
"""
MATCHING = "FROM b WHERE b.x = a.x"
NUMBERED = "SELECT y, ROW_NUMBER() OVER (ORDER BY y) AS n FROM b"

ANSWERS = {
    f"SELECT x, (SELECT COUNT(*) + 1 {MATCHING}) FROM a": [(1, 3), (2, 1)],
    f"SELECT x, (SELECT COALESCE(SUM(y), -1) {MATCHING}) FROM a": [(1, 30), (2, -1)],
    f"SELECT x, (SELECT NULLIF(COUNT(*), 2) {MATCHING}) FROM a": [(1, None), (2, 0)],
    f"SELECT x, (SELECT 2 * MAX(y) {MATCHING}) FROM a": [(1, 40), (2, None)],
    f"SELECT x, (SELECT COUNT(*) {MATCHING} HAVING COUNT(*) > 1) FROM a": [(1, 2), (2, None)],
    f"SELECT x, (SELECT 10 / COUNT(*) {MATCHING}) FROM a": [(1, 5), (2, None)],
    f"SELECT x, (SELECT IF(COUNT(*) = 0, -1, 10 / COUNT(*)) {MATCHING}) FROM a": [(1, 5), (2, -1)],
    "SELECT x, (SELECT COUNT(*) FROM b WHERE 1 = a.x) FROM a": [(1, 3), (2, 0)],
    f"SELECT * FROM a, LATERAL (SELECT x AS k, y {MATCHING} GROUP BY GROUPING SETS ((x), (y))) AS l":
        [(1, 1, None), (1, None, 10), (1, None, 20)],
    f"SELECT * FROM a, LATERAL (SELECT COUNT(*) AS n, MAX(y) {MATCHING}) AS l": [(1, 2, 20), (2, 0, None)],
    f"SELECT * FROM a, LATERAL (SELECT b.x AS k, COUNT(*) {MATCHING}) AS l": [(1, 1, 2), (2, None, 0)],
    f"SELECT * FROM a JOIN LATERAL (SELECT COUNT(*) AS n {MATCHING}) AS l ON n < x": [(2, 0)],
    f"SELECT * FROM a LEFT JOIN LATERAL (SELECT COUNT(*) {MATCHING}) AS l ON TRUE": [(1, 2), (2, 0)],
    f"SELECT * FROM a LEFT JOIN LATERAL (SELECT MAX(y) AS m {MATCHING}) AS l ON m > 25": [(1, None), (2, None)],
    f"SELECT * FROM a WHERE 0 IN (SELECT COUNT(*) {MATCHING})": [(2,)],
    f"SELECT * FROM a WHERE 0 NOT IN (SELECT COUNT(*) {MATCHING})": [(1,)],
    f"SELECT * FROM a WHERE 5 NOT IN (SELECT MAX(y) {MATCHING})": [(1,)],
    f"SELECT * FROM a WHERE NOT EXISTS (SELECT 1 {MATCHING} HAVING COUNT(*) > 1)": [(2,)],
    f"SELECT * FROM ({NUMBERED} ORDER BY y DESC OFFSET 1) WHERE n <= 2": [(10, 1), (20, 2)],
    f"SELECT * FROM (SELECT * FROM ({NUMBERED}) ORDER BY y DESC OFFSET 1) WHERE n <= 2": [(10, 1), (20, 2)],
    "SELECT my_proctime FROM a AS t (my_proctime) GROUP BY my_proctime": [(1,), (2,)],
    "SELECT c, COUNT(*) FROM (SELECT 7 AS c, x FROM b) GROUP BY x": [(7, 2), (7, 1)],
    "SELECT COUNT(DISTINCT x + 1 + 1 + 1 + 1 + 1 + 1 + 1, y) FROM b": [(3,)],
    "SELECT TRY_CAST(t AS TIME) FROM (VALUES ('zz'), ('10:00')) AS v (t)": [(None,), ("10:00:00",)],
    """CREATE VIEW t AS SELECT CAST(1 AS BIGINT) AS n; CREATE VIEW v AS SELECT n FROM t;
       DROP VIEW t; CREATE VIEW t AS SELECT CAST(2 AS BIGINT) AS n; SELECT * FROM v WHERE n <= 5""": [(1,)],
}

NESTED_COUNT = "x"
for _ in range(40):
    NESTED_COUNT = f"COUNT(SUM(x) FILTER (WHERE {NESTED_COUNT}), x)"

REFUSALS = {
    f"SELECT * FROM a WHERE EXISTS (SELECT 1 {MATCHING} HAVING COUNT(*) = 0)": "HAVING must be false for no rows",
    f"SELECT * FROM a LEFT JOIN LATERAL (SELECT COUNT(*) AS n {MATCHING}) AS l ON n > 0": "takes only ON TRUE",
    "SELECT (SELECT COUNT(*) FROM b WHERE y = a.x + x) FROM a": "only by equalities",
    "SELECT * FROM a ANTI JOIN b ON x = y": "WHERE NOT EXISTS",
    "SELECT * FROM a AS l SEMI JOIN b ON l.x = y": "WHERE EXISTS",
    "SELECT * FROM a, b WHERE x = 1": "sql:3:26: there are two columns x; write a.x or b.x",
    "SELECT * FROM a LEFT JOIN UNNEST(ARRAY[7]) AS u (y) USING (nope)": "takes only ON",
    "SELECT * FROM a WHERE STDDEV(x) > 0": "stddev is an aggregate",
    "SELECT LAG(x) FILTER (WHERE x > 1) OVER (ORDER BY x) FROM a": "FILTER are for aggregates",
    f"SELECT {NESTED_COUNT} FROM a": "cannot be inside another",
    "SELECT 1 + INTERVAL()": "takes 2 arguments",
    "SELECT FLOOR(CURRENT_TIMESTAMP, 1 TO DAY)": 'expected ")"',
    "SELECT JSON_VALUE('{}', '$.a' DEFAULT TRUE ON EMPTY DEFAULT FALSE ON ERROR)": "the same default",
    "VALUES (1), ROW()": "a row needs at least one value",
    "CREATE TABLE p (x INT, y INT) WITH ('connector' = 'print'); INSERT INTO p (x, x) VALUES (1, 2)": "there twice",
    "SET 'job.autoscaler.enabled' = 'yes'": "is not supported",
}


@pytest.mark.parametrize("query", ANSWERS, ids=range(len(ANSWERS)))
def test_answer(weir, query):
    rows = weir.json("sql", "-e", TABLES + query)["rows"]
    assert Counter(tuple(row.values()) for row in rows) == Counter(ANSWERS[query])


@pytest.mark.parametrize("query", REFUSALS, ids=range(len(REFUSALS)))
def test_refusal(weir, query):
    assert REFUSALS[query] in weir("sql", "-e", TABLES + query, expect=2).stderr
