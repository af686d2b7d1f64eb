import os

import pytest
import servers
from harness import Weir
from mocks import HttpMock


@pytest.fixture(autouse=True)
def made_up_aws(monkeypatch):
    """Nothing of the machine's own account is used, and a call that names no endpoint finds a closed port."""
    for name in list(os.environ):
        if name.startswith("AWS_") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    for name, value in {"AWS_ACCESS_KEY_ID": servers.ACCESS_KEY, "AWS_SECRET_ACCESS_KEY": servers.SECRET_KEY,
                        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{servers.free_port()}", "AWS_CONFIG_FILE": os.devnull,
                        "AWS_SHARED_CREDENTIALS_FILE": os.devnull, "AWS_EC2_METADATA_DISABLED": "true",
                        "PASSWORD": servers.PASSWORD}.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def weir(tmp_path, made_up_aws):
    weir = Weir(tmp_path)
    yield weir
    weir.close()
    for path in (tmp_path / ".weir").rglob("*"):
        assert not path.is_file() or not any(secret.encode() in path.read_bytes()
                                             for secret in [servers.PASSWORD, servers.SECRET_KEY]), path


@pytest.fixture(scope="session")
def running():
    """Starts a kind of server when it is first needed, or was left down."""
    made = {}

    def server(kind):
        if kind not in made:
            made[kind] = kind()
        return made[kind].start()

    yield server
    for each in made.values():
        each.close()


@pytest.fixture
def kafka(running):
    return running(servers.Kafka)


@pytest.fixture
def postgres(running):
    return running(servers.Postgres)


@pytest.fixture
def opensearch(running):
    return running(servers.OpenSearch)


@pytest.fixture
def s3(running, monkeypatch, made_up_aws):
    monkeypatch.setenv("AWS_ENDPOINT_URL_S3", running(servers.SeaweedFs).url)
    return running(servers.SeaweedFs)


@pytest.fixture
def moto(running, monkeypatch, made_up_aws):
    monkeypatch.setenv("AWS_ENDPOINT_URL", running(servers.Moto).url)
    return running(servers.Moto)


@pytest.fixture
def serve():
    mocks = []
    yield lambda answer: mocks.append(HttpMock(answer)) or mocks[-1]
    for mock in mocks:
        mock.shutdown()
        mock.server_close()
