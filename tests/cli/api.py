"""Calls a cluster's HTTP API, and holds every answer to docs/openapi.yaml."""

import http.client
import json
import re
from urllib.parse import urlsplit

import jsonschema
import yaml
from harness import ROOT

DESCRIPTION = yaml.safe_load((ROOT / "docs" / "openapi.yaml").read_text())
OPERATIONS = {f"{method.upper()} {path}": operation for path, methods in DESCRIPTION["paths"].items()
              for method, operation in methods.items() if method != "parameters"}


def closed(schema):
    """The same schema, but for a field that it does not name being an error."""
    if isinstance(schema, list):
        return [closed(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    copy = {key: closed(value) for key, value in schema.items()}
    lists_its_keys = schema.get("type") == "object" and "properties" in schema
    return {"additionalProperties": False, **copy} if lists_its_keys else copy


def check_answer(operation, response, body):
    described = operation["responses"].get(str(response.status), operation["responses"].get("default"))
    assert described, f"{response.status} is not described"
    if "$ref" in described:
        described = DESCRIPTION["components"]["responses"][described["$ref"].split("/")[-1]]
    if "content" in described:
        schema = described["content"][response.headers.get_content_type()].get("schema", {})
        jsonschema.Draft202012Validator(closed({**schema, "components": DESCRIPTION["components"]})).validate(body)


class Api:
    def __init__(self, weir, url):
        self.address = urlsplit(url).hostname, urlsplit(url).port
        self.token = (weir.folder / ".weir" / "token").read_text().strip()
        self.served = set()
        self.headers = None

    def __call__(self, method, path, body=None, expect=200, token=True, headers={}):
        token = self.token if token is True else token
        connection = http.client.HTTPConnection(*self.address, timeout=120)
        connection.request(method, path, json.dumps(body) if isinstance(body, dict) else body,
                           {**({"Authorization": "Bearer " + token} if token else {}), **headers})
        response = connection.getresponse()
        answer = response.read().decode()
        connection.close()
        self.headers = response.headers
        if response.headers.get_content_type() == "application/json":
            answer = json.loads(answer)
        assert expect is None or response.status == expect, answer
        for route, operation in OPERATIONS.items():
            if re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", route), f"{method} {path.split('?')[0]}"):
                if response.status != 401:
                    check_answer(operation, response, answer)
                if response.status == 200:
                    self.served.add(route)
        return answer

    def get(self, path, **options):
        return self("GET", path, **options)

    def post(self, path, body=None, **options):
        return self("POST", path, body, **options)

    def metrics(self):
        """By name and labels, as they are written."""
        lines = [line.rsplit(" ", 1) for line in self.get("/metrics").splitlines() if not line.startswith("#")]
        assert len(dict(lines)) == len(lines)
        return {series: float(value) for series, value in lines}
