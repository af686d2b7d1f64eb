"""Real servers on loopback, each in a folder of its own, that a test can kill and start again."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import urllib.request
import uuid
from pathlib import Path

import boto3
import psycopg
from botocore.config import Config
from confluent_kafka import Consumer, KafkaError, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic
from harness import ROOT, eventually

INSTALLED = ROOT / "build" / "services"
ACCESS_KEY, SECRET_KEY, PASSWORD = "made-up-key", "made-up-secret-key", "made-up-password"
JAVA = ["java", "-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Djava.net.preferIPv4Stack=true"]

# Below the range that the kernel gives out, so that no connection takes the port of a server that is down.
PORTS = iter(range(20000 + os.getpid() % 100 * 100, 32000))


def free_port():
    for port in PORTS:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) != 0:
                return port


def new_name():
    return "t" + uuid.uuid4().hex[:10]


class Server:
    user = None

    def __init__(self, host="127.0.0.1"):
        """Only SeaweedFs and Etcd take another host."""
        self.host = host
        self.folder = Path(tempfile.mkdtemp(prefix="weir-" + type(self).__name__.lower()))
        if self.user:
            shutil.chown(self.folder, self.user)
        self.port = free_port()
        self.url = f"http://{host}:{self.port}"
        self.process = None
        self.command = self.prepare()

    def run(self, *command):
        subprocess.run(command, user=self.user, cwd=self.folder, check=True, capture_output=True)

    def answers(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()[-4000:]
        try:
            self.probe()
            return True
        except Exception:
            return False

    def start(self):
        if self.process is None:
            with open(self.folder / "log", "a") as log:
                self.process = subprocess.Popen(self.command, user=self.user, cwd=self.folder, stdout=log, stderr=log)
            eventually(self.answers)
        return self

    def kill(self, how=signal.SIGKILL):
        if self.process:
            self.process.send_signal(how)
            self.process.wait()
        self.process = None

    def restart(self):
        self.kill()
        self.start()

    def close(self):
        self.kill()
        shutil.rmtree(self.folder)


class Kafka(Server):
    def prepare(self):
        self.brokers = f"127.0.0.1:{self.port}"
        self.secure_brokers = f"127.0.0.1:{free_port()}"
        self.mutual_brokers = f"127.0.0.1:{free_port()}"
        controller = f"127.0.0.1:{free_port()}"
        self.ca = self.folder / "cert.pem"
        self.run("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", "key.pem", "-out", self.ca,
                 "-subj", "/CN=127.0.0.1", "-addext", "subjectAltName=IP:127.0.0.1")
        self.run("openssl", "req", "-x509", "-newkey", "rsa:2048", "-passout", f"pass:{PASSWORD}", "-keyout",
                 "client-key.pem", "-out", "client.pem", "-subj", "/CN=ann")
        (self.folder / "store.pem").write_text((self.folder / "key.pem").read_text() + self.ca.read_text())
        secure = f"SASL_SSL://{self.secure_brokers},SSL://{self.mutual_brokers}"
        login = "org.apache.kafka.common.security."
        (self.folder / "settings").write_text(f"""
            process.roles=broker,controller
            node.id=1
            controller.quorum.voters=1@{controller}
            controller.listener.names=CONTROLLER
            listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,SSL:SSL,CONTROLLER:PLAINTEXT
            listeners=PLAINTEXT://{self.brokers},CONTROLLER://{controller},{secure}
            ssl.keystore.type=PEM
            ssl.keystore.location=store.pem
            listener.name.ssl.ssl.client.auth=required
            listener.name.ssl.ssl.truststore.type=PEM
            listener.name.ssl.ssl.truststore.location=client.pem
            sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-512
            listener.name.sasl_ssl.plain.sasl.jaas.config={login}plain.PlainLoginModule required user_ann="{PASSWORD}";
            listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config={login}scram.ScramLoginModule required;
            log.dirs=data
            broker.session.timeout.ms=4000
            broker.heartbeat.interval.ms=500
            offsets.topic.replication.factor=1
            offsets.topic.num.partitions=1
            transaction.state.log.replication.factor=1
            transaction.state.log.min.isr=1
            transaction.state.log.num.partitions=1""")
        java = [*JAVA, "-cp", f"{INSTALLED}/kafka/*"]
        self.run(*java, "kafka.tools.StorageTool", "format", "-t", "d2Vpci10ZXN0cy1rYWZrYQ", "-c", "settings",
                 "--add-scram", f"SCRAM-SHA-512=[name=ann,password={PASSWORD}]")
        return [*java, "kafka.Kafka", "settings"]

    def settings(self, **more):
        more = {name.replace("_", "."): value for name, value in more.items()}
        return {"bootstrap.servers": self.brokers, "log_level": 0, **more}

    def probe(self):
        socket.create_connection(("127.0.0.1", self.port)).close()
        self.admin = AdminClient(self.settings())
        assert self.admin.list_topics(timeout=2).brokers

    def topic(self, partitions=1, name=None, **config):
        name = name or new_name()
        config = {key.replace("_", "."): value for key, value in config.items()}
        self.admin.create_topics([NewTopic(name, partitions, 1, config=config)])[name].result()
        eventually(lambda: name in self.admin.list_topics(timeout=10).topics)
        return name

    def send(self, topic, messages):
        """Each is a row, or the arguments of produce() with a "value" among them."""
        producer = Producer(self.settings(enable_idempotence=True))
        for message in messages:
            message = message if "value" in message else {"value": message}
            as_json = {name: json.dumps(part) for name, part in message.items() if isinstance(part, dict)}
            producer.produce(topic, **(message | as_json))
        assert producer.flush(60) == 0

    def messages(self, topic):
        """All that is committed."""
        consumer = Consumer(self.settings(group_id=new_name(), enable_partition_eof=True, fetch_wait_max_ms=10))
        unread = set(consumer.list_topics(topic, timeout=30).topics[topic].partitions)
        consumer.assign([TopicPartition(topic, partition, 0) for partition in unread])
        found = []
        while unread:
            message = consumer.poll(60)
            if not message.error():
                found.append(message)
            elif message.error().code() == KafkaError._PARTITION_EOF:
                unread.discard(message.partition())
        consumer.close()
        return found

    def rows(self, topic):
        return [json.loads(message.value()) for message in self.messages(topic)]


class Postgres(Server):
    user = "postgres" if os.geteuid() == 0 else None

    def prepare(self):
        programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
        (self.folder / "password").write_text(PASSWORD)
        self.run(programs / "initdb", "-D", "data", "-U", "ann", "--pwfile", "password", "-A", "scram-sha-256",
                 "-E", "UTF8", "--no-locale", "--no-sync")
        self.url = f"postgresql://127.0.0.1:{self.port}/postgres"
        return [programs / "postgres", "-D", "data", "-p", str(self.port), "-h", "127.0.0.1", "-k", "",
                "-c", "wal_level=logical", "-c", "max_replication_slots=50"]

    def connect(self):
        return psycopg.connect(self.url, user="ann", password=PASSWORD, autocommit=True, options="-c TimeZone=UTC")

    def probe(self):
        self.connect().close()

    def kill(self):
        """As a crash, but it takes its children along."""
        super().kill(signal.SIGQUIT)

    def __call__(self, statement, *values):
        with self.connect() as connection:
            result = connection.execute(statement, values or None)
            return result.fetchall() if result.description is not None else None

    def table(self, columns):
        self(f"CREATE TABLE {(name := new_name())} ({columns})")
        return name


class AwsLike(Server):
    def client(self, service):
        return boto3.client(service, endpoint_url=self.url, region_name="us-east-1", aws_access_key_id=ACCESS_KEY,
                            aws_secret_access_key=SECRET_KEY, config=Config(retries={"total_max_attempts": 1}))


class SeaweedFs(AwsLike):
    def prepare(self):
        keys = {"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}
        user = {"name": "ann", "credentials": [keys], "actions": ["Admin", "Read", "Write", "List"]}
        (self.folder / "users.json").write_text(json.dumps({"identities": [user]}))
        self.s3 = self.client("s3")
        ports = [
            f"-{part}.port{kind}={free_port()}" for part in ["master", "volume", "filer"] for kind in ["", ".grpc"]
        ]
        return [INSTALLED / "seaweedfs/bin/weed", "server", "-dir=.", f"-ip={self.host}", f"-ip.bind={self.host}",
                *ports, "-master.telemetry=false",
                "-master.electionTimeout=200ms", "-master.volumeSizeLimitMB=256", "-volume.max=500", "-s3",
                "-s3.config=users.json", f"-s3.port={self.port}", f"-s3.port.grpc={free_port()}", "-s3.port.iceberg=0"]

    def probe(self):
        socket.create_connection((self.host, self.port)).close()
        if not self.s3.list_buckets()["Buckets"]:
            self.s3.create_bucket(Bucket="lake")
        self.s3.put_object(Bucket="lake", Key="probe", Body=b"x" * 2000)

    def keys(self, prefix):
        pages = self.s3.get_paginator("list_objects_v2").paginate(Bucket="lake", Prefix=prefix + "/")
        return [entry["Key"] for page in pages for entry in page.get("Contents", []) if entry["Key"][-1] != "/"]

    def download(self, prefix, folder):
        """Copies what is output, under the same names."""
        for key in self.keys(prefix):
            if "/." not in key and "/_" not in key:
                (folder / key).parent.mkdir(parents=True, exist_ok=True)
                (folder / key).write_bytes(self.s3.get_object(Bucket="lake", Key=key)["Body"].read())


class Moto(AwsLike):
    def prepare(self):
        return [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(self.port)]

    def probe(self):
        socket.create_connection(("127.0.0.1", self.port)).close()


class OpenSearch(Server):
    def prepare(self):
        return [*JAVA, "-cp", f"{INSTALLED}/opensearch/*", Path(__file__).parent / "opensearch/SingleNode.java",
                f"path.home={self.folder}", "discovery.type=single-node", "network.host=127.0.0.1",
                f"http.port={self.port}", f"transport.port={free_port()}", "http.type=netty4", "transport.type=netty4",
                "cluster.routing.allocation.disk.threshold_enabled=false"]

    def __call__(self, method, path, body=None):
        request = urllib.request.Request(self.url + path, body and json.dumps(body).encode(),
                                         {"content-type": "application/json"}, method=method)
        return json.load(urllib.request.urlopen(request))

    def probe(self):
        self("GET", "/_cluster/health?wait_for_status=yellow")

    def documents(self, index):
        self("POST", f"/{index}/_refresh")
        return {hit["_id"]: hit["_source"] for hit in self("GET", f"/{index}/_search?size=10000")["hits"]["hits"]}


class Etcd(Server):
    def prepare(self):
        peer = f"http://127.0.0.1:{free_port()}"
        return [INSTALLED / "etcd/bin/etcd", "--data-dir=data", f"--listen-client-urls={self.url}",
                f"--advertise-client-urls={self.url}", f"--listen-peer-urls={peer}",
                f"--initial-advertise-peer-urls={peer}", f"--initial-cluster=default={peer}"]

    def probe(self):
        assert json.load(urllib.request.urlopen(self.url + "/health"))["health"] == "true"
