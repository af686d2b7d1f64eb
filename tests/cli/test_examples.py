"""Each example does what its README says."""

import csv
import gzip
import json
import os
import re
import shutil
import subprocess
from collections import Counter
from decimal import Decimal

import pytest
from harness import BINARY, CRASH, ROOT, canonical


def copy(weir, example):
    ignored = shutil.ignore_patterns("out", ".weir")
    shutil.copytree(ROOT / "examples" / example, weir.folder, dirs_exist_ok=True, ignore=ignored)


def printed(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def upserted(rows, *key):
    assert "-U" not in {row["_op"] for row in rows}
    latest = {tuple(row[column] for column in key): row for row in rows}
    return [{column: value for column, value in row.items() if column != "_op"} for row in latest.values()]


def test_demo_recovers_and_compares():
    done = subprocess.run([ROOT / "scripts/demo"], env={**os.environ, "WEIR": BINARY}, capture_output=True, text=True)
    assert done.returncode == 0 and not CRASH.search(done.stderr), done.stdout + done.stderr
    assert "lost the worker w1" in done.stdout and done.stdout.endswith("ledger: the same\n")


def test_mobile_network(weir):
    copy(weir, "mobile-network")
    weir("run", "job.yaml", "--set", "RATE=1000000")
    with gzip.open(weir.folder / "d-2.csv.gz", "rt") as file:
        messages = Counter(row["S.Device.ID"] for row in csv.DictReader(file, delimiter=";"))
    counted = Counter(row["device"] for row in weir.rows("out/too_late"))
    assert counted.total() == 4
    for row in weir.rows("out/results"):
        counted[row["device"]] += row["messages"]
    assert counted == messages


def test_word_count(weir):
    copy(weir, "word-count")
    words = Counter(re.findall("[a-z]+", (weir.folder / "weir.txt").read_text().lower()))
    expected = [{"word": word, "times": times} for word, times in words.items() if times >= 4]
    assert canonical(printed(weir("run", "job.yaml"))) == canonical(expected) != []


def test_card_fraud(weir):
    copy(weir, "card-fraud")
    assert printed(weir("run", "job.sql")) == [
        {"card": "c1", "probes": 3, "amount": 506, "paid_at": "2026-01-01T10:06:00.000Z"}]


def test_sessions(weir):
    copy(weir, "sessions")
    rows = printed(weir("run", "job.yaml"))
    visits = sorted((row["user"], row["pages"], row["minutes"], row["bought"]) for row in rows)
    assert visits == [
        ("u1", 1, 0, False), ("u1", 4, 15, True), ("u2", 2, 3, False), ("u2", 2, 6, False), ("u3", 4, 48, True)]


@pytest.mark.parametrize("delay, counts", [("0s", (531, 40, 70)), ("30s", (577, 40, 24)), ("5m", (600, 41, 0))])
def test_late_events(weir, delay, counts):
    copy(weir, "late-events")
    summary = weir.json("run", "job.yaml", "--set", f"DELAY={delay}")
    windowed = sum(row["readings"] for row in weir.rows("out/results"))
    assert (windowed, len(weir.rows("out/duplicates")), len(weir.rows("out/late"))) == counts
    assert summary["ledger"]["events"]["read"] == sum(counts)


def test_profile_predicts_what_a_run_then_counts(weir):
    copy(weir, "late-events")
    profile = weir.json("profile", "job.yaml")["sources"]["events"]
    assert profile["rows"] == 641 and not (weir.folder / "out").exists()
    assert len({candidate["late"] for candidate in profile["candidates"]}) > 3
    for candidate in profile["candidates"]:
        ledger = weir.json("run", "job.yaml", "--fresh", "--set", f"DELAY={candidate['out_of_orderness']}")["ledger"]
        assert candidate["late_by_node"] == {node: ledger[node]["late"] for node in ["unique", "per_minute"]}


def test_profile_of_a_live_source_ends_by_itself(weir):
    copy(weir, "late-events")
    job = (weir.folder / "job.yaml").read_text()
    weir.write("job.yaml", job.replace("events.jsonl", "events.jsonl\n    watch: true"))
    # A slow machine needs longer to read all of the file.
    reports = (weir("profile", "job.yaml", "--for", span).stdout for span in ["2s", "10s", "60s"])
    assert any(re.search(r"30s +\(now\) +30s +24 ", report) for report in reports)


def test_shop_revenue(weir):
    copy(weir, "shop-revenue")
    weir("run", "job.yaml")
    with open(weir.folder / "orders.csv") as file:
        paid = {row["id"]: Decimal(row["amount"]) for row in csv.DictReader(file) if row["status"] == "paid"}
    too_late = {row["id"]: Decimal(row["amount"]) for row in weir.rows("out/finance")}
    dashboard = upserted(weir.rows("out/dashboard"), "store", "window_start")
    assert sum(Decimal(str(row["total"])) for row in dashboard) + sum(too_late.values()) == sum(paid.values())
    assert len(too_late) == 10 and weir.rows("out/alerts")[0]["orders"] >= 5
    assert "+U" in {row["_op"] for row in weir.rows("out/dashboard")}


def test_replay(weir):
    copy(weir, "replay")
    with subprocess.Popen([weir.folder / "feed"], stdout=subprocess.PIPE) as feed:
        live = weir.start("run", "job.yaml", "--set", "INPUT=-", "--set", "OUT=live", "--json", stdin=feed.stdout)
        ledger = json.load(live.stdout)["ledger"]
    assert live.wait() == 0 and ledger["per_five_minutes"]["late"] > 0
    archive = ["--set", "INPUT=archive.jsonl"]
    assert weir.json("run", "job.yaml", *archive, "--set", "OUT=replayed")["ledger"] == ledger
    assert weir.table("out/live") == weir.table("out/replayed")
    weir("run", "fixed.yaml", "--batch", *archive, "--set", "OUT=backfill")
    sound = [line for line in (weir.folder / "archive.jsonl").read_text().splitlines() if '"watts": -1' not in line]
    assert sum(row["readings"] for row in weir.rows("out/backfill")) == len(sound)


def test_output_modes(weir):
    copy(weir, "output-modes")
    weir("run", "job.yaml")
    final = canonical(weir.rows("out/append"))
    assert len(final) == 8 and len(weir.files("out/complete")) == 1
    assert final == canonical(weir.rows("out/complete")) == weir.table("out/changelog")
    assert final == canonical(upserted(weir.rows("out/update"), "word", "window_start"))


def test_upgrade(weir):
    copy(weir, "upgrade")
    readme = (weir.folder / "README.md").read_text()
    for command in re.findall(r"^    weir (.*)", readme, re.MULTILINE):
        weir(*command.split(), expect=2 if "hourly" in command else 0)
    disturbed = weir.table("out/views")
    assert sum(row["views"] for row in weir.rows("out/views")) == 120_000
    assert {row["status"] for row in weir.rows("out/errors")} == {500}
    weir("run", "job.yaml", "--fresh", "--set", "RATE=1000000")
    assert weir.table("out/views") == disturbed
