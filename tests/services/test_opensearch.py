import json

from harness import lines_of
from mocks import is_signed
from servers import free_port, new_name
from trials import refusal


def writing(url, index, more="key: [a, b]"):
    return f"""
        sources:
          src: {{connector: file, path: in.jsonl, schema: {{a: string, b: string, n: bigint}}}}
        sinks:
          out: {{from: src, connector: opensearch, hosts: {url}, index: {index}, {more}}}
          bad: {{from: out.errors, connector: file, path: bad}}"""


def test_rows_are_upserted_and_those_that_the_mapping_refuses_go_to_errors(weir, opensearch):
    opensearch("PUT", "/" + (index := new_name()), {"mappings": {"properties": {"n": {"type": "byte"}}}})
    rows = [{"a": "x_", "b": "y", "n": 1}, {"a": "x", "b": "_y", "n": 2}, {"a": "x_", "b": "y", "n": 3},
            {"a": "\"}\n", "b": "", "n": 4}]
    weir.write("in.jsonl", lines_of(rows + [{"a": "big", "b": "", "n": 1000}, {"n": 5}, {"n": 6}]))
    hosts = json.dumps([f"http://127.0.0.1:{free_port()}", opensearch.url])
    assert weir.run(writing(hosts, index))["ledger"]["out"] == {"in": 7, "written": 4, "errors": 3}
    assert sorted(opensearch.documents(index).values(), key=lambda row: row["n"]) == rows[1:]
    assert any("mapper_parsing_exception" in row["reason"] for row in weir.rows("bad"))


def test_sql_upserts_and_deletes(weir, opensearch):
    weir.write("in.jsonl", lines_of({"k": k} for k in "abcaba"))
    weir.write(
        "job.sql",
        f"""
        CREATE TABLE src (k STRING)
        WITH ('connector' = 'filesystem', 'path' = 'in.jsonl', 'format' = 'json', 'rate' = '10');
        CREATE TABLE tally (k STRING, n BIGINT, PRIMARY KEY (k) NOT ENFORCED)
        WITH ('connector' = 'opensearch', 'hosts' = '{opensearch.url}', 'index' = '{(index := new_name())}');
        INSERT INTO tally SELECT k, count(*) FROM src GROUP BY k HAVING count(*) < 3""",
    )
    weir("run", "job.sql")
    assert opensearch.documents(index) == {"b": {"k": "b", "n": 2}, "c": {"k": "c", "n": 1}}


def test_items_that_are_turned_away_are_sent_again_and_requests_are_signed(weir, serve):
    taken = []

    def answer(request):
        assert is_signed(request, "es")
        rows = [json.loads(line) for line in request.body.splitlines()[1::2]]
        if len(rows) > 30:
            return 413, ""
        taken.extend(row["n"] for row in rows[::2])
        return {"items": [{"create": {"status": 429 if i % 2 else 201}} for i in range(len(rows))]} if rows else ""

    weir.write("in.jsonl", lines_of({"n": n} for n in range(100)))
    weir.run(writing(f'"{serve(answer).url}"', "index", "auth: {mechanism: aws}"))
    assert sorted(taken) == list(range(100))


def test_flinks_path_prefix_goes_before_the_index(weir, serve):
    server = serve(lambda request: "")
    weir("check", "--connect", weir.write("job.sql", f"""
        CREATE TABLE result WITH ('connector' = 'opensearch', 'hosts' = '{server.url}', 'index' = 'i',
                                  'connection.path-prefix' = '/v1') AS SELECT 1 AS n"""))
    assert [request.path for request in server.requests] == ["/v1/i"]


def test_a_wrong_password_is_found_before_the_job_starts(weir, serve):
    weir.write("in.jsonl", "")
    url = serve(lambda request: (401, "")).url
    job = writing(f'"{url}"', "index", 'auth: {user: ann, password: "${env:PASSWORD}"}')
    assert "check the user and the password" in refusal(weir, job)
