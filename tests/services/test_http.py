import json
import random
import threading
import time
from urllib.parse import unquote

from harness import eventually, lines_of
from mocks import is_signed
from servers import PASSWORD, free_port
from trials import COUNTS, EVENTS, await_progress, counts, events, refusal


def sending(sink, source=""):
    return f"""
        checkpoint: {{interval: 50ms}}
        sources:
          src: {{connector: file, path: in.jsonl, schema: {EVENTS}, {source}}}
        sinks:
          out: {{from: src, connector: http, {sink}}}
          bad: {{from: out.errors, connector: file, path: bad}}"""


def calling(call, source=""):
    return f"""
        checkpoint: {{interval: 50ms}}
        sources:
          src: {{connector: file, path: in.jsonl, schema: {EVENTS}, {source}}}
        operators:
          scored: {{from: src, {call}}}
        sinks:
          out: {{from: scored, connector: file, path: out}}
          bad: {{from: scored.errors, connector: file, path: bad}}"""


def test_a_row_has_the_same_idempotency_key_after_a_crash(weir, serve):
    killed = threading.Event()
    server = serve(lambda request: killed.wait())
    weir.write("in.jsonl", lines_of(events(300)))
    weir.write("job.yaml", sending(f'url: "{server.url}"'))
    weir.start_cluster(1)
    weir("submit", "job.yaml")
    eventually(lambda: server.requests)
    weir("cluster", "kill-worker")
    killed.set()
    weir("wait", "job")
    whole = [request for request in server.requests if request.body]
    assert len(whole) > 300 == len({(request.headers["idempotency-key"], request.body) for request in whole})
    assert len({request.headers["idempotency-key"] for request in whole}) == 300


def test_values_stay_data_and_secrets_stay_hidden(weir, serve):
    server = serve(lambda request: (422, request.headers["authorization"]) if request.json()["id"] == 6 else "")
    odd = "a/../b?c=#{id}&é ${env:PASSWORD}"
    weir.write(
        "in.jsonl", lines_of({"id": i, "k": k} for i, k in enumerate([odd, "x\r\nEvil: 1", "..", None, "", "ok", "ok"]))
    )
    job = sending(
        f'url: "{server.url}/to/{{k}}", headers: {{X-Key: "{{k}}", Authorization: "Bearer ${{env:PASSWORD}}"}}'
    )
    assert weir.run(job)["ledger"]["out"] == {"in": 7, "written": 2, "errors": 5}
    assert {unquote(request.path) for request in server.requests} == {"/to/" + odd, "/to/ok"}
    assert {request.path.count("/") for request in server.requests} == {2}
    assert {request.headers["authorization"] for request in server.requests} == {"Bearer " + PASSWORD}
    assert weir.rows("bad")[-1]["reason"] == 'the answer is 422 "Bearer ***"'
    assert PASSWORD not in weir("explain", "job.yaml", "--json").stdout


def test_an_outage_is_waited_for_up_to_its_limit(weir, serve):
    weir.write("in.jsonl", lines_of(events(1)))
    server = serve(lambda request: (503, "down"))
    job = sending(f'url: "{server.url}", retries: 0') + "\n        restart: {outage: 1ms}"
    assert '503 "down"; gave up after 1ms' in weir.run(job, expect=1)["error"]


def test_calls_are_side_by_side_within_their_bound_and_keep_order(weir, serve):
    lock, load, delays = threading.Lock(), {"now": 0, "most": 0}, random.Random(1)

    def answer(request):
        with lock:
            load["now"] += 1
            load["most"] = max(load.values())
        time.sleep(delays.random() / 100)
        with lock:
            load["now"] -= 1
        return {"twice": 2 * int(request.path[1:])}

    weir.write("in.jsonl", lines_of(events(500)))
    weir.run(
        calling(f'http: {{url: "{serve(answer).url}/{{id}}", method: GET, concurrency: 5, schema: {{twice: int}}}}')
    )
    assert weir.rows("out") == [event | {"twice": 2 * event["id"]} for event in events(500)]
    assert 1 < load["most"] <= 5


def test_calls_that_fail_go_to_errors(weir, serve):
    tries = iter([(503, ""), (429, ""), {"n": 0}])
    answers = [lambda: next(tries), lambda: time.sleep(60), lambda: (404, "no"), lambda: {"n": "x"}, lambda: (500, "")]
    server = serve(lambda request: answers[request.json()["id"]]())
    weir.write("in.jsonl", lines_of(events(5)))
    job = calling(f'http: {{url: "{server.url}", send: id, timeout: 1s, retries: 2, schema: {{n: int}}}}')
    assert weir.run(job)["ledger"]["scored"] == {"in": 5, "out": 1, "errors": 4}
    for row, cause in zip(weir.rows("bad"), ["did not answer in time", "404", 'column "n"', "500"]):
        assert cause in row["reason"]


def test_watermarks_and_barriers_stay_behind_the_calls(weir, serve):
    weir.write("in.jsonl", lines_of(events(2000)))
    job = calling(f"""http: {{url: "{serve(lambda request: {}).url}", schema: {{n: int}}}}}}
          counts: {{from: scored, window: {COUNTS}""", "time: {column: ts}, rate: 1000")
    weir.write("job.yaml", job.replace("out: {from: scored,", "out: {from: counts,"))
    weir.start_cluster(2)
    weir("submit", "job.yaml")
    await_progress(weir, "src")
    weir("cluster", "kill-worker")
    weir("wait", "job")
    assert weir.table("out") == counts(2000)


def test_lambda_is_invoked(weir, serve):
    def answer(request):
        if not is_signed(request, "lambda") or "score" not in request.path:
            return 404, {"Type": "User"}
        if request.headers["x-amz-invocation-type"] == "DryRun":
            return 204, ""
        return (
            (200, {"errorMessage": "odd"}, {"X-Amz-Function-Error": "Unhandled"}) if request.json()["id"] else {"n": 7}
        )

    weir.write("in.jsonl", lines_of(events(2)))
    job = calling(f"""lambda: {{function: "arn:aws:lambda:us-east-1:1:function:score", endpoint: "{serve(answer).url}",
                               schema: {{n: int}}}}""")
    weir.run(job)
    assert [row["n"] for row in weir.rows("out")] == [7] and "odd" in weir.rows("bad")[0]["reason"]
    assert "404" in refusal(weir, job.replace(":score", ":other"))


def test_sql_sends_changes_in_order(weir, serve):
    server = serve(lambda request: "")
    weir.write("job.sql", f"""
        CREATE TABLE alerts (n BIGINT) WITH ('connector' = 'http', 'url' = '{server.url}', 'headers.X-From' = 'weir');
        INSERT INTO alerts SELECT count(*) FROM (VALUES (1), (2))""")
    weir("run", "job.sql")
    assert json.loads(server.requests[-1].body)["n"] == 2 and server.requests[-1].headers["x-from"] == "weir"


def test_a_wrong_address_is_found_before_the_job_starts(weir):
    weir.write("in.jsonl", "")
    assert "cannot reach" in refusal(weir, sending(f'url: "http://127.0.0.1:{free_port()}/x"'))
