"""What the tests of several connectors share: a job's rows, its right answer, and faults."""

import os
import signal
from collections import Counter
from datetime import datetime, timedelta

from harness import canonical, eventually
from servers import new_name

EVENTS = "{id: bigint, k: string, ts: timestamp}"
COUNTS = "{key: [k], tumbling: 10s, aggregate: {n: count(*)}}"


def iso(seconds):
    return (datetime(2026, 1, 1) + timedelta(seconds=seconds)).isoformat(timespec="milliseconds") + "Z"


def events(count):
    return [{"id": i, "k": f"k{i * 7 % 13}", "ts": iso(i // 5)} for i in range(count)]


def counts(count):
    windows = Counter((event["k"], event["id"] // 50 * 10) for event in events(count))
    return canonical({"k": k, "window_start": iso(start), "window_end": iso(start + 10), "n": n}
                     for (k, start), n in windows.items())


def await_progress(weir, source):
    """Until a checkpoint has completed that has more rows than the one now."""
    weir.await_count(source, "read", eventually(lambda: weir.status().get("ledger"))[source]["read"] + 1)


def kill_process(weir, name):
    os.kill(eventually(lambda: weir.processes().get(name)), signal.SIGKILL)


def disturb(weir, source, server):
    """Kills a worker, the coordinator and the server, and rescales, with progress between them."""
    for fault in [lambda: weir("cluster", "kill-worker"), lambda: kill_process(weir, "coordinator"), server.restart,
                  lambda: weir("rescale", "job", 3), lambda: weir("cluster", "kill-worker")]:
        await_progress(weir, source)
        assert weir.status()["state"] != "FINISHED"
        fault()


def refusal(weir, job, name="job.yaml"):
    """What `check --connect` says, which `run` must say too."""
    weir.write(name, job)
    weir("check", name)
    error = weir("check", name, "--connect", expect=2).stderr
    assert len(error.splitlines()) == 1
    return error


def resume_without_input(weir, source, remove):
    """`source` has one row, which is removed once it is read. Another source keeps the job going."""
    weir.write("more.jsonl", "")
    weir.write("job.yaml", f"""
        checkpoint: {{interval: 50ms}}
        sources:
          src: {{schema: {{id: int}}, {source}}}
          more: {{connector: file, path: more.jsonl, watch: true, schema: {{id: int}}}}
        sinks:
          out: {{from: src, connector: file, path: out}}
          rest: {{from: more, connector: blackhole}}""")
    weir.start_cluster(1)
    weir("submit", "job.yaml")
    weir.await_count("src", "read", 1)

    def has_ended():
        weir("savepoint", "job", probe := new_name())
        return any(split["ended"] for node in weir.json("state", "inspect", probe)["nodes"]
                   for split in node.get("splits", []))

    eventually(has_ended)
    remove()
    weir("upgrade", "job", "job.yaml")
    weir("stop", "job", "--savepoint", "saved")
    for start in [["--from-savepoint", "saved"], []]:
        weir("submit", "job.yaml", *start)
        weir.append("more.jsonl", '{"id": 2}\n')
        await_progress(weir, "more")
        weir("stop", "job")
    assert weir.rows("out") == [{"id": 1}]
    assert "src: " in weir("submit", "job.yaml", "--fresh", expect=2).stderr
