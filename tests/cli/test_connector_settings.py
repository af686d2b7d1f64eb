"""What needs no server: changelog files, secrets, and mistakes in the settings of connectors."""

import pytest
from harness import canonical, lines_of


def job(source="connector: datagen, rows: 1", sink="connector: print"):
    return f"""
        sources:
          src: {{schema: {{id: int, v: string}}, {source}}}
        sinks:
          out: {{from: src, {sink}}}"""


@pytest.mark.parametrize(
    "form, records",
    [
        (
            "json",
            [
                {"id": 1, "v": "a"},
                {"_op": "+I", "id": 2, "v": "b"},
                {"_op": "+U", "id": 1, "v": "c"},
                {"_op": "-D", "id": 2},
                {"_op": "-D", "id": 9},
                {"id": 1, "v": "c"},
            ],
        ),
        (
            "debezium-json",
            [
                {"op": "r", "after": {"id": 1, "v": "a"}},
                {"payload": {"op": "c", "after": {"id": 2, "v": "b"}}},
                {"op": "u", "before": None, "after": {"id": 1, "v": "c"}},
                {"op": "d", "before": {"id": 2}},
            ],
        ),
    ],
)
def test_a_source_with_a_primary_key_takes_back_whole_rows(weir, form, records):
    weir.write("in.jsonl", lines_of(records))
    weir.run(job(f"connector: file, path: in.jsonl, format: {form}, primary_key: id", "connector: file, path: out"))
    assert canonical(weir.rows("out")) == canonical({"_op": op, "id": id, "v": v} for op, id, v in [
        ("+I", 1, "a"), ("+I", 2, "b"), ("-U", 1, "a"), ("+U", 1, "c"), ("-D", 2, "b")])


KAFKA = "connector: kafka, brokers: b, topic: t"


@pytest.mark.parametrize("source, sink, cause", [
    ('connector: file, path: "${env:P}"', None, "this key holds none"),
    ("connector: file, path: gs://b/k.json", None, "neither a local path nor s3://"),
    ("connector: file, path: s3:///k.json", None, "names no bucket"),
    (KAFKA + ", start: committed", None, 'add "group"'),
    (KAFKA + ", start: yesterday", None, "or a time such as"),
    (KAFKA + ", upsert: true", None, '"primary_key" is missing'),
    (KAFKA + ", format: avro", None, "Avro needs a schema"),
    (KAFKA + ", properties: {fetch.min.byte: 1}", None, "No such configuration property"),
    (KAFKA + ", properties: {plugin.library.paths: x}", None, "cannot load libraries"),
    (KAFKA + ", format: protobuf, proto_file: job.yaml", None, "job.yaml:2:9: Expected top-level statement"),
    (None, KAFKA + ", mode: complete", "cannot replace a whole table"),
    (None, KAFKA + """, format: avro, avro_schema: '{"type": "record", "fields": []}'""", 'has no field "id"'),
    (None, "connector: kinesis, stream: s, delivery: exactly_once", "at_least_once"),
    (None, 'connector: http, url: "http://{v}/x"', "rows cannot choose the host"),
    (None, 'connector: http, url: "file:///etc/passwd"', "starts with http://"),
    (None, 'connector: http, url: "http://h/{w}"', 'unknown column "w"'),
    (None, 'connector: postgres, url: "jdbc:mysql://h/d", table: t', "expected postgresql://"),
    (None, 'connector: opensearch, hosts: "http://h", index: "a/_delete_by_query"', "the name of one index"),
])
def test_a_mistake_is_named_with_its_place(weir, source, sink, cause):
    weir.write("job.yaml", job(source) if source else job(sink=sink))
    error = weir("check", "job.yaml", expect=2).stderr
    assert error.startswith("job.yaml:") and cause in error


def test_a_secret_stands_only_in_a_tables_options(weir):
    weir.write("job.sql", "SELECT '${env:HOME}'")
    assert "job.sql:1:8" in weir("check", "job.sql", expect=2).stderr


def test_a_password_that_is_written_out_gets_a_warning(weir):
    for password, warnings in [("plain", 1), ("${file:secret}", 0)]:
        weir.write("job.yaml", job(KAFKA + f', auth: {{user: u, password: "{password}"}}'))
        assert len(weir.json("check", "job.yaml")["warnings"]) == warnings


def test_parquet_without_its_module_says_how_to_get_it(weir, monkeypatch):
    monkeypatch.setenv("WEIR_MODULES", str(weir.folder))
    weir.write("job.yaml", job(sink="connector: file, path: out, format: parquet"))
    assert "scripts/build-parquet" in weir("check", "job.yaml", expect=2).stderr
