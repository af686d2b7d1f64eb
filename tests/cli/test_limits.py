"""What happens when a sink is slow, and when memory or the disk runs out."""

import subprocess
import sys
import time

import pytest
from harness import BINARY, SANITIZED, eventually, peak_megabytes


def test_slow_sink_slows_the_source_and_memory_stays_flat(weir):
    weir.write("job.yaml", """
        sources: {events: {connector: datagen, splits: 2, schema: {id: bigint}, fields: {id: {sequence: 0}}}}
        operators: {pairs: {from: events, window: {key: id, count: 1, aggregate: {n: count(*)}}}}
        sinks: {out: {from: pairs, connector: print}}""")
    run = weir.start("run", "job.yaml", "--workers", 2)

    def rows_read_at_standstill():
        before = weir.status().get("live", {}).get("events", {}).get("read")
        time.sleep(1)
        return before and before == weir.status()["live"]["events"]["read"] and before

    def peak():
        return max(peak_megabytes(pid) for pid in weir.processes().values())

    stalled_at = eventually(rows_read_at_standstill)
    first_peak = peak()
    assert stalled_at < 1_000_000
    taken = run.stdout.read(20 << 20).count(b"\n")
    assert stalled_at < eventually(rows_read_at_standstill) < taken + 1_000_000
    assert SANITIZED or peak() < first_peak + 30


KEYS = 100_000 if SANITIZED else 1_000_000


@pytest.mark.parametrize("shape, windows", [("sliding: {size: 2d, every: 1d}", 2), ("session: 1d", 1)])
def test_state_many_times_the_memory_budget_gives_the_right_answer(weir, shape, windows):
    weir.write("job.yaml", f"""
        sources:
          events:
            connector: datagen
            rows: {2 * KEYS}
            start: 2026-01-01
            schema: {{id: bigint, ts: timestamp, k: {{expr: id % {KEYS}}}}}
            fields: {{id: {{sequence: 0}}}}
            time: {{column: ts}}
        operators:
          w:
            from: events
            window: {{key: k, {shape}, aggregate: {{n: count(distinct id), total: sum(id), top: max(id)}}}}
          wrong: {{from: w, filter: "n <> 2 or total <> 2 * k + {KEYS} or top <> k + {KEYS}"}}
        sinks: {{out: {{from: wrong, connector: blackhole}}}}""")
    weir.start_cluster(1, "--memory", "4MB" if SANITIZED else "16MB")
    weir("submit", "job.yaml")
    summary = weir.json("wait", "job")
    assert summary["restarts"] == 0
    assert summary["ledger"]["wrong"] == {"in": windows * KEYS, "out": 0, "filtered": windows * KEYS, "errors": 0}
    spilling = peak_megabytes(weir.processes()["w1"])
    weir("cluster", "stop")
    weir.start_cluster(1, "--memory", "4GB")
    weir("submit", "job.yaml", "--fresh")
    assert weir.json("wait", "job")["ledger"] == summary["ledger"]
    assert SANITIZED or spilling < 0.7 * peak_megabytes(weir.processes()["w1"])


# In a mount namespace of its own, the folder "small" is a disk of 3 MB that is nearly full. The first run has no
# end in reach, as a job frees its state when it ends, and a slow checkpoint could miss it all.
FULL_DISK = """
mount -t tmpfs -o size=3m tmpfs small
head -c 2700k /dev/zero >small/filler
"$0" run job.yaml "$@" --set ROWS=1000000000 2>first.log && exit 1
rm small/filler
mount -o remount,size=100m small
"$0" run job.yaml "$@" >second.log 2>&1
cp -r small copied
"""


@pytest.mark.parametrize("flags, out", [
    (["--set", "OUT=small/out"], "copied/out"),
    (["--set", "OUT=out", "--state-dir", "small"], "out"),
])
def test_full_disk_is_named_and_the_job_resumes_once_there_is_room(weir, flags, out):
    (weir.folder / "small").mkdir()
    namespace = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run([*namespace, "mount", "-t", "tmpfs", "tmpfs", "small"], cwd=weir.folder).returncode != 0:
        pytest.skip("this machine lets no process mount a disk of its own")
    weir.write("job.yaml", """
        checkpoint: {interval: 20ms}
        restart: {attempts: 2, max_delay: 10ms}
        sources:
          events:
            {connector: datagen, rows: "${ROWS:-40000}", rate: 40000, schema: {id: bigint}, fields: {id: {sequence: 0}}}
        operators:
          # Digests do not compress, so the disk is full well before row 40,000.
          keyed: {from: events, select: {id: id, digest: "md5(cast(id as string))"}}
          once: {from: keyed, deduplicate: {key: digest, keep: forever}}
        sinks: {out: {from: once, connector: file, path: "${OUT}"}}""")
    done = subprocess.run([*namespace, "sh", "-ec", FULL_DISK, BINARY, *flags], cwd=weir.folder)
    logs = "".join(log.read_text() for log in sorted(weir.folder.glob("*.log")))
    print(logs, file=sys.stderr)
    assert done.returncode == 0
    assert "No space left on device" in (weir.folder / "first.log").read_text()
    assert sorted(row["id"] for row in weir.rows(out)) == list(range(40000))


def test_line_of_16_mib_is_read_and_a_longer_one_is_refused(weir):
    job = "{sources: {s: {connector: file, path: in.jsonl, schema: {a: int}}}, sinks: {o: {from: s, connector: print}}}"
    line = '{"a":1,"b":"%s"}' % ("x" * ((16 << 20) - 14))
    weir.write("in.jsonl", f'{{"a":0}}\n{line}\n')
    assert weir.run(job)["ledger"]["s"]["out"] == 2
    weir.write("in.jsonl", f'{{"a":0}}\n{line}    \n')
    assert weir.run(job, expect=1)["error"] == "in.jsonl:2: the line is longer than the limit of 16 MiB"
