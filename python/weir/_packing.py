"""Pickles a job's functions into its library."""

import io
import linecache
import marshal
import pickle
import types
from typing import Any

import cloudpickle  # type: ignore[import-untyped]

from ._definition import Definition
from ._errors import InvalidJob
from ._library import MAGIC, PYTHON


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Notes the classes that state may hold instances of, and the files that tracebacks will need."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.classes: dict[str, type] = {}
        self.own_modules: set[str] = set()
        self.files: set[str] = set()

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, types.CodeType):
            self.files.add(value.co_filename)
            return marshal.loads, (marshal.dumps(value),)  # Cloudpickle would leave out the file's name.
        reduced = super().reducer_override(value)
        by_value = reduced is not NotImplemented
        if isinstance(value, type) and value.__module__.partition(".")[0] not in ("builtins", "weir"):
            if by_value or value.__qualname__ not in self.classes:
                self.classes[value.__qualname__] = value
            if by_value and "<locals>" not in value.__qualname__:
                self.own_modules.add(value.__module__)
        return reduced


def survey(name: str, definition: Definition) -> _Pickler:
    return _dump(name, definition, io.BytesIO())


def _dump(name: str, value: Any, file: io.BytesIO) -> _Pickler:
    pickler = _Pickler(file)
    try:
        pickler.dump(value)
    except (pickle.PicklingError, TypeError, AttributeError) as error:
        raise InvalidJob(f"{name} cannot be sent to the workers: {error}; make connections, locks and files in `open`, "
                         "or within the function") from None
    return pickler


def pack(definitions: dict[str, Definition]) -> bytes:
    """Each function is a pickle of its own, so that a task imports only what its function needs."""
    functions, sources = {}, {}
    for name, definition in definitions.items():
        found = survey(name, definition)
        _dump(name, (definition, found.classes, found.own_modules), file := io.BytesIO())
        functions[name] = (tuple(definition.signature()), file.getvalue())
        sources.update({path: linecache.getlines(path) for path in sorted(found.files)})
    return MAGIC + pickle.dumps({"python": PYTHON, "functions": functions, "sources": sources}, 4)
