"""Random queries over random inputs give SQLite's answer, also through kills, savepoints and rescaling."""

import os

import pytest
from drawn_sql import DrawnSql
from harness import eventually

FIRST = int(os.environ.get("WEIR_FIRST_SEED", 0))
SEEDS = range(FIRST, FIRST + int(os.environ.get("WEIR_SQL_SEEDS", 12)))


def draw_job(weir, seed, rate):
    drawn = DrawnSql(weir, seed)
    queries = [drawn.query(depth) for depth in [0] * 6 + [1] * 6 + [2] * 3 + [3]]
    weir.write("job.sql", "SET 'execution.checkpointing.interval' = '100ms';\n" + drawn.job(queries, rate))
    return drawn, queries


@pytest.mark.parametrize("seed", SEEDS)
def test_folded_changelog_equals_the_batch_answer(weir, seed):
    drawn, queries = draw_job(weir, seed, rate=300)
    summary = weir.json("run", "job.sql", "--parallelism", 1 + seed % 3, *["--batch"] * (seed % 4 == 3))
    drawn.check(queries)
    assert not any(counts.get("late") for counts in summary["ledger"].values())


@pytest.mark.parametrize("seed", SEEDS[::4])
def test_and_still_after_a_kill_a_rescaling_and_a_savepoint(weir, seed):
    drawn, queries = draw_job(weir, -1 - seed, rate=20)
    weir.keep_running("job.sql")
    weir.start_cluster(2)
    weir("submit", "job.sql", "--parallelism", 2)
    steps = [("cluster", "kill-worker"), ("rescale", "job", 3), ("stop", "job", "--savepoint", "saved")]
    for number, step in enumerate(steps, 1):
        eventually(lambda: max([0] + [node.get("read", 0) for node in weir.status()["ledger"].values()]) >= 8 * number)
        weir(*step)
    weir("submit", "job.sql", "--from-savepoint", "saved", "--parallelism", 1, "--set", "KEEP=false")
    weir("wait", "job")
    drawn.check(queries)
