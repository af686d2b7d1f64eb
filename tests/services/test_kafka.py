import base64
import json
import socket
import struct
import threading
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit

import confluent_kafka
import pytest
from botocore.auth import SigV4QueryAuth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.admin import NewPartitions
from harness import canonical, eventually, lines_of
from servers import ACCESS_KEY, SECRET_KEY, free_port, new_name
from trials import COUNTS, EVENTS, counts, disturb, events, iso, refusal


def reading(kafka, topic, more="stop: latest", schema="{id: bigint}"):
    return f"""
        sources:
          src: {{connector: kafka, brokers: "{kafka.brokers}", topic: {topic}, schema: {schema}, {more}}}
        sinks:
          out: {{from: src, connector: file, path: out}}
          bad: {{from: src.malformed, connector: file, path: bad}}
        checkpoint: {{interval: 100ms}}"""


def writing(kafka, topic, more, schema=EVENTS):
    return f"""
        sources:
          src: {{connector: file, path: in.jsonl, schema: {schema}}}
        sinks:
          out: {{from: src, connector: kafka, brokers: "{kafka.brokers}", topic: {topic}, {more}}}
          bad: {{from: out.errors, connector: file, path: bad}}"""


def ids(weir):
    return sorted(row["id"] for row in weir.rows("out"))


def test_each_result_comes_once_through_kills_of_all_and_a_rescale(weir, kafka):
    source, sink = kafka.topic(4), kafka.topic(2)
    kafka.send(source, ({"value": event, "partition": event["id"] % 4} for event in events(30000)))
    weir.write("job.yaml", f"""
        checkpoint: {{interval: 50ms}}
        sources:
          src: {{connector: kafka, brokers: "{kafka.brokers}", topic: {source}, stop: latest, schema: {EVENTS},
                time: {{column: ts}}, rate: "${{RATE}}"}}
        operators:
          counts: {{from: src, window: {COUNTS}}}
        sinks:
          out: {{from: counts, connector: kafka, brokers: "{kafka.brokers}", topic: {sink}}}""")
    weir.start_cluster(2)
    weir("submit", "job.yaml", "--set", "RATE=200")
    disturb(weir, "src", kafka)
    weir("upgrade", "job", "job.yaml", "--set", "RATE=100000")
    assert weir.json("wait", "job")["ledger"]["out"]["written"] == len(counts(30000))
    assert canonical(kafka.rows(sink)) == counts(30000)


def test_metadata_become_columns_and_a_bad_message_is_named_by_its_offset(weir, kafka):
    topic = kafka.topic(2)
    kafka.send(topic, [{"value": value, "partition": 1, "key": "k", "timestamp": 1767225600000,
                        "headers": [("h", b"1"), ("none", None)]}
                       for value in [None, '{\n"id":\n1}', '{"id":', "", '{"id": 4}']])
    names = ["topic", "partition", "offset", "timestamp", "key", "headers"]
    weir.run(reading(kafka, topic, schema="{id: int, %s}" % ", ".join(f"{n}: {{metadata: {n}}}" for n in names)))
    assert weir.rows("out") == [{"id": n, "topic": topic, "partition": 1, "offset": n, "timestamp": iso(0), "key": "k",
                                 "headers": {"h": "1", "none": None}} for n in [1, 4]]
    assert [(row["split"], row["position"], row["text"]) for row in weir.rows("bad")] == [
        (f"{topic}/1", 2, '{"id":'), (f"{topic}/1", 3, "")]


@pytest.mark.parametrize("bounds, expected", [
    ("start: latest, stop: latest", []),
    (f"start: '{iso(3)}', stop: '{iso(6)}'", [3, 4, 5]),
    ("start: {0: 7}, stop: {0: 9}", [7, 8]),
    (f"start: '{iso(99)}', stop: latest", []),
])
def test_start_and_stop(weir, kafka, bounds, expected):
    kafka.send(topic := kafka.topic(retention_ms=-1),
               ({"value": {"id": i}, "timestamp": 1767225600000 + 1000 * i} for i in range(10)))
    weir.run(reading(kafka, topic, bounds), "--batch")
    assert ids(weir) == expected


def test_offsets_are_reported_to_the_group_and_a_run_can_start_there(weir, kafka):
    topic, group = kafka.topic(), new_name()
    for first in [0, 5]:
        kafka.send(topic, ({"id": first + i} for i in range(5)))
        weir.run(reading(kafka, topic, f"group: {group}, start: committed, stop: latest"))
        assert ids(weir) == list(range(first, first + 5))
    assert Consumer(kafka.settings(group_id=group)).committed([TopicPartition(topic, 0)], 30)[0].offset == 10


@pytest.mark.parametrize("command", [["chaos", "--kills", 1, "--pauses", 0], ["profile"]])
def test_a_trial_reads_the_topic_and_writes_to_no_service(weir, kafka, postgres, command):
    source, sink, group = kafka.topic(retention_ms=-1), kafka.topic(), new_name()
    table = postgres.table("k text, window_start text, window_end text, n int")
    kafka.send(source, ({"value": event, "timestamp": 1000} for event in events(500)))
    weir.write("job.yaml", f"""
        sources:
          src: {{connector: kafka, brokers: "{kafka.brokers}", topic: {source}, group: {group}, schema: {EVENTS},
                time: {{column: ts}}, {"stop: latest" if command[0] == "profile" else ""}}}
        operators:
          counts: {{from: src, window: {COUNTS}}}
        sinks:
          topic: {{from: counts, connector: kafka, brokers: "{kafka.brokers}", topic: {sink}}}
          table: {{from: counts, connector: postgres, url: "{postgres.url}", user: ann, password: "${{env:PASSWORD}}",
                  table: {table}, delivery: at_least_once}}""")
    report = weir.json(command[0], "job.yaml", *command[1:])
    if command[0] == "chaos":
        assert report["verdict"] == "same" and report["sinks"]["topic"]["rows"] == len(counts(500))
    else:
        assert report["sources"]["src"]["rows"] == 500
    assert kafka.messages(sink) == postgres(f"SELECT * FROM {table}") == []
    assert Consumer(kafka.settings(group_id=group)).committed([TopicPartition(source, 0)], 30)[0].offset < 0


def test_aborted_rows_are_not_read_and_a_marker_at_the_end_is_passed(weir, kafka):
    topic = kafka.topic()
    producer = Producer(kafka.settings(transactional_id=new_name()))
    producer.init_transactions(60)
    for i in range(4):
        producer.begin_transaction()
        producer.produce(topic, json.dumps({"id": i}), str(i))
        producer.flush()
        producer.abort_transaction() if i % 2 else producer.commit_transaction()
    eventually(lambda: len(kafka.messages(topic)) == 2)
    assert weir.run(reading(kafka, topic, "stop: latest, upsert: true, primary_key: id"))["ledger"]["src"]["read"] == 2
    assert ids(weir) == [0, 2]


def test_new_partitions_and_topics_are_found_and_read_whole(weir, kafka):
    first = kafka.topic()
    kafka.send(first, [{"id": 0}])
    job = reading(kafka, first + ".*", "start: latest, discover_every: 100ms").replace("topic:", "topic_pattern:")
    weir.write("job.yaml", job)
    weir.start_cluster(2)
    weir("submit", "job.yaml")
    eventually(lambda: weir.status()["checkpoints"])
    kafka.admin.create_partitions([NewPartitions(first, 70)])[first].result()
    kafka.send(first, ({"value": {"id": i + 1}, "partition": i} for i in range(70)))
    kafka.send(kafka.topic(name=first + "-more"), [{"id": 71}])
    weir.await_count("src", "read", 71)
    weir("stop", "job")
    assert ids(weir) == list(range(1, 72))


def test_lag_is_shown_and_offsets_lost_to_retention_fail_the_job(weir, kafka):
    kafka.send(topic := kafka.topic(), ({"id": i} for i in range(20000)))
    weir.write("job.yaml", reading(kafka, topic, "rate: 10"))
    weir.start_cluster(1)
    weir("submit", "job.yaml")
    eventually(lambda: 15000 < weir.status().get("lag", {}).get("src", 0) < 20000)
    weir.await_count("src", "read", 1)
    weir("stop", "job")
    for deletion in kafka.admin.delete_records([TopicPartition(topic, 0, 10000)]).values():
        deletion.result()
    weir("submit", "job.yaml")
    assert "retention has removed it" in weir("wait", "job", expect=1).stderr


def test_an_outage_is_shown_and_waited_for(weir, kafka):
    topic = kafka.topic()
    weir.write("job.yaml", reading(kafka, topic, "start: earliest"))
    weir.start_cluster(1)
    weir("submit", "job.yaml")
    kafka.send(topic, [{"id": 1}])
    weir.await_count("src", "read", 1)
    kafka.kill()
    eventually(lambda: "outage_since" in weir.status())
    assert kafka.brokers in weir("status", "job").stdout
    kafka.start().send(topic, [{"id": 2}])
    weir.await_count("src", "read", 2)
    assert "outage_since" not in weir.status() and ids(weir) == [1, 2]


@pytest.mark.parametrize("delivery", ["exactly_once", "at_least_once"])
def test_rows_that_the_topic_refuses_go_to_errors(weir, kafka, delivery):
    topic = kafka.topic(max_message_bytes=2000, cleanup_policy="compact")
    weir.write("in.jsonl", lines_of([{"id": 1, "k": "a"}, {"id": 2, "k": "b" * 3000}, {"id": 3}, {"id": 4, "k": "c"}]))
    ledger = weir.run(writing(kafka, topic, f"partition_key: k, delivery: {delivery}"))["ledger"]
    assert ledger["out"] == {"in": 4, "written": 2, "errors": 2}
    assert [message.key() for message in kafka.messages(topic)] == [b"a", b"c"]
    assert [("too large" in row["reason"], "no key" in row["reason"]) for row in weir.rows("bad")] == [(1, 0), (0, 1)]


def test_a_savepoint_is_refused_when_the_topic_has_later_output(weir, kafka):
    topic = kafka.topic()
    weir.write("in.jsonl", lines_of(events(1)))
    weir.write("job.yaml", writing(kafka, topic, "").replace("in.jsonl,", "in.jsonl, watch: true,"))
    weir.start_cluster(1)
    weir("submit", "job.yaml")
    weir.await_count("out", "written", 1)
    weir("savepoint", "job", "saved")
    weir.append("in.jsonl", lines_of(events(1)))
    weir.await_count("out", "written", 2)
    weir("stop", "job")
    assert "--allow-duplicates" in weir("submit", "job.yaml", "--from-savepoint", "saved", expect=2).stderr


def test_upserts_with_tombstones_are_written_and_read_in_sql(weir, kafka):
    weir.write("in.jsonl", lines_of({"k": k} for k in "abcab" + "a"))
    table = f"""CREATE TABLE tally (k STRING, n BIGINT, PRIMARY KEY (k) NOT ENFORCED) WITH (
        'connector' = 'upsert-kafka', 'topic' = '{(topic := kafka.topic(2))}', 'scan.bounded.mode' = 'latest-offset',
        'properties.bootstrap.servers' = '{kafka.brokers}', 'key.format' = 'json', 'value.format' = 'json',
        'value.fields-include' = 'EXCEPT_KEY', 'properties.max.poll.records' = '5');"""
    weir.write(
        "a.sql",
        table + """
        CREATE TABLE src (k STRING)
        WITH ('connector' = 'filesystem', 'path' = 'in.jsonl', 'format' = 'json', 'rate' = '20');
        INSERT INTO tally SELECT k, count(*) FROM src GROUP BY k HAVING count(*) < 3""",
    )
    assert "only tunes Flink" in weir("run", "a.sql").stderr
    assert {message.key(): message.value() for message in kafka.messages(topic)} == {
        b'{"k":"a"}': None, b'{"k":"b"}': b'{"n":2}', b'{"k":"c"}': b'{"n":1}'}
    weir.write("b.sql", table + """
        CREATE TABLE result WITH ('connector' = 'filesystem', 'path' = 'out', 'format' = 'json')
        AS SELECT sum(n) AS total, count(*) AS names FROM tally""")
    weir("run", "b.sql")
    assert weir.table("out") == canonical([{"total": 3, "names": 2}])


def secured(kafka, mechanism, password="${env:PASSWORD}", tls=None):
    topic = kafka.topic()
    kafka.send(topic, [{"id": 1}])
    more = f"""stop: latest, tls: {tls or {"ca": str(kafka.ca)}},
               auth: {{mechanism: {mechanism}, user: ann, password: "{password}"}}"""
    return reading(kafka, topic, more).replace(kafka.brokers, kafka.secure_brokers)


def test_tls_and_sasl(weir, kafka):
    weir.run(secured(kafka, "plain"))
    assert ids(weir) == [1]


def test_a_client_certificate_logs_in(weir, kafka):
    kafka.send(topic := kafka.topic(), [{"id": 1}])

    def job(**tls):
        more = f"stop: latest, tls: {json.dumps({'ca': str(kafka.ca)} | tls)}"
        return reading(kafka, topic, more).replace(kafka.brokers, kafka.mutual_brokers)

    pair = {"cert": f"{kafka.folder}/client.pem", "key": f"{kafka.folder}/client-key.pem"}
    weir.run(job(**pair, key_password="${env:PASSWORD}"))
    assert ids(weir) == [1]
    assert "ssl.key.location" in refusal(weir, job(**pair, key_password="${env:PATH}"))
    assert "certificate" in refusal(weir, job())


def test_scram_works_with_a_newer_librdkafka_and_an_older_one_is_blamed(weir, kafka, monkeypatch):
    job = secured(kafka, "scram-sha-512")
    assert "before 2.6.1" in weir.run(job, expect=None).get("error", "before 2.6.1")
    newer, = Path(confluent_kafka.__file__).parent.parent.glob("confluent_kafka.libs/librdkafka*")
    monkeypatch.setenv("LD_PRELOAD", str(newer))
    weir.run(job)
    assert ids(weir) == [1]


def test_flinks_options_for_a_login_and_for_metadata(weir, kafka):
    kafka.send(source := kafka.topic(), [{"value": "a,1", "timestamp": 1767225600000}])
    options = f"""'connector' = 'kafka', 'properties.bootstrap.servers' = '{kafka.secure_brokers}',
        'properties.security.protocol' = 'SASL_SSL', 'properties.sasl.mechanism' = 'PLAIN',
        'properties.ssl.ca.location' = '{kafka.ca}', 'properties.sasl.jaas.config' =
        'org.apache.kafka.common.security.plain.PlainLoginModule required
         username="ann" password="${{env:PASSWORD}}";'"""
    weir.write(
        "job.sql",
        f"""
        CREATE TABLE src (k STRING, n INT, ts TIMESTAMP_LTZ(3) METADATA FROM 'timestamp',
                          `offset` BIGINT METADATA VIRTUAL, WATERMARK FOR ts AS ts)
        WITH ({options}, 'topic' = '{source}', 'format' = 'csv', 'scan.bounded.mode' = 'latest-offset');
        CREATE TABLE result (k STRING, n BIGINT, ts TIMESTAMP_LTZ(3) METADATA FROM 'timestamp')
        WITH ({options}, 'topic' = '{(sink := kafka.topic(retention_ms=-1))}', 'format' = 'json', 'key.format' = 'raw',
              'key.fields' = 'k');
        INSERT INTO result SELECT k, n + `offset`, ts FROM src""",
    )
    weir("run", "job.sql")
    assert [(m.key(), m.value(), m.timestamp()[1]) for m in kafka.messages(sink)] == [
        (b"a", b'{"k":"a","n":1}', 1767225600000)]


def test_what_is_wrong_is_found_before_the_job_starts(weir, kafka):
    topic = kafka.topic()
    assert f'did you mean "{topic}"' in refusal(weir, reading(kafka, topic + "x"))
    assert f'no topic "{topic}x"' in weir("run", "job.yaml", expect=2).stderr
    assert "refused" in refusal(weir, reading(kafka, topic).replace(str(kafka.port), str(free_port())))
    assert "Authentication failed" in refusal(weir, secured(kafka, "plain", "${env:PATH}"))
    assert "certificate" in refusal(weir, secured(kafka, "plain", tls="true"))


def test_iam_token_is_what_botocore_signs(weir):
    """The server speaks only enough of Kafka's protocol to be given the token."""
    listener = socket.create_server(("127.0.0.1", 0))
    tokens = []

    def talk():
        with listener.accept()[0] as connection, connection.makefile("rb") as requests:
            while not tokens:
                request = requests.read(struct.unpack(">i", requests.read(4))[0])
                call, version = struct.unpack(">hh", request[:4])
                if call == 36:
                    tokens.append(request.split(b"Bearer ")[1].split(b"\x01")[0])
                calls = b"".join(struct.pack(">hhhb", key, 0, 1, 0) for key in [3, 17, 36])
                body = b"\0\0\x04" + calls + bytes(5) if call == 18 else b"\0\0\0\0\0\x01\0\x0bOAUTHBEARER"
                connection.sendall(struct.pack(">i", 4 + len(body)) + request[4:8] + body)
        listener.close()

    threading.Thread(target=talk, daemon=True).start()
    refusal(weir, f"""
        sources:
          src: {{connector: kafka, brokers: "127.0.0.1:{listener.getsockname()[1]}", topic: t, schema: {{id: int}},
                tls: false, auth: {{mechanism: aws_msk_iam, region: eu-west-1}}}}
        sinks: {{out: {{from: src, connector: print}}}}""")
    url = urlsplit(base64.urlsafe_b64decode(tokens[0] + b"==").decode())
    query = dict(parse_qsl(url.query))
    signature, _ = query.pop("X-Amz-Signature"), query.pop("User-Agent")
    assert (url.netloc, query["Action"]) == ("kafka.eu-west-1.amazonaws.com", "kafka-cluster:Connect")
    request = AWSRequest("GET", url._replace(query=urlencode(query)).geturl())
    request.context["timestamp"] = query["X-Amz-Date"]
    signer = SigV4QueryAuth(Credentials(ACCESS_KEY, SECRET_KEY), "kafka-cluster", "eu-west-1")
    assert signer.signature(signer.string_to_sign(request, signer.canonical_request(request)), request) == signature
