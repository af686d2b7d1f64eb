"""Opens a job's library: a file of Python, or the functions that a Job has pickled."""

import functools
import inspect
import linecache
import pickle
import sys
import types
from collections.abc import Callable, Iterable
from typing import Any, Protocol

from . import _stored
from ._annotations import hints_of, without_none
from ._definition import Definition, define, mark_of
from ._errors import Error
from ._functions import Function
from ._signature import Signature

MAGIC = b"\x00weir library 1\n"
PYTHON = "{}.{}".format(*sys.version_info)
_MODULE = "weir_library"


class Library(Protocol):
    def signature(self, name: str, params: dict[str, str]) -> Signature: ...

    def definition(self, name: str, params: dict[str, str]) -> Definition: ...


def open_library(content: bytes) -> Library:
    return PickledLibrary(content) if content.startswith(MAGIC) else SourceLibrary(content)


def _show_lines(file: str, lines: list[str]) -> None:
    """Tracebacks then have them. With no time of change, they are never checked against a file."""
    linecache.cache[file] = (sum(map(len, lines)), None, lines, file)


def _unknown(name: str, names: Iterable[str]) -> Error:
    return Error(f"the library has no function {name}; it has {', '.join(sorted(names)) or 'none'}")


def missing_module(error: ModuleNotFoundError) -> str:
    return (f"the module {error.name} is not installed for {sys.executable}, which runs the job's functions; install "
            "it there, or set WEIR_PYTHON to a Python that has it")


class PickledLibrary:
    def __init__(self, content: bytes) -> None:
        packed = pickle.loads(content[len(MAGIC):])
        if packed["python"] != PYTHON:
            raise Error(f"the job's functions were pickled by Python {packed['python']}, and {sys.executable} is "
                        f"{PYTHON}; set WEIR_PYTHON to a Python {packed['python']}, or submit the job from {PYTHON}")
        self._functions = packed["functions"]
        for file, lines in packed["sources"].items():
            _show_lines(file, lines)

    def signature(self, name: str, params: dict[str, str]) -> Signature:
        if name not in self._functions:
            raise _unknown(name, self._functions)
        return Signature(*self._functions[name][0])

    def definition(self, name: str, params: dict[str, str]) -> Definition:
        self.signature(name, params)
        loaded: tuple[Definition, dict[str, type], set[str]] = pickle.loads(self._functions[name][1])
        definition, classes, own_modules = loaded
        _stored.use_classes(classes, own_modules)
        return definition


class SourceLibrary:
    """Its functions are those with @weir.function, and its subclasses of Process and the like."""

    def __init__(self, content: bytes) -> None:
        module = sys.modules[_MODULE] = types.ModuleType(_MODULE)
        _show_lines("library.py", content.decode(errors="replace").splitlines(keepends=True))
        exec(compile(content, "library.py", "exec", dont_inherit=True), vars(module))
        _stored.use_classes(_classes_in(module), {_MODULE})
        self._functions = {name: value for name, value in vars(module).items()
                           if mark_of(value) or isinstance(value, Function) or _is_function_class(value)}

    def signature(self, name: str, params: dict[str, str]) -> Signature:
        return self.definition(name, params).signature()

    def definition(self, name: str, params: dict[str, str]) -> Definition:
        if name not in self._functions:
            raise _unknown(name, self._functions)
        code = self._functions[name]
        if isinstance(code, type):
            return define(code(**_arguments(name, code, params)))
        if isinstance(code, Function):
            _arguments(name, lambda: None, params)
            return define(code)
        definition = define(code)
        if arguments := _arguments(name, code, params):
            definition.code = functools.partial(code, **arguments)
        return definition


def _is_function_class(value: Any) -> bool:
    return isinstance(value, type) and issubclass(value, Function) and not value.__module__.startswith("weir.")


def _classes_in(scope: Any) -> dict[str, type]:
    classes = {}
    for value in vars(scope).values():
        if isinstance(value, type):
            classes[value.__qualname__] = value
            if value.__module__ == _MODULE and value.__qualname__.startswith(getattr(scope, "__qualname__", "")):
                classes.update(_classes_in(value) if value is not scope else {})
    return classes


def _arguments(name: str, code: Any, params: dict[str, str]) -> dict[str, Any]:
    """A job's `params` go to a class's constructor, or to a function's keyword-only parameters."""
    is_class = isinstance(code, type)
    parameters = {key: each for key, each in inspect.signature(code).parameters.items()
                  if each.kind == each.KEYWORD_ONLY or (is_class and each.kind == each.POSITIONAL_OR_KEYWORD)}
    if unknown := params.keys() - parameters.keys():
        raise Error(f"{name} has no parameter {min(unknown)}; it has {', '.join(parameters) or 'none'}")
    if missing := [key for key, each in parameters.items() if each.default is each.empty and key not in params]:
        raise Error(f"{name} needs the parameter {missing[0]}; give it in `params`")
    hints = hints_of(code.__init__ if is_class else code) if params else {}
    arguments = {}
    for key, text in params.items():
        wanted = without_none(hints.get(key, type(parameters[key].default)))
        try:
            arguments[key] = _FROM_TEXT.get(wanted, str)(text)
        except (ValueError, KeyError):
            raise Error(f"the parameter {key} of {name} is of type {wanted.__name__}, and {text!r} is not") from None
    return arguments


_FROM_TEXT: dict[Any, Callable[[str], Any]] = {
    int: int, float: float, bool: lambda text: {"true": True, "false": False}[text.lower()]}
