import gzip
import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

import pyarrow.dataset
import pytest
from harness import canonical, eventually, lines_of
from servers import ACCESS_KEY, SECRET_KEY, free_port, new_name
from trials import COUNTS, EVENTS, await_progress, counts, disturb, events, iso, refusal, resume_without_input


def copying(source, sink, more=""):
    return f"""
        checkpoint: {{interval: 100ms}}
        sources:
          src: {{connector: file, path: "{source}", format: json, schema: {EVENTS}, {more}}}
        sinks:
          out: {{from: src, connector: file, path: "{sink}"}}"""


def counting(sink, checkpoints=""):
    return f"""
        checkpoint: {{interval: 100ms, {checkpoints}}}
        sources:
          src: {{connector: file, path: in.jsonl, schema: {EVENTS}, time: {{column: ts}}, rate: "${{RATE}}"}}
        operators:
          counts: {{from: src, window: {COUNTS}}}
        sinks:
          out: {{from: counts, connector: file, {sink}}}"""


def put(s3, key, body):
    s3.s3.put_object(Bucket="lake", Key=key, Body=body)


@pytest.mark.parametrize("how", ["format: json", "format: parquet, roll: {every: 1h}"])
def test_each_result_comes_once_through_kills_of_all_and_a_rescale(weir, s3, how):
    out = new_name()
    weir.write("in.jsonl", lines_of(events(30000)))
    weir.write("job.yaml", counting(f'path: "s3://lake/{out}", {how}'))
    weir.start_cluster(2)
    weir("submit", "job.yaml", "--set", "RATE=200")
    disturb(weir, "src", s3)
    weir("upgrade", "job", "job.yaml", "--set", "RATE=100000")
    weir("wait", "job")
    s3.download(out, weir.folder)
    if "parquet" in how:
        bounds = ["window_start", "window_end"]
        rows = [row | {bound: iso(row[bound].timestamp() - 1767225600) for bound in bounds}
                for row in pyarrow.dataset.dataset(weir.folder / out).to_table().to_pylist()]
    else:
        rows = weir.rows(out)
    assert canonical(rows) == counts(30000)
    assert not s3.keys(out + "/.staging")


def test_a_restart_in_mid_commit_repeats_nothing(weir, s3, serve):
    """A proxy restarts the store after the first copy into place, and loses the answer."""
    copies = []

    def forward(request):
        connection = HTTPConnection("127.0.0.1", s3.port)
        connection.request(request.method, request.path, request.body, request.headers)
        answer = connection.getresponse()
        body = answer.read().decode()
        if "x-amz-copy-source" in request.headers and not copies:
            copies.append(request.path)
            s3.restart()
            return 500, ""
        headers = {"etag": answer.headers["etag"], "content-length": answer.headers["content-length"] or len(body)}
        return answer.status, body, headers

    out, proxy = new_name(), serve(forward)
    weir.write("in.jsonl", lines_of(events(5000)))
    weir.run(counting(f'path: "s3://lake/{out}", endpoint: "{proxy.url}"'), "--set", "RATE=5000")
    s3.download(out, weir.folder)
    assert copies and weir.table(out) == counts(5000)


def test_a_job_restores_from_s3_on_wiped_disks_and_from_a_savepoint_there(weir, s3):
    home = new_name()
    weir.write("in.jsonl", lines_of(events(5000)))
    weir.write("job.yaml", counting("path: out", f'dir: "s3://lake/{home}/checkpoints"'))
    weir.start_cluster(2)
    weir("submit", "job.yaml", "--set", "RATE=50")
    await_progress(weir, "src")
    weir("cluster", "stop")
    shutil.rmtree(weir.folder / ".weir/workers")
    assert not list(weir.folder.rglob("*.sst")) and any(key.endswith(".sst") for key in s3.keys(home))
    weir.start_cluster(2)
    await_progress(weir, "src")
    weir("stop", "job", "--savepoint", f"s3://lake/{home}/saved")
    weir("cluster", "stop")
    shutil.rmtree(weir.folder / ".weir")
    weir("state", "inspect", f"s3://lake/{home}/saved")
    weir("run", "job.yaml", "--from-savepoint", f"s3://lake/{home}/saved", "--set", "RATE=100000", "--parallelism", 3)
    assert weir.table("out") == counts(5000)


def test_listings_are_paged_and_odd_names_are_read(weir, s3):
    home = new_name()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda i: put(s3, f"{home}/dt=1/{i} +&é%.json", json.dumps({"id": i})), range(1010)))
    put(s3, f"{home}/dt=2/packed.json.gz", gzip.compress(b'{"id": 1010}'))
    for ignored in [f"{home}/dt=1/_hidden.json", f"{home}/other/a.json", f"{home}x/dt=1/a.json"]:
        put(s3, ignored, "not JSON")
    weir.run(copying(f"s3://lake/{home}/dt=*", "out"))
    assert sorted(row["id"] for row in weir.rows("out")) == list(range(1011))


def test_a_large_file_goes_up_in_parts_and_comes_back(weir, s3):
    home, rows = new_name(), [{"id": i, "k": f"{i:01000}", "ts": None} for i in range(20000)]
    weir.write("in.jsonl", lines_of(rows))
    weir.run(copying("in.jsonl", f"s3a://lake/{home}").replace("100ms", "1h"))
    weir.run(copying(f"s3://lake/{home}", "out"), "--name", "back")
    assert weir.table("out") == canonical(rows)
    assert "earlier run" in weir("run", weir.write("job.yaml", copying("out", f"s3://lake/{home}")), expect=2).stderr


def test_sql_writes_marked_partitions_of_parquet_and_reads_them(weir, s3, monkeypatch):
    home = new_name()
    monkeypatch.delenv("AWS_ENDPOINT_URL_S3")
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    weir.write("in.jsonl", lines_of(events(2)))
    tables = f"""
        CREATE TABLE src (id BIGINT, k STRING)
        WITH ('connector' = 'filesystem', 'path' = 'in.jsonl', 'format' = 'json');
        CREATE TABLE lake (id BIGINT, k STRING) PARTITIONED BY (k) WITH (
          'connector' = 'filesystem', 'path' = 's3a://lake/{home}', 'format' = 'parquet', 'aws.endpoint' = '{s3.url}',
          'aws.credentials.basic.accesskeyid' = '{ACCESS_KEY}', 'parquet.compression' = 'ZSTD',
          'aws.credentials.basic.secretkey' = '${{env:AWS_SECRET_ACCESS_KEY}}',
          'sink.partition-commit.policy.kind' = 'success-file');"""
    weir("run", weir.write("job.sql", tables + "INSERT INTO lake SELECT * FROM src"))
    assert [key for key in s3.keys(home) if "/_" in key and "/_run" not in key] == [
        f"{home}/k=k0/_SUCCESS", f"{home}/k=k7/_SUCCESS"]
    weir("run", weir.write("back.sql", tables + """
        CREATE TABLE result WITH ('connector' = 'filesystem', 'path' = 'out', 'format' = 'json')
        AS SELECT * FROM lake"""))
    assert weir.table("out") == canonical([{"id": 0, "k": "k0"}, {"id": 1, "k": "k7"}])


def test_new_objects_are_found(weir, s3):
    home = new_name()
    weir.write("job.yaml", copying(f"s3://lake/{home}", "out", "watch: true, discover_every: 100ms"))
    weir.start_cluster(1)
    weir("submit", "job.yaml")
    for i in range(2):
        put(s3, f"{home}/{i}", json.dumps({"id": i}))
        eventually(lambda: len(weir.rows("out")) == i + 1)


def test_objects_that_have_been_read_may_be_removed(weir, s3):
    put(s3, (key := new_name() + ".json"), '{"id": 1}')
    resume_without_input(weir, f'connector: file, path: "s3://lake/{key}"',
                         lambda: s3.s3.delete_object(Bucket="lake", Key=key))


@pytest.mark.parametrize("source", ["profile", "container", "web identity", "job"])
def test_credentials_come_from(weir, s3, serve, monkeypatch, source):
    put(s3, (key := new_name()), '{"id": 1}')
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    token = str(weir.write("token", "made-up-token\n"))
    keys = {"AccessKeyId": ACCESS_KEY, "SecretAccessKey": SECRET_KEY, "Expiration": "2099-01-01T00:00:00Z"}
    as_xml = "<Answer><Credentials>%s</Credentials></Answer>" % "".join(f"<{k}>{v}</{k}>" for k, v in keys.items())
    agent = serve(lambda request: keys if request.headers["authorization"] == "made-up-token" else
                  as_xml if b"WebIdentityToken=made-up-token" in request.body else (403, ""))
    profiles = (
        f"[default]\naws_access_key_id = no\n[p]\naws_access_key_id = {ACCESS_KEY}\naws_secret_access_key={SECRET_KEY}"
    )
    assert "no AWS credentials" in refusal(weir, copying(f"s3://lake/{key}", "out"))
    for name, value in {
        "profile": {"AWS_PROFILE": "p", "AWS_SHARED_CREDENTIALS_FILE": str(weir.write("profiles", profiles))},
        "container": {"AWS_CONTAINER_CREDENTIALS_FULL_URI": agent.url, "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": token},
        "web identity": {"AWS_WEB_IDENTITY_TOKEN_FILE": token, "AWS_ROLE_ARN": "r", "AWS_ENDPOINT_URL_STS": agent.url},
        "job": {},
    }[source].items():
        monkeypatch.setenv(name, value)
    weir.write("key", SECRET_KEY + "\n")
    own = f"""credentials: {{access_key_id: {ACCESS_KEY}, secret_access_key: "${{file:key}}"}}"""
    assert weir.run(copying(f"s3://lake/{key}", "out", own if source == "job" else ""))["ledger"]["out"]["written"] == 1


def test_a_busy_store_is_asked_again(weir, serve):
    listing = "<ListBucketResult><Contents><Key>a</Key><Size>8</Size></Contents></ListBucketResult>"
    answers = iter([(503, "<Error><Code>SlowDown</Code></Error>"), (500, ""), (206, '{"id":1}')])
    store = serve(lambda request: listing if "list-type" in request.path else next(answers))
    assert weir.run(copying("s3://lake/a", "out", f'endpoint: "{store.url}"'))["restarts"] == 0
    assert len(weir.rows("out")) == 1


def test_what_is_wrong_is_found_before_the_job_starts(weir, s3, monkeypatch):
    weir.write("in.jsonl", "")
    assert "NoSuchBucket" in refusal(weir, copying("in.jsonl", "s3://missing/out"))
    assert "no file matches" in refusal(weir, copying("s3://lake/missing", "out"))
    assert "cannot reach" in refusal(
        weir, copying("s3://lake/probe", "out", f'endpoint: "http://127.0.0.1:{free_port()}"')
    )
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    assert "SignatureDoesNotMatch" in refusal(weir, copying("s3://lake/probe", "out"))
