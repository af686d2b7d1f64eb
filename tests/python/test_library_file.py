"""YAML and SQL jobs name the functions of a file of Python."""

import os
import subprocess
import sys

import pytest
from harness import canonical, lines_of

LIBRARY = '''
from __future__ import annotations
from collections.abc import Iterator
from dataclasses import dataclass
import weir

@dataclass
class Note:
    user: str
    text: str

@dataclass
class Word:
    word: str

@weir.function("scalar")
def padded(text: str, *, width: int = 0) -> str:
    if text == "boom":
        raise ValueError("no such word")
    return text.ljust(width, ".")

@weir.function("table")
def words(text: str) -> Iterator[Word]:
    return map(Word, text.split())

class Changes(weir.Process):
    last = weir.ValueState[Note]()

    def __init__(self, keep_first: bool | None) -> None:
        self.keep_first = keep_first

    def on_row(self, note: Note, context: weir.Context) -> None:
        if self.last.value != note and (self.last.value or self.keep_first):
            context.emit(note)
        self.last.value = note
'''

JOB = """
batch_rows: 1
parallelism: 1
functions:
  padded: {library: rules.py, params: {width: 4}}
sources:
  notes: {connector: file, path: notes.jsonl, schema: {user: string, text: string}}
operators:
  changes: {from: notes, process: {library: rules.py, function: Changes, key: [user], params: {keep_first: false}}}
  wide: {from: changes, select: {text: "padded(text)"}}
sinks:
  out: {from: wide, connector: file, path: out}
"""


@pytest.fixture(autouse=True)
def files(cli):
    cli.write("rules.py", LIBRARY)
    cli.write("notes.jsonl", lines_of({"user": "a", "text": text} for text in ["x y", "x y", "z"]))


def test_yaml_job_through_the_modules_own_command(cli):
    cli.write("job.yaml", JOB)
    environment = {name: value for name, value in os.environ.items() if name != "WEIR_PYTHON"}
    subprocess.run([sys.executable, "-m", "weir", "run", "job.yaml"], env=environment, check=True, capture_output=True)
    assert cli.rows("out") == [{"text": "z..."}]


def test_sql_job(cli):
    rows = cli.json("sql", "-e", """
        CREATE FUNCTION words AS 'words' USING LIBRARY 'rules.py';
        CREATE FUNCTION pad AS 'padded' USING LIBRARY 'rules.py' WITH ('width' = '2');
        SELECT DISTINCT pad(word) AS word FROM 'notes.jsonl', LATERAL TABLE(words(text)) AS t(word)""")["rows"]
    assert canonical(rows) == canonical({"word": word} for word in ["x.", "y.", "z."])


def test_traceback_has_the_files_line(cli):
    cli.append("notes.jsonl", lines_of([{"user": "a", "text": "boom"}]))
    error = cli.run(JOB, expect=1)["error"]
    assert "wide" in error and 'line 19, in padded\n    raise ValueError("no such word")' in error


@pytest.mark.parametrize("file, old, new, message", [
    ("job.yaml", "Changes", "Chances", "no function Chances; it has Changes, padded, words"),
    ("job.yaml", "width: 4", "wdith: 4", "padded has no parameter wdith; it has width"),
    ("job.yaml", "width: 4", "width: four", "width of padded is of type int, and 'four' is not"),
    ("job.yaml", ", params: {keep_first: false}", "", "Changes needs the parameter keep_first"),
    ("rules.py", "import weir", "import weir, not_installed_here", "the module not_installed_here is not installed"),
    ("rules.py", "class Word:", "class Word", "line 13"),
    ("rules.py", "(text: str, *", "(text, *", "the parameter text of padded needs a type"),
])
def test_mistake_is_refused_when_the_job_is_planned(cli, file, old, new, message):
    cli.write("job.yaml", JOB)
    cli.write(file, (cli.folder / file).read_text().replace(old, new))
    assert message in cli("check", "job.yaml", expect=2).stderr
