"""Each example does what its README says, and gives the right answer under kills and a rescale."""

import csv
import importlib
import math
import os
import random
import re
import signal
import subprocess
import sys
from collections import defaultdict
from datetime import datetime, timedelta
from itertools import pairwise
from pathlib import Path

import cloudpickle
import pytest
from harness import ROOT, canonical, eventually

import weir

EXAMPLES = ROOT / "examples" / "python"
START = datetime(2026, 1, 1)
ROWS = 6000
RATE = 2000


@pytest.fixture
def example(monkeypatch):
    def load(name):
        monkeypatch.syspath_prepend(EXAMPLES)
        cloudpickle.register_pickle_by_value(module := importlib.import_module(name))
        return module

    return load


def printed_by(script):
    return subprocess.run([sys.executable, script], stdout=subprocess.PIPE, text=True, check=True).stdout


def stamp(millis):
    return (START + timedelta(milliseconds=millis)).isoformat(timespec="milliseconds") + "Z"


def write_csv(name, header, rows):
    with open(name, "w", newline="") as file:
        csv.writer(file).writerows([header, *rows])


def disturbed(cli, build, source):
    """The job's source is watched, so it cannot end before all has happened to it. It is then drained."""
    job = weir.Job(parallelism=2, checkpoint={"interval": "100ms"})
    build(job, watch=True, rate=RATE).sink("file", path="out")
    cli.start_cluster(2)
    running = job.submit()
    for quarter, victim in enumerate(["w1", None, "coordinator"], 1):
        cli.await_count(source, "read", ROWS * quarter // 5)
        if victim:
            restarts = running.status()["restarts"]
            os.kill(eventually(lambda: cli.processes().get(victim)), signal.SIGKILL)
            eventually(lambda: cli.status().get("restarts", 0) > restarts and cli.status().get("state") == "RUNNING")
        else:
            assert running.rescale(3)["parallelism"] == 3
    cli.await_count(source, "read", ROWS)
    running.savepoint("saved")
    assert running.stop(drain=True)["restarts"] >= 2 and os.listdir("saved")
    return cli.table("out")


def test_card_fraud(cli, example):
    assert printed_by(EXAMPLES / "card_fraud.py").splitlines() == [
        "10:00:40 c3 paid 1.00 and then 900.00", "10:00:50 c1 paid 0.50 and then 640.00",
        "10:05:30 c5 paid 1.50 and then 300.00"]
    draw = random.Random(1)
    payments = [(f"c{draw.randrange(60)}", draw.choice([1, 2, 3, 50, 300, 600]), 500 * n + 1) for n in range(ROWS)]
    rules = [(draw.randint(1, 3), draw.choice([250, 500]), 200_000 * n) for n in range(15)]
    arrived = sorted(payments, key=lambda payment: payment[2] + draw.randrange(30_000))
    write_csv("payments.csv", ["card", "amount", "ts"], [(card, amount, stamp(at)) for card, amount, at in arrived])
    write_csv("rules.csv", ["small", "large", "ts"], [(small, large, stamp(at)) for small, large, at in rules])
    notable = defaultdict(list)
    for card, amount, at in payments:
        small, large, _ = rules[at // 200_000]
        if not small < amount < large:
            notable[card].append((amount <= small, float(amount), at))
    expected = [{"card": card, "small": first[1], "large": second[1], "ts": stamp(second[2])}
                for card, own in notable.items() for first, second in pairwise(own)
                if first[0] and not second[0] and second[2] - first[2] < 60_000]
    find_fraud = example("card_fraud").find_fraud
    assert len(expected) > 100
    assert disturbed(cli, lambda job, **paced: find_fraud(job, Path(), **paced), "payments") == canonical(expected)


def test_stream_to_sql(cli, example):
    assert printed_by(EXAMPLES / "stream_to_sql.py") == "10:01 /search went from 110 to 500 ms\n"
    draw = random.Random(2)
    requests = [(f"/p{draw.randrange(20)}", int(draw.expovariate(0.01)), 400 * n + draw.randrange(4000))
                for n in range(ROWS - 1)]
    write_csv("log.csv", ["text", "ts"], [("started", stamp(0))] + [(f"GET {page}?x=1 {millis}", stamp(at))
                                                                    for page, millis, at in requests])
    minutes = defaultdict(list)
    for page, millis, at in sorted(requests):
        minutes[page, at // 60_000].append(millis)
    medians = [(*key, (own[len(own) // 2] + own[~(len(own) // 2)]) / 2) for key, own in sorted(minutes.items())]
    expected = [{"page": page, "minute": stamp(60_000 * minute), "before": before, "median": median}
                for (same, _, before), (page, minute, median) in pairwise(medians)
                if same == page and median >= 2 * before]
    find_slowdowns = example("stream_to_sql").find_slowdowns
    assert len(expected) > 50
    found = disturbed(cli, lambda job, **paced: find_slowdowns(job, Path("log.csv"), **paced), "log")
    assert found == canonical(expected)


def test_scoring(cli, example):
    among_risky, among_all = map(int, re.findall(r"(\d+)%", printed_by(EXAMPLES / "scoring.py")))
    assert among_risky > 2 * among_all
    scoring = example("scoring")
    model, orders = scoring.train(), scoring.make_orders(ROWS, seed=3)
    write_csv("orders.csv", orders.schema.names, [row.values() for row in orders.to_pylist()])
    logits = {row["id"]: model.intercept_[0] + sum(row[name] * weight for name, weight in
                                                   zip(scoring.FEATURES, model.coef_[0])) for row in orders.to_pylist()}
    expected = [(id, pytest.approx(1 / (1 + math.exp(-logit)))) for id, logit in logits.items() if logit > 0]
    disturbed(cli, lambda job, **paced: scoring.find_risky(
        job.source("file", path="orders.csv", schema=orders.schema, **paced), model), "orders")
    assert len(expected) > 100
    assert sorted((row["id"], row["risk"]) for row in cli.rows("out")) == expected


def test_the_guides_code_runs_and_prints_what_it_says(cli):
    code = "\n".join(re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "python.md").read_text(), re.S))
    cli.start_cluster(1)
    assert printed_by(cli.write("guide.py", code)).splitlines() == re.findall(r"^# prints: (.*)", code, re.M) != []
