"""Weir, with the settings that users get, timed as a whole process."""

import json
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duck
from measure import BUILD, CORES, Run, measure, warm
from queries import TABLES, WEIR, Query


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=BUILD) as folder:
        yield Path(folder)


def run_file(job: Path, *flags: object) -> Run:
    return measure(WEIR, "run", job, "--workers", CORES, "--json", "--state-dir", job.parent / "state", *flags)


def run_in(scratch: Path, query: Query, data: Path, *flags: object) -> Run:
    (scratch / "job.sql").write_text(TABLES + query.sql)
    return run_file(scratch / "job.sql", f"--set=DATA={data}", f"--set=OUT={scratch / query.name}", *flags)


def run(query: Query, data: Path, *flags: object) -> Run:
    warm(data)
    with scratch_folder() as scratch:
        return run_in(scratch, query, data, *flags)


def check(query: Query, data: Path, *flags: object) -> int:
    """Runs it into files, and returns its rows if DuckDB has the same."""
    with scratch_folder() as scratch:
        run_in(scratch, query.to_files(), data, *flags)
        return duck.check(query, data, scratch / query.name)


@dataclass
class Cluster:
    scratch: Path

    def ask(self, *arguments: object) -> Any:
        command = [str(WEIR), *map(str, arguments), "--json", "--state-dir", str(self.scratch / "state")]
        return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)

    def submit(self, file_name: str, text: str, *flags: object) -> None:
        (self.scratch / file_name).write_text(text)
        self.ask("submit", self.scratch / file_name, *flags)

    def pids(self) -> list[int]:
        """The coordinator's, and then the workers'."""
        status = self.ask("cluster", "status")
        return [process["pid"] for process in (status["coordinator"], *status["workers"])]


@contextmanager
def cluster(workers: int = CORES) -> Iterator[Cluster]:
    with scratch_folder() as scratch:
        started = Cluster(scratch)
        started.ask("cluster", "start", "--port", 0, "--workers", workers)
        try:
            yield started
        finally:
            started.ask("cluster", "stop")
