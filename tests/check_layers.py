"""Fails if a folder includes one that comes after it, or a header brings in a library that is slow to compile."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LAYERS = ["runtime", "operators", "planner", "api", "coordinator", "worker", "cli"]
FORBIDDEN = {("worker", "planner"), ("worker", "api"), ("worker", "coordinator")}
HEAVY = ("boost/asio", "boost/beast", "rocksdb/", "simdjson", "yaml-cpp/", "runtime/net/tls_stream.h")

problems = []
for rank, layer in enumerate(LAYERS):
    files = sorted((ROOT / layer).rglob("*.cc")) + sorted((ROOT / layer).rglob("*.h"))
    assert files, layer
    for file in files:
        light = file.suffix == ".h" and not str(file.relative_to(ROOT)).startswith(HEAVY)
        for included in re.findall(r'^#include ["<](.*)[">]', file.read_text(), re.MULTILINE):
            other = included.split("/")[0]
            backward = other in LAYERS[rank + 1:] or (layer, other) in FORBIDDEN
            if backward or (light and included.startswith(HEAVY)):
                problems.append(f"{file.relative_to(ROOT)} must not include {included}")
sys.exit("\n".join(problems) or None)
