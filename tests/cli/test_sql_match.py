"""MATCH_RECOGNIZE finds what Python's regular expressions find in the same rows."""

import random
import re

import pytest
from harness import canonical, eventually, lines_of

QUANTIFIERS = ["", "", "+", "*", "?", "{2}", "{1,3}", "{2,}", "+?", "*?"]
SKIPS = ["TO NEXT ROW", "PAST LAST ROW", "TO FIRST C", "TO LAST C"]


def expected(rows, regex, skip, within):
    for key in {row["k"] for row in rows}:
        own = sorted((row for row in rows if row["k"] == key), key=lambda row: row["t"])
        start = 0
        while start < len(own):
            near = [row for row in own[start:] if row["t"] - own[start]["t"] < within]
            match = re.match(regex, "".join(row["letter"] for row in near))
            if match:
                yield {"k": key, "began": near[0]["t"], "bs": len(match[2]), "ended": near[match.end() - 1]["t"]}
            start += dict(zip(SKIPS, [1, match.end(), match.start(3), match.end() - 1]))[skip] if match else 1


@pytest.mark.parametrize("seed", range(2))
def test_drawn_patterns_through_a_kill_and_a_rescaling(weir, seed):
    draw = random.Random(seed)
    rows = [{"k": draw.randrange(4), "t": time, "letter": draw.choice("xxyz")} for time in range(600)]
    weir.write("in.jsonl", lines_of(sorted(rows, key=lambda row: row["t"] + draw.randrange(10))))
    script = ["""SET 'execution.checkpointing.interval' = '50ms';
        CREATE TABLE t (k INT, t BIGINT, letter STRING, ts AS TO_TIMESTAMP_LTZ(t, 0),
                        WATERMARK FOR ts AS ts - INTERVAL '10' SECOND)
        WITH ('connector' = 'filesystem', 'path' = 'in.jsonl', 'format' = 'json', 'rate' = '300')"""]
    answers = []
    for number in range(20):
        letters = [draw.choice(["x", "y", "xy", "yz", "xyz"]) for _ in "ABC"]
        counts = [draw.choice(["", "+", "{1,2}", "+?"]), draw.choice(QUANTIFIERS), draw.choice(["", "+", "{2}"])]
        skip, within = draw.choice(SKIPS), draw.choice([15, 40, 10_000])
        definitions = ", ".join(f"{name} AS POSITION({name}.letter IN '{own}') > 0"
                                for name, own in zip("ABC", letters))
        script.append(f"""
            CREATE TABLE m{number} WITH ('connector' = 'filesystem', 'path' = 'out/{number}', 'format' = 'json') AS
            SELECT * FROM t MATCH_RECOGNIZE (
              PARTITION BY k ORDER BY ts MEASURES FIRST(A.t) AS began, COUNT(B.t) AS bs, LAST(C.t) AS ended
              AFTER MATCH SKIP {skip} PATTERN (A{counts[0]} B{counts[1]} C{counts[2]})
              {f"WITHIN INTERVAL '{within}' SECOND" if within < 100 else ""} DEFINE {definitions})""")
        regex = "".join(f"([{own}]{count})" for own, count in zip(letters, counts))
        answers.append(canonical(expected(rows, regex, skip, within)))
    weir.write("job.sql", ";\n".join(script))
    weir.keep_running("job.sql")
    weir.start_cluster(2)
    weir("submit", "job.sql")
    weir.await_count("t", "read", 100)
    weir("cluster", "kill-worker")
    eventually(lambda: weir.status()["restarts"])
    weir("rescale", "job", 3)
    weir("upgrade", "job", "job.sql", "--set", "KEEP=false")
    weir("wait", "job")
    assert sum(map(len, answers)) > 300
    for number, answer in enumerate(answers):
        assert weir.table(f"out/{number}") == answer, script[number + 1]


def test_conditions_see_earlier_rows_and_running_aggregates(weir):
    weir.write("in.jsonl", lines_of({"t": t, "price": price} for t, price in enumerate([9, 7, 4, 8, 6, 5, 1, 3])))
    rows = weir.json("sql", "-e", """
        CREATE TABLE t (t BIGINT, price INT, ts AS TO_TIMESTAMP_LTZ(t, 0), WATERMARK FOR ts AS ts)
        WITH ('connector' = 'filesystem', 'path' = 'in.jsonl', 'format' = 'json');
        SELECT * FROM t MATCH_RECOGNIZE (
          ORDER BY ts MEASURES S.price AS high, LAST(D.price) AS low, SUM(D.price) AS total AFTER MATCH SKIP TO LAST U
          PATTERN (S D+ U)
          DEFINE D AS D.price < COALESCE(LAST(D.price, 1), S.price) AND COUNT(D.price) < 4,
                 U AS U.price > PREV(U.price))
        """)["rows"]
    assert rows == [{"high": 9, "low": 4, "total": 11}, {"high": 8, "low": 1, "total": 12}]
