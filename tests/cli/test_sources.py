"""Files that grow and rotate, standard input, and generated rows."""

import gzip
import json
import os
from collections import Counter
from datetime import datetime

from harness import eventually, lines_of


def copy_job(source):
    return f"""
        checkpoint: {{interval: 20ms}}
        sources: {{src: {{connector: file, schema: {{n: int}}, {source}}}}}
        sinks:
          out: {{from: src, connector: file, path: out}}
          bad: {{from: src.malformed, connector: file, path: bad}}"""


def numbers(*values):
    return lines_of({"n": n} for n in values)


def watch(weir, source):
    weir.write("job.yaml", copy_job(source))
    weir.start_cluster(2)
    weir("submit", "job.yaml")


def await_numbers(weir, count):
    eventually(lambda: len(weir.rows("out")) >= count)
    assert sorted(row["n"] for row in weir.rows("out")) == list(range(1, count + 1))


def test_appended_lines_are_read_once_they_end_and_across_a_crash(weir):
    weir.write("in.jsonl", numbers(1, 2, 3) + '{"n":')
    watch(weir, "path: in.jsonl, watch: true")
    await_numbers(weir, 3)
    weir("cluster", "kill-worker")
    weir.append("in.jsonl", "4}\nnonsense\n" + numbers(5))
    await_numbers(weir, 5)
    assert [(row["split"], row["position"]) for row in eventually(lambda: weir.rows("bad"))] == [("in.jsonl", 5)]


def test_rotation_loses_and_repeats_nothing_even_while_the_cluster_is_down(weir):
    log = weir.write("app.log", numbers(1))
    watch(weir, "path: app.log, format: json, watch: true")
    await_numbers(weir, 1)
    weir.append("app.log", numbers(2))
    log.rename(weir.folder / "app.log.1")
    weir.write("app.log", numbers(3))
    await_numbers(weir, 3)

    weir("cluster", "stop")
    weir.append("app.log", numbers(4))
    (weir.folder / "app.log.1").rename(weir.folder / "app.log.2")
    log.rename(weir.folder / "app.log.1")
    weir.write("app.log", numbers(5))
    weir.start_cluster(2)
    await_numbers(weir, 5)

    weir.write("app.log", numbers(6, 7))  # Emptied in place, as by logrotate's copytruncate.
    await_numbers(weir, 7)
    assert weir.rows("bad") == []


def test_every_new_file_is_read_once_whatever_its_age_or_name(weir):
    watch(weir, "path: in, format: csv, watch: new_files")
    for number, name in enumerate(["b.csv", "a.csv", "b.csv", "c.csv.gz"], 1):
        text = f"n\n{number}".encode()
        staged = weir.write("in/.staged", gzip.compress(text) if name.endswith(".gz") else text)
        os.utime(staged, (1000, 1000))
        staged.rename(weir.folder / "in" / name)
        await_numbers(weir, number)
    weir("cluster", "kill-worker")
    weir.write("in/d.csv", "n\n5\n")
    await_numbers(weir, 5)


def test_folders_and_globs_leave_out_hidden_files(weir):
    for number, name in enumerate(["a.jsonl", "x/b.jsonl", "x/y/c.jsonl", "_skipped.jsonl", ".x/d.jsonl"], 1):
        weir.write(f"in [1]/{name}", numbers(number))
    for path, count in [("in [1]", 3), ("in [1]/*.jsonl", 1), ("in*/**/[ab].jsonl", 2)]:
        weir.run(copy_job(f"path: '{path}'"))
        await_numbers(weir, count)


def test_malformed_rows_keep_their_lines_over_many_blocks(weir):
    bad = {7, 50_001, 199_999}
    weir.write("in.csv", "title\nn,s\n" + "".join(f'{"x" if n in bad else n},"a\nb"\n' for n in range(200_000)))
    assert weir.run(copy_job("path: in.csv"))["ledger"]["src"]["out"] == 200_000 - len(bad)
    assert [row["position"] for row in weir.rows("bad")] == [3 + 2 * n for n in sorted(bad)]


def test_standard_input_is_new_each_time(weir):
    weir.write("job.yaml", """
        sources: {s: {connector: stdin, schema: {n: int}}}
        sinks: {o: {from: s, connector: print}}""")
    for values in [(1, 2), (3,), ()]:
        printed = weir("run", "job.yaml", stdin=numbers(*values)).stdout
        assert [json.loads(line)["n"] for line in printed.splitlines()] == list(values)
    assert "stdin:2:" in weir("run", "job.yaml", stdin='{"n":1}\n{', expect=1).stderr


def test_datagen_has_the_set_skew_delays_and_duplicates_and_follows_its_seed(weir):
    job = """
        sources:
          src:
            connector: datagen
            seed: ${SEED}
            rows: 20000
            start: 1970-01-01
            step: 1s
            delays: {share: 0.2, up_to: 1m}
            duplicates: 0.1
            schema: {id: bigint, key: int, size: string, n: int, ts: timestamp}
            fields: {id: {sequence: 0}, key: {keys: 100, skew: 1}, size: {values: [S, M]}, n: {min: -1, max: 1}}
        sinks: {out: {from: src, connector: file, path: out}}"""
    runs = []
    for seed in [2, 1, 1]:
        weir.run(job, "--set", f"SEED={seed}")
        runs.append(weir.table("out"))
    assert runs[0] != runs[1] == runs[2]
    events = [json.loads(row) for row in set(runs[2])]
    assert len({event["id"] for event in events}) == len(events) and 17_700 < len(events) < 18_300
    delays = [event["id"] - datetime.fromisoformat(event["ts"]).timestamp() for event in events]
    assert 0.18 < sum(delay > 0 for delay in delays) / len(events) < 0.22 and 59 < max(delays) <= 60
    keys = Counter(event["key"] for event in events)
    assert set(keys) == set(range(100)) and keys[0] > 20 * keys[99]
    assert {(event["size"], event["n"]) for event in events} == {(size, n) for size in "SM" for n in (-1, 0, 1)}


def test_datagen_fills_a_decimal_of_many_places_with_ordinary_numbers(weir):
    weir.run("""
        sources:
          src: {connector: datagen, rows: 200, schema: {d: "decimal(38,18)"}, fields: {d: {min: 1, max: 500}}}
        sinks: {out: {from: src, connector: file, path: out}}""")
    values = [row["d"] for row in weir.rows("out")]
    assert 1 <= min(values) < 100 and 400 < max(values) <= 500
