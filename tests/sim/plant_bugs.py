"""Plants one bug after another in a copy of the project, and says how many seeds the simulator takes to find each."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
COPY = ROOT / "build-planted"
SEEDS = 5000

# Each edit is a file, a text that is in it once, and what takes its place.
BUGS = {
    "no alignment": [("runtime/task/input_gate.cc", "if (channel.at_barrier) {", "if (false) {")],
    "commit before the checkpoint is durable": [(
        "coordinator/job_store.cc",
        "checkpoints.Write(*checkpoint);",
        "sinks_->Commit(*checkpoint, checkpoints.shared_dir()); checkpoints.Write(*checkpoint);",
    ), ("coordinator/job_store.cc", "->Commit(*job_.checkpoint, checkpoints.shared_dir());", "->empty();")],
    "no epoch check": [
        ("worker/worker.cc", "own.epoch() == attempt.epoch() && ", ""),
        ("coordinator/execution.cc", " && message.attempt().epoch() == id_.epoch()", ""),
    ],
    "a split's watermark is not restored": [(
        "coordinator/execution.cc",
        "std::ranges::sort(splits, {}, &proto::Split::name);",
        "std::ranges::sort(splits, {}, &proto::Split::name); for (auto& split : splits) split.clear_watermark();",
    )],
    "no commit on restore": [
        ("coordinator/job_store.cc", ".Recover(*job_.checkpoint, checkpoints.shared_dir());", ".empty();"),
    ],
}


def passes(seed):
    """A crash of the simulator counts as a find too."""
    command = [COPY / "build/bin/weir_tests", "--gtest_filter=*FaultsChangeNoAnswer/0"]
    environment = {**os.environ, "WEIR_FIRST_SEED": str(seed), "WEIR_SEEDS": "1"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    found = re.search(r"^seed \d+: (.*)", done.stdout, re.MULTILINE)
    return done.returncode == 0, found[1] if found else done.stderr.strip()


def main():
    files = subprocess.run(["git", "ls-files", "-z"], cwd=ROOT, capture_output=True, text=True, check=True).stdout
    for name in files.strip("\0").split("\0"):
        (COPY / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, COPY / name)
    missed = 0
    for bug, edits in BUGS.items():
        for name, old, new in edits:
            text = (COPY / name).read_text()
            assert text.count(old) == 1, f"{name} no longer has {old!r} once"
            (COPY / name).write_text(text.replace(old, new))
        subprocess.run([COPY / "scripts/build", "weir_tests"], check=True, capture_output=True)
        for seed in range(SEEDS):
            passed, finding = passes(seed)
            if not passed:
                print(f"{bug}: found after {seed + 1} seeds: {finding[:100]}", flush=True)
                break
        else:
            missed += 1
            print(f"{bug}: not found in {SEEDS} seeds", flush=True)
        for name, _, _ in edits:
            shutil.copy(ROOT / name, COPY / name)
    return missed


if __name__ == "__main__":
    sys.exit(main())
