"""Against moto, and against a mock where moto does not reshard, page or throttle as the service does."""

import base64
import json
import time

import pytest
from harness import canonical, eventually, lines_of
from mocks import OldStream, is_signed
from servers import ACCESS_KEY, free_port, new_name
from trials import COUNTS, EVENTS, await_progress, counts, events, refusal


def reading(source, schema=EVENTS):
    return f"""
        checkpoint: {{interval: 50ms}}
        sources:
          src: {{schema: {schema}, {source}}}
        sinks:
          out: {{from: src, connector: file, path: out}}"""


def writing(sink):
    return f"""
        sources:
          src: {{connector: file, path: in.jsonl, schema: {EVENTS}}}
        sinks:
          out: {{from: src, {sink}}}
          bad: {{from: out.errors, connector: file, path: bad}}"""


def new_stream(moto, shards):
    moto.client("kinesis").create_stream(StreamName=(name := new_name()), ShardCount=shards)
    return name


def test_kinesis_is_written_and_then_read_once_through_a_kill(weir, moto):
    stream = new_stream(moto, 3)
    weir.write("in.jsonl", lines_of(events(1200) + [{"k": "x" * 2**20}]))
    weir.run(writing(f"connector: kinesis, stream: {stream}, partition_key: k"), "--name", "filler")
    assert "too large for Kinesis" in weir.rows("bad")[0]["reason"]
    weir.write("job.yaml", reading(f"connector: kinesis, stream: {stream}, stop: latest, rate: 600"))
    weir.start_cluster(2)
    weir("submit", "job.yaml")
    await_progress(weir, "src")
    weir("cluster", "kill-worker")
    weir("wait", "job")
    assert weir.table("out") == canonical(events(1200))


def test_kinesis_in_sql_starts_at_the_latest(weir, moto):
    stream = new_stream(moto, 1)
    put = moto.client("kinesis").put_record
    put(StreamName=stream, PartitionKey="k", Data='{"id": 1}')
    weir.write(
        "job.sql",
        f"""
        CREATE TABLE src (id INT, shard STRING METADATA FROM 'shard-id' VIRTUAL)
        WITH ('connector' = 'kinesis', 'stream.arn' = 'arn:aws:kinesis:us-east-1:123456789012:stream/{stream}',
              'aws.region' = 'us-east-1', 'aws.endpoint' = '{moto.url}', 'format' = 'json');
        CREATE TABLE result WITH ('connector' = 'filesystem', 'path' = 'out', 'format' = 'json')
        AS SELECT * FROM src""",
    )
    weir.start_cluster(1)
    weir("submit", "job.sql")
    put(StreamName=stream, PartitionKey="k", Data='{"id": 2}')
    assert eventually(lambda: weir.rows("out")) == [{"id": 2, "shard": "shardId-000000000000"}]


class ReshardedStream:
    """a and b merge into c, which splits into d and e. Every third read is throttled, or its iterator has expired."""

    PARENTS = {"a": [], "b": [], "c": ["a", "b"], "d": ["c"], "e": ["c"]}

    def __init__(self):
        rows = events(3000)
        self.rows = {"a": rows[:100], "b": rows[100:1000], "c": rows[1000:2000], "d": rows[2000::2], "e": rows[2001::2]}
        self.reads = 0
        self.throttles_last = True
        self.ended = set()
        self.began_early = set()
        self.born = time.time() - 60

    def __call__(self, request):
        assert is_signed(request, "kinesis")
        return getattr(self, request.headers["x-amz-target"].split(".")[1])(request.json())

    def DescribeStreamSummary(self, asked):
        return {"StreamDescriptionSummary": {"RetentionPeriodHours": 24}}

    def ListShards(self, asked):
        assert len(asked) == 1
        names = "cde" if "NextToken" in asked else "ab"
        shards = [
            dict(zip(["ShardId", "ParentShardId", "AdjacentParentShardId"], [n, *self.PARENTS[n]])) for n in names
        ]
        return {"Shards": shards} | ({} if "NextToken" in asked else {"NextToken": "more"})

    def GetShardIterator(self, asked):
        if not self.ended.issuperset(self.PARENTS[asked["ShardId"]]):
            self.began_early.add(asked["ShardId"])
        return {
            "ShardIterator": f"{asked['ShardId']} {int(asked.get('StartingSequenceNumber', 10**60 - 1)) + 1 - 10**60}"
        }

    def GetRecords(self, asked):
        self.reads += 1
        if self.reads % 3 == 0 or (self.throttles_last and asked["ShardIterator"][0] == "e"):
            return 400, {
                "__type": "ExpiredIteratorException" if self.reads % 2 else "ProvisionedThroughputExceededException"
            }
        shard, first = asked["ShardIterator"].split()
        page = list(enumerate(self.rows[shard]))[int(first):][:0 if self.reads % 7 == 0 else 300]
        left = len(self.rows[shard]) - int(first) - len(page)
        ends = left == 0 and shard in "abc"
        self.ended.update(shard if ends else "")
        return {
            "Records": [
                {
                    "SequenceNumber": str(10**60 + n),
                    "ApproximateArrivalTimestamp": self.born,
                    "PartitionKey": "k",
                    "Data": base64.b64encode(json.dumps(row).encode()).decode(),
                }
                for n, row in page
            ],
            "MillisBehindLatest": left,
            "NextShardIterator": None if ends else f"{shard} {int(first) + len(page)}",
        }


def test_children_are_read_after_their_parents_through_throttling_and_a_rescale(weir, serve):
    server = serve(stream := ReshardedStream())
    weir.write(
        "job.yaml",
        f"""
        checkpoint: {{interval: 50ms}}
        sources:
          src: {{connector: kinesis, stream: s, endpoint: "{server.url}", stop: latest, schema: {EVENTS},
                time: {{column: ts}}}}
        operators:
          counts: {{from: src, window: {COUNTS}}}
        sinks:
          out: {{from: counts, connector: file, path: out}}""",
    )
    weir.start_cluster(2)
    weir("submit", "job.yaml")
    weir.await_count("src", "read", 1001)
    weir("rescale", "job", 3)
    stream.throttles_last = False
    weir("wait", "job")
    assert weir.table("out") == counts(3000) and not stream.began_early


def test_a_position_that_retention_has_passed_fails_the_job(weir, serve):
    server = serve(stream := OldStream(events(100)))
    weir.write("job.yaml", reading(f'connector: kinesis, stream: s, endpoint: "{server.url}", rate: 10'))
    weir.start_cluster(1)
    weir("submit", "job.yaml")
    weir.await_count("src", "read", 1)
    weir("stop", "job")
    stream.retention_hours = 24
    weir("submit", "job.yaml")
    assert "longer ago than the stream keeps its records" in weir("wait", "job", expect=1).stderr


def test_only_the_records_that_failed_are_sent_again(weir, serve):
    taken = []

    def answer(request):
        records = request.json().get("Records", [])
        assert len(records) <= 500
        taken.extend(json.loads(base64.b64decode(record["Data"])) for record in records[::2])
        return {
            "Records": [
                {"ErrorCode": "ProvisionedThroughputExceededException"} if i % 2 else {} for i in range(len(records))
            ]
        }

    weir.write("in.jsonl", lines_of(events(1200)))
    assert weir.run(writing(f'connector: kinesis, stream: s, endpoint: "{serve(answer).url}"'))["restarts"] == 0
    assert canonical(taken) == canonical(events(1200))


def aws_options(moto, monkeypatch):
    """They must do without the environment."""
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{free_port()}")
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    return f"""'aws.region' = 'us-east-1', 'aws.endpoint' = '{moto.url}', 'aws.credentials.provider' = 'BASIC',
               'aws.credentials.basic.accesskeyid' = '{ACCESS_KEY}',
               'aws.credentials.basic.secretkey' = '${{env:AWS_SECRET_ACCESS_KEY}}'"""


@pytest.mark.parametrize("language", ["yaml", "sql"])
def test_firehose_delivers_lines(weir, moto, monkeypatch, language):
    name, s3 = new_name(), moto.client("s3")
    s3.create_bucket(Bucket=name)
    moto.client("firehose").create_delivery_stream(DeliveryStreamName=name, ExtendedS3DestinationConfiguration={
        "RoleARN": "arn:aws:iam::123456789012:role/r", "BucketARN": f"arn:aws:s3:::{name}"})
    weir.write("in.jsonl", lines_of(events(700)))
    job = writing(f"connector: firehose, stream: {name}") if language == "yaml" else f"""
        CREATE TABLE src (id BIGINT, k STRING, ts TIMESTAMP(3))
        WITH ('connector' = 'filesystem', 'path' = 'in.jsonl', 'format' = 'json');
        CREATE TABLE result WITH ('connector' = 'firehose', 'delivery-stream' = '{name}', 'format' = 'json',
                                  'sink.batch.max-size' = '100', {aws_options(moto, monkeypatch)})
        AS SELECT * FROM src"""
    weir("run", weir.write("job." + language, job))
    text = b"".join(
        s3.get_object(Bucket=name, Key=each["Key"])["Body"].read()
        for each in s3.list_objects_v2(Bucket=name)["Contents"]
    )
    assert canonical(map(json.loads, text.splitlines())) == canonical(events(700))


@pytest.mark.parametrize("language", ["yaml", "sql"])
def test_a_dynamodb_stream_is_a_changelog(weir, moto, monkeypatch, language):
    name, tables = new_name(), moto.client("dynamodb")
    tables.create_table(
        TableName=name,
        KeySchema=[{"AttributeName": "id", "KeyType": "HASH"}],
        BillingMode="PAY_PER_REQUEST",
        AttributeDefinitions=[{"AttributeName": "id", "AttributeType": "N"}],
        StreamSpecification={"StreamEnabled": True, "StreamViewType": "NEW_IMAGE"},
    )
    for id, n in [(1, "1"), (2, "2"), (1, "9007199254740993")]:
        tables.put_item(
            TableName=name, Item={"id": {"N": str(id)}, "m": {"M": {"l": {"L": [{"N": n}, {"NULL": True}]}}}}
        )
    source = f"connector: dynamodb_streams, stream: {name}, primary_key: id"
    job = reading(source, '{id: int, m: "row<l array<bigint>>"}') if language == "yaml" else f"""
        SET 'execution.checkpointing.interval' = '50ms';
        CREATE TABLE src (id INT, m ROW<l ARRAY<BIGINT>>, PRIMARY KEY (id) NOT ENFORCED)
        WITH ('connector' = 'dynamodb-streams', 'stream' = '{name}', {aws_options(moto, monkeypatch)});
        CREATE TABLE result WITH ('connector' = 'filesystem', 'path' = 'out', 'format' = 'json')
        AS SELECT * FROM src"""
    weir.start_cluster(1)
    weir("submit", weir.write("job." + language, job))
    weir.await_count("src", "read", 3)
    weir("cluster", "kill-worker")
    tables.delete_item(TableName=name, Key={"id": {"N": "2"}})
    weir.await_count("src", "read", 4)
    assert weir.table("out") == canonical([{"id": 1, "m": {"l": [9007199254740993, None]}}])


def test_what_is_wrong_is_found_before_the_job_starts(weir, moto):
    weir.write("in.jsonl", "")
    for job in [
        writing("connector: kinesis, stream: missing"),
        writing("connector: firehose, stream: missing"),
        reading("connector: kinesis, stream: missing"),
        reading("connector: dynamodb_streams, stream: missing, primary_key: id"),
    ]:
        assert "ResourceNotFoundException" in refusal(weir, job)
