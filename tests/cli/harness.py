"""Runs the weir binary as a user does, in a folder of the test's own."""

import csv
import gzip
import json
import os
import re
import subprocess
import time
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BINARY = os.environ.get("WEIR", str(ROOT / "build" / "bin" / "weir"))
LIBRARIES = Path(os.environ.get("WEIR_LIBRARIES", Path(BINARY).parents[1] / "lib"))
SANITIZED = bool(os.environ.get("WEIR_SANITIZE"))

# A worker that a sanitizer stops is simply replaced, so only its report shows it.
CRASH = re.compile(r"Sanitizer|runtime error|this is a bug in Weir|terminate called|Assertion")


def eventually(probe, seconds=120):
    """Returns the first true value of probe()."""
    deadline = time.monotonic() + seconds
    while not (value := probe()):
        assert time.monotonic() < deadline, "it did not come to pass"
        time.sleep(0.01)
    return value


def canonical(rows):
    return sorted(json.dumps(row, sort_keys=True) for row in rows)


def lines_of(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def peak_megabytes(pid):
    return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


class Weir:
    def __init__(self, folder):
        self.folder = folder
        self.started = []

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def append(self, name, text):
        with open(self.folder / name, "a") as file:
            file.write(text)

    def __call__(self, *arguments, expect=0, stdin=""):
        command = [BINARY, *map(str, arguments)]
        done = subprocess.run(command, cwd=self.folder, input=stdin, capture_output=True, text=True, timeout=400)
        assert not CRASH.search(done.stderr), done.stderr
        assert expect is None or done.returncode == expect, done.stdout + done.stderr
        return done

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)

    def run(self, job, *flags, **options):
        """Runs a job's text from nothing, and returns its summary."""
        self.write("job.yaml", job)
        return self.json("run", "job.yaml", "--fresh", *flags, **options)

    def keep_running(self, name):
        """Adds a statement with which an SQL job cannot end by itself, until it is given --set KEEP=false."""
        self.write("keeper.jsonl", "")
        self.append(name, """;
            CREATE TABLE keeper (n INT)
            WITH ('connector' = 'filesystem', 'path' = 'keeper.jsonl', 'format' = 'json', 'watch' = '${KEEP:-true}');
            CREATE TABLE kept WITH ('connector' = 'blackhole') AS SELECT * FROM keeper""")

    def start(self, *arguments, **options):
        with open(self.folder / "background.log", "a") as log:
            options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": log, **options}
            self.started.append(subprocess.Popen([BINARY, *map(str, arguments)], cwd=self.folder, **options))
        return self.started[-1]

    def start_cluster(self, workers=2, *flags):
        return self.json("cluster", "start", "--port", 0, "--workers", workers, *flags)

    def processes(self):
        """The ids of the cluster's processes, by name."""
        cluster = self.json("cluster", "status", expect=None)
        named = cluster.get("workers", []) + [{"id": "coordinator", **cluster.get("coordinator", {"pid": 0})}]
        return {process["id"]: process["pid"] for process in named}

    def status(self, name="job"):
        return self.json("status", name, expect=None)

    def await_count(self, node, counter, least, name="job"):
        eventually(lambda: self.status(name).get("ledger", {}).get(node, {}).get(counter, 0) >= least)

    def files(self, sink):
        """The committed files. Hidden folders are not entered, as they come and go."""
        found = []
        for path in (self.folder / sink).glob("[!._]*"):
            found += self.files(path) if path.is_dir() else [path]
        return sorted(found)

    def rows(self, sink):
        rows = []
        for path in self.files(sink):
            data = path.read_bytes()
            if path.suffix == ".gz":
                data = gzip.decompress(data)
            if path.suffix == ".zst":
                data = subprocess.run(["zstd", "-dc"], input=data, capture_output=True, check=True).stdout
            lines = data.decode().splitlines(keepends=True)
            rows += csv.DictReader(lines) if ".csv" in path.suffixes else map(json.loads, lines)
        return rows

    def table(self, sink):
        """The sink's rows in canonical form, with a changelog folded."""
        copies = Counter()
        for row in self.rows(sink):
            sign = -1 if row.pop("_op", "+I")[0] == "-" else 1
            copies[json.dumps(row, sort_keys=True)] += sign
        assert min(copies.values(), default=0) >= 0
        return sorted(copies.elements())

    def close(self):
        for process in self.started:
            process.kill()
            process.wait()
        self("cluster", "stop", expect=None)
        for log in self.folder.rglob("*.log"):
            assert not CRASH.search(log.read_text(errors="replace")), log.read_text(errors="replace")
