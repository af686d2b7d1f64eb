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
    (None, 'connector: http, url: "${env:SCHEME}://{v}/x"', "rows cannot choose the host"),
    (None, 'connector: http, url: "file:///etc/passwd"', "starts with http://"),
    (None, 'connector: http, url: "http://h/{w}"', 'unknown column "w"'),
    (None, 'connector: postgres, url: "jdbc:mysql://h/d", table: t', "expected postgresql://"),
    (None, 'connector: opensearch, hosts: "http://h", index: "a/_delete_by_query"', "the name of one index"),
])
def test_a_mistake_is_named_with_its_place(weir, source, sink, cause):
    weir.write("job.yaml", job(source) if source else job(sink=sink))
    error = weir("check", "job.yaml", expect=2).stderr
    assert error.startswith("job.yaml:") and cause in error


SQL_KAFKA = "'connector' = 'kafka', 'properties.bootstrap.servers' = 'b', 'topic' = 't'"
SQL_KINESIS = "'stream' = 's', 'aws.region' = 'r', 'format' = 'json'"
SQL_JDBC = "'connector' = 'jdbc', 'url' = 'jdbc:postgresql://h/d', 'table-name' = 't'"
SQL_CHANGES = """'connector' = 'postgres-cdc', 'hostname' = 'h', 'database-name' = 'd', 'table-name' = 't',
                 'slot.name' = 's'"""
SQL_SEARCH = "'connector' = 'opensearch', 'hosts' = 'http://h', 'index' = 'i'"


def check_table(weir, options, use, **expected):
    key = ", PRIMARY KEY (id) NOT ENFORCED" if "postgres-cdc" in options else ""
    statement = "SELECT * FROM t" if use == "read" else "INSERT INTO t VALUES (1)"
    weir.write("job.sql", f"CREATE TABLE t (id INT{key}) WITH ({options}); {statement}")
    return weir("check", "job.sql", **expected)


@pytest.mark.parametrize("use, options", [
    ("read", f"'connector' = 'kinesis-legacy', {SQL_KINESIS}, 'scan.stream.recordpublisher' = 'EFO'"),
    ("read", f"'connector' = 'kinesis', {SQL_KINESIS}, 'source.reader.type' = 'EFO', 'source.efo.consumer.name' = 'c'"),
    ("write", f"'connector' = 'kinesis', {SQL_KINESIS}, 'sink.partitioner' = 'random', 'sink.fail-on-error' = 'true'"),
    ("read", SQL_JDBC + ", 'filter.handling.policy' = 'never'"),
    ("read", SQL_CHANGES + ", 'debezium.snapshot.mode' = 'never', 'chunk-meta.group.size' = '9'"),
    ("write", SQL_SEARCH + ", 'failure-handler' = 'retry-rejected', 'sink.bulk-flush.interval' = '1s'"),
])
def test_an_option_that_only_tunes_flink_gets_a_warning(weir, use, options):
    assert "only tunes Flink" in check_table(weir, options, use).stderr


@pytest.mark.parametrize("use, options, cause", [
    ("read", SQL_JDBC + ", 'scan.partition.lower-bound' = '1'", "it leaves out rows"),
    ("read", SQL_CHANGES + ", 'scan.read-changelog-as-append-only.enabled' = 'true'", "is not supported"),
    ("read", f"'connector' = 'kinesis', {SQL_KINESIS}, 'source.init.timestamp.format' = 'yyyy'", "ISO 8601"),
    ("read", SQL_KAFKA + ", 'format' = 'avro'", "add 'avro.schema'"),
    ("read", SQL_KAFKA + ", 'format' = 'protobuf', 'protobuf.message-class-name' = 'A'", "give 'protobuf.file'"),
    ("read", SQL_KAFKA + """, 'format' = 'avro-confluent', 'avro-confluent.url' = 'http://a', 'key.fields' = 'id',
                            'key.format' = 'avro-confluent', 'key.avro-confluent.url' = 'http://b'""", "same registry"),
    ("write", SQL_SEARCH + ", 'document-id.key-delimiter' = '$'", "is not supported"),
])
def test_an_option_of_flinks_that_would_change_the_rows_is_refused(weir, use, options, cause):
    assert cause in check_table(weir, options, use, expect=2).stderr


def test_flinks_partition_of_nulls_is_read_as_null(weir):
    for name in ["__DEFAULT_PARTITION__", "__HIVE_DEFAULT_PARTITION__", "a"]:
        weir.write(f"in/k={name}/part", '{"id": 1}')
    assert weir.json("sql", "--execute", """
        SET 'execution.runtime-mode' = 'batch';
        CREATE TABLE t (id INT, k STRING) PARTITIONED BY (k)
        WITH ('connector' = 'filesystem', 'path' = 'in', 'format' = 'json');
        SELECT count(*) AS n, count(k) AS named FROM t""") == {"rows": [{"n": 3, "named": 1}]}


@pytest.mark.parametrize("command, source, cause", [
    ("chaos", 'connector: dynamodb_streams, stream: s, endpoint: "http://127.0.0.1:1"', "the source src has no end"),
    ("chaos", 'connector: postgres, url: "postgresql://127.0.0.1:1/d", table: t, slot: s', "would take the slot"),
    ("profile", 'connector: postgres, url: "postgresql://127.0.0.1:1/d", table: t, slot: s', "would take the slot"),
])
def test_a_trial_refuses_a_source_that_it_cannot_try(weir, command, source, cause):
    timed = job(source + ", primary_key: id, time: {column: v}").replace("v: string", "v: timestamp")
    assert cause in weir(command, weir.write("job.yaml", timed), expect=2).stderr


def test_a_secret_stands_only_in_a_tables_options(weir):
    weir.write("job.sql", "SELECT '${env:HOME}'")
    assert "job.sql:1:8" in weir("check", "job.sql", expect=2).stderr


def test_a_password_that_is_written_out_gets_a_warning(weir):
    for password, warnings in [("plain", 1), ("${file:secret}", 0)]:
        weir.write("job.yaml", job(KAFKA + f', auth: {{user: u, password: "{password}"}}'))
        assert len(weir.json("check", "job.yaml")["warnings"]) == warnings


def test_a_password_in_a_url_gets_a_warning(weir):
    for url, warnings in [("u:p@h/d", 1), ("h/d?password=p", 1), ("u@h:1/d", 0), ("u:${env:P}@h/d", 0)]:
        weir.write("job.yaml", job(sink=f'connector: postgres, table: t, url: "postgresql://{url}"'))
        assert len(weir.json("check", "job.yaml")["warnings"]) == warnings


def test_a_request_without_a_body_takes_no_revisions(weir):
    weir.write("in.jsonl", "")
    weir.write("job.yaml", job("connector: file, path: in.jsonl, primary_key: id",
                               'connector: http, method: DELETE, url: "http://h/{id}"'))
    assert "cannot say that one is taken back" in weir("check", "job.yaml", expect=2).stderr


def test_parquet_without_its_module_says_how_to_get_it(weir, monkeypatch):
    monkeypatch.setenv("WEIR_MODULES", str(weir.folder))
    weir.write("job.yaml", job(sink="connector: file, path: out, format: parquet"))
    assert "scripts/build-parquet" in weir("check", "job.yaml", expect=2).stderr
