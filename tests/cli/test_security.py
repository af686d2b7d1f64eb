"""Who is let in, and what a confined cluster lets a job use."""

import shutil
import socket
import ssl

import pytest
from api import OPERATIONS, Api
from daemons import connect, log, start_coordinator, start_worker
from harness import LIBRARIES, eventually

COPY = """
    sources: {src: {connector: file, path: "${IN}", schema: {id: int}}}
    sinks: {out: {from: src, connector: file, path: "${OUT:-data/out}"}}"""


def test_a_job_runs_over_tls(weir):
    weir("certs", "certs")
    assert (weir.folder / "certs/tls.key").stat().st_mode & 0o077 == 0
    assert "there already" in weir("certs", "certs", expect=2).stderr
    _, url = start_coordinator(weir, "--tls-dir", "certs")
    start_worker(weir, "a", "--tls-dir", "certs")
    weir.write("in.jsonl", '{"id": 1}\n')
    weir.write("job.yaml", COPY)
    weir("submit", "job.yaml", "--set", "IN=in.jsonl", "--coordinator", url, "--ca-file", "certs/ca.crt")
    weir("wait", "job")
    assert weir.rows("data/out") == [{"id": 1}]
    assert "--ca-file" in weir("jobs", "--coordinator", url, expect=1).stderr
    assert "https://" in weir("jobs", "--coordinator", url.replace("https", "http"), expect=2).stderr


@pytest.mark.parametrize("flags, reason", [
    ([], "the other end needs TLS"),
    (["--tls-dir", "others"], "certificate is not trusted"),
    (["--tls-dir", "forged"], "certificate is not trusted"),
    (["--tls-dir", "certs", "--token-file", "guess"], "another token"),
], ids=["no certificate", "another authority", "trusting but not trusted", "wrong token"])
def test_a_worker_is_refused(weir, flags, reason):
    for folder in ["certs", "others", "forged"]:
        weir("certs", folder)
    weir.append("forged/ca.crt", (weir.folder / "certs/ca.crt").read_text())
    weir.write("guess", "guess")
    _, url = start_coordinator(weir, "--tls-dir", "certs")
    weir.start("worker", "--coordinator", url, *flags)
    eventually(lambda: reason in log(weir))
    assert weir.json("cluster", "status")["workers"] == []


def test_a_link_that_speaks_tls_without_a_certificate_is_refused(weir):
    weir("certs", "certs")
    _, url = start_coordinator(weir, "--tls-dir", "certs")
    with connect(url) as link:
        link.sendall(b"\x01")
        link.sendall(link.recv(40, socket.MSG_WAITALL)[1:])
        context = ssl.create_default_context(cafile=weir.folder / "certs/ca.crt")
        with pytest.raises(ssl.SSLError, match="certificate required"):
            context.wrap_socket(link, server_hostname="localhost").recv(32)


def test_a_folder_of_certificates_that_cannot_be_used_is_named(weir):
    for folder in ["certs", "others"]:
        weir("certs", folder)
    shutil.copy(weir.folder / "others/tls.key", weir.folder / "certs")
    assert "certs/tls.key" in weir("coordinator", "--port", 0, "--tls-dir", "certs", expect=2).stderr
    assert "nowhere/" in weir("coordinator", "--port", 0, "--tls-dir", "nowhere", expect=2).stderr


def test_the_read_only_token_changes_nothing_and_a_wrong_one_sees_nothing(weir):
    weir.write("reader", "made-up-read-token\n")
    weir.write("guess", "guess")
    _, url = start_coordinator(weir, "--read-token-file", "reader")
    api = Api(weir, url)
    session = api.post("/login", {"key": "made-up-read-token"}, token=None)["session"]
    changes = [route.split()[1] for route in OPERATIONS if not route.startswith("GET") and route != "POST /login"]
    assert len(changes) >= 8
    for token in ["made-up-read-token", session]:
        assert api.get("/api/jobs", token=token) == {"jobs": []}
        for path in changes:
            api.post(path, token=token, expect=403)
    assert "read-only" in weir("cancel", "job", "--token-file", "reader", expect=1).stderr
    assert "another token" in weir("jobs", "--token-file", "guess", expect=1).stderr
    weir.start("worker", "--coordinator", url, "--token-file", "reader")
    eventually(lambda: "another token" in log(weir))


@pytest.fixture
def confined(weir):
    weir.write("data/in.jsonl", '{"id": 1}\n')
    weir.write("data-private/in.jsonl", '{"id": 2}\n')
    _, url = start_coordinator(weir, "--allow-path", "data", "--allow-path", "s3://lake/jobs",
                               "--allow-secret", "APP_*", "--no-user-code")
    return Api(weir, url)


def test_a_confined_job_keeps_to_its_paths(weir, confined):
    start_worker(weir, "a")
    weir.write("job.yaml", COPY)
    (weir.folder / "data/door").symlink_to("../data-private")
    for setting in ["IN=data-private/in.jsonl", "IN=data/../data-private", "IN=data/door", "IN=data/d*/in.jsonl",
                    "IN=*/in.jsonl", "IN=s3://lake/jobs2", "IN=s3://lake/jobs/../x", "OUT=out", "OUT=data/door/out"]:
        refusal = weir("submit", "job.yaml", "--set", "IN=data/in.jsonl", "--set", setting, expect=2).stderr
        assert "outside the paths" in refusal and "job.yaml:" in refusal, setting
    weir("submit", "job.yaml", "--set", "IN=data/in.jsonl")
    weir("wait", "job")
    assert weir.rows("data/out") == [{"id": 1}]
    assert "outside the paths" in weir("savepoint", "job", "saved", expect=2).stderr
    assert "outside the paths" in weir("submit", "job.yaml", "--set", "IN=data/in.jsonl", "--from-savepoint",
                                       ".weir/jobs/job", expect=2).stderr
    detour = {"path": f"{weir.folder}/data/later/../door/saved"}
    assert "outside the paths" in confined.post("/api/jobs/job/savepoint", detour, expect=400)["error"]
    weir("savepoint", "job", "data/saved")
    assert "plans its jobs itself" in confined.post("/api/jobs", b"\x0a\x00", expect=400)["error"]


@pytest.mark.parametrize("sink, complaint", [
    ('connector: http, url: "${env:APP_URL}"', None),
    ('connector: http, url: "${file:data/url}"', None),
    ('connector: http, url: "${env:HOME}"', "not among the secrets"),
    ('connector: http, url: "http://127.0.0.1:1", headers: {a: "${file:.weir/token}"}', "not among the secrets"),
    ('connector: http, url: "https://127.0.0.1:1", tls: {ca: .weir/token}', "outside the paths"),
    ('connector: kafka, brokers: "127.0.0.1:1", topic: t, properties: {ssl.key.location: /a}', "outside the paths"),
    ('connector: kafka, brokers: "127.0.0.1:1", topic: t, properties: {ssl.key.location: "${env:APP_KEY}"}',
     "cannot hold a secret"),
    ("connector: custom, library: data/lib.so, function: f", "runs no code"),
])
def test_a_confined_job_keeps_to_its_secrets_and_has_no_code(weir, confined, sink, complaint):
    shutil.copy(LIBRARIES / "libtest_functions.so", weir.folder / "data/lib.so")
    job = "sources: {src: {connector: datagen, schema: {id: int}}}\nsinks: {out: {from: src, %s}}" % sink
    errors = confined.post("/api/check", {"text": job})["errors"]
    assert (complaint in errors[0]["message"] and errors[0]["line"] == 2) if complaint else not errors


@pytest.mark.parametrize("flags", [["--allow-path", "."], ["--allow-secret", "*"], ["--allow-path", ".weir/jobs"],
                                   ["--allow-path", "s3://lake/a/b", "--jobs-dir", "s3://lake/a"],
                                   ["--allow-path", "data", "--read-token-file", "data/reader"]])
def test_confinement_that_holds_the_clusters_own_files_is_refused(weir, flags):
    assert "must leave" in weir("coordinator", "--port", 0, *flags, expect=2).stderr
