"""Draws tables and queries from a seed, each query in Weir's dialect and in SQLite's.

Every query gives the columns a, b and s, so any can be the input of any other. In a template, «x¦y» is x for Weir and y
for SQLite, where a time is a number of seconds.
"""

import json
import random
import re
import sqlite3

from harness import canonical, lines_of

COLUMNS = "a BIGINT, b BIGINT, s STRING"
ORDERS = ["a, b, s", "b DESC, a, s", "s DESC NULLS FIRST, b NULLS LAST, a"]
AGGREGATES = ["COUNT(*)", "COUNT(b)", "SUM(b)", "MIN(b)", "MAX(b)", "«AVG(b)¦SUM(b) / COUNT(b)»"]
JOINS = ["JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN"]
BOTH = "SELECT COALESCE(l.a, r.a) AS a, COALESCE(l.b, 7) - COALESCE(r.b, 3) AS b, r.s AS s"


def span(seconds):
    return f"«INTERVAL '{seconds}' SECOND¦{seconds}»"


def seconds(time):
    return f"«CAST(EXTRACT(EPOCH FROM {time}) AS BIGINT)¦{time}»"


class DrawnSql:
    def __init__(self, weir, seed, rows=60):
        self.weir = weir
        self.draw = random.Random(seed)
        self.rows = rows
        self.database = sqlite3.connect(":memory:")
        self.database.execute("CREATE TABLE steps AS WITH RECURSIVE s(n) AS (VALUES (0) UNION SELECT n + 1 FROM s "
                              "WHERE n < 9) SELECT n FROM s")
        for name in ("t", "u"):
            self.write_events(name)
        self.write_changes("c")

    def pick(self, *choices):
        return self.draw.choice(choices)

    def row(self):
        return {"a": self.pick(None, *range(6)), "b": self.pick(None, *range(-3, 9)), "s": self.pick(None, *"xyz")}

    def write_events(self, name):
        """No two rows have one time, and none is more than 20 s out of order."""
        times = sorted(self.draw.sample(range(100, 100 + 3 * self.rows), self.rows))
        times.sort(key=lambda time: time + self.draw.randrange(20))
        rows = [{**self.row(), "second": time} for time in times]
        for part in range(2):
            self.weir.write(f"{name}/{part}.jsonl", lines_of(rows[part::2]))
        self.database.execute(f"CREATE TABLE {name} (a, b, s, ts)")
        self.database.executemany(f"INSERT INTO {name} VALUES (:a, :b, :s, :second)", rows)

    def write_changes(self, name):
        table, changes = [], []
        for _ in range(self.rows):
            op = self.pick("c", "c", "u", "d") if table else "c"
            before = table.pop(self.draw.randrange(len(table))) if op != "c" else None
            table += [self.row()] if op != "d" else []
            changes.append({"op": op, "before": before, "after": table[-1] if op != "d" else None})
        self.weir.write(f"{name}/0.jsonl", lines_of(changes))
        self.database.execute(f"CREATE TABLE {name} (a, b, s)")
        self.database.executemany(f"INSERT INTO {name} VALUES (:a, :b, :s)", table)

    def condition(self):
        return self.pick("a > 1", "b <> 2", "s = 'x' OR b < 4", "a IS NOT NULL", "NOT (b BETWEEN 1 AND 3)",
                         "s IN ('x', 'y') AND a < 5", "a + b > 2")

    def aggregate(self):
        return self.pick(*AGGREGATES, "COUNT(DISTINCT b)", "SUM(DISTINCT b)", "MAX(b) - MIN(a)",
                         f"COUNT(*) FILTER (WHERE {self.condition()})")

    def windowed(self, table, shape):
        """The table's rows, each with the bounds of a window that it is in."""
        step, size = shape[1:]
        head = f"«TABLE({shape[0]}(TABLE {table}{' PARTITION BY a' * (shape[0] == 'SESSION')}, DESCRIPTOR(ts), "
        spans = ", ".join(f"INTERVAL '{each}' SECOND" for each in ([size] if step == size else [step, size]))
        bounds = {
            "TUMBLE": f"ts / {size} * {size} AS window_start, ts / {size} * {size} + {size} AS window_end FROM {table}",
            "HOP": f"(ts / {step} - n) * {step} AS window_start, (ts / {step} - n) * {step} + {size} AS window_end "
                   f"FROM {table}, steps WHERE (ts / {step} - n) * {step} + {size} > ts",
            "CUMULATE": f"ts / {size} * {size} AS window_start, ts / {size} * {size} + (n + 1) * {step} AS window_end "
                        f"FROM {table}, steps WHERE (n + 1) * {step} BETWEEN ts % {size} + 1 AND {size}",
            "SESSION": f"MIN(ts) OVER w AS window_start, MAX(ts) OVER w + {size} AS window_end FROM ("
                       "SELECT *, TOTAL(starts) OVER (PARTITION BY a ORDER BY ts) AS session FROM ("
                       f"SELECT *, ts - LAG(ts) OVER (PARTITION BY a ORDER BY ts) > {size} AS starts FROM {table})) "
                       "WINDOW w AS (PARTITION BY a, session)",
        }
        return f"{head}{spans}))¦(SELECT a, b, s, ts, {bounds[shape[0]]})»"

    def by_time(self):
        shape = self.pick(("TUMBLE", 20, 20), ("HOP", 10, 30), ("HOP", 10, 25), ("CUMULATE", 10, 40), ("SESSION", 9, 9))
        table, end, time = self.pick("t", "u"), seconds("window_end"), seconds("ts")
        windows = self.windowed(table, shape)
        where = self.pick("", f"WHERE {self.condition()}")
        counts = (f"SELECT a, window_start, window_end, {self.aggregate()} AS b, MAX(s) AS s FROM {windows} {where} "
                  "GROUP BY a, window_start, window_end")
        frame = self.pick("", "ROWS BETWEEN 2 PRECEDING AND CURRENT ROW", "ROWS UNBOUNDED PRECEDING",
                          f"RANGE BETWEEN {span(25)} PRECEDING AND CURRENT ROW")
        function = self.pick(*AGGREGATES[:-1]) if frame else self.pick("LAG(b)", "LAG(b, 2, -1)", "ROW_NUMBER()")
        near = f"r.ts BETWEEN l.ts - {span(self.pick(0, 5, 30))} AND l.ts + {span(self.pick(0, 10))}"
        same = "l.a = r.a AND l.window_start = r.window_start AND l.window_end = r.window_end"
        kept = self.pick("JOIN", "LEFT JOIN")
        return self.pick(
            f"SELECT a + {end} AS a, b, s FROM ({counts})",
            f"SELECT {seconds('window_start')} AS a, {self.aggregate()} AS b, s FROM {windows} {where} "
            "GROUP BY s, window_start, window_end",
            f"SELECT {end} + n AS a, b, s FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY window_start, window_end "
            f"ORDER BY b DESC, a) AS n FROM ({counts})) WHERE n <= 2",
            f"SELECT a, {time} AS b, s FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY window_start, window_end, a "
            f"ORDER BY ts {self.pick('', 'DESC')}) AS n FROM {windows}) WHERE n = 1",
            f"{BOTH} FROM (SELECT * FROM {windows}) l {self.pick(*JOINS)} "
            f"(SELECT * FROM {self.windowed('u', shape)} {where}) r ON {same}",
            f"{BOTH} FROM t l {self.pick(*JOINS)} u r ON l.a = r.a AND {near} {self.pick('', 'AND l.b < r.b')}",
            f"SELECT a, b, s FROM t l WHERE {self.pick('', 'NOT')} EXISTS "
            f"(SELECT * FROM u r WHERE l.a = r.a AND {near})",
            f"{BOTH} FROM t l {kept} u «FOR SYSTEM_TIME AS OF l.ts¦» r ON l.a = r.a "
            "«¦AND r.ts = (SELECT MAX(ts) FROM u WHERE a = l.a AND ts <= l.ts)»",
            f"{BOTH} FROM (SELECT *«, PROCTIME() AS arrived¦» FROM t) l {kept} u «FOR SYSTEM_TIME AS OF l.arrived¦» r "
            "ON l.a = r.a AND l.b > r.b",
            f"SELECT a, {function} OVER ({self.pick('', 'PARTITION BY a')} ORDER BY ts {frame}) AS b, s "
            f"FROM {table} {where}",
            f"SELECT a, b, s FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY a, s ORDER BY ts {self.pick('', 'DESC')}) "
            f"AS n FROM {table} {where}) WHERE n = 1",
        )

    def query(self, depth):
        if depth == 0:
            return self.pick(self.by_time(), self.by_time(), f"SELECT a, b, s FROM {self.pick('t', 'u', 'c', 'c')}")
        rows, other = f"({self.query(depth - 1)})", f"({self.query(self.draw.randrange(depth))})"
        aggregate, order, negation = self.aggregate(), self.pick(*ORDERS), self.pick("", "NOT")
        partition = self.pick("", "PARTITION BY a", "PARTITION BY s")
        function, frame = self.pick(
            (self.pick(*AGGREGATES[:-1]), self.pick("", "ROWS BETWEEN 1 PRECEDING AND CURRENT ROW")),
            (self.pick("LAG(b)", "LEAD(b)", "RANK()", "DENSE_RANK()"), ""))
        distinct = f"(SELECT DISTINCT * FROM {rows})"
        return self.pick(
            f"SELECT b AS a, CASE WHEN {self.condition()} THEN a % 3 ELSE -b END AS b, s FROM {rows}",
            f"SELECT * FROM {rows} WHERE {self.condition()}",
            f"SELECT DISTINCT a, b % 2 AS b, s FROM {rows}",
            f"SELECT a, {aggregate} AS b, MIN(s) AS s FROM {rows} GROUP BY a {self.pick('', 'HAVING COUNT(*) > 2')}",
            f"SELECT COUNT(*) AS a, {aggregate} AS b, MAX(s) AS s FROM {rows}",
            f"«SELECT a, COUNT(b) AS b, s FROM ¦WITH r{depth} AS »{rows} «GROUP BY GROUPING SETS ((a, s), (s))¦"
            f"SELECT a, COUNT(b) AS b, s FROM r{depth} GROUP BY a, s "
            f"UNION ALL SELECT NULL, COUNT(b), s FROM r{depth} GROUP BY s»",
            f"{BOTH} FROM {distinct} l {self.pick(*JOINS)} {other} r ON l.a = r.a "
            + self.pick("AND l.s = r.s", "AND l.b < r.b", "AND l.b = r.b AND r.s <> 'x'", "AND l.b = 1")
            + self.pick("", " WHERE l.b > 0", " WHERE r.b IS NULL"),
            f"SELECT * FROM {rows} WHERE a {negation} IN (SELECT b FROM {other} WHERE {self.condition()})",
            f"SELECT * FROM {rows} l WHERE {negation} EXISTS (SELECT 1 FROM {other} r WHERE r.a = l.a AND r.b > l.b)",
            f"SELECT a, (SELECT {self.pick('COUNT(*)', 'MAX(b)')} FROM {other} r WHERE r.a = l.a) AS b, s "
            f"FROM {rows} l",
            f"SELECT * FROM {rows} WHERE b >= (SELECT MIN(b) + 2 FROM {other})",
            f"SELECT * FROM {rows} {self.pick('UNION', 'UNION ALL', 'EXCEPT', 'INTERSECT')} SELECT * FROM {other}",
            f"SELECT a, {self.pick('b', 'b + n')} AS b, s FROM (SELECT *, ROW_NUMBER() OVER ({partition} "
            f"ORDER BY {order}) AS n FROM {rows}) WHERE n {self.pick('= 1', '<= 3', '< 3', '= 2')}",
            f"SELECT * FROM (SELECT * FROM {rows} ORDER BY {order} LIMIT 5 {self.pick('', 'OFFSET 2')})",
            f"SELECT a, {function} OVER ({partition} ORDER BY {order} {frame}) AS b, s FROM {rows}",
        )

    def job(self, queries, rate):
        """A rate spreads the rows over many batches, so that results are taken back."""
        files = f"'connector' = 'filesystem', 'rate' = '{rate}', 'path' ="
        script = [f"CREATE TABLE c ({COLUMNS}) WITH ({files} 'c', 'format' = 'debezium-json')"]
        script += [f"CREATE TABLE {name} ({COLUMNS}, `second` BIGINT, ts AS TO_TIMESTAMP_LTZ(`second`, 0), "
                   f"WATERMARK FOR ts AS ts - INTERVAL '20' SECOND) WITH ({files} '{name}', 'format' = 'json')"
                   for name in ("t", "u")]
        for number, query in enumerate(queries):
            script += [f"CREATE TABLE q{number} ({COLUMNS}) "
                       f"WITH ('connector' = 'filesystem', 'path' = 'out/{number}', 'format' = 'json')",
                       f"INSERT INTO q{number} {spell(query, 1)}"]
        return ";\n".join(script)

    def check(self, queries):
        answered = 0
        for number, query in enumerate(queries):
            expected = canonical(dict(zip("abs", row)) for row in self.database.execute(spell(query, 2)))
            assert self.weir.table(f"out/{number}") == expected, json.dumps(spell(query, 1))
            answered += bool(expected)
        assert answered > len(queries) / 2


def spell(template, dialect):
    return re.sub("«(.*?)¦(.*?)»", lambda both: both[dialect], template)
