"""Coordinators that are set up wrongly, and requests that span a change of leader."""

import json

import pytest
from daemons import connect, log
from harness import eventually
from servers import free_port


@pytest.fixture
def start(weir, etcd):
    """Starts a coordinator, and returns it and its address once its log has `words` one more time."""
    weir.write("token", "made-up-token")
    weir.write("reader", "made-up-read-token")

    def coordinator(words, *flags, jobs_dir="jobs", elected=True):
        port = free_port()
        weir.append("background.log", "")
        before = log(weir).count(words)
        process = weir.start("coordinator", "--port", port, "--state-dir", port, "--jobs-dir", jobs_dir, *flags,
                             "--token-file", "token", "--read-token-file", "reader",
                             *(["--election", "etcd", "--election-url", etcd.url] if elected else []))
        eventually(lambda: log(weir).count(words) > before)
        return process, f"127.0.0.1:{port}"
    return coordinator


def await_leading(weir, address):
    def leader():
        cluster = weir.json("cluster", "status", "--coordinator", address, "--token-file", "token", expect=None)
        return cluster.get("coordinator", {}).get("url", "")
    eventually(lambda: leader().endswith(address))


def test_one_jobs_dir_never_has_two_leaders(weir, start):
    alone, _ = start("listening", elected=False)
    assert start("another coordinator uses")[0].wait() == 2
    alone.kill()
    alone.wait()
    await_leading(weir, start("elected, for")[1])
    assert start('elected as "etcd/weir"', elected=False)[0].wait() == 2
    assert start('elected as "etcd/weir"', "--election-name", "other")[0].wait() == 2
    start("would take over no jobs", jobs_dir="typo")


def test_a_certificate_that_lacks_the_advertised_name_is_reported(weir, start):
    weir("certs", "certs", "--host", "c1")
    start("lacks the name c2", "--tls-dir", "certs", "--advertise", "c2")


def test_the_read_only_token_changes_nothing_through_a_standby_that_is_elected_meanwhile(weir, start):
    leader, _ = start("elected, for")
    _, standby = start("standing by")
    body = json.dumps({"text": "SELECT 1", "language": "sql", "name": "job"})
    with connect(standby) as link:
        link.sendall(f"POST /api/jobs HTTP/1.1\r\nHost: {standby}\r\nAuthorization: Bearer made-up-read-token\r\n"
                     f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n".encode())
        leader.terminate()
        await_leading(weir, standby)
        link.sendall(body.encode())
        assert link.recv(100).startswith(b"HTTP/1.1 403")
