"""Avro and Protobuf, against Python's libraries. The schema registry is a mock."""

import base64
import io
import json
from datetime import date, datetime, timezone
from decimal import Decimal

import fastavro
from harness import lines_of
from mocks import Registry
from servers import PASSWORD

SCHEMA = """{b: boolean, l: bigint, d: double, m: "decimal(20,2)", s: string, y: bytes, day: date, ts: timestamp,
             a: "array<row<x int>>", p: "map<string,string>"}"""
AS_JSON = {"b": True, "l": -2**63, "d": 0.5, "m": -1.28, "s": "y", "y": "AP8=", "day": "1969-12-31",
           "ts": "2026-01-01T10:00:00.001Z", "a": [{"x": 1}, {"x": -300}], "p": {"k": "é"}}
AS_PYTHON = AS_JSON | {"m": Decimal("-1.28"), "y": b"\0\xff", "day": date(1969, 12, 31),
                       "ts": datetime(2026, 1, 1, 10, 0, 0, 1000, timezone.utc)}
INNER = {"type": "record", "name": "Inner", "namespace": "n", "fields": [{"name": "x", "type": "int"}]}


def avro_schema(inner=INNER):
    return {"type": "record", "name": "Outer", "namespace": "n", "fields": [{"name": n, "type": t} for n, t in {
        "b": "boolean", "l": "long", "d": "float", "s": {"type": "enum", "name": "E", "symbols": ["x", "y"]},
        "m": {"type": "fixed", "name": "M", "size": 20, "logicalType": "decimal", "precision": 20, "scale": 2},
        "y": ["bytes", "null"], "day": {"type": "int", "logicalType": "date"}, "extra": ["null", "Outer"],
        "ts": {"type": "long", "logicalType": "timestamp-millis"}, "a": {"type": "array", "items": inner},
        "p": {"type": "map", "values": "string"}}.items()]}


def to_avro(schema, row):
    fastavro.schemaless_writer(out := io.BytesIO(), schema, row)
    return out.getvalue()


def framed(number, message):
    return b"\0" + number.to_bytes(4, "big") + message


def read(weir, kafka, topic, form, schema=SCHEMA):
    weir.run(f"""
        sources:
          src: {{connector: kafka, brokers: "{kafka.brokers}", topic: {topic}, stop: latest, schema: {schema}, {form}}}
        sinks:
          out: {{from: src, connector: file, path: out}}
          bad: {{from: src.malformed, connector: file, path: bad}}""")
    return weir.rows("out")


def write(weir, kafka, rows, form, schema=SCHEMA):
    weir.write("in.jsonl", lines_of(rows))
    weir.run(f"""
        sources:
          src: {{connector: file, path: in.jsonl, schema: {schema}}}
        sinks:
          out: {{from: src, connector: kafka, brokers: "{kafka.brokers}", topic: {(topic := kafka.topic())}, {form}}}
          bad: {{from: out.errors, connector: file, path: bad}}""")
    return topic


def test_avro_is_read_by_each_messages_own_schema(weir, kafka, serve):
    registry = Registry()
    registry.add("inner", {"schema": json.dumps(INNER)})
    new = registry.add("new", {"schema": json.dumps(avro_schema("Inner")),
                               "references": [{"name": "n.Inner", "subject": "inner", "version": 1}]})
    old = {"type": "record", "name": "Outer", "fields": [{"name": "l", "type": "int"}]}
    whole = framed(new, to_avro(avro_schema(), AS_PYTHON))
    broken = [whole[:size] for size in range(1, len(whole))] + [whole + b"\0", framed(99, b""), b"{}"]
    messages = [whole, framed(registry.add("old", {"schema": json.dumps(old)}), to_avro(old, {"l": 7})), *broken]
    kafka.send(topic := kafka.topic(), ({"value": message} for message in messages))
    rows = read(weir, kafka, topic, f'format: avro, schema_registry: "{serve(registry).url}"')
    assert rows == [AS_JSON, dict.fromkeys(AS_JSON) | {"l": 7}]
    assert len(weir.rows("bad")) == len(broken)


def test_avro_schemas_may_share_a_reference(weir, kafka, serve):
    def entry(schema, *references):
        return {"schema": json.dumps(schema),
                "references": [{"name": name, "subject": name, "version": 1} for name in references]}

    def record(name, **fields):
        return {"type": "record", "name": name, "fields": [{"name": n, "type": t} for n, t in fields.items()]}

    registry = Registry()
    registry.add("B", entry(record("B", n="int")))
    registry.add("C", entry(record("C", b="B"), "B"))
    whole = registry.add("A", entry(record("A", other_b="B", other_c="C", l="int"), "B", "C"))
    kafka.send(topic := kafka.topic(), [{"value": framed(whole, bytes([2, 4, 14]))}])
    rows = read(weir, kafka, topic, f'format: avro, schema_registry: "{serve(registry).url}"')
    assert [row["l"] for row in rows] == [7]


def test_avro_is_written_under_a_schema_that_is_registered(weir, kafka, serve):
    server = serve(registry := Registry())
    form = f'format: avro, key_format: avro, partition_key: l, schema_registry: "{server.url}"'
    topic = write(weir, kafka, [AS_JSON, {}], form)

    def decoded(message):
        schema = json.loads(registry.schemas[int.from_bytes(message[1:5], "big") - 1]["schema"])
        return fastavro.schemaless_reader(io.BytesIO(message[5:]), schema)

    assert set(registry.subjects) == {topic + "-key", topic + "-value"}
    assert [(decoded(message.key()), decoded(message.value())) for message in kafka.messages(topic)] == [
        ({"l": -2**63}, AS_PYTHON), ({"l": None}, dict.fromkeys(AS_JSON))]


def test_avro_with_a_schema_of_the_job(weir, kafka):
    weir.write("outer.avsc", json.dumps(avro_schema()))
    topic = write(
        weir, kafka, [AS_JSON, AS_JSON | {"b": None}, AS_JSON | {"s": "z"}], "format: avro, avro_schema: outer.avsc"
    )
    assert [message.value() for message in kafka.messages(topic)] == [to_avro(avro_schema(), AS_PYTHON)]
    assert [row["reason"] for row in weir.rows("bad")] == [
        'the Avro field "b" cannot be null',
        '"z" is no symbol of its Avro enum',
    ]
    assert read(weir, kafka, topic, "format: avro, avro_schema: outer.avsc") == [AS_JSON]


def test_avro_under_flinks_options(weir, kafka, serve):
    server, plain, framed_topic = serve(registry := Registry()), kafka.topic(), kafka.topic()
    kafka.send(plain, [{"value": to_avro(INNER, {"x": 7})}])
    options = f"'connector' = 'kafka', 'properties.bootstrap.servers' = '{kafka.brokers}'"
    weir("run", weir.write("job.sql", f"""
        CREATE TABLE src (x INT) WITH ({options}, 'topic' = '{plain}', 'scan.bounded.mode' = 'latest-offset',
          'format' = 'avro', 'avro.schema' = '{json.dumps(INNER)}', 'avro.encoding' = 'binary');
        CREATE TABLE result (x INT) WITH ({options}, 'topic' = '{framed_topic}', 'key.fields' = 'x',
          'key.format' = 'avro-confluent', 'key.avro-confluent.url' = '{server.url}',
          'key.avro-confluent.subject' = '{framed_topic}-key', 'value.format' = 'avro-confluent',
          'value.avro-confluent.schema-registry.url' = '{server.url}', 'value.avro-confluent.subject' = 'own',
          'value.avro-confluent.schema' = '{json.dumps(INNER)}',
          'value.avro-confluent.basic-auth.credentials-source' = 'USER_INFO',
          'value.avro-confluent.basic-auth.user-info' = 'ann:${{env:PASSWORD}}');
        INSERT INTO result SELECT * FROM src"""))
    assert set(registry.subjects) == {framed_topic + "-key", "own"}
    assert [message.value() for message in kafka.messages(framed_topic)] == [
        framed(registry.schemas.index(registry.subjects["own"]) + 1, to_avro(INNER, {"x": 7}))]
    assert {base64.b64decode(request.headers["authorization"].split()[1]).decode()
            for request in server.requests} == {"ann:" + PASSWORD}


PROTO = """syntax = "proto3"; package shop; import "google/protobuf/timestamp.proto";
           message Other {}
           message Order { int64 order_id = 1; repeated string tags = 2; google.protobuf.Timestamp ts = 3; }"""
ORDERS = "{order_id: bigint, tags: array<string>, ts: timestamp}"
ORDER = {"order_id": 150, "tags": ["a"], "ts": "1970-01-01T00:00:05.500Z"}
ENCODED = b"\x08\x96\x01" b"\x12\x01a" b"\x1a\x08\x08\x05\x10\x80\xca\xb5\xee\x01"


def test_protobuf_with_a_file_of_the_job(weir, kafka):
    weir.write("shop.proto", PROTO)
    form = "format: protobuf, proto_file: shop.proto, proto_message: Order"
    topic = write(weir, kafka, [ORDER], form, ORDERS)
    assert [message.value() for message in kafka.messages(topic)] == [ENCODED]
    kafka.send(topic, [{"value": b""}, {"value": ENCODED[:-1]}])
    assert read(weir, kafka, topic, form, ORDERS) == [ORDER, {"order_id": 0, "tags": [], "ts": None}]
    assert "cut off" in weir.rows("bad")[0]["reason"]


def test_protobuf_with_a_registry(weir, kafka, serve):
    weir.write("shop.proto", PROTO)
    form = f'format: protobuf, schema_registry: "{serve(Registry()).url}"'
    topic = write(weir, kafka, [ORDER], form + ", proto_file: shop.proto, proto_message: shop.Order", ORDERS)
    assert [message.value() for message in kafka.messages(topic)] == [framed(1, b"\x02\x02" + ENCODED)]
    assert read(weir, kafka, topic, form, ORDERS) == [ORDER]


def test_raw_bytes_pass_unchanged(weir, kafka):
    topic = write(weir, kafka, [{"y": "AP8K"}, {"y": ""}], "format: raw", "{y: bytes}")
    assert [message.value() for message in kafka.messages(topic)] == [b"\0\xff\n", b""]
    assert read(weir, kafka, topic, "format: raw", "{y: bytes}") == [{"y": "AP8K"}, {"y": ""}]
