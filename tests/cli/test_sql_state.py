"""What SQL operators keep, and what they let go."""

import os
import random
import signal
from collections import Counter

from harness import canonical, eventually, lines_of


def table(name, columns, more=""):
    return (f"CREATE TABLE {name} ({columns}) "
            f"WITH ('connector' = 'filesystem', 'path' = '{name}', 'format' = 'json'{more});")


def stored_kinds(weir, savepoint, node):
    return Counter(entry["kind"] for entry in weir.json("state", "inspect", savepoint, node)["entries"])


def test_large_distinct_counts_are_exact_through_a_kill_and_a_rescale(weir):
    draw = random.Random(1)
    rows = [{"k": min(draw.randrange(40), 3) if n % 50 else n, "v": draw.randrange(3000),
             "s": f"s{draw.randrange(900)}"} for n in range(30_000)]
    weir.write("job.sql", f"""
        SET 'execution.checkpointing.interval' = '50ms';
        {table("t", "k INT, v INT, s STRING", ", 'watch' = 'true'")}
        {table("plain", "k INT, a BIGINT, b BIGINT, c BIGINT, last STRING")}
        {table("revised", "odd BIGINT, n BIGINT")}
        INSERT INTO plain SELECT k, COUNT(DISTINCT v), COUNT(DISTINCT v) FILTER (WHERE s < 's3'), COUNT(DISTINCT s),
          MAX(s) FROM t GROUP BY k;
        INSERT INTO revised SELECT MOD(n, 2), COUNT(DISTINCT v / 2)
          FROM (SELECT v, COUNT(*) AS n FROM t GROUP BY v) GROUP BY MOD(n, 2)""")

    def add_and_compare(end):
        weir.append("t", lines_of(rows[end - 10_000:end]))
        groups = {row["k"]: [] for row in rows[:end]}
        for row in rows[:end]:
            groups[row["k"]].append(row)
        plain = canonical({"k": k, "a": len({row["v"] for row in own}), "c": len({row["s"] for row in own}),
                           "b": len({row["v"] for row in own if row["s"] < "s3"}), "last": max(row["s"] for row in own)}
                          for k, own in groups.items())
        counts = Counter(row["v"] for row in rows[:end])
        revised = canonical({"odd": odd, "n": len({v // 2 for v, n in counts.items() if n % 2 == odd})}
                            for odd in (0, 1))
        eventually(lambda: weir.status()["ledger"].get("t", {}).get("read") == end
                   and (weir.table("plain"), weir.table("revised")) == (plain, revised))

    weir.write("t", "")
    weir.start_cluster(2, "--memory", "4MB")
    weir("submit", "job.sql", "--parallelism", 2)
    add_and_compare(10_000)
    os.kill(weir.processes()["w1"], signal.SIGKILL)
    add_and_compare(20_000)
    weir("rescale", "job", 5)
    add_and_compare(30_000)
    weir("savepoint", "job", "saved")
    assert stored_kinds(weir, "saved", "plain:groups")["distinct_value"] > 3000


def test_join_keeps_no_rows_for_an_input_that_has_ended(weir):
    def script(shops):
        return f"""SET 'execution.checkpointing.interval' = '50ms';
            {table("orders", "id INT, shop INT", ", 'watch' = 'true'")}
            {table("shops", "shop INT, town STRING")} {table("more", "shop INT, town STRING")}
            {table("joined", "id INT, town STRING")}
            INSERT INTO joined SELECT id, town FROM orders LEFT JOIN {shops} AS s USING (shop)"""
    weir.write("shops", lines_of([{"shop": 1, "town": "Ely"}]))
    weir.write("more", lines_of([{"shop": 2, "town": "Rye"}]))
    weir.write("orders", "")
    weir.write("job.sql", script("shops"))
    weir.start_cluster(1)
    weir("submit", "job.sql")
    weir.await_count("shops", "read", 1)
    checkpoints = weir.status()["checkpoints"]
    eventually(lambda: weir.status()["checkpoints"] > checkpoints + 1)
    weir.append("orders", lines_of([{"id": 1, "shop": 1}, {"id": 2, "shop": 2}]))
    eventually(lambda: weir.table("joined") == canonical([{"id": 1, "town": "Ely"}, {"id": 2, "town": None}]))
    weir("stop", "job", "--savepoint", "saved")
    assert stored_kinds(weir, "saved", "joined:join") == {"right": 1}

    weir.write("job.sql", script("(SELECT * FROM shops UNION ALL SELECT * FROM more)"))
    weir("submit", "job.sql", "--from-savepoint", "saved")
    assert "joined:join: its right input had ended" in weir.json("wait", "job", expect=1)["error"]


def test_long_lists_of_a_join_take_retractions_and_a_rescale(weir):
    draw = random.Random(2)
    weir.write("job.sql", f"""
        SET 'execution.checkpointing.interval' = '50ms';
        {table("moves", "id INT, k INT, pad STRING", ", 'watch' = 'true'")}
        {table("names", "k INT, name STRING", ", 'watch' = 'true'")}
        {table("joined", "id INT, size INT, name STRING")}
        INSERT INTO joined SELECT id, CHAR_LENGTH(pad), name
        FROM (SELECT id, MAX(k) AS k, MAX(pad) AS pad FROM moves GROUP BY id) LEFT JOIN names USING (k)""")
    places, names = {}, {}

    def move_and_compare(ids, k, name=None):
        places.update((id, max(k, places.get(id, k))) for id in ids)
        weir.append("moves", lines_of({"id": id, "k": k, "pad": "x" * (id % 500)} for id in ids))
        if name:
            names[name[0]] = name[1]
            weir.append("names", lines_of([{"k": name[0], "name": name[1]}]))
        expected = canonical({"id": id, "size": id % 500, "name": names.get(k)} for id, k in places.items())
        eventually(lambda: weir.table("joined") == expected)

    weir.write("moves", "")
    weir.write("names", "")
    weir.start_cluster(2, "--memory", "4MB")
    weir("submit", "job.sql")
    move_and_compare(range(3000), 0)
    move_and_compare([*range(1000), *draw.sample(range(3000), 1000)], 1)
    weir("rescale", "job", 3)
    move_and_compare(draw.sample(range(3000), 500), 2, (0, "zero"))
    move_and_compare(range(3000), 1, (1, "one"))
    move_and_compare([0], 3, (2, "two"))
    weir("savepoint", "job", "saved")
    assert stored_kinds(weir, "saved", "joined:join") == {"left": 3000, "right": 3}


def test_long_lists_of_an_interval_join_give_each_row_once(weir):
    weir.write("l", lines_of({"id": id, "pad": "x" * 200} for id in range(5000)))
    weir.write("r", lines_of({"id": id} for id in range(0, 5000, 700)))
    timed = "ts AS TO_TIMESTAMP_LTZ(id, 0), WATERMARK FOR ts AS ts"
    weir.write("job.sql", f"""
        {table("l", f"id BIGINT, pad STRING, {timed}", ", 'rate' = '20000'")}
        {table("r", f"id BIGINT, {timed}", ", 'rate' = '40'")}
        {table("joined", "id BIGINT, size INT, later BIGINT")}
        INSERT INTO joined SELECT l.id, CHAR_LENGTH(pad), r.id
        FROM l LEFT JOIN r ON r.ts BETWEEN l.ts AND l.ts + INTERVAL '5' MINUTE""")
    weir("run", "job.sql")
    assert weir.table("joined") == canonical(
        {"id": id, "size": 200, "later": id + -id % 700 if -id % 700 <= 300 and id <= 4900 else None}
        for id in range(5000))
