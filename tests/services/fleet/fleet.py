"""Two coordinators and three workers, each on a host with a disk of its own, over TLS."""

import json
import shutil
import ssl
import subprocess
import urllib.request
from collections import Counter
from datetime import datetime

from harness import BINARY, eventually
from hosts import Host

COORDINATORS, WORKERS = ["c1", "c2"], ["w1", "w2", "w3"]
NUMBERS = {name: number for number, name in enumerate(COORDINATORS + WORKERS, 11)}
TOKEN = "made-up-token"


class Fleet:
    def __init__(self, weir, etcd, s3, name):
        self.weir, self.s3, self.name = weir, s3, name
        self.hosts, self.processes = {}, {}
        weir("certs", "certs", "--host", "c1", "--host", "c2")
        weir.write("token", TOKEN)
        shared = "{token-file: token, tls-dir: certs, "
        weir.write("c.yaml", shared + f"jobs-dir: 's3://lake/{name}/jobs', listen: '0.0.0.0:8081', election: etcd, "
                                      f"election-url: '{etcd.url}', election-name: {name}}}")
        weir.write("w.yaml", shared + "coordinator: ['c1:8081', 'c2:8081'], listen: '[::]:8082', memory: 64MB}")
        self.tls = ssl.create_default_context(cafile=weir.folder / "certs/ca.crt")
        for each in NUMBERS:
            self.start(each)
        self.await_whole()

    def disk(self, name):
        return self.weir.folder / "disks" / name

    def start(self, name):
        host = self.hosts[name] = self.hosts.get(name) or Host(name, NUMBERS[name])
        # Each kind of address is in use: names, IPv4 and IPv6.
        advertised = {"w1": host.ipv4, "w2": host.ipv6}.get(name, name)
        role = ["coordinator"] if name in COORDINATORS else ["worker", "--id", name]
        with open(self.weir.folder / f"{name}.log", "a") as log:
            self.processes[name] = subprocess.Popen(
                [*host.inside, BINARY, *role, "--config", name[0] + ".yaml", "--advertise", advertised,
                 "--state-dir", self.disk(name)], cwd=self.weir.folder, stdout=log, stderr=log)

    def kill(self, name):
        self.processes[name].kill()
        self.processes[name].wait()

    def lose(self, name):
        """With its disk, and so suddenly that no connection is closed."""
        self.hosts[name].unplug()
        self.kill(name)
        self.hosts.pop(name).remove()
        shutil.rmtree(self.disk(name))

    def cut(self, one, other):
        self.hosts[one].stop_hearing(self.hosts[other])
        self.hosts[other].stop_hearing(self.hosts[one])

    def mend(self):
        for host in self.hosts.values():
            host.mend()

    def get(self, coordinator, path):
        """Empty if it does not answer."""
        request = urllib.request.Request(f"https://{coordinator}:8081{path}")
        request.add_header("Authorization", "Bearer " + TOKEN)
        try:
            return json.load(urllib.request.urlopen(request, timeout=0.5, context=self.tls))
        except OSError:
            return {}

    def await_whole(self):
        """Returns the leader and the standby, once both agree and all workers have joined."""
        def roles():
            views = [self.get(name, "/api/cluster") for name in COORDINATORS]
            if all(len(view.get("workers", [])) == len(WORKERS) for view in views):
                return sorted(COORDINATORS, key=lambda name: name not in views[0]["coordinator"]["url"])
        return eventually(roles)

    def __call__(self, *arguments):
        return self.weir.json(*arguments, "--coordinator", "c1:8081,c2:8081", "--token-file", "token",
                              "--ca-file", "certs/ca.crt")

    def await_progress(self, job="job"):
        """Two checkpoints more, as the first may have been under way."""
        def checkpoints():
            status = self("status", job)
            assert status["state"] != "FAILED", status["error"]
            return status["checkpoints"]
        before = checkpoints()
        eventually(lambda: checkpoints() >= before + 2)

    def submit(self, job, operator, interval="300ms"):
        """It writes both its input and what `operator` makes of it."""
        self.weir.write(job + ".yaml", f"""
            parallelism: 3
            checkpoint: {{interval: {interval}}}
            sources:
              src:
                connector: datagen
                rate: 200
                start: 2026-01-01T00:00:00Z
                schema: {{id: bigint, k: string, ts: timestamp}}
                fields: {{id: {{sequence: 0}}, k: {{keys: 50}}}}
                time: {{column: ts}}
            operators:
              made: {{from: src, {operator}}}
            sinks:
              input: {{from: src, connector: file, path: "s3://lake/{self.name}/{job}/input"}}
              output: {{from: made, connector: file, path: "s3://lake/{self.name}/{job}/output"}}""")
        self("submit", job + ".yaml")

    def finish(self, job):
        """Returns its input, which is checked to be whole, and its output."""
        ledger = self("stop", job, "--drain")["ledger"]
        self.s3.download(f"{self.name}/{job}", self.weir.folder)
        events = sorted(self.weir.rows(f"{self.name}/{job}/input"), key=lambda event: event["id"])
        assert events and [event["id"] for event in events] == list(range(ledger["src"]["read"]))
        return events, self.weir.rows(f"{self.name}/{job}/output")

    def close(self):
        for name, host in self.hosts.items():
            self.kill(name)
            host.remove()


def second_of(text):
    return int(datetime.fromisoformat(text).timestamp())


def counting(seconds):
    return f"window: {{key: [k], tumbling: {seconds}s, aggregate: {{n: count(*)}}}}"


def check_counts(events, results, seconds):
    expected = Counter((event["k"], second_of(event["ts"]) // seconds * seconds) for event in events)
    assert sorted(((row["k"], second_of(row["window_start"])), row["n"]) for row in results) == sorted(expected.items())
