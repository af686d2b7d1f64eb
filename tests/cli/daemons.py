"""Starts coordinators and workers as an operator does, on loopback."""

import json
import socket

from harness import eventually


def start_coordinator(weir, *flags, **options):
    """Returns the process and its URL."""
    listing = weir.folder / ".weir/cluster.json"
    listing.unlink(missing_ok=True)
    process = weir.start("coordinator", *(flags if "--listen" in flags else ["--port", 0, *flags]), **options)
    eventually(lambda: listing.exists() or process.poll() is not None)
    assert process.poll() is None, log(weir)
    return process, json.loads(listing.read_text())["url"]


def start_worker(weir, name, *flags, **options):
    process = weir.start("worker", "--id", name, *flags, **options)
    eventually(lambda: weir.processes().get(name) == process.pid)
    return process


def log(weir):
    return (weir.folder / "background.log").read_text()


def connect(address):
    return socket.create_connection(("127.0.0.1", int(address.rsplit(":", 1)[1])), timeout=60)
