import subprocess

import pytest
import servers
from fleet import NUMBERS, Fleet
from hosts import SWITCH, build_switch


@pytest.fixture(scope="session", autouse=True)
def network(tmp_path_factory):
    build_switch()
    names = tmp_path_factory.mktemp("etc") / "hosts"
    names.write_text("127.0.0.1 localhost\n" + "".join(f"10.77.0.{n} {name}\n" for name, n in NUMBERS.items()))
    subprocess.run(["mount", "--bind", names, "/etc/hosts"], check=True)


@pytest.fixture
def etcd(made_up_aws):
    server = servers.Etcd(SWITCH)
    yield server.start()
    server.close()


@pytest.fixture
def fleet(weir, etcd, monkeypatch):
    s3 = servers.SeaweedFs(SWITCH)
    monkeypatch.setenv("AWS_ENDPOINT_URL_S3", s3.start().url)
    fleet = Fleet(weir, etcd, s3, servers.new_name())
    yield fleet
    fleet.close()
    s3.close()
