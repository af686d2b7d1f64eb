"""Several jobs under random faults, for WEIR_SOAK_MINUTES. Run it with `scripts/test-fleet soak.py -s`."""

import os
import random
import re
import signal
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from fleet import WORKERS, check_counts, counting

SECONDS = float(os.environ.get("WEIR_SOAK_MINUTES", 30)) * 60
SEED = int(os.environ.get("WEIR_FIRST_SEED", 1))
JOBS = {"short": counting(2), "long": counting(60), "unique": "deduplicate: {key: [id], keep: 30s}"}
# How much more the last third may take than the second: a share, and an amount.
SLACK = {"megabytes": (0.15, 8), "descriptors": (0.15, 16), "stored_kilobytes": (0.5, 512)}


def bytes_under(folder):
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                total += os.path.getsize(f"{parent}/{name}")
    return total


def usage(fleet, names):
    used = {}
    for name in names:
        process = Path(f"/proc/{fleet.processes[name].pid}")
        used[name, "megabytes"] = int(re.search(r"VmRSS:\s+(\d+)", (process / "status").read_text())[1]) // 1024
        used[name, "descriptors"] = len(os.listdir(process / "fd"))
    used["w1", "stored_kilobytes"] = bytes_under(fleet.disk("w1")) // 1024
    objects = fleet.s3.s3.list_objects_v2(Bucket="lake", Prefix=f"{fleet.name}/jobs/")["Contents"]
    used["s3", "stored_kilobytes"] = sum(each["Size"] for each in objects) // 1024
    return used


def disturb(fleet, dice, victim):
    """Returns the fault's name, once it is over."""
    fault = dice.choice(["kill", "drain", "lose", "pause", "unplug", "one way", "drop", "rescale"])
    match fault:
        case "kill":
            fleet.kill(victim)
        case "drain":
            fleet.processes[victim].terminate()
            fleet.processes[victim].wait()
        case "lose":
            fleet.lose(victim)
        case "pause":
            fleet.processes[victim].send_signal(signal.SIGSTOP)
        case "unplug":
            fleet.hosts[victim].unplug()
        case "one way":
            fleet.hosts["w1"].stop_hearing(fleet.hosts[victim])
        case "drop":
            fleet.hosts["w1"].drop_packets(10)
        case "rescale":
            fleet("rescale", dice.choice(list(JOBS)), dice.randint(2, 5))
    time.sleep(dice.uniform(1, 10))
    fleet.mend()
    fleet.processes[victim].send_signal(signal.SIGCONT)
    if fault in ["kill", "drain", "lose"]:
        fleet.start(victim)
    return fault


def test_soak(fleet):
    dice = random.Random(SEED)
    for job, operator in JOBS.items():
        fleet.submit(job, operator, "2s")
    faults, samples = Counter(), [[], [], []]
    began = time.monotonic()
    while (third := int((time.monotonic() - began) * 3 / SECONDS)) < 3:
        # A leak shows only in a process that lives long. So w1 is never ended, nor the leader after the first third.
        leader, standby = fleet.await_whole()
        faults[disturb(fleet, dice, dice.choice([*WORKERS[1:], standby] + [leader] * (3 if third == 0 else 0)))] += 1
        leader, _ = fleet.await_whole()
        for job in JOBS:
            fleet.await_progress(job)
        samples[third].append({(name.replace(leader, "leader"), measure): amount
                               for (name, measure), amount in usage(fleet, ["w1", leader]).items()})
    print(dict(faults))

    check_counts(*fleet.finish("short"), 2)
    check_counts(*fleet.finish("long"), 60)
    events, unique = fleet.finish("unique")
    assert sorted(unique, key=lambda event: event["id"]) == events
    peaks = {key: [max(sample[key] for sample in third) for third in samples] for key in samples[0][0]}
    print(len(events), "rows in each job; the peaks of each third:", peaks)
    for (name, measure), (_, second, last) in peaks.items():
        assert last <= second * (1 + SLACK[measure][0]) + SLACK[measure][1], (name, measure)
