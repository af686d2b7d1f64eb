"""The HTTP API: its description, who may call it, and its limits."""

import hashlib
import hmac
import re
import socket
import time

import pytest
from api import OPERATIONS, Api
from harness import eventually

JOB = """
name: job
parallelism: 2
checkpoint: {interval: 100ms}
sources:
  src:
    connector: datagen
    rate: ${RATE}
    splits: 2
    delays: {share: 0.2, up_to: 1h}
    schema: {k: string, ts: timestamp}
    time: {column: ts}
operators:
  w: {from: src, window: {key: [k], session: 1s, aggregate: {n: "count(*)"}}}
sinks:
  out: {from: w, connector: file, path: out}
"""
TEXT = {"text": JOB, "variables": {"RATE": "500"}}
OPEN = {"GET /healthz", "GET /readyz", "GET /login", "POST /login"}
PAGES = {"GET /", "GET /login", "GET /assets/{file}"}


@pytest.fixture
def api(weir, monkeypatch):
    """With pages of its own, as the program may have been built without any."""
    weir.write("pages/index.html", "the dashboard")
    weir.write("pages/login.html", "<script>go()</script>")
    weir.write("pages/assets/a.js", "a script")
    monkeypatch.setenv("WEIR_DASHBOARD_DIR", str(weir.folder / "pages"))
    monkeypatch.setenv("RATE", "5")
    return Api(weir, weir.start_cluster()["url"])


def signed(api, purpose, second):
    signature = hmac.new(api.token.encode(), f"pass {purpose} {second}".encode(), hashlib.sha256).hexdigest()
    return f"{second}.{signature[:32]}"


def send(api, data):
    connection = socket.create_connection(api.address, timeout=60)
    connection.sendall(data)
    return connection


def test_every_route_is_described_and_answers_as_described(weir, api):
    assert set(api.get("/api")["routes"]) == set(OPERATIONS)
    api.post("/login", {"key": api.token})
    assert api.post("/api/check", TEXT)["valid"]
    api.post("/api/jobs", TEXT)
    weir.await_count("w", "late", 1)
    assert api.post("/api/workers/w1/kill")["jobs"] == ["job"]
    eventually(lambda: any("recovery_ms" in each for each in api.get("/api/jobs/job/history")["restarts"]))
    eventually(lambda: api.get("/api/jobs/job/history")["points"][-1:] and api.get("/api/jobs/job/why")["causes"])
    assert api.get("/api/jobs/job/sample?node=w.late")["rows"]
    for route in OPERATIONS:
        if route.startswith("GET") and route not in api.served:
            api.get(route[4:].format(name="job", file="a.js"))
    api.post("/api/jobs/job/savepoint", {"path": str(weir.folder / "saved")})
    assert api.post("/api/jobs/job/rescale", {"parallelism": 3})["parallelism"] == 3
    api.post("/api/jobs/job/upgrade", {**TEXT, "variables": {"RATE": "400"}})
    assert api.post("/api/jobs/job/stop", {"drain": True})["state"] == "STOPPED"
    assert weir.rows("out") and "counts" in api.get("/api/jobs/job/graph")["nodes"][0]
    api.get("/api/jobs/job/sample?node=w", expect=409)
    api.post("/api/jobs", {**TEXT, "savepoint": str(weir.folder / "saved"), "fresh": True})
    api.post("/api/jobs/job/cancel")
    assert api.served == set(OPERATIONS)


def test_only_health_and_the_login_answer_without_the_token(api):
    assert {route for route, operation in OPERATIONS.items() if operation.get("security") == []} == OPEN
    for route in set(OPERATIONS) - OPEN | {"GET /no/such/route"}:
        method, path = re.sub(r"\{\w+\}", "w1", route).split()
        for token in (None, "wrong", api.token[:-1]):
            api(method, path, token=token, expect=303 if path == "/" else 401)
    assert api.get("/healthz", token=None) == api.get("/readyz", token=None) == {"status": "ok"}
    assert "script-src 'sha256-" in (api.get("/login", token=None) and api.headers["Content-Security-Policy"])
    api("DELETE", "/api/jobs", expect=405)
    assert api.headers["Allow"] == "GET, POST"


def test_a_link_gives_a_session_and_a_cookie_that_opens_only_the_pages(weir, api):
    link = weir.json("cluster", "status")["dashboard"]
    key = link.split("#key=")[1]
    assert api.token not in link and link.split("#")[0] in weir("cluster", "status").stdout
    api.get("/api/jobs", token=key, expect=401)
    session = api.post("/login", {"key": key}, token=None)["session"]
    cookie, *attributes = api.headers["Set-Cookie"].split("; ")
    assert {"HttpOnly", "SameSite=Strict"} <= set(attributes)
    assert api.get("/api/jobs", token=session) == {"jobs": []}
    assert api.post("/login", {"key": session}, token=None)["session"] == session
    with_cookie = {"token": None, "headers": {"Cookie": "other=1; " + cookie}}
    assert api.get("/", **with_cookie) == "the dashboard"
    assert "frame-ancestors 'none'" in api.headers["Content-Security-Policy"]
    for route in set(OPERATIONS) - OPEN - PAGES:
        api(*re.sub(r"\{\w+\}", "w1", route).split(), expect=401, **with_cookie)
    api.get("/api/jobs", token=cookie.split("=")[1], expect=401)
    api.post("/login", {"key": cookie.split("=")[1]}, token=None, expect=401)


def test_links_and_sessions_expire(api):
    now = int(time.time())
    api.post("/login", {"key": signed(api, "link", now + 600)}, token=None)
    api.get("/api/jobs", token=signed(api, "session", now + 600))
    assert "new link" in api.post("/login", {"key": signed(api, "link", now - 1)}, token=None, expect=401)["error"]
    api.get("/api/jobs", token=signed(api, "session", now - 1), expect=401)
    api.get("/api/jobs", token=f"{now + 600}." + signed(api, "session", now - 1).split(".")[1], expect=401)


def test_a_run_prints_a_link_to_its_job(weir, api):
    weir.write("in.jsonl", '{"n": 1}\n')
    weir.write("one.yaml", "sources: {s: {connector: file, path: in.jsonl, schema: {n: int}}}\n"
               "sinks: {o: {from: s, connector: blackhole}}")
    assert re.search(r"http://127.0.0.1:\d+/login#key=[\w.]+&to=/jobs/one\n", weir("run", "one.yaml").stderr)


@pytest.mark.parametrize("job, line, column, words", [
    ({"text": JOB.replace("session: 1s", "session: 1"), "variables": {"RATE": "1"}}, 14, 46, "has no unit"),
    ({"text": JOB}, 8, 11, "${RATE} is not set"),
    ({"text": "sources: {éé: {connector: nope}}\nsinks: {a: b}"}, 1, 27, "nope"),
    ({"text": "SELECT 'é',\n  'é', nope FROM (VALUES (1)) AS t(n)", "language": "sql"}, 2, 8, '"nope"'),
])
def test_a_wrong_job_is_marked_at_its_place(api, job, line, column, words):
    verdict = api.post("/api/check", job)
    error, = verdict["errors"]
    assert not verdict["valid"] and (error["line"], error["column"]) == (line, column) and words in error["message"]
    assert api.post("/api/jobs", job, expect=400)["error"].startswith(f"job:{line}:")


def test_a_wrong_call_is_refused_with_its_cause(api):
    for body, words in [({}, "text is missing"), ({"text": 1}, "must be a string"), ({"txet": ""}, 'mean "text"'),
                        ({"text": "", "folder": "here"}, "absolute"), ({"text": "", "variables": {"A": 1}}, "strings"),
                        ({"text": "", "language": "perl"}, "yaml or sql"), ("[", "JSON object")]:
        assert words in api.post("/api/check", body, expect=400)["error"]
    assert "1 MiB" in api.post("/api/check", {"text": "#" * (1 << 21)})["errors"][0]["message"]
    assert 'mean "w1"' in api.post("/api/workers/ww1/kill", expect=404)["error"]


def test_only_a_local_cluster_kills_its_workers_and_none_is_not_ready(weir):
    weir.start("coordinator", "--port", 0)
    api = Api(weir, eventually(lambda: weir.json("cluster", "status", expect=None).get("url")))
    api.get("/readyz", expect=503)
    worker = weir.start("worker", "--id", "own")
    eventually(lambda: "status" in api.get("/readyz", expect=None))
    assert "not a worker of a local cluster" in api.post("/api/workers/own/kill", expect=409)["error"]
    assert worker.poll() is None


def test_requests_that_are_too_large_are_refused_unread(api):
    trusted = f"Authorization: Bearer {api.token}\r\n"
    for request, status in [(f"POST /api/check HTTP/1.1\r\n{trusted}Content-Length: {65 << 20}\r\n\r\n", 413),
                            ("POST /login HTTP/1.1\r\nContent-Length: 5000\r\n\r\n", 413),
                            ("POST /login HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nffff\r\n" + "x" * 9000, 413),
                            ("GET /healthz HTTP/1.1\r\nX: " + "x" * 40_000, 431), ("GET\r\n\r\n", 400)]:
        with send(api, request.encode()) as connection:
            assert connection.recv(100).startswith(f"HTTP/1.1 {status} ".encode())


def test_strangers_cannot_use_up_the_connections(api):
    strangers = [send(api, b"GET /healthz HT") for _ in range(300)]
    assert api.get("/api/jobs") == {"jobs": []}
    with pytest.raises((ConnectionError, EOFError)):
        if not strangers[0].recv(100):
            raise EOFError
    for connection in strangers:
        connection.close()
    begun = f"POST /api/check HTTP/1.1\r\nAuthorization: Bearer {api.token}\r\nContent-Length: 9\r\n\r\n".encode()
    trusted = []

    def is_full():
        trusted.extend(send(api, begun) for _ in range(64))
        return "256 requests" in api.get("/api/jobs/none", expect=None)["error"]
    eventually(is_full, 20)
    for connection in trusted:
        connection.close()
    eventually(lambda: "no job" in api.get("/api/jobs/none", expect=None)["error"])
