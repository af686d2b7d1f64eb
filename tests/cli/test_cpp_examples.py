"""The C++ examples give the answers that their README states, and exact ones under kills and a rescale."""

import os
import random
import shutil
import signal
from collections import Counter
from contextlib import suppress
from datetime import datetime, timedelta

from harness import LIBRARIES, ROOT, canonical, eventually, lines_of


def stamp(millis):
    return (datetime(2026, 1, 1) + timedelta(milliseconds=millis)).isoformat(timespec="milliseconds") + "Z"


def submit(weir, library, *flags):
    weir.start_cluster(2)
    return weir.json("submit", library, "--name", "job", "--parallelism", 2, *flags)


def disturb(weir, source, rows):
    """Kills a worker, rescales, and kills the coordinator with another worker. Returns the job's summary."""
    def kill(*names):
        for name in names:
            with suppress(ProcessLookupError):
                os.kill(eventually(lambda: weir.processes().get(name)), signal.SIGKILL)

    weir.await_count(source, "read", rows // 20)
    kill("w1")
    weir.await_count(source, "read", rows // 5)
    weir("rescale", "job", 3, expect=None)  # On a slow machine the job may have ended.
    kill("w2", "coordinator")
    summary = weir.json("wait", "job")
    assert summary["state"] == "FINISHED" and summary["restarts"] >= 1
    return summary


def test_readme(weir):
    shutil.copytree(ROOT / "examples/cpp/data", weir.folder / "data")
    weir("run", LIBRARIES / "libcard_fraud.so")
    assert sorted((row["card"], row["amount"]) for row in weir.rows("out/alerts")) == [("c1", 640), ("c4", 350)]
    weir("run", LIBRARIES / "librecord_sales.so")
    records = sorted((row["product"], row["units"]) for row in weir.rows("out/records"))
    assert records == [("bread", 2), ("bread", 4), ("tea", 3), ("tea", 5)]


def alerts_of(payments, rules):
    small, large, probes, alerts = 1, 500, {}, []
    for time, card, amount in sorted(payments + rules, key=lambda event: event[0]):
        if card is None:
            small, large = amount
        elif amount < small:
            probes[card] = time
        elif amount > large and time - probes.get(card, -10**9) < 60_000:
            alerts.append({"card": card, "amount": amount, "probed_at": stamp(probes[card]), "paid_at": stamp(time)})
    return alerts


def test_card_fraud_under_kills(weir):
    draw = random.Random(1)
    # No two events have the same time, as ties may go either way.
    arrivals = [(1000 * (i // 10 - draw.choice([0, 0, 3, 20, 29] * 20 + [45])) + i % 990, f"c{draw.randrange(300)}",
                 draw.choice([0.5, 1.5, 2.5, 40, 350, 600, 900])) for i in range(20_000)]
    arrivals = list({payment[0]: payment for payment in arrivals}.values())
    rules = [(200_000 * i + 995, None, (draw.randint(1, 3), draw.choice([300, 500, 800]))) for i in range(1, 10)]
    weir.write("data/payments.csv", "card,amount,ts\n" + "".join(f"{c},{a},{stamp(t)}\n" for t, c, a in arrivals))
    weir.write("data/rules.csv", "small,large,ts\n" + "".join(f"{s},{g},{stamp(t)}\n" for t, _, (s, g) in rules))
    in_time, late, latest = [], [], -10**9
    for payment in arrivals:
        (late if payment[0] < latest - 30_000 else in_time).append(payment)
        latest = max(latest, payment[0])

    submit(weir, LIBRARIES / "libcard_fraud.so", "--set", "RATE=4000")
    ledger = disturb(weir, "payments", len(arrivals))["ledger"]
    assert weir.table("out/alerts") == canonical({**row, "amount": float(row["amount"])}
                                                 for row in alerts_of(in_time, rules))
    assert sorted(row["ts"] for row in weir.rows("out/too_late")) == sorted(stamp(t) for t, _, _ in late) != []
    assert ledger["fraud"]["late"] == len(late) and ledger["fraud"]["out"] > 1000


def test_record_sales_under_kills(weir):
    draw = random.Random(2)
    receipts, sold = [], Counter()
    for i in range(20_000):
        time = 300_000 + 10_000 * i - draw.randrange(290_000)
        items = {draw.choice(["P{}", "p{} large"]).format(draw.randrange(40)): draw.randint(-1, 9) for _ in range(3)}
        receipts.append({"items": items, "ts": stamp(time)})
        for label, units in items.items():
            sold[label.split()[0].lower(), time // 3_600_000] += max(units, 0)
    weir.write("data/receipts.jsonl", lines_of(receipts))
    best, records = Counter(), []
    for (product, hour), units in sorted(sold.items()):
        if units > best[product]:
            records.append({"product": product, "hour": stamp(hour * 3_600_000), "units": units,
                            "previous": best[product]})
            best[product] = units

    submit(weir, LIBRARIES / "librecord_sales.so", "--set", "RATE=4000")
    disturb(weir, "receipts", len(receipts))
    assert weir.table("out/records") == canonical(records) != []
