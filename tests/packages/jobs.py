"""What every installation must be able to do."""

import collections
import csv
import json
import re
import shutil
from decimal import Decimal

from user import CHECKOUT

VERSION = re.search(r"project\(Weir VERSION (\S+)", (CHECKOUT / "CMakeLists.txt").read_text())[1]
ORDERS = CHECKOUT / "examples/shop-revenue/orders.csv"


def orders():
    return list(csv.DictReader(ORDERS.read_text().splitlines()))


def rows(folder):
    lines = [line for part in folder.glob("part-*") for line in part.read_text().splitlines()]
    return [json.loads(line, parse_float=Decimal) for line in lines]


def write_main_job(folder):
    shutil.copy(ORDERS, folder)
    (folder / "job.yaml").write_text(re.search(r"```yaml\n(.*?)```", (CHECKOUT / "README.md").read_text(), re.S)[1])


def check_main_output(folder):
    """Each order is either in the total of its store's ten minutes, or late."""
    def window(row, time):
        return row["store"], row[time][:len("2026-01-05T10:0")]

    expected = collections.defaultdict(lambda: [0, 0])
    late = rows(folder / "out/too_late")
    for sign, some in (1, orders()), (-1, late):
        for order in some:
            expected[window(order, "ts")][0] += sign
            expected[window(order, "ts")][1] += sign * Decimal(order["amount"])
    results = [(window(row, "window_start"), [row["orders"], Decimal(row["total"])])
               for row in rows(folder / "out/results")]
    assert 0 < len(late) < len(orders()) / 4
    assert sorted(results) == sorted(item for item in expected.items() if item[1][0] > 0)


def check_main_job(user, weir):
    assert user.run(weir, "--version") == f"weir {VERSION}\n"
    write_main_job(user.folder)
    user.run(weir, "run", "job.yaml", "--workers", "2")
    check_main_output(user.folder)


def check_parquet(user, weir):
    shutil.copy(ORDERS, user.folder)
    for name, source, sink in [("write", "path: orders.csv", "path: columns, format: parquet"),
                               ("read", "path: columns, format: parquet", "path: lines")]:
        (user.folder / f"{name}.yaml").write_text(
            f"sources: {{orders: {{connector: file, {source}, schema: {{id: string}}}}}}\n"
            f"sinks: {{copy: {{from: orders, connector: file, {sink}}}}}\n")
        user.run(weir, "run", f"{name}.yaml")
    assert sorted(row["id"] for row in rows(user.folder / "lines")) == sorted(order["id"] for order in orders())


def check_self_contained(user, prefix):
    """Jobs run, and no process takes more from the machine than the C and C++ runtimes."""
    traced = user.folder / "traced"
    traced.write_text(f'#!/bin/sh\nLD_DEBUG=files LD_DEBUG_OUTPUT="{user.folder}/loaded" exec "{prefix}/bin/weir" "$@"')
    traced.chmod(0o755)
    check_main_job(user, traced)
    check_parquet(user, traced)
    loaded = set(re.findall("calling init: (.*)", "".join(log.read_text() for log in user.folder.glob("loaded.*"))))
    own = {path for path in loaded if path.startswith(f"{prefix}/")}
    assert {"librocksdb", "libcrypto", "parquet", "libarrow"} <= {stem(path) for path in own}
    assert {stem(path) for path in loaded - own} <= {"ld-linux-x86-64", "libc", "libdl", "libgcc_s", "libm",
                                                     "libpthread", "libresolv", "librt", "libstdc++"}


def stem(path):
    return path.rpartition("/")[2].partition(".so")[0]
