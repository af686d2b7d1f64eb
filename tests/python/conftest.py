import os
import sys
import tempfile

import cloudpickle
import pytest
from harness import BINARY, Weir

os.environ.update(WEIR=BINARY, WEIR_PYTHON=sys.executable)


@pytest.fixture(autouse=True)
def as_a_script(request, tmp_path, monkeypatch):
    """A test has a folder of its own, its functions travel as a script's do, and it leaves no temporary folder."""
    monkeypatch.chdir(tmp_path)
    cloudpickle.register_pickle_by_value(request.module)
    with tempfile.TemporaryDirectory() as temporary:
        monkeypatch.setattr(tempfile, "tempdir", temporary)
        monkeypatch.setenv("TMPDIR", temporary)
        yield
        assert [name for name in os.listdir(temporary) if name.startswith("weir-")] == []


@pytest.fixture
def cli(tmp_path):
    cli = Weir(tmp_path)
    yield cli
    cli.close()
