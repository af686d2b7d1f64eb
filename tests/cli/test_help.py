"""--help, and completion in real shells."""

import json
import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from harness import BINARY, ROOT

JOB = """
sources: {src: {connector: datagen, rows: 1, schema: {n: int}}}
sinks: {out: {from: src, connector: blackhole}}
"""
# Each prints what the shell would offer for the line in $LINE. Zsh's own functions work only under a terminal.
SHELLS = {
    "bash": 'eval "$(weir completion bash)"; read -ra COMP_WORDS <<<"${LINE}@"; COMP_CWORD=$((${#COMP_WORDS[@]} - 1));'
            'COMP_WORDS[-1]=${COMP_WORDS[-1]%@}; _weir; printf "%s\\n" "${COMPREPLY[@]}"',
    "zsh": 'compdef() {}; _files() {}; compadd() { print -l -- ${(P)2} }; eval "$(weir completion zsh)";'
           'words=("${(@s: :)LINE}"); CURRENT=$#words; _weir',
    "fish": 'weir completion fish | source; complete --do-complete "$LINE"',
}


def commands(weir, *typed):
    yield typed
    listed = weir(*typed, "--help").stdout.partition("Subcommands:\n")[2].split("\n\n")[0]
    for name in re.findall(r"^  (\S+)", listed, re.MULTILINE):
        yield from commands(weir, *typed, name)


def test_every_command_has_examples_that_use_its_own_flags(weir):
    everything = list(commands(weir))
    assert ("why",) in everything and ("cluster", "start") in everything
    for command in everything:
        examples = re.findall(r"^  weir (.*)", weir(*command, "--help").stdout.partition("Examples:")[2], re.MULTILINE)
        assert examples, command
        for words in map(shlex.split, examples):
            assert tuple(words[:len(command)]) == command
            shown = max((each for each in everything if tuple(words[:len(each)]) == each), key=len)
            flags = re.findall(r"(?<![\w-])--?[a-z][\w-]*", weir(*shown, "--help").stdout.partition("Examples:")[0])
            assert {word for word in words if re.match(r"--?\w", word)} <= set(flags), words


@pytest.mark.parametrize("shell", SHELLS)
def test_a_shell_completes_commands_flags_jobs_and_nodes(weir, shell):
    weir.run(JOB, "--name", "clicks", "--state-dir", "kept")

    def offers(line):
        environment = {**os.environ, "LINE": line, "HOME": str(weir.folder),
                       "PATH": f"{Path(BINARY).parent}:{os.environ['PATH']}"}
        done = subprocess.run([shell, "-c", SHELLS[shell]], cwd=weir.folder, env=environment, capture_output=True,
                              text=True, check=True)
        return sorted(done.stdout.split())
    assert offers("weir w") == ["wait", "why", "worker"]
    assert offers("weir cluster st") == ["start", "status", "stop"]
    assert offers("weir run job.yaml --fr") == ["--fresh", "--from-savepoint"]
    assert offers("weir why --state-dir kept ") == ["clicks"]
    assert offers("weir --state-dir kept tail clicks sr") == ["src", "src.malformed"]
    assert offers("weir run jo") == (["job.yaml"] if shell == "fish" else [])


def test_the_schema_is_the_one_in_the_docs(weir):
    assert json.loads(weir("schema").stdout) == json.loads((ROOT / "docs" / "job.schema.json").read_text())
