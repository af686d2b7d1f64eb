"""What it costs a job to be watched."""

import http.client
import json
import statistics
import time
from typing import Any
from urllib.parse import urlsplit

import weir_runs
from report import Section
from throughput import Bench

JOB = """
sources:
  bids:
    connector: nexmark
    table: bid
    splits: 2
    schema: {auction: bigint, price: bigint, dateTime: timestamp}
    time: {column: dateTime, out_of_orderness: 4s}
operators:
  totals: {from: bids, window: {key: [auction], tumbling: 10s, aggregate: {n: "count(*)", top: "max(price)"}}}
sinks:
  out: {from: totals, connector: blackhole}
"""
# All that a job's page asks for in a second, and a scrape.
ROUTES = [f"/api/jobs/job{tail}" for tail in ("", "/why", "/graph", "/history", "/sample?node=bids")]
ROUTES += ["/api/cluster", "/metrics"]
SECONDS = 2
PAIRS = 12


def cpu_seconds(pid: int) -> float:
    with open(f"/proc/{pid}/schedstat") as times:
        return int(times.read().split()[0]) / 1e9


def cost(_: Bench) -> Section:
    with weir_runs.cluster() as cluster:
        cluster.submit("job.yaml", JOB)
        cluster.ask("why", "job")
        address = urlsplit(cluster.ask("cluster", "status")["url"]).netloc
        headers = {"Authorization": "Bearer " + (cluster.scratch / "state" / "token").read_text().strip()}
        pids = cluster.pids()

        def get(route: str) -> bytes:
            connection = http.client.HTTPConnection(address)
            connection.request("GET", route, headers=headers)
            response = connection.getresponse()
            assert response.status == 200, route
            return response.read()

        def spell(watched: bool) -> tuple[float, float]:
            """The rows read in a second, and the cores that the processes' control threads took."""
            start, used = time.time(), sum(map(cpu_seconds, pids))
            for second in range(SECONDS):
                for route in ROUTES if watched else []:
                    get(route)
                time.sleep(max(start + second + 1 - time.time(), 0))
            cores = (sum(map(cpu_seconds, pids)) - used) / SECONDS
            points: Any = json.loads(get("/api/jobs/job/history"))["points"]
            return points[-1]["read_rate"], cores

        # A point tells of a second that ended up to two before, so a spell is as long as that and one more.
        pairs = [[(spell(watched), spell(watched))[1] for watched in (False, True)] for _ in range(PAIRS)]
    losses = [100 * (1 - watched[0] / alone[0]) for alone, watched in pairs]
    section = Section([f"Pairs of spells of {2 * SECONDS} s: {PAIRS}. The mean loss of throughput has a standard error "
                       f"of {statistics.stdev(losses) / len(losses) ** 0.5:.1f} points."])
    section.table(["", "thousand events a second", "control threads, % of a core"],
                  *[[name, f"{statistics.mean(pair[side][0] for pair in pairs) / 1000:,.0f}",
                     f"{100 * statistics.mean(pair[side][1] for pair in pairs):.2f}"]
                    for side, name in enumerate(["alone", "watched"])])
    section.at_most("throughput lost, %", statistics.mean(losses), 2)
    return section
