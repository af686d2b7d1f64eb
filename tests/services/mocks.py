"""Servers of our own, for what no real one here has or can be made to do."""

import base64
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from servers import ACCESS_KEY, SECRET_KEY


class HttpMock(ThreadingHTTPServer):
    """`answer(request)` returns a body, or a status and a body, and perhaps headers."""

    request_queue_size = 128

    def __init__(self, answer):
        self.requests = []
        mock = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def serve(self):
                body = self.rfile.read(int(self.headers.get("content-length", 0)))
                request = SimpleNamespace(method=self.command, path=self.path, headers=self.headers, body=body,
                                          json=lambda: json.loads(body))
                mock.requests.append(request)
                result = answer(request)
                status, content, headers = (*result, {})[:3] if isinstance(result, tuple) else (200, result, {})
                content = content.encode() if isinstance(content, str) else json.dumps(content).encode()
                self.send_response(status)
                for name, value in ({"content-length": len(content)} | headers).items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(b"" if self.command == "HEAD" else content)

            do_DELETE = do_GET = do_HEAD = do_POST = do_PUT = serve

            def log_message(self, *arguments):
                pass

        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def handle_error(self, request, address):
        """A client that was killed, or gave up."""


def is_signed(request, service):
    """Whether botocore comes to the same signature."""
    fields = dict(part.split("=") for part in request.headers["authorization"].split(" ", 1)[1].split(", "))
    copy = AWSRequest(request.method, f"http://{request.headers['host']}{request.path}", data=request.body,
                      headers={name: request.headers[name] for name in fields["SignedHeaders"].split(";")})
    copy.context["timestamp"] = request.headers["x-amz-date"]
    signer = SigV4Auth(Credentials(ACCESS_KEY, SECRET_KEY), service, "us-east-1")
    return signer.signature(signer.string_to_sign(copy, signer.canonical_request(copy)), copy) == fields["Signature"]


class Registry:
    """The calls of Confluent's schema registry that Weir makes."""

    def __init__(self):
        self.schemas = []
        self.subjects = {}

    def add(self, subject, entry):
        if entry not in self.schemas:
            self.schemas.append(entry)
        self.subjects[subject] = entry
        return self.schemas.index(entry) + 1

    def __call__(self, request):
        parts = request.path.split("/")[1:]
        if request.method == "POST":
            return {"id": self.add(parts[1], request.json())}
        if parts[0] == "subjects":
            return self.subjects[parts[1]] if parts[1:] else list(self.subjects)
        return self.schemas[int(parts[2]) - 1] if int(parts[2]) <= len(self.schemas) else (404, {"error_code": 40403})


class OldStream:
    """One shard of Kinesis, whose records arrived in 2020."""

    def __init__(self, rows):
        self.retention_hours = 10**6
        self.records = [{"SequenceNumber": str(10**60 + n), "ApproximateArrivalTimestamp": 1600000000 + n,
                         "PartitionKey": "k", "Data": base64.b64encode(json.dumps(row).encode()).decode()}
                        for n, row in enumerate(rows)]

    def __call__(self, request):
        asked = request.json()
        last = int(asked.get("StartingSequenceNumber", 10**60 - 1)) - 10**60
        return {
            "DescribeStreamSummary": {"StreamDescriptionSummary": {"RetentionPeriodHours": self.retention_hours}},
            "ListShards": {"Shards": [{"ShardId": "a"}]},
            "GetShardIterator": {"ShardIterator": str(last + 1)},
            "GetRecords": {"Records": self.records[int(asked.get("ShardIterator", 0)):],
                           "NextShardIterator": str(len(self.records))},
        }[request.headers["x-amz-target"].split(".")[1]]
