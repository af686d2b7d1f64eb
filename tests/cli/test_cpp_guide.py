"""The code of docs/cpp.md compiles and does what the page says, and mistakes get the API's own messages."""

import json
import os
import re
import shlex
import subprocess

from harness import ROOT, lines_of

PAGE = (ROOT / "docs" / "cpp.md").read_text()
COMPILER = [os.environ.get("CXX", "c++"), "-std=c++20", "-Wall", "-Wextra", f"-I{ROOT / 'include'}"]
READINGS = [("roof-north", 20, "10:00"), ("roof-south", 10, "10:01"), ("roof-north", 110, "10:05"),
            ("roof-north", 120, "10:30")]
MISTAKES = {
    'job.source<float>("a");': "Weir has no column of this type",
    'rows.process<Keyed>("b");': "a weir::KeyedProcess needs key_by()",
    'rows.key_by(&Row::n).broadcast(rows).process<Keyed>("c");': "broadcast() and the function's base",
    'rows.flat_map([](const Row&) {});': "last parameter must be a weir::Emitter",
    'job.scalar("d", [](auto n) { return n; });': "must have their types spelled out",
    'rows.sink<Keyed>("e");': "a sink derives publicly from weir::Sink",
}


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)


def test_guide(weir):
    # One object serves as the library and as its test, which halves the time.
    weir.write("guide.cc", "\n".join(blocks("cpp")))
    for step in [["-Werror", "-fPIC", "-c", "guide.cc"], ["-shared", "guide.o", "-o", "libguide.so"], ["guide.o"]]:
        subprocess.run(COMPILER + step, cwd=weir.folder, check=True)
    subprocess.run([weir.folder / "a.out"], check=True)

    weir.write("readings.jsonl", lines_of({"sensor": sensor, "degrees": degrees, "ts": f"2026-01-01T{time}Z"}
                                          for sensor, degrees, time in READINGS))
    weir(*shlex.split(blocks("sh")[0])[1:])
    assert [row["degrees"] for row in weir.rows("jumps")] == [110]
    assert sorted(row["value"] for row in weir.rows("report")) == ["roof-north 230", "roof-north 248", "roof-south 50"]

    changes = map(json.loads, weir("run", weir.write("job.sql", blocks("sql")[0])).stdout.splitlines())
    assert {row["part"]: round(row["mean"]) for row in changes} == {"roof": 149, "north": 182, "south": 50}


def test_mistakes_are_explained_when_compiling():
    source = """
        #include <weir/weir.h>
        struct Row { int n; WEIR_FIELDS(n) };
        struct Keyed : weir::KeyedProcess<int, Row, Row> { void on_row(const Row&) override {} };
        WEIR_JOB(job) { const auto rows = job.source<Row>("rows"); %s }""" % "\n".join(MISTAKES)
    errors = subprocess.run([*COMPILER, "-fsyntax-only", "-xc++", "-"], input=source, text=True, capture_output=True)
    failed_assertions = "\n".join(re.findall("error: static.assert.*", errors.stderr))
    for message in MISTAKES.values():
        assert message in failed_assertions
