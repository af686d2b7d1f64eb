"""The engine's types, and how a job spells them."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from ._errors import InvalidJob

_PLAIN = {"null", "boolean", "int", "bigint", "double", "string", "bytes", "date", "timestamp", "interval"}
_SYNONYMS = {"bool": "boolean", "integer": "int", "float": "double", "varchar": "string", "timestamp_ltz": "timestamp"}
_TOKEN = re.compile(r"`(?:[^`]|``)*`|'[^']*'|[\w$]+|\S")
_MOST_DIGITS = 38


class Type(NamedTuple):
    kind: str
    children: tuple["Type", ...] = ()
    """A row's fields, an array's element, or a map's value."""
    names: tuple[str, ...] = ()
    precision: int = 0
    scale: int = 0
    struct: type | None = None
    """The user's class for a row. Without one, a row is a dict."""
    spelling: str = ""
    """The text that it was read from, which may say more, such as a time zone."""

    def __str__(self) -> str:
        if self.spelling:
            return self.spelling
        if self.kind == "decimal":
            return f"decimal({self.precision},{self.scale})"
        if self.kind == "row":
            return "row<" + ", ".join(f"{quoted(name)} {kind}" for name, kind in self.pairs()) + ">"
        if self.children:
            return f"{self.kind}<{'string,' if self.kind == 'map' else ''}{self.children[0]}>"
        return self.kind

    def pairs(self) -> list[tuple[str, str]]:
        """A row's names and types."""
        return [(name, str(child)) for name, child in zip(self.names, self.children)]


BIGINT = Type("bigint")
STRING = Type("string")
BYTES = Type("bytes")


def row_of(fields: Iterable[tuple[str, Type]], struct: type | None = None) -> Type:
    listed = list(fields)
    return Type("row", tuple(kind for _, kind in listed), tuple(name for name, _ in listed), struct=struct)


def parse_row(pairs: Iterable[tuple[str, str]]) -> Type:
    return row_of((name, parse_type(text)) for name, text in pairs)


def quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def parse_type(text: str) -> Type:
    parser = _Parser(text)
    parsed = parser.type()
    parser.expect("")
    return parsed._replace(spelling=text)


class _Parser:
    def __init__(self, text: str) -> None:
        self._text = text
        self._tokens: list[str] = _TOKEN.findall(text)[::-1]

    def type(self) -> Type:
        word = self._next().lower()
        kind = _SYNONYMS.get(word, word)
        if kind == "decimal":
            return self._decimal()
        if kind == "row":
            return self._row()
        if kind in ("array", "map"):
            self.expect("<")
            if kind == "map":
                self.expect("string")
                self.expect(",")
            element = self.type()
            self.expect(">")
            return Type(kind, (element,))
        if kind not in _PLAIN:
            raise self._error("a type such as bigint, double, string or timestamp")
        if self._accept("("):  # A length, a precision or a time zone, none of which changes the values.
            self._next()
            self.expect(")")
        return Type(kind)

    def expect(self, token: str) -> None:
        if self._next().lower() != token:
            raise self._error(repr(token) if token else "its end")

    def _decimal(self) -> Type:
        precision = self._next() if self._accept("(") else ""
        scale = self._next() if self._accept(",") else "0"
        if not (precision.isdecimal() and scale.isdecimal() and max(1, int(scale)) <= int(precision) <= _MOST_DIGITS):
            raise self._error(f"up to {_MOST_DIGITS} digits and the decimal places, as in decimal(12,2)")
        self.expect(")")
        return Type("decimal", precision=int(precision), scale=int(scale))

    def _row(self) -> Type:
        self.expect("<")
        fields: list[tuple[str, Type]] = []
        while not fields or self._accept(","):
            name = self._next()
            fields.append((name[1:-1].replace("``", "`") if name.startswith("`") else name, self.type()))
        self.expect(">")
        return row_of(fields)

    def _next(self) -> str:
        return self._tokens.pop() if self._tokens else ""

    def _accept(self, token: str) -> bool:
        return self._tokens[-1:] == [token] and bool(self._next())

    def _error(self, expected: str) -> InvalidJob:
        return InvalidJob(f"{self._text!r} is not a type: expected {expected}")
