"""Turns the nodes that a job's sinks depend on into a job file and a library."""

import itertools
import json
import os
import re
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

from ._definition import Definition
from ._errors import InvalidJob
from ._times import duration_text
from ._types import quoted

SOURCES, OPERATORS, SINKS = "sources", "operators", "sinks"
_LONGEST_WORD = 80
_COMMENTS = r"(?:\s|--[^\n]*\n|/\*.*?\*/)*"
# JSON leaves these as they are, and YAML takes them for line ends or refuses them.
_UNPRINTABLE = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_serial_numbers = itertools.count()


def caller() -> str:
    """The line of the user's code that has called the package."""
    frame = sys._getframe()
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame = frame.f_back
    return f"{frame.f_code.co_filename}:{frame.f_lineno}"


class Port(NamedTuple):
    node: "Node"
    output: str = ""


class Query(NamedTuple):
    text: str
    tables: dict[str, Port]


class Secretive(NamedTuple):
    """A connector's setting, in which ${env:NAME} and ${file:PATH} refer to secrets."""

    value: Any


@dataclass(eq=False)
class Node:
    role: str
    word: str
    """What its name is made from, if it is given none. It depends on no other node, so edits elsewhere keep it."""
    name: str | None
    settings: dict[str, Any]
    inputs: list[Port] = field(default_factory=list)
    has_state: bool = False
    function: Definition | None = None
    table: Any = None
    """The rows of a source that was given them outright."""
    place: str = field(default_factory=caller)
    serial: int = field(default_factory=_serial_numbers.__next__)

    def label(self) -> str:
        return self.name or re.sub(r"\W+", "-", self.word, flags=re.ASCII).strip("-")[:_LONGEST_WORD] or "node"


def _upstream(ends: Iterable[Node]) -> list[Node]:
    found, pending = set(), list(ends)
    while pending:
        if (node := pending.pop()) not in found:
            found.add(node)
            pending += [port.node for port in node.inputs]
    return sorted(found, key=lambda node: node.serial)


def _choose_names(nodes: list[Node], keeps_state: bool) -> dict[Node, str]:
    taken: dict[str, Node] = {}
    for node in sorted(nodes, key=lambda node: (node.name is None, not node.has_state)):
        name = node.label()
        # A number would pass to another node, with the state under it, once the nodes' order changed.
        if name in taken and (node.name or (keeps_state and node.has_state)):
            raise InvalidJob(f"{node.place}: this node and that of {taken[name].place} are both named {name}, and "
                             "state goes by name; give each a `name` of its own")
        numbered = (f"{name}-{number}" for number in itertools.count(2))
        taken[next(each for each in itertools.chain([name], numbered) if each not in taken)] = node
    return {node: name for name, node in taken.items()}


class Plan:
    def __init__(self, folder: Path, settings: dict[str, Any], functions: dict[str, Definition], sinks: list[Node], *,
                 keeps_state: bool, is_local: bool) -> None:
        """Writes both files into `folder`. Only a local job's workers can read further files from there."""
        self.path = folder / "job.yaml"
        self._library = str(folder / "functions.pickle")
        nodes = _upstream(sinks)
        self.names = _choose_names(nodes, keeps_state)
        # One node is on each line, so that an error's line tells its node.
        self._lines: list[tuple[str, Node | None]] = [("{", None)]
        self._lines += [(f"{self._json(key)}: {self._json(value)},", None) for key, value in settings.items()]
        # A node's name has no dot, so these are apart from theirs.
        definitions = {f"function.{name}": definition for name, definition in functions.items()}
        if functions:
            entries = {name: {"library": self._library, "function": f"function.{name}"} for name in functions}
            self._lines.append((f'"functions": {self._json(entries)},', None))
        for role in (SOURCES, OPERATORS, SINKS):
            self._add_section(role, [node for node in nodes if node.role == role])
        self.path.write_text("".join(line + "\n" for line, _ in self._lines) + "}\n", encoding="utf-8")
        for node in nodes:
            if node.table is not None:
                from ._tables import table_source
                definitions[self.names[node]] = table_source(node.table, folder if is_local else None)
            elif node.function:
                definitions[self.names[node]] = node.function
        if definitions:
            from ._packing import pack
            Path(self._library).write_bytes(pack(definitions))

    def locate(self, message: str) -> str:
        """Puts the user's line of Python in place of each place in the job file."""

        def replace(place: re.Match[str]) -> str:
            node = dict(enumerate(self._lines, 1)).get(int(place[1]), ("", None))[1]
            return f"{node.place}: {self.names[node]}: " if node else ""

        return re.sub(re.escape(str(self.path)) + r":(\d+):\d+: (?:(?:sources|operators|sinks)\.[^.]+?(?:\.|: ))?",
                      replace, message)

    def _add_section(self, role: str, nodes: list[Node]) -> None:
        if not nodes:
            return
        self._lines.append((f'"{role}": {{', None))
        for node in nodes:
            settings = dict(node.settings)
            if node.function or node.table is not None:
                entry = {"library": self._library, "function": self.names[node]}
                settings |= {"process": settings["process"] | entry} if role == OPERATORS else entry
            try:
                self._lines.append((f"  {_dumps(self.names[node])}: {self._json(settings)},", node))
            except (TypeError, ValueError) as error:
                raise InvalidJob(f"{node.place}: {self.names[node]}: {error}") from None
        self._lines.append(("},", None))

    def _json(self, value: Any) -> str:
        return _dumps(self._plain(value, False))

    def _plain(self, value: Any, has_secrets: bool) -> Any:
        if isinstance(value, Secretive):
            return self._plain(value.value, True)
        if isinstance(value, Port):
            value = self._reference(value)
        elif isinstance(value, Query):
            value = self._with_tables(value)
        elif isinstance(value, os.PathLike):
            value = os.fspath(value)
        if isinstance(value, str):
            return re.sub(r"\$\{(?!env:|file:)" if has_secrets else r"\$\{", "$${", value)
        if isinstance(value, Mapping):
            return {key: self._plain(each, has_secrets) for key, each in value.items() if each is not None}
        if isinstance(value, (list, tuple)):
            return [self._plain(each, has_secrets) for each in value]
        if isinstance(value, (timedelta, datetime)):
            return duration_text(value) if isinstance(value, timedelta) else value.isoformat()
        if value is not None and not isinstance(value, (int, float)):
            raise TypeError(f"a setting cannot be {value!r}")
        return value

    def _reference(self, port: Port) -> str:
        return self.names[port.node] + (f".{port.output}" if port.output else "")

    def _with_tables(self, query: Query) -> str:
        """In two steps, as one table's name may be that of another table's node."""
        views = [(f"{name}.", self._reference(port)) for name, port in query.tables.items()]
        views += [(name, f"{name}.") for name in query.tables]
        head = "WITH " + ", ".join(f"{quoted(name)} AS (SELECT * FROM {quoted(source)})" for name, source in views)
        own = re.match(_COMMENTS + r"WITH\b", query.text, re.IGNORECASE | re.DOTALL)
        return f"{head}, {query.text[own.end():]}" if own else f"{head} {query.text}"


def _dumps(value: Any) -> str:
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(value, ensure_ascii=False))
